"""A scenario's `regressions`, judged over the runs of two sides."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from claude_canary.compare.means import Mean, figure, growth, mean_of, noise
from claude_canary.report import Check, Verdict
from claude_canary.reports.checks import check
from claude_canary.reports.runs import Metrics, RunResult
from claude_canary.scenarios.scenario import Regressions

_PREFIX = "regressions."


class Threshold(NamedTuple):
    key: str  # in `regressions`; one that ends in _pct is relative, and one in _decrease a floor
    metric: str  # its name in JSON
    read: Callable[[Metrics], float | None]


THRESHOLDS = (
    Threshold("max_total_tokens_increase_pct", "totalTokens", lambda used: used.total_tokens),
    Threshold("max_input_tokens_increase_pct", "inputTokens", lambda used: used.input_tokens),
    Threshold("max_output_tokens_increase_pct", "outputTokens", lambda used: used.output_tokens),
    Threshold("max_reported_cost_increase_pct", "costUsd", lambda used: used.cost_usd),
    Threshold("max_tool_calls_increase_pct", "toolCalls", lambda used: used.tool_calls),
    Threshold(
        "max_permission_prompts_increase", "permissionPrompts", lambda used: used.permission_prompts
    ),
    Threshold(
        "max_permission_denied_increase", "permissionDenied", lambda used: used.permission_denied
    ),
    Threshold(
        "max_uncached_tokens_increase_pct", "uncachedTokens", lambda used: used.uncached_tokens
    ),
    Threshold(
        "max_cache_read_share_decrease", "cacheReadShare", lambda used: used.cache_read_share
    ),
)


def is_threshold(check_id: str) -> bool:
    return check_id.startswith(_PREFIX)


def check_thresholds(
    baseline: Sequence[RunResult], candidate: Sequence[RunResult], limits: Regressions
) -> Iterator[Check]:
    """A check for each threshold that is set. Both sides hold only runs that were measured."""
    for threshold in THRESHOLDS:
        limit = getattr(limits, threshold.key)
        if limit is not None:
            before = mean_of(baseline, threshold.read)
            after = mean_of(candidate, threshold.read)
            yield _moved(threshold, Fraction(str(limit)), before, after)
    if limits.require_same_hook_sequence:
        yield _same_hooks(baseline, candidate)


def _moved(threshold: Threshold, limit: Fraction, before: Mean | None, after: Mean | None) -> Check:
    name = _PREFIX + threshold.key
    relative = threshold.key.endswith("_pct")
    falling = threshold.key.endswith("_decrease")
    direction = "fall" if falling else "rise"
    expected = f"a {direction} of at most {figure(limit)}"
    if relative:
        expected += "%"
    if after is None and before is not None:
        return Check(name, "error", expected, f"the candidate reported no {threshold.metric}")
    if before is None or after is None:
        return Check(name, "error", expected, f"the baseline reported no {threshold.metric}")

    if relative:
        factor = 1 + limit / 100
        most = before._replace(value=before.value * factor, error=before.error * factor)
    elif falling:
        most = before._replace(value=before.value - limit)
    else:
        most = before._replace(value=before.value + limit)
    excess = after.value - most.value
    if falling:
        excess = -excess
    actual = f"{before} → {after}: {growth(before, after)}"
    if abs(excess) < noise(most, after):
        verdict: Verdict = "error" if excess > 0 else "pass"
        return Check(
            name,
            verdict,
            expected,
            f"inconclusive, as the runs vary too much: {actual}",
            "inconclusive",
        )
    return check(name, excess <= 0, expected, actual)


def _same_hooks(baseline: Sequence[RunResult], candidate: Sequence[RunResult]) -> Check:
    name = f"{_PREFIX}require_same_hook_sequence"
    if any(run.used.hook_event_sequence is None for run in (*baseline, *candidate)):
        return Check(name, "error", "the baseline's hook sequence", "a run reported none")
    known = list(dict.fromkeys(map(_hooks, baseline)))
    new = [hooks for hooks in dict.fromkeys(map(_hooks, candidate)) if hooks not in known]
    return check(name, not new, "; or ".join(known), "; and ".join(new) or "the same")


def _hooks(run: RunResult) -> str:
    """The sequence names handlers that started, so one that no longer works shows only in the failures."""
    sequence = ", ".join(run.used.hook_event_sequence or ()) or "no hooks"
    if run.used.hook_failures:
        return f"{sequence} ({run.used.hook_failures} failed)"
    return sequence
