"""What stored runs say over time, by release and by kind of failure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.reports import history, matrix, stored
from claude_canary.reports.fingerprint import fingerprint, grouped
from claude_canary.reports.history import Figures, Spread
from claude_canary.reports.rates import percent, rate_of
from claude_canary.reports.runs import RunResult

_SHOWN = 20
_COLUMNS = ("Model", "Runs", "Not measured", "Pass rate", "Tokens", "Tool calls", "Duration, ms")

_Order = tuple[list[int], str]  # of a release


class _Row(NamedTuple):
    title: str
    model: str | None
    figures: Figures


def trend(found: stored.Found) -> Report:
    runs = history.runs_among(stored.distinct_results(map(stored.unfolded, found.reports)))
    if not runs:
        raise CanaryError(
            "NO_RESULTS", "these results hold no runs", hint="run a scenario first", unmeasured=True
        )
    whole = history.figures(runs)
    periods = history.periods(runs)
    releases = _by_release(runs)
    recurring = {mark.id: alike for mark, alike in grouped(runs).items() if len(alike) > 1}
    summary = [
        f"Runs: {whole.runs:,}, of which {whole.errors:,} could not be measured. Pass rate: {rate_of(runs)}.",
        "Tokens, tool calls and duration are given as median / 95th percentile.",
        *_table(
            "Time (UTC)", [_Row(period.title, period.model, period.figures) for period in periods]
        ),
        *_table("Release", releases),
    ]
    returned = _came_back(runs)
    summary += _failures(
        "Failures that came back:",
        {mark: recurring[mark] for mark in recurring if mark in returned},
    )
    summary += _failures(
        "Failures that repeat:",
        {mark: recurring[mark] for mark in recurring if mark not in returned},
    )
    data = {
        "points": whole.runs,
        **whole.to_json(),
        "periods": [
            {"start": one.start, "model": one.model, **one.figures.to_json()} for one in periods
        ],
        "releases": [
            {"release": row.title, "model": row.model, **row.figures.to_json()} for row in releases
        ],
        "repeatedFingerprints": [
            {"id": mark, "count": len(alike)} for mark, alike in recurring.items()
        ],
        "timeline": [_point(run) for run in runs],
        "unreadable": found.unreadable,
    }
    return Report("trend", "pass", summary, data=data)


def _came_back(runs: Sequence[RunResult]) -> set[str]:
    by_scenario = history.grouped(runs, lambda run: (run.name, run.model))
    return {mark for alike in by_scenario.values() for mark in _after_a_pass(alike)}


def _after_a_pass(runs: Sequence[RunResult]) -> Iterator[str]:
    """The failures seen before a pass and after it. A pass on an older release shows no cure."""
    failed: dict[str, _Order] = {}  # the oldest release that had each
    cured: dict[str, _Order] = {}  # the oldest that then passed
    for run in runs:
        release = matrix.release_order(run.release)
        if run.passed:
            gone = [mark for mark in failed if failed[mark] <= release]
            cured.update({mark: min(release, cured.get(mark, release)) for mark in gone})
            continue
        mark = fingerprint(run).id
        failed[mark] = min(release, failed.get(mark, release))
        if mark in cured and cured[mark] <= release:
            yield mark


def _failures(title: str, found: Mapping[str, Sequence[RunResult]]) -> list[str]:
    if not found:
        return []
    lines = [
        f"- {mark}: {len(alike):,} times, last in {alike[-1].name}" for mark, alike in found.items()
    ]
    return ["", title, *lines[:_SHOWN]]


def _by_release(runs: Sequence[RunResult]) -> list[_Row]:
    groups = history.grouped(
        (run for run in runs if run.release), lambda run: (run.release, run.model)
    )
    rows = [
        _Row(str(release), model, history.figures(alike))
        for (release, model), alike in groups.items()
    ]
    return sorted(rows, key=lambda row: matrix.release_order(row.title))


def _point(run: RunResult) -> dict[str, Any]:
    return {
        "scenario": run.name,
        "createdAt": run.created_at,
        "release": run.release,
        "model": run.model,
        "verdict": run.verdict,
        "passed": run.passed,
        "totalTokens": run.used.total_tokens,
        "toolCalls": run.used.tool_calls,
        "durationMs": run.used.duration_ms,
        "fingerprint": None if run.passed else fingerprint(run).id,
    }


def _table(title: str, entries: Sequence[_Row]) -> list[str]:
    """Markdown that also reads well in a terminal."""
    if not entries:
        return []
    rows = [[title, *_COLUMNS]]
    rows += [
        [entry.title, entry.model or "", *_cells(entry.figures)] for entry in entries[-_SHOWN:]
    ]
    widths = [max(map(len, column)) for column in zip(*rows)]
    rows.insert(1, ["-" * width for width in widths])
    lines = ["", *("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)]
    if len(entries) > _SHOWN:
        lines += ["", f"{len(entries) - _SHOWN:,} earlier rows are in --json."]
    return lines


def _cells(figures: Figures) -> list[str]:
    spreads = (figures.total_tokens, figures.tool_calls, figures.duration_ms)
    return [
        f"{figures.runs:,}",
        f"{figures.errors:,}",
        percent(figures.pass_rate),
        *map(_spread, spreads),
    ]


def _spread(spread: Spread) -> str:
    if spread.median is None:
        return "unknown"
    return " / ".join(f"{one:,.1f}".removesuffix(".0") for one in spread)
