"""A cap on what many trials spend between them."""

from __future__ import annotations

from dataclasses import replace

from claude_canary.errors import CanaryError
from claude_canary.report import Result
from claude_canary.trials.runner import STOPPED_BY, not_run, run_trial
from claude_canary.trials.trial import Trial


class Budget:
    """Runs trials, from any thread, for as long as there is money. A scripted trial is free and always runs."""

    def __init__(self, cap: float | None) -> None:
        self._cap = cap
        self._costs: list[float | None] = []

    def run(self, trial: Trial) -> Result:
        """A trial that the cap prevents or cuts short is an `error`: it says nothing about the scenario."""
        if self._cap is None or trial.scenario.model == "scripted":
            return run_trial(trial)
        if None in self._costs:
            return _refused(trial, f"an earlier run reported no cost, so the budget of ${self._cap:g} cannot be kept")
        left = round(self._cap - sum(filter(None, self._costs)), 6)
        if left <= 0:
            return _refused(trial, f"the budget of ${self._cap:g} is spent")
        own_cap = trial.scenario.claude.max_budget_usd
        binding = own_cap is None or left < own_cap
        result = run_trial(replace(trial, args=[*trial.args, "--max-budget-usd", f"{left:f}"]) if binding else trial)
        self._costs.append(cost(result))
        if binding and result.checks[0].actual == STOPPED_BY.format("claude.max_budget_usd"):
            cut = _refused(trial, f"the budget of ${self._cap:g} ran out in this run")
            data = {**result.data, "errorCode": "OVER_BUDGET", "failures": cut.data["failures"]}
            return replace(result, verdict="error", checks=cut.checks, data=data)
        return result


def cost(result: Result) -> float | None:
    """What was really paid for a result; None if that is not known."""
    if result.model == "scripted" or result.data.get("cacheHit") or result.metrics.get("durationMs") is None:
        return 0
    return result.metrics.get("costUsd")


def _refused(trial: Trial, reason: str) -> Result:
    return not_run(trial, CanaryError("OVER_BUDGET", reason, unmeasured=True))
