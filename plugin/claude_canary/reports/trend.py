"""What stored runs say over time, by release and by kind of failure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.report import Report, Result
from claude_canary.reports import history, matrix, stored
from claude_canary.reports.fingerprint import fingerprint
from claude_canary.reports.history import Figures, Spread
from claude_canary.reports.rates import percent, rate_of

_SHOWN = 20
_COLUMNS = ("Model", "Runs", "Not measured", "Pass rate", "Tokens", "Tool calls", "Duration, ms")


def trend(found: stored.Found) -> Report:
    runs = history.runs_among(stored.distinct_results(map(stored.unfolded, found.reports)))
    if not runs:
        raise CanaryError("NO_RESULTS", "these results hold no runs", hint="run a scenario first", unmeasured=True)
    periods, timeline = history.periods(runs), [_point(run) for run in runs]
    groups = history.grouped((run for run in runs if run.release), lambda run: (run.release, run.model))
    releases = {
        key: history.figures(groups[key]) for key in sorted(groups, key=lambda key: matrix.release_order(key[0]))
    }
    failures = Counter(point["fingerprint"] for point in timeline if point["fingerprint"])
    repeated = [(id, count) for id, count in failures.most_common() if count > 1]
    example = {point["fingerprint"]: run.name for point, run in zip(timeline, runs)}
    whole = history.figures(runs)
    summary = [
        f"Runs: {whole.runs:,}, of which {whole.errors:,} could not be measured. Pass rate: {rate_of(runs)}.",
        "Tokens, tool calls and duration are given as median / 95th percentile.",
        *_table("Time (UTC)", [(period.title, period.model, period.figures) for period in periods]),
        *_table("Release", [(str(release), model, figures) for (release, model), figures in releases.items()]),
        *(["", "Failures that came back:"] if repeated else []),
        *(f"- {id}: {count:,} times, last in {example[id]}" for id, count in repeated[:_SHOWN]),
    ]
    data = {
        "points": whole.runs,
        **whole.to_json(),
        "periods": [{"start": one.start, "model": one.model, **one.figures.to_json()} for one in periods],
        "releases": [{"release": key[0], "model": key[1], **figures.to_json()} for key, figures in releases.items()],
        "repeatedFingerprints": [{"id": id, "count": count} for id, count in repeated],
        "timeline": timeline,
        "unreadable": found.unreadable,
    }
    return Report("trend", "pass", summary, data=data)


def _point(run: Result) -> dict[str, Any]:
    return {
        "scenario": run.name,
        "createdAt": run.created_at,
        "release": run.release,
        "model": run.model,
        "verdict": run.verdict,
        "passed": run.verdict == "pass",
        **{metric: run.metrics.get(metric) for metric in ("totalTokens", "toolCalls", "durationMs")},
        "fingerprint": None if run.verdict == "pass" else fingerprint(run).id,
    }


def _table(title: str, entries: Sequence[tuple[str, str | None, Figures]]) -> list[str]:
    """Markdown that also reads well in a terminal."""
    if not entries:
        return []
    rows = [[title, *_COLUMNS], *([name, model or "", *_cells(figures)] for name, model, figures in entries[-_SHOWN:])]
    widths = [max(map(len, column)) for column in zip(*rows)]
    rows.insert(1, ["-" * width for width in widths])
    lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]
    hidden = len(entries) - _SHOWN
    return ["", *lines, *(["", f"{hidden:,} earlier rows are in --json."] if hidden > 0 else [])]


def _cells(figures: Figures) -> list[str]:
    spreads = (figures.total_tokens, figures.tool_calls, figures.duration_ms)
    return [f"{figures.runs:,}", f"{figures.errors:,}", percent(figures.pass_rate), *map(_spread, spreads)]


def _spread(spread: Spread) -> str:
    return "unknown" if spread.median is None else " / ".join(f"{one:,.1f}".removesuffix(".0") for one in spread)
