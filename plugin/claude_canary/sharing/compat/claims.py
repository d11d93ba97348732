"""Making a compatibility manifest that says no more than its evidence does."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary import __version__
from claude_canary.errors import CanaryError
from claude_canary.formats.tree import TOO_DEEP, invalid
from claude_canary.host.releases import names
from claude_canary.report import Report, Result, Verdict, now, overall
from claude_canary.reports import history, matrix, stored, wording
from claude_canary.reports.fingerprint import fingerprint
from claude_canary.reports.runs import RunResult
from claude_canary.sharing.compat.hashing import json_hash
from claude_canary.sharing.compat.manifests import Manifest, Outcome


class Claim(NamedTuple):
    """What the user states. What they leave out is taken from the evidence."""

    component: str
    component_version: str | None = None
    release: str | None = None
    platform: str | None = None
    result: Outcome | None = None
    git_commit: str | None = None


def make_manifest(path: Path, claim: Claim) -> Manifest:
    document = stored.load_json(path)
    if not isinstance(document, dict):
        raise invalid(str(path), None, "not a result", "name a file in .canary/results/")
    report = stored.unfolded(stored.read_report(document, str(path)) or _foreign(document))
    if claim.component in (report.data.get("untestedPlugins") or ()):
        raise CanaryError("UNFOUNDED_CLAIM", f"{path} says that {claim.component} was not tested")
    release = _release(report, claim.release, path)
    results = [result for result in report.results if result.release in (release, None)]
    verdict = _verdict(report, release, document)
    runs = history.runs_among(results)
    commits = {run.git_commit for run in runs if run.git_commit}
    metadata = {
        "evidence": path.name,
        "evidenceVerdict": verdict,
        "runs": len(runs),
        "gitCommit": claim.git_commit or (commits.pop() if len(commits) == 1 else None),
        "dirty": "true" if any(run.dirty for run in runs) else None,
        "shard": report.data.get("shard"),
    }
    try:
        suite_hash = json_hash(_suite(document, runs))
        evidence_hash = json_hash(document)
    except RecursionError:
        raise invalid(str(path), None, TOO_DEEP) from None
    return Manifest(
        component=claim.component,
        component_version=claim.component_version,
        release=release,
        platform=claim.platform or names.own_platform(),
        result=_outcome(claim.result, verdict, path),
        model=_model(results),
        suite_hash=suite_hash,
        evidence_hash=evidence_hash,
        fingerprints=sorted(
            {fingerprint(result).id for result in results if result.verdict == "fail"}
        ),
        canary_version=__version__,
        created_at=now(),
        metadata={key: str(value) for key, value in metadata.items() if value},
    )


def _foreign(document: dict[str, Any]) -> Report:
    """claude-code-canary takes any JSON for evidence, and reads only its `passed`."""
    passed = document.get("passed")
    if passed is True:
        return Report("foreign", "pass")
    if passed is False:
        return Report("foreign", "fail")
    return Report("foreign", "error")


def _release(report: Report, stated: str | None, path: Path) -> str:
    seen = sorted(
        {result.release for result in report.results if result.release}, key=matrix.release_order
    )
    if stated is None and len(seen) != 1:
        if seen:
            message = f"{path} covers {', '.join(seen)}"
        else:
            message = f"{path} names no release"
        raise CanaryError("USAGE", message, hint="say which one with --claude")
    release = names.exact(stated or seen[0])
    if seen and release not in seen:
        raise CanaryError(
            "UNFOUNDED_CLAIM", f"{path} is evidence about {', '.join(seen)}, not about {release}"
        )
    return release


def _verdict(report: Report, release: str, document: dict[str, Any]) -> Verdict:
    if "verdict" in document and report.kind != "foreign" and not report.results:
        return "error"  # a dry run or a listing passes, and has judged nothing
    if release in (report.data.get("incompatibleVersions") or ()):
        return "fail"  # under --allow-incompatible the report passes all the same
    if all(result.release in (release, None) for result in report.results):
        return report.verdict
    own = overall(result.verdict for result in report.results if result.release == release)
    unplaced = any(
        result.release is None and result.verdict != "pass" for result in wording.judged(report)
    )
    if own == "pass" and unplaced:
        return "error"
    return own


def _outcome(stated: Outcome | None, verdict: Verdict, path: Path) -> Outcome:
    if stated == "unsupported":
        return stated
    if verdict == "error":
        message = f"{path} shows neither a pass nor a failure on this release"
        raise CanaryError(
            "UNFOUNDED_CLAIM",
            message,
            hint="run it again, or use --result unsupported",
            unmeasured=True,
        )
    if stated == "pass" and verdict == "fail":
        raise CanaryError(
            "UNFOUNDED_CLAIM", f"{path} shows a failure, so it cannot back --result pass"
        )
    return stated or verdict


def _model(results: Sequence[Result]) -> str:
    models = {result.model for result in results if result.model}
    if len(models) > 1:
        return "mixed"
    return next(iter(models), "unknown")


def _suite(document: dict[str, Any], runs: Sequence[RunResult]) -> Any:
    """What the scenarios mean. Evidence that does not record it is known by its suite's name, as it was before."""
    hashes = sorted({run.scenario_hash for run in runs if run.scenario_hash})
    return hashes or {key: document[key] for key in ("suite", "suitePath") if key in document}
