"""The report of a suite, from one run or from all its shards."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from claude_canary.report import Report, Verdict, overall
from claude_canary.reports.checks import listing
from claude_canary.reports.fingerprint import fingerprint, grouped
from claude_canary.reports.many_runs import spending, total_cost, warnings
from claude_canary.reports.runs import RunResult
from claude_canary.suites.selection import skipped_json
from claude_canary.trials.shards import Shard

_REASONS = {
    "tag": "without the tag",
    "unaffected": "unaffected by the changes",
    "shard": "in other shards",
    "fail-fast": "after the first failure",
}


class Heading(NamedTuple):
    suite: str
    path: str
    discovered: int
    selection_hash: str  # the same in each shard of one run
    commit: str | None
    dirty: bool
    shard: Shard | None
    tag: str | None
    executable: str | None


def suite_report(
    heading: Heading, results: Sequence[RunResult], skipped: Mapping[str, str]
) -> Report:
    verdicts = Counter(result.verdict for result in results)
    data = {
        "suite": heading.suite,
        "suitePath": heading.path,
        "shard": str(heading.shard) if heading.shard else None,
        "tag": heading.tag,
        "executable": heading.executable,
        "gitCommit": heading.commit,
        "dirty": heading.dirty,
        "selectionHash": heading.selection_hash,
        "total": len(results),
        "discoveredTotal": heading.discovered,
        "passedCount": verdicts["pass"],
        "failedCount": len(results) - verdicts["pass"],
        "infrastructureFailedCount": verdicts["error"],
        "cacheHitCount": sum(result.reused for result in results),
        "costUsd": total_cost(results),
        "skippedBySelection": sum(reason != "fail-fast" for reason in skipped.values()),
        "skipped": skipped_json(skipped),
        "scenarios": [_entry(result) for result in results],
        "failureClusters": list(_clusters(results)),
    }
    return Report(
        "suite", _verdict(results), list(_summary(heading, results, skipped)), results, data
    )


def _verdict(results: Sequence[RunResult]) -> Verdict:
    """With no results it passes: a change that affects nothing, or a spare shard, must not fail a build."""
    if not results:
        return "pass"
    return overall(result.verdict for result in results)


def _clusters(results: Sequence[RunResult]) -> Iterator[dict[str, Any]]:
    for mark, alike in grouped(results).items():
        yield {
            "fingerprint": mark.to_json(),
            "count": len(alike),
            "scenarios": [result.file for result in alike],
        }


def _entry(result: RunResult) -> dict[str, Any]:
    """As readers of claude-code-canary's suites expect it."""
    fields = result.to_json()
    del fields["evidence"]
    del fields["checks"]
    entry = {
        "path": result.file,
        "verdict": result.verdict,
        "passed": result.passed,
        "cacheHit": result.reused,
        "result": fields,
    }
    if not result.passed:
        entry["fingerprint"] = fingerprint(result).to_json()
    if result.verdict == "error":
        entry["infrastructureError"] = "; ".join(
            check.actual for check in result.checks if check.verdict == "error"
        )
    return entry


def _summary(
    heading: Heading, results: Sequence[RunResult], skipped: Mapping[str, str]
) -> Iterator[str]:
    yield from warnings(results)
    for mark, alike in grouped(results).items():
        if len(alike) > 1:
            yield f"{len(alike)} went wrong the same way ({mark.id}): {listing([str(each.file) for each in alike])}"
    title = f"Suite {heading.suite}"
    if heading.shard:
        title += f", shard {heading.shard}"
    yield f"{title}: {_tally(results)}"
    if skipped:
        reasons = Counter(skipped.values())
        yield "Not run: " + ", ".join(
            f"{reasons[key]} {text}" for key, text in _REASONS.items() if reasons[key]
        )
    yield from spending(results)


def _tally(results: Sequence[RunResult]) -> str:
    if not results:
        return "nothing was selected, so nothing ran"
    verdicts = Counter(result.verdict for result in results)
    others = {
        "failed": verdicts["fail"],
        "could not be measured": verdicts["error"],
        "reused": sum(result.reused for result in results),
    }
    parts = [f"{verdicts['pass']} of {len(results)} passed"]
    parts += [f"{number} {what}" for what, number in others.items() if number]
    return ", ".join(parts)
