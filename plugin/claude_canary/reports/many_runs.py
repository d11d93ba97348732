"""What reports say about several runs together: their cost, their warnings and what went wrong."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from claude_canary.report import Check, Result, Verdict
from claude_canary.reports.runs import RunResult

AnyResult = TypeVar("AnyResult", bound=Result)

_MOST_TELLING_FIRST = ("fail", "error", "pass")


def total_cost(runs: Sequence[RunResult]) -> float | None:
    """None if any run's cost is not known."""
    if any(run.paid is None for run in runs):
        return None
    return sum(run.paid or 0 for run in runs)


def spending(runs: Sequence[RunResult]) -> list[str]:
    """A line on the cost, unless no run could have had any."""
    if all(run.model == "scripted" for run in runs):
        return []
    line = f"Cost: ${sum(run.paid or 0 for run in runs):.4f}"
    if total_cost(runs) is None:
        line += ", and more that was not reported"
    return [line]


def warnings(runs: Sequence[RunResult]) -> list[str]:
    lines = [f"warning: {run.name}: {text}" for run in runs for text in run.warnings]
    return list(dict.fromkeys(lines))


def measured(results: Sequence[AnyResult]) -> list[AnyResult]:
    return [result for result in results if result.verdict != "error"]


def most_telling(results: Sequence[AnyResult]) -> AnyResult:
    """The first that failed, else the first that could not be measured, else the first that passed."""
    return min(results, key=lambda result: _MOST_TELLING_FIRST.index(result.verdict))


def faults(results: Sequence[Result], verdict: Verdict) -> list[Check]:
    """The checks with this verdict, each once. Two checks can share an id, as two texts in one file do."""
    found: dict[tuple[str, str], Check] = {}
    for result in results:
        for check in result.checks:
            if check.verdict == verdict:
                found.setdefault((check.id, check.expected), check)
    return list(found.values())


def unmeasured(subject: str, results: Sequence[Result]) -> list[Check]:
    """A check that says why, unless every run was measured."""
    lost = [result for result in results if result.verdict == "error"]
    if results and not lost:
        return []
    actual = "; ".join(check.actual for check in faults(lost, "error")) or "it has no result"
    if len(results) > 1:
        actual = f"{len(lost)} of {len(results)} runs could not be measured: {actual}"
    return [Check(f"{subject}.measured", "error", "every run can be measured", actual)]
