"""Judging an observation by its scenario. A check's id is its key in the file, then its subject.

Each module has `checks(seen)`, so a new check is added there alone.
"""

from __future__ import annotations

from collections.abc import Iterator

from claude_canary.report import Check
from claude_canary.reports.runs import Metrics
from claude_canary.trials.checks import (
    checkout,
    expected_calls,
    files,
    git_commands,
    given_anyway,
    hook_answers,
    hook_slips,
    hooks,
    host,
    idle_steps,
    limits,
    names,
    out_of_sight,
    own_session,
    packages,
    policy,
    prompts,
    refusals,
    requests,
    script,
    settings,
    stale_steps,
    text,
    tools,
    uncloned,
    unreported,
)
from claude_canary.trials.observation import Observation


def evaluate(seen: Observation, metrics: Metrics) -> Iterator[Check]:
    yield from prompts.checks(seen, metrics)
    yield from script.checks(seen)
    yield from files.checks(seen)
    yield from text.checks(seen)
    yield from requests.checks(seen, metrics)
    yield from tools.checks(seen)
    yield from expected_calls.checks(seen)
    yield from policy.checks(seen)
    yield from hooks.checks(seen)
    yield from hook_answers.checks(seen)
    yield from hook_slips.checks(seen)
    yield from own_session.checks(seen)
    yield from host.checks(seen)
    yield from settings.checks(seen)
    yield from checkout.checks(seen)
    yield from uncloned.checks(seen)
    yield from git_commands.checks(seen)
    yield from limits.checks(seen, metrics)


def doubts(seen: Observation) -> Iterator[str]:
    """Where a check holds as it is written, and perhaps not as it was meant."""
    yield from prompts.doubts(seen)
    yield from files.doubts(seen)
    yield from text.doubts(seen)
    yield from names.doubts(seen)
    yield from expected_calls.doubts(seen)
    yield from policy.doubts(seen)
    yield from refusals.doubts(seen)
    yield from hook_answers.doubts(seen)
    yield from hook_slips.doubts(seen)
    yield from requests.doubts(seen)
    yield from host.doubts(seen)
    yield from script.doubts(seen)
    yield from git_commands.doubts(seen)
    yield from unreported.doubts(seen)
    yield from out_of_sight.doubts(seen)
    yield from checkout.doubts(seen)
    yield from own_session.doubts(seen)
    yield from packages.doubts(seen)
    yield from idle_steps.doubts(seen)
    yield from stale_steps.doubts(seen)
    yield from given_anyway.doubts(seen)
    yield from uncloned.doubts(seen)
