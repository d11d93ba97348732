"""A scenario's known-good runs, kept in a file that extends claude-code-canary's."""

from __future__ import annotations

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.compare.thresholds import THRESHOLDS
from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.formats.fields import Fields
from claude_canary.report import Result, now
from claude_canary.reports.runs import RunResult, as_run
from claude_canary.reports.store import slug
from claude_canary.scenarios.loading import read_scenario
from claude_canary.scenarios.scenario import Scenario
from claude_canary.scenarios.writing import scenario_hash
from claude_canary.system import git

_MOST_REVISIONS = 50
_MOST_LETTERS = 50


class Baseline(NamedTuple):
    path: Path
    scenario: str
    source: str  # the scenario's file, from the top of the project
    scenario_hash: str
    runs: Sequence[RunResult]
    imported: bool  # claude-code-canary wrote it, so its hash is of the file's text


def usual_path(project: Path, name: str) -> Path:
    folder = Path(os.path.relpath(project / ".canary" / "baselines"))
    plain = folder / f"{slug(name)}.json"
    if name.isascii() or _is_baseline_of(name, plain):  # 0.1.0 gave every name its plain file
        return plain
    # A slug keeps only Latin letters, so names in other scripts would share one file.
    composed = unicodedata.normalize("NFC", name)
    letters = re.sub(r"[^\w.-]+", "-", composed.lower()).strip("-.")[:_MOST_LETTERS] or "scenario"
    digest = hashlib.sha256(composed.encode(errors="backslashreplace")).hexdigest()[:8]
    return folder / f"{letters}-{digest}.json"


def _is_baseline_of(name: str, path: Path) -> bool:
    with suppress(CanaryError):
        return load_baseline(path).scenario == name
    return False


def snapshot(scenario: Scenario, runs: Sequence[RunResult], project: Path) -> dict[str, Any]:
    first = runs[0]
    return {
        "schemaVersion": 1,
        "scenarioSchemaVersion": 1,
        "scenario": scenario.name,
        "sourceScenario": source_of(scenario, project),
        "scenarioHash": scenario_hash(scenario),
        "createdAt": now(),
        "gitCommit": first.git_commit,
        "dirty": first.dirty,
        # the file gets committed, and the path names a home
        "executable": Path(first.executable or "").name,
        "release": first.release,
        "model": first.model,
        "durationMs": first.used.duration_ms,
        "metrics": _shareable(first),
        "furtherRuns": [_shareable(run) for run in runs[1:]],
    }


def _shareable(run: RunResult) -> dict[str, Any]:
    """A live run also has the user's own servers, which are not the project's to know."""
    if run.model == "live":
        return run.used._replace(mcp_servers=None, deferred_mcp_tools=None).to_json()
    return run.used.to_json()


def source_of(scenario: Scenario, project: Path) -> str:
    return Path(os.path.relpath(scenario.path or project, project)).as_posix()


def load_baseline(path: Path) -> Baseline:
    if not path.exists():
        raise CanaryError(
            "UNREADABLE_FILE",
            f"{path}: no such file",
            hint="write it with `canary baseline update`",
        )
    fields = Fields(documents.load(path), skip_nulls=True)
    fields.version("schemaVersion")
    name = fields.text("scenario")
    release = fields.text("release", None)
    first = {
        **_metrics(fields.mapping("metrics", required=True)),
        "durationMs": fields.number("durationMs", None),
    }
    data = {key: fields.text(key, None) for key in ("gitCommit", "executable")}
    runs = [
        as_run(
            Result(
                name,
                "pass",
                metrics=metrics,
                release=release,
                created_at=fields.text("createdAt"),
                data=data,
            )
        )
        for metrics in (first, *map(_metrics, fields.mappings("furtherRuns")))
    ]
    imported = "furtherRuns" not in fields
    return Baseline(
        path, name, fields.text("sourceScenario"), fields.text("scenarioHash"), runs, imported
    )


def _metrics(fields: Fields) -> Mapping[str, Any]:
    names = [*(threshold.metric for threshold in THRESHOLDS), "hookFailures", "durationMs"]
    names.append("deferredMcpTools")
    figures = {name: fields.number(name, None, least=0) for name in names}
    return {
        **fields.node.plain(),
        **figures,
        "hookEventSequence": fields.strings("hookEventSequence", None),
    }


def check_current(baseline: Baseline, scenario: Scenario, project: Path) -> None:
    """Raise unless the baseline was made from a scenario that means what this one does."""
    if baseline.scenario != scenario.name:
        message = (
            f'{baseline.path} is the baseline of "{baseline.scenario}", not of "{scenario.name}"'
        )
        raise CanaryError(
            "WRONG_BASELINE", message, hint="name the right one, or write it with `baseline update`"
        )
    if scenario_hash(scenario) not in _meanings(baseline, scenario, project):
        message = f"{baseline.path} is stale: {scenario.path} has changed since it was made"
        raise CanaryError("STALE_BASELINE", message, hint="renew it with `canary baseline update`")


def check_replaceable(path: Path, source: str, project: Path) -> None:
    """Two scenarios can share a file name, as "Auth!" and "auth" do. One must not take the other's baseline."""
    try:
        old = load_baseline(path)
    except CanaryError as error:
        if error.is_from_newer_canary:
            raise
        if _holds_something_else(path, project):
            message = f"{path} is no baseline, so it is not replaced"
            raise CanaryError(
                "WRONG_BASELINE", message, hint="choose another file, or remove that one"
            ) from error
        return
    if old.source != source and (project / old.source).exists():
        message = f'{path} is the baseline of "{old.scenario}" in {old.source}, not of {source}'
        raise CanaryError("WRONG_BASELINE", message, hint="choose another file, or remove that one")


def _holds_something_else(path: Path, project: Path) -> bool:
    """For a file that does not load. One among the baselines, or with a baseline's keys, is a damaged baseline."""
    if not path.is_file() or not path.stat().st_size:
        return False
    if (
        path.suffix == ".json"
        and path.resolve().parent == (project / ".canary" / "baselines").resolve()
    ):
        return False
    return b'"sourceScenario"' not in path.read_bytes()


def _meanings(baseline: Baseline, scenario: Scenario, project: Path) -> Iterator[str]:
    """For an imported baseline, the meaning of the text that has its hash, which git may still know."""
    yield baseline.scenario_hash
    if not baseline.imported:
        return
    for text in _texts(baseline, scenario, project):
        unix = text.replace(b"\r\n", b"\n")
        hashes = [
            hashlib.sha256(one).hexdigest() for one in (text, unix, unix.replace(b"\n", b"\r\n"))
        ]
        if baseline.scenario_hash in hashes:
            yield scenario_hash(
                read_scenario(documents.parse(unix.decode("utf-8-sig"), baseline.source, "yaml"))
            )


def _texts(baseline: Baseline, scenario: Scenario, project: Path) -> Iterator[bytes]:
    if scenario.path:
        yield scenario.path.read_bytes()
    with suppress(CanaryError):  # no repository, or no commit
        for commit in git.run(
            project, "log", f"-{_MOST_REVISIONS}", "--format=%H", "--", baseline.source
        ).split():
            yield git.content(project, commit, baseline.source) or b""
