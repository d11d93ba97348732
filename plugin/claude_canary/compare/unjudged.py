"""Warnings about what a comparison's verdict leaves out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from claude_canary.compare.means import figure, mean_of
from claude_canary.reports import rates
from claude_canary.reports.runs import RunResult
from claude_canary.scenarios.scenario import Scenario

_NOTABLE_GROWTH = 1.25


def warnings(
    scenario: Scenario, baseline: Sequence[RunResult], candidate: Sequence[RunResult]
) -> Iterator[str]:
    """Both sides hold only runs that were measured."""
    yield from _growth(scenario, baseline, candidate)
    yield from _deferred_tools(baseline, candidate)
    yield from _pass_rate(scenario, candidate)
    yield from _unrecorded_calls(baseline, candidate)


def _growth(
    scenario: Scenario, baseline: Sequence[RunResult], candidate: Sequence[RunResult]
) -> Iterator[str]:
    limits = scenario.regressions
    if (
        limits.max_total_tokens_increase_pct is not None
        or limits.max_input_tokens_increase_pct is not None
    ):
        return
    before = mean_of(baseline, lambda used: used.total_tokens)
    after = mean_of(candidate, lambda used: used.total_tokens)
    if before and after and after.value > before.value * _NOTABLE_GROWTH:
        yield "warning: no threshold judges this rise in tokens; set regressions.max_total_tokens_increase_pct"


def _deferred_tools(baseline: Sequence[RunResult], candidate: Sequence[RunResult]) -> Iterator[str]:
    before = mean_of(baseline, lambda used: used.deferred_mcp_tools)
    after = mean_of(candidate, lambda used: used.deferred_mcp_tools)
    if before and after and after.value > before.value:
        yield (
            "warning: the tokens leave out the definitions of the MCP tools behind tool search, "
            f"which went from {figure(before.value)} to {figure(after.value)}; to count them, "
            'set ENABLE_TOOL_SEARCH: "false" in claude.env'
        )


def _pass_rate(scenario: Scenario, candidate: Sequence[RunResult]) -> Iterator[str]:
    rate = rates.rate_of(candidate).value
    if scenario.stability and rate and rate < scenario.stability.min_pass_rate:
        least = rates.percent(scenario.stability.min_pass_rate)
        yield (
            f"warning: the candidate passes {rates.percent(rate)} of its runs, under the {least} of "
            "stability.min_pass_rate, which a comparison does not apply; `canary flake` does"
        )


def _unrecorded_calls(
    baseline: Sequence[RunResult], candidate: Sequence[RunResult]
) -> Iterator[str]:
    is_unknown = any(run.used.scripted_calls is None for run in baseline)
    if is_unknown and any(run.used.scripted_calls for run in candidate):
        yield (
            "warning: the baseline does not say how its calls ended, so one that now ends otherwise "
            "would not show; `canary baseline update` renews it"
        )
