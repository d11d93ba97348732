"""The mean of a figure over several runs, and how far chance may move it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from math import sqrt
from statistics import mean, variance
from typing import NamedTuple

from claude_canary.reports.runs import Metrics, RunResult

# Student's t for a 95% interval, from each number of degrees of freedom upward.
_T = {
    1: 12.71,
    2: 4.31,
    3: 3.19,
    4: 2.78,
    5: 2.58,
    6: 2.45,
    7: 2.37,
    9: 2.27,
    12: 2.18,
    19: 2.10,
    30: 2.05,
    60: 2.0,
}


class Mean(NamedTuple):
    value: Fraction  # exact, so that a rise of just the limit is never rounded over it
    error: float  # the standard error; 0 for a single run
    runs: int

    @property
    def interval(self) -> tuple[float, float]:
        reach = _t(self.runs - 1) * self.error
        return max(0.0, self.value - reach), self.value + reach

    def __str__(self) -> str:
        if not self.error:
            return figure(self.value)
        low, high = map(figure, self.interval)
        return f"{figure(self.value)} (95% interval {low} to {high})"


def mean_of(runs: Sequence[RunResult], read: Callable[[Metrics], float | None]) -> Mean | None:
    """None unless every run reported the figure."""
    figures = [read(run.used) for run in runs]
    if not figures or None in figures:
        return None
    values = [Fraction(str(each)) for each in figures]
    if len(values) == 1:
        return Mean(values[0], 0.0, 1)
    return Mean(mean(values), sqrt(variance(values) / len(values)), len(values))


def noise(*sides: Mean) -> float:
    """How far chance may move the gap between two means (Welch's 95% interval)."""
    varying = [side for side in sides if side.error]
    if not varying:
        return 0.0
    squares = sum(side.error**2 for side in varying)
    freedom = 1 / sum((side.error**2 / squares) ** 2 / (side.runs - 1) for side in varying)
    return _t(round(freedom)) * sqrt(squares)


def figure(value: float | Fraction) -> str:
    decimals = 4 if value < 10 else 1
    return f"{float(value):,.{decimals}f}".rstrip("0").rstrip(".")


def growth(before: Mean, after: Mean) -> str:
    if before.value == after.value:
        return "no change"
    if not before.value:
        return "up from 0"
    share = float(after.value / before.value - 1)
    if abs(share) >= 0.001:
        return f"{share:+.1%}"
    return f"{'up' if share > 0 else 'down'} by less than 0.1%"


def _t(freedom: int) -> float:
    return _T[max(least for least in _T if least <= max(freedom, 1))]
