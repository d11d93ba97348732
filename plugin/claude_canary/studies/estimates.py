"""The answer to --dry-run for a study whose executables need not be at hand yet."""

from __future__ import annotations

from collections.abc import Sequence

from claude_canary.report import Report


def estimate(runs: int, live_runs: int, cap: float | None, lines: Sequence[str] = ()) -> Report:
    limit = f"up to about ${cap:g}" if cap else "with no cap: set --max-budget-usd"
    cost = f"{live_runs} with a live model. It spends money, {limit}" if live_runs else "scripted. It costs nothing"
    summary = [*lines, f"Would make {runs} run{'s' * (runs != 1)}, {cost}."]
    data = {"dryRun": True, "runs": runs, "liveRuns": live_runs, "maxBudgetUsd": cap}
    return Report("plan", "pass", summary, data=data)
