"""Checks that a figure of the run stays at or under a limit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from claude_canary.report import Check
from claude_canary.reports.checks import check, listing
from claude_canary.reports.runs import Metrics
from claude_canary.trials.checks.hooks import hook_described
from claude_canary.trials.observation import Observation


def checks(seen: Observation, metrics: Metrics) -> Iterator[Check]:
    limits = seen.trial.scenario.limits
    yield from _permissions(seen, metrics)
    yield from _hook_failures(seen, metrics)
    yield from _at_most("limits.max_tool_calls", limits.max_tool_calls, metrics.tool_calls)
    yield from _at_most("limits.max_total_tokens", limits.max_total_tokens, metrics.total_tokens)
    yield from _at_most("limits.max_cost_usd", limits.max_cost_usd, metrics.cost_usd)


def _permissions(seen: Observation, metrics: Metrics) -> Iterator[Check]:
    wanted = seen.trial.scenario.expect.permissions
    stream = seen.stream
    yield from _at_most(
        "permissions.max_prompts",
        wanted.max_prompts,
        metrics.permission_prompts,
        list(stream.prompted.values()),
    )
    yield from _at_most(
        "permissions.max_denied",
        wanted.max_denied,
        metrics.permission_denied,
        sorted(stream.tool_names.get(call, "unknown") for call in stream.denied),
    )


def _hook_failures(seen: Observation, metrics: Metrics) -> Iterator[Check]:
    most = seen.trial.scenario.expect.hooks.max_failures
    failed = [hook_described(hook) for hook in seen.stream.hooks if hook.failed]
    yield from _at_most("hooks.max_failures", most, metrics.hook_failures, failed)


def _at_most(
    name: str,
    most: float | None,
    figure: float | None,
    counted: Sequence[str] = (),
) -> Iterator[Check]:
    if most is None:
        return
    expected = f"at most {most}"
    if figure is None:
        yield Check(name, "error", expected, "Claude Code did not report it")
    elif counted:
        yield check(name, figure <= most, expected, f"{figure}: {listing(counted)}")
    else:
        yield check(name, figure <= most, expected, str(figure))
