"""How many runs some work would make, and what they may cost. No executable need be at hand yet."""

from __future__ import annotations

from collections.abc import Sequence

from claude_canary.report import Report
from claude_canary.scenarios.scenario import Scenario


def estimate(runs: Sequence[Scenario], cap: float | None, lines: Sequence[str] = ()) -> Report:
    """The answer to --dry-run. `runs` has each run's scenario, and `cap` is for all of them together."""
    caps_of_live = [scenario.claude.max_budget_usd for scenario in runs if scenario.model == "live"]
    live = len(caps_of_live)
    if live and None not in caps_of_live:
        cap = min(filter(None, [cap, sum(filter(None, caps_of_live))]))
    models = f"{live} with a live model" if live else "scripted"
    summary = [*lines, f"Would make {len(runs)} run{'s' * (len(runs) != 1)}, {models}. {cost(live > 0, cap)}"]
    model = "live" if live else "scripted"
    data = {"dryRun": True, "runs": len(runs), "liveRuns": live, "model": model, "maxBudgetUsd": cap}
    return Report("plan", "pass", summary, data=data)


def cost(live: bool, cap: float | None) -> str:
    limit = f"up to about ${cap:g}" if cap else "with no cap: set --max-budget-usd"
    return f"It spends money, {limit}." if live else "It costs nothing."
