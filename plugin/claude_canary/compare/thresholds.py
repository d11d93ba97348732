"""A scenario's `regressions`, judged over the runs of two sides."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import sqrt
from statistics import mean, variance
from typing import NamedTuple

from claude_canary.report import Check, Result, Verdict
from claude_canary.scenarios.scenario import Regressions

INCONCLUSIVE = "inconclusive"

METRICS = {
    "max_total_tokens_increase_pct": "totalTokens",
    "max_input_tokens_increase_pct": "inputTokens",
    "max_output_tokens_increase_pct": "outputTokens",
    "max_reported_cost_increase_pct": "costUsd",
    "max_tool_calls_increase_pct": "toolCalls",
    "max_permission_prompts_increase": "permissionPrompts",
    "max_permission_denied_increase": "permissionDenied",
}
# Student's t for a 95% interval, from each number of degrees of freedom upward.
_T = {1: 12.71, 2: 4.31, 3: 3.19, 4: 2.78, 5: 2.58, 6: 2.45, 7: 2.37, 9: 2.27, 12: 2.18, 19: 2.10, 30: 2.05, 60: 2.0}


class Mean(NamedTuple):
    value: Fraction  # exact, so that a rise of just the limit is never rounded over it
    error: float  # the standard error; 0 for a single run
    runs: int

    @property
    def interval(self) -> tuple[float, float]:
        reach = _t(self.runs - 1) * self.error
        return max(0.0, self.value - reach), self.value + reach

    def __str__(self) -> str:
        low, high = map(figure, self.interval)
        return figure(self.value) + (f" (95% interval {low} to {high})" if self.error else "")


def mean_of(results: Sequence[Result], metric: str) -> Mean | None:
    """None unless every run reported the figure."""
    if not results or any(result.metrics.get(metric) is None for result in results):
        return None
    values = [Fraction(str(result.metrics[metric])) for result in results]
    return Mean(mean(values), sqrt(variance(values) / len(values)) if len(values) > 1 else 0.0, len(values))


def figure(value: float | Fraction) -> str:
    return f"{float(value):,.{4 if value < 10 else 1}f}".rstrip("0").rstrip(".")


def growth(before: Mean, after: Mean) -> str:
    if before.value == after.value:
        return "no change"
    if not before.value:
        return "up from 0"
    share = float(after.value / before.value - 1)
    return f"{share:+.1%}" if abs(share) >= 0.001 else f"{'up' if share > 0 else 'down'} by less than 0.1%"


def check_thresholds(baseline: Sequence[Result], candidate: Sequence[Result], limits: Regressions) -> Iterator[Check]:
    """A check for each threshold that is set. Both sides hold only runs that were measured."""
    for key, metric in METRICS.items():
        limit = getattr(limits, key)
        if limit is not None:
            yield _rise(key, Fraction(str(limit)), mean_of(baseline, metric), mean_of(candidate, metric))
    if limits.require_same_hook_sequence:
        yield _same_hooks(baseline, candidate)


def _rise(key: str, limit: Fraction, before: Mean | None, after: Mean | None) -> Check:
    relative = key.endswith("_pct")
    name, expected = f"regressions.{key}", f"a rise of at most {figure(limit)}{'%' if relative else ''}"
    if before is None or after is None:
        return Check(name, "error", expected, f"the {'candidate' if before else 'baseline'} reported no {METRICS[key]}")
    factor, allowance = (1 + limit / 100, Fraction(0)) if relative else (Fraction(1), limit)
    excess = after.value - (before.value * factor + allowance)
    actual = f"{before} → {after}: {growth(before, after)}"
    if abs(excess) < _noise(before._replace(error=before.error * factor), after):
        verdict: Verdict = "error" if excess > 0 else "pass"
        return Check(name, verdict, expected, f"{INCONCLUSIVE}, as the runs vary too much: {actual}")
    return Check(name, "fail" if excess > 0 else "pass", expected, actual)


def _noise(*sides: Mean) -> float:
    """How far chance may move the gap between two means (Welch's 95% interval)."""
    varying = [side for side in sides if side.error]
    if not varying:
        return 0.0
    squares = sum(side.error**2 for side in varying)
    freedom = 1 / sum((side.error**2 / squares) ** 2 / (side.runs - 1) for side in varying)
    return _t(round(freedom)) * sqrt(squares)


def _t(freedom: int) -> float:
    return _T[max(least for least in _T if least <= max(freedom, 1))]


def _same_hooks(baseline: Sequence[Result], candidate: Sequence[Result]) -> Check:
    name = "regressions.require_same_hook_sequence"
    if any(result.metrics.get("hookEventSequence") is None for result in (*baseline, *candidate)):
        return Check(name, "error", "the baseline's hook sequence", "a run reported none")
    known = list(dict.fromkeys(map(_hooks, baseline)))
    new = [hooks for hooks in dict.fromkeys(map(_hooks, candidate)) if hooks not in known]
    verdict: Verdict = "fail" if new else "pass"
    return Check(name, verdict, "; or ".join(known), "; and ".join(new) or "the same")


def _hooks(result: Result) -> str:
    """The sequence names handlers that started, so one that no longer works shows only in the failures."""
    failures = result.metrics.get("hookFailures")
    sequence = ", ".join(result.metrics["hookEventSequence"]) or "no hooks"
    return f"{sequence} ({failures} failed)" if failures else sequence
