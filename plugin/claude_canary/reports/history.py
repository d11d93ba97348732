"""Many stored reports as one, and their pass rate, tokens and duration over time."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from claude_canary.report import Check, Report, Result, overall
from claude_canary.reports import wording
from claude_canary.reports.many_runs import measured
from claude_canary.reports.rates import rate_of
from claude_canary.reports.runs import RunResult, as_run
from claude_canary.reports.stored import Found, distinct_results, unfolded

Key = TypeVar("Key")

_MOST_DAYS = 120
# How much of a time names the period.
_MONTH = len("2026-01")
_DAY = len("2026-01-31")
_HOUR = len("2026-01-31T12")
_MINUTE = len("2026-01-31T12:00")
_SECOND = len("2026-01-31T12:00:00")
_YEAR_START = "0000-01-01T00:00:00.000Z"


class Spread(NamedTuple):
    median: float | None
    p95: float | None


class Figures(NamedTuple):
    runs: int
    errors: int
    pass_rate: float | None  # among the runs that could be measured
    total_tokens: Spread
    tool_calls: Spread
    duration_ms: Spread

    def to_json(self) -> dict[str, Any]:
        return {
            "runs": self.runs,
            "errors": self.errors,
            "passRate": self.pass_rate,
            "totalTokens": self.total_tokens._asdict(),
            "toolCalls": self.tool_calls._asdict(),
            "durationMs": self.duration_ms._asdict(),
        }


class Period(NamedTuple):
    name: str  # such as 2026-01-31
    model: str | None  # a scripted model's figures say nothing of a live one's
    figures: Figures

    @property
    def start(self) -> str:
        return self.name + _YEAR_START[len(self.name) :]

    @property
    def title(self) -> str:
        return self.name.replace("T", " ") + (":00" if len(self.name) == _HOUR else "")


def merged(found: Found) -> Report:
    """A file that cannot be read may have held a failure, so it stands as an error."""
    if len(found.reports) == 1 and not found.unreadable:
        return unfolded(found.reports[0])
    reports = map(unfolded, found.reports)
    results = distinct_results(
        replace(report, results=wording.judged(report)) for report in reports
    )
    if found.unreadable:
        checks = [Check(problem, "error", "", "") for problem in found.unreadable]
        results.append(Result("unreadable files", "error", checks))
    return Report("results", overall(result.verdict for result in results), results=results)


def runs_among(results: Iterable[Result]) -> list[RunResult]:
    """Without the results that sum up other results, such as a rule's rate or a comparison's thresholds."""
    return [run for run in map(as_run, results) if run.scenario_hash or run.reports_duration]


def figures(runs: Sequence[RunResult]) -> Figures:
    judged = measured(runs)
    return Figures(
        runs=len(runs),
        errors=len(runs) - len(judged),
        pass_rate=rate_of(runs).value,
        total_tokens=_spread(run.used.total_tokens for run in judged),
        tool_calls=_spread(run.used.tool_calls for run in judged),
        duration_ms=_spread(run.used.duration_ms for run in judged),
    )


def periods(runs: Sequence[RunResult]) -> list[Period]:
    size = _period_size(runs)
    groups = grouped(runs, lambda run: (run.created_at[:size], run.model or ""))
    return [
        Period(name, model or None, figures(groups[name, model])) for name, model in sorted(groups)
    ]


def grouped(
    runs: Iterable[RunResult], key: Callable[[RunResult], Key]
) -> dict[Key, list[RunResult]]:
    groups: dict[Key, list[RunResult]] = {}
    for run in runs:
        groups.setdefault(key(run), []).append(run)
    return groups


def _period_size(runs: Sequence[RunResult]) -> int:
    """A day; a month for a long history, and an hour or less for one of a single day."""

    def count(size: int) -> int:
        return len({run.created_at[:size] for run in runs})

    if count(_DAY) > _MOST_DAYS:
        return _MONTH
    for size in (_DAY, _HOUR, _MINUTE):
        if count(size) > 1:
            return size
    return _SECOND


def _spread(reported: Iterable[float | None]) -> Spread:
    values = sorted(value for value in reported if value is not None)
    if not values:
        return Spread(None, None)
    return Spread(statistics.median(values), values[math.ceil(len(values) * 95 / 100) - 1])
