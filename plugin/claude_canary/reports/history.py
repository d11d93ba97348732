"""Many stored reports as one, and their pass rate, tokens and duration over time."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from claude_canary.report import Check, Report, Result, overall
from claude_canary.reports import wording
from claude_canary.reports.stored import Found, distinct_results, unfolded

Key = TypeVar("Key")

_MOST_DAYS = 120
_MONTH, _DAY, _HOUR, _MINUTE, _SECOND = 7, 10, 13, 16, 19  # how much of a time names the period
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
    results = distinct_results(replace(report, results=wording.judged(report)) for report in reports)
    if found.unreadable:
        checks = [Check(problem, "error", "", "") for problem in found.unreadable]
        results.append(Result("unreadable files", "error", checks))
    return Report("results", overall(result.verdict for result in results), results=results)


def runs_among(results: Iterable[Result]) -> list[Result]:
    """Without the results that sum up other results, such as a rule's rate or a comparison's thresholds."""
    return [result for result in results if "durationMs" in result.metrics or "scenarioHash" in result.data]


def figures(runs: Sequence[Result]) -> Figures:
    measured = [run for run in runs if run.verdict != "error"]
    rate = sum(run.verdict == "pass" for run in measured) / len(measured) if measured else None
    spreads = (_spread(measured, metric) for metric in ("totalTokens", "toolCalls", "durationMs"))
    return Figures(len(runs), len(runs) - len(measured), rate, *spreads)


def periods(runs: Sequence[Result]) -> list[Period]:
    """By day; by month for a long history, and by the hour or less for one of a single day."""
    counts = {size: len({run.created_at[:size] for run in runs}) for size in (_DAY, _HOUR, _MINUTE, _SECOND)}
    size = _MONTH if counts[_DAY] > _MOST_DAYS else next((size for size, n in counts.items() if n > 1), _SECOND)
    groups = grouped(runs, lambda run: (run.created_at[:size], run.model or ""))
    return [Period(name, model or None, figures(groups[name, model])) for name, model in sorted(groups)]


def grouped(runs: Iterable[Result], key: Callable[[Result], Key]) -> dict[Key, list[Result]]:
    groups: dict[Key, list[Result]] = {}
    for run in runs:
        groups.setdefault(key(run), []).append(run)
    return groups


def _spread(runs: Sequence[Result], metric: str) -> Spread:
    values = sorted(run.metrics[metric] for run in runs if run.metrics.get(metric) is not None)
    if not values:
        return Spread(None, None)
    return Spread(statistics.median(values), values[math.ceil(len(values) * 95 / 100) - 1])
