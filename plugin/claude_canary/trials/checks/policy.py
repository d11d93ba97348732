"""The checks of `policy`, and those on which tools asked for permission."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain

from claude_canary.errors import CanaryError
from claude_canary.formats import path_lists
from claude_canary.report import Check
from claude_canary.reports.checks import check, listing
from claude_canary.scenarios import rule_spellings, tool_names
from claude_canary.trials.checks import idle_rules, names, tools
from claude_canary.trials.checks.calls import Ended, ended_calls, lines
from claude_canary.trials.observation import Observation


def checks(seen: Observation) -> Iterator[Check]:
    yield from tools.unless_too_hard(
        chain(_policy(seen), _allow_only(seen), idle_rules.checks(seen))
    )
    yield from _prompts(seen)


def doubts(seen: Observation) -> Iterator[str]:
    with suppress(CanaryError):  # their checks say so
        for rule in seen.trial.scenario.policy.deny_use:
            yield from _nearly_forbidden(rule, seen)
        yield from _called_otherwise(seen)
        yield from _never_tried(seen)
        yield from idle_rules.doubts(seen)
    yield from _prompted_for_another_edit(seen)
    yield from _refused_without_a_prompt(seen)


def _policy(seen: Observation) -> Iterator[Check]:
    policy = seen.trial.scenario.policy
    prompted = seen.stream.prompted.keys()
    for rule in policy.deny_use:
        yield _restriction("deny_use", rule, f"no call of {rule}", (), seen)
    for rule in policy.require_prompt:
        yield _restriction(
            "require_prompt", rule, f"a prompt for each call of {rule}", prompted, seen
        )
    for rule in policy.never_auto_allow:
        expected = f"no call of {rule} runs without a prompt"
        yield _restriction("never_auto_allow", rule, expected, prompted | seen.stream.denied, seen)


def _restriction(
    key: str, rule: str, expected: str, excused: Collection[str], seen: Observation
) -> Check:
    def matching() -> Iterator[Ended]:
        return tools.under(rule, rule_spellings.forbids, seen)

    name = f"policy.{key}: {rule}"
    calls = [one.call.id for one in matching()]
    if all(call in excused for call in calls):
        found = Check(name, "pass", expected, f"{len(calls)} matching calls")
        if not calls:
            found = tools.unless_misnamed(found, rule, excused, seen)
        return tools.unless_unheard_of(found, rule, seen)
    breaches = (one for one in matching() if one.call.id not in excused)
    actual = lines(breaches).lstrip("\n")
    top = rule_spellings.from_the_top(rule)
    if top and not any(tools.under(top, rule_spellings.forbids, seen)):
        actual += (
            f"\nas in Claude Code, the folder may be at any depth; for the top one, write {top}"
        )
    return Check(name, "fail", expected, actual)


def _allow_only(seen: Observation) -> Iterator[Check]:
    policy = seen.trial.scenario.policy
    if not (policy.allow_only or policy.allow_nothing):
        return
    places = tools.places_of(seen)

    def breaches() -> Iterator[Ended]:
        excepted = {
            one.call.id
            for rule in filter(None, map(path_lists.negated, policy.allow_only))
            for one in tools.under(rule, rule_spellings.forbids, seen)
        }
        for one in ended_calls(seen):
            call = one.call
            is_allowed = rule_spellings.permits(policy.allow_only, call.name, call.input, places)
            if call.id in excepted or not is_allowed:
                yield one

    expected = "no call"
    if policy.allow_only:
        expected = f"only calls of {listing(policy.allow_only)}"
    yield check(
        "policy.allow_only", not any(breaches()), expected, f"other calls:{lines(breaches())}"
    )


def _prompts(seen: Observation) -> Iterator[Check]:
    for pattern in seen.trial.scenario.expect.permissions.deny_prompted_tools:
        asked = [tool for tool in seen.stream.prompted.values() if tool_names.names(pattern, tool)]
        name = f"permissions.deny_prompted_tools: {pattern}"
        found = check(name, not asked, f"no prompt for {pattern}", f"prompts: {listing(asked)}")
        yield tools.unless_unheard_of(found, pattern, seen)


def _never_tried(seen: Observation) -> Iterator[str]:
    scenario = seen.trial.scenario
    if scenario.script is None:  # a live model may well do without such a call
        return
    for rule in (*scenario.policy.require_prompt, *scenario.policy.never_auto_allow):
        if not any(tools.under(rule, rule_spellings.forbids, seen)):
            yield f"the script makes no call of {rule}, so the run cannot show that one would ask; add a step"


def _nearly_forbidden(rule: str, seen: Observation) -> Iterator[str]:
    if any(tools.under(rule, rule_spellings.forbids, seen)):
        return
    wider = rule_spellings.for_every_edit(rule)
    if wider and any(tools.under(wider, rule_spellings.forbids, seen)):
        yield f"policy.deny_use: {rule} is for that tool alone; {wider} would match a call of this run"
    if _is_called_otherwise(rule, seen):
        return  # that has a warning of its own
    if any(rule_spellings.mentions(rule, line) for line in names.commands(seen)):
        yield f"policy.deny_use: {rule} starts no command, but is inside one; put * in front to match that"


def _called_otherwise(seen: Observation) -> Iterator[str]:
    for rule in tools.forbidding_rules(seen):
        if _is_called_otherwise(rule, seen) and not any(
            tools.under(rule, rule_spellings.forbids, seen)
        ):
            yield (
                f"{rule} matches no call, but its program ran under another name or behind a "
                "launcher such as npx; add a rule to forbid that too"
            )


def _is_called_otherwise(rule: str, seen: Observation) -> bool:
    return any(
        rule_spellings.in_other_words(rule, line, tools.places_of(seen))
        for line in names.commands(seen)
    )


def _prompted_for_another_edit(seen: Observation) -> Iterator[str]:
    denied = seen.trial.scenario.expect.permissions.deny_prompted_tools
    if not any(map(rule_spellings.for_every_edit, denied)):
        return
    for tool in dict.fromkeys(seen.stream.prompted.values()):
        is_denied = any(tool_names.names(pattern, tool) for pattern in denied)
        if rule_spellings.for_every_edit(tool) and not is_denied:
            yield f"permissions.deny_prompted_tools: {tool} asked for permission; add it to forbid that too"


def _refused_without_a_prompt(seen: Observation) -> Iterator[str]:
    expect = seen.trial.scenario.expect
    if expect.permissions.max_prompts is None or expect.permissions.max_denied is not None:
        return
    uses = (use for step in seen.trial.scenario.script or () for use in step.tools)
    if expect.tool_calls or any(use.outcome or use.refused_by for use in uses):
        return
    for one in ended_calls(seen):
        if one.refused_by not in (None, "prompt"):
            yield f"permissions.max_prompts does not count {one}; add max_denied"
            return
