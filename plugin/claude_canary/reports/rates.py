"""How often something passes: a rate's interval, and whether two rates really differ."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from math import comb, sqrt
from typing import Any, Literal, NamedTuple

from claude_canary.report import Result, Verdict

Change = Literal["lower", "higher", "same", "inconclusive"]

_Z = 1.959964  # 95% of a normal distribution lies within this many deviations
_CHANCE = Fraction(1, 20)  # exact, because 3 of 3 against 0 of 3 lies on it


class Rate(NamedTuple):
    passes: int
    runs: int  # only those that were measured

    @property
    def value(self) -> float | None:
        if not self.runs:
            return None
        return self.passes / self.runs

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which stays honest at 0%, at 100% and with few runs."""
        passes, runs = self
        if not runs:
            return 0.0, 1.0
        middle = passes + _Z**2 / 2
        reach = _Z * sqrt(passes * (runs - passes) / runs + _Z**2 / 4)
        return round(abs(middle - reach) / (runs + _Z**2), 4), round(
            (middle + reach) / (runs + _Z**2), 4
        )

    def __str__(self) -> str:
        if not self.runs:
            return "not measured"
        low, high = map(percent, self.interval)
        return f"{percent(self.value)} ({self.passes}/{self.runs}, 95% interval {low} to {high})"

    def to_json(self) -> dict[str, Any]:
        interval = list(self.interval) if self.runs else None
        return {"passes": self.passes, "runs": self.runs, "rate": self.value, "interval": interval}


def rate_of(results: Iterable[Result]) -> Rate:
    return rate_among([result.verdict for result in results])


def rate_among(verdicts: Sequence[Verdict]) -> Rate:
    """A run that could not be measured counts neither way."""
    return Rate(verdicts.count("pass"), len(verdicts) - verdicts.count("error"))


def percent(value: float | None) -> str:
    """Only all and nothing are rounded to 100% and 0%."""
    if value is None:
        return "unknown"
    if value not in (0, 1):
        value = min(max(value, 0.01), 0.99)
    return f"{value:.0%}"


def change(before: Rate, after: Rate) -> Change:
    """`lower` or `higher` if chance gives such a gap at most once in 20 times (Fisher's exact test, one-sided).

    `same` is for two sides that always pass or never do. Any other gap, or lack of one, is `inconclusive`.
    """
    if not (before.runs and after.runs):
        return "inconclusive"
    if _chance_of_so_few(after, before) <= _CHANCE:
        return "lower"
    if _chance_of_so_few(before, after) <= _CHANCE:
        return "higher"
    if before.passes + after.passes in (0, before.runs + after.runs):
        return "same"
    return "inconclusive"


def fell(before: Rate, after: Rate) -> bool:
    """Whether the figure is lower at all, by chance or not."""
    return after.passes * before.runs < before.passes * after.runs


def _chance_of_so_few(side: Rate, other: Rate) -> Fraction:
    """That `side` gets no more of all the passes than it did, were they dealt out at random."""
    passes = side.passes + other.passes
    deals = sum(
        comb(side.runs, share) * comb(other.runs, passes - share)
        for share in range(side.passes + 1)
    )
    return Fraction(deals, comb(side.runs + other.runs, passes))
