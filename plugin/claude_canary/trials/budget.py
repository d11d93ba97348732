"""A cap on what many trials spend between them."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from claude_canary.errors import CanaryError
from claude_canary.report import Result
from claude_canary.trials.judging import STOPPED_BY, MoreChecks, not_run, run_trial
from claude_canary.trials.trial import Trial


class Budget:
    """Runs trials, from any thread, for as long as there is money. A scripted trial is free and always runs."""

    def __init__(self, cap: float | None) -> None:
        self._cap = cap
        self._costs: list[float | None] = []
        self._promised: list[float] = []  # what each run under way may spend
        self._changed = threading.Condition()

    def run(self, trial: Trial, more_checks: MoreChecks | None = None) -> Result:
        """A trial that the cap prevents or cuts short is an `error`: it says nothing about the scenario."""
        if self._cap is None or trial.scenario.model == "scripted":
            return run_trial(trial, more_checks)
        own_cap = trial.scenario.claude.max_budget_usd or math.inf
        with self._share(self._cap, own_cap) as share:
            if None in self._costs:
                return _refused(
                    trial, f"an earlier run reported no cost, so the budget of ${self._cap:g} cannot be kept"
                )
            if share <= 0:
                return _refused(trial, f"the budget of ${self._cap:g} is spent")
            binding = share < own_cap
            capped = replace(trial, args=[*trial.args, "--max-budget-usd", f"{share:f}"]) if binding else trial
            result = run_trial(capped, more_checks)
            self._costs.append(cost(result))
        if binding and result.checks[0].actual == STOPPED_BY.format("claude.max_budget_usd"):
            cut = _refused(trial, f"the budget of ${self._cap:g} ran out in this run")
            data = {**result.data, "errorCode": "OVER_BUDGET", "failures": cut.data["failures"]}
            return replace(result, verdict="error", checks=cut.checks, data=data)
        return result

    @contextmanager
    def _share(self, cap: float, wanted: float) -> Iterator[float]:
        """Money that no other run can spend meanwhile. Less than is wanted only once no other run is under way."""

        def free() -> float:
            return round(cap - sum(filter(None, self._costs)) - sum(self._promised), 6)

        with self._changed:
            self._changed.wait_for(lambda: free() >= wanted or not self._promised)
            share = min(free(), wanted)
            self._promised.append(share)
        try:
            yield share
        finally:
            with self._changed:
                self._promised.remove(share)
                self._changed.notify_all()


def cost(result: Result) -> float | None:
    """What was really paid for a result; None if that is not known."""
    if result.model == "scripted" or result.data.get("cacheHit") or result.metrics.get("durationMs") is None:
        return 0
    return result.metrics.get("costUsd")


def _refused(trial: Trial, reason: str) -> Result:
    return not_run(trial, CanaryError("OVER_BUDGET", reason, unmeasured=True))
