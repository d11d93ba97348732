"""A cap on what many runs spend between them."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from claude_canary.errors import CanaryError


class Budget:
    """Keeps the account, for runs on any thread."""

    def __init__(self, cap: float) -> None:
        self.cap = cap
        self._spent = 0.0
        self._cost_unknown = False
        self._promised: list[float] = []  # what each run under way may spend
        self._changed = threading.Condition()

    @contextmanager
    def reserve(self, wanted: float) -> Iterator[float]:
        """Money that no other run can spend meanwhile. Less than is wanted only once no other run is under way."""
        with self._changed:
            self._changed.wait_for(lambda: self._free() >= wanted or not self._promised)
            if self._cost_unknown:
                raise over_budget(
                    f"an earlier run reported no cost, so the budget of ${self.cap:g} cannot be kept"
                )
            share = min(self._free(), wanted)
            if share <= 0:
                raise over_budget(f"the budget of ${self.cap:g} is spent")
            self._promised.append(share)
        try:
            yield share
        finally:
            with self._changed:
                self._promised.remove(share)
                self._changed.notify_all()

    def charge(self, cost: float | None) -> None:
        with self._changed:
            if cost is None:
                self._cost_unknown = True
            else:
                self._spent += cost

    def _free(self) -> float:
        return round(self.cap - self._spent - sum(self._promised), 6)


class Allowance:
    """What one run may spend."""

    def __init__(
        self, budgets: Sequence[Budget], dollars: float | None, set_by: Budget | None
    ) -> None:
        self.dollars = dollars  # None: there is no cap at all
        self._budgets = budgets
        self._set_by = set_by

    @property
    def is_shortened(self) -> bool:
        """Whether a budget leaves less than the run's own cap. Reaching that says nothing about the scenario."""
        return self._set_by is not None

    def pay(self, cost: float | None) -> None:
        """None is for a cost that is not known, after which no capped run starts."""
        for budget in self._budgets:
            budget.charge(cost)

    def ran_out(self) -> CanaryError:
        assert self._set_by
        return over_budget(f"the budget of ${self._set_by.cap:g} ran out in this run")


@contextmanager
def allowance(budgets: Sequence[Budget], own_cap: float | None) -> Iterator[Allowance]:
    """The least of a run's own cap and what each budget has left. Raises OVER_BUDGET if that is nothing."""
    dollars = own_cap
    set_by = None
    with ExitStack() as reservations:
        for budget in budgets:
            wanted = dollars or math.inf
            dollars = reservations.enter_context(budget.reserve(wanted))
            if dollars < wanted:
                set_by = budget
        yield Allowance(budgets, dollars, set_by)


def over_budget(reason: str) -> CanaryError:
    return CanaryError("OVER_BUDGET", reason, unmeasured=True)
