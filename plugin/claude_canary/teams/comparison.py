"""Comparing two stored team runs, ours or claude-code-canary's."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from claude_canary.formats.tree import invalid
from claude_canary.report import Check, Report, Result, overall
from claude_canary.reports.checks import check, listing
from claude_canary.reports.json_fields import Document, objects, take, texts
from claude_canary.reports.stored import load_json, read_report

_COUNTS = ("teammateCount", "tasksCreated", "tasksCompleted", "messagesSent", "stopFailures")
# What must not grow, and what it is called.
_TROUBLES = {
    "duplicateTeammates": "names spawned twice",
    "orphanedTeammates": "teammates that never went idle",
    "incompleteTaskIds": "open tasks",
}


class _Structure(NamedTuple):
    teammates: list[str]
    counts: dict[str, int]
    troubles: dict[str, list[str]]
    duration_ms: int | None


class _Run(NamedTuple):
    document: Document
    result: Result
    status: str
    structure: _Structure | None  # None: it was not measured


def compare_teams(baseline_path: Path, candidate_path: Path) -> Report:
    baseline = _load(baseline_path)
    candidate = _load(candidate_path)
    checks = list(_preconditions(baseline, candidate))
    deltas = None
    summary = []
    if (before := baseline.structure) and (after := candidate.structure):
        checks += _regressions(before, after)
        deltas = _deltas(before, after)
        summary = [f"{key}: {before.counts[key]} -> {after.counts[key]}" for key in _COUNTS]
    if baseline.document == candidate.document:
        summary.append("warning: both sides are the same run, so no change could be seen")
    if baseline.result.model != candidate.result.model:
        summary.append("warning: one run had a scripted model and the other a live one")
    verdict = overall(one.verdict for one in checks)
    judged = candidate.result
    result = Result(
        judged.name, verdict, checks, file=judged.file, release=judged.release, model=judged.model
    )
    data = {
        "failures": [
            f"{c.id}: expected {c.expected}; actual: {c.actual}"
            for c in checks
            if c.verdict != "pass"
        ],
        "baseline": baseline.document,
        "candidate": candidate.document,
        "deltas": deltas,
    }
    return Report("agent-team-comparison", verdict, summary, [result], data)


def _load(path: Path) -> _Run:
    document = load_json(path)
    is_team = isinstance(document, dict) and document.get("kind") == "agent-team-run"
    report = read_report(document, str(path)) if is_team else None
    if report is None or len(report.results) != 1:
        raise invalid(
            str(path), None, "not the result of a team run", "name what `canary team-run` stored"
        )
    result = report.results[0]
    try:
        measured = (
            result.verdict != "error"
            and not document.get("timedOut")
            and not document.get("errorCode")
        )
        if document.get("timedOut"):
            status = "timed out"
        else:
            status = take(document, "status", str)
        if not measured:
            return _Run(document, result, status, None)
        return _Run(document, result, status, _structure(take(document, "metrics", dict)))
    except ValueError as error:
        raise invalid(str(path), None, str(error)) from error


def _structure(metrics: Document) -> _Structure:
    return _Structure(
        teammates=[take(member, "name", str) for member in objects(metrics, "teammates")],
        counts={key: take(metrics, key, int) for key in _COUNTS},
        troubles={key: texts(metrics, key) for key in _TROUBLES},
        duration_ms=take(metrics, "coordinationDurationMs", int, None),
    )


def _preconditions(baseline: _Run, candidate: _Run) -> Iterator[Check]:
    wanted = baseline.result.name
    found = candidate.result.name
    yield check(
        "scenario", wanted == found, f'both are runs of "{wanted}"', f'the candidate is "{found}"'
    )
    for side, run in (("baseline", baseline), ("candidate", candidate)):
        yield Check(side, run.result.verdict if run.structure else "error", "passed", run.status)


def _regressions(before: _Structure, after: _Structure) -> Iterator[Check]:
    gone = sorted(set(before.teammates) - set(after.teammates))
    yield check(
        "teammates", not gone, f"still there: {listing(before.teammates)}", f"gone: {listing(gone)}"
    )
    least = before.counts["tasksCompleted"]
    completed = after.counts["tasksCompleted"]
    yield check("tasksCompleted", completed >= least, f"at least {least}", str(completed))
    most = before.counts["stopFailures"]
    failures = after.counts["stopFailures"]
    yield check("stopFailures", failures <= most, f"at most {most}", str(failures))
    for key, what in _TROUBLES.items():
        most = len(before.troubles[key])
        found = after.troubles[key]
        yield check(
            key, len(found) <= most, f"at most {most} {what}", f"{len(found)}: {listing(found)}"
        )


def _deltas(before: _Structure, after: _Structure) -> dict[str, int | None]:
    if after.duration_ms is None or before.duration_ms is None:
        longer = None
    else:
        longer = after.duration_ms - before.duration_ms
    return {
        **{key: after.counts[key] - before.counts[key] for key in _COUNTS},
        "coordinationDurationMs": longer,
    }
