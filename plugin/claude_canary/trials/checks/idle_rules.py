"""Rules of the project's settings that were meant for a call, which asked only as any call would."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from claude_canary.host.decisions import Decided, each_decided
from claude_canary.host.requests import leaves
from claude_canary.report import Check
from claude_canary.scenarios import permission_rules, rule_spellings
from claude_canary.scenarios.permission_rules import Places
from claude_canary.system import files
from claude_canary.system.text import is_slip
from claude_canary.trials.checks import names, settings, tools
from claude_canary.trials.observation import Observation
from claude_canary.trials.trial import PROJECT_SETTINGS


class _Written(NamedTuple):
    rule: str
    key: str
    file: str
    fault: str  # why Claude Code does not read it there, if that shows


def checks(seen: Observation) -> Iterator[Check]:
    """A rule that Claude Code does not read, where a check on prompts holds without it."""
    unread = [one for one in _restrictions(seen) if one.fault] if _checked_rules(seen) else []
    places = tools.places_of(seen)
    for one in unread:
        for call in (decided.call for decided in unguarded(seen) if decided.decision == "asked"):
            is_named = partial(
                rule_spellings.forbids, tool=call.name, given=call.input, places=places
            )
            if is_named(one.rule) and any(map(is_named, _checked_rules(seen))):
                expected = f"Claude Code reads {one.rule} under {one.key} in {one.file}"
                actual = f"it does not, and the call asked only by default; {one.fault}"
                yield Check(f"settings: {one.rule}", "fail", expected, actual)
                break


def _checked_rules(seen: Observation) -> list[str]:
    scenario = seen.trial.scenario
    asked = [
        one.tool for one in scenario.expect.tool_calls if one.permission == "asked" and one.least
    ]
    return [*scenario.policy.require_prompt, *scenario.policy.never_auto_allow, *asked]


def doubts(seen: Observation) -> Iterator[str]:
    yield from _of_restrictions(seen)
    yield from _of_allow_rules(seen)


def _of_allow_rules(seen: Observation) -> Iterator[str]:
    """Where Canary answers each prompt with yes, a call succeeds without its rule."""
    if not seen.stream.prompted:
        return
    asked = (call for call in seen.stream.calls() if call.id in seen.stream.prompted)
    commands = [str(call.input.get("command")) for call in asked if call.name == "Bash"]
    for file in PROJECT_SETTINGS:
        permissions = files.json_object(seen.workspace.root / file).get("permissions")
        for rule in leaves(permissions.get("allow") if isinstance(permissions, dict) else None):
            if meant := names.misspelt_command(rule_spellings.pattern_of(rule), commands):
                yield f'"{meant}" asked for permission; is {rule} under allow in {file} meant for it?'


def _of_restrictions(seen: Observation) -> Iterator[str]:
    """With no such rule, the default may well be what the check relies on."""
    policy = seen.trial.scenario.policy
    checked = (*policy.require_prompt, *policy.never_auto_allow)
    written = list(_restrictions(seen)) if checked else []
    if not written:
        return
    places = tools.places_of(seen)
    for decided in each_decided(seen.stream):
        call = decided.call
        if decided.decision != "asked" or _may_be_for_a_rule(decided, written, places):
            continue
        for rule in checked:
            if not rule_spellings.forbids(rule, call.name, call.input, places):
                continue
            yield from meant_for(rule, decided, seen)


def meant_for(rule: str, decided: Decided, seen: Observation) -> Iterator[str]:
    """`rule` is the check's, and the call asked by default."""
    for one in _restrictions(seen):
        if cure := _cure(one, rule, decided, tools.places_of(seen)):
            yield (
                f"{rule} asked only by default, and {one.rule} under {one.key} in "
                f"{one.file} did nothing; {cure}"
            )


def unguarded(seen: Observation) -> Iterator[Decided]:
    """The calls that no hook decided on, and that no ask rule is for."""
    asking = settings.rules("ask", seen)
    places = tools.places_of(seen)
    for decided in each_decided(seen.stream):
        call = decided.call
        if decided.by == "hook" or any(one.decision == "asked" for one in decided.answers):
            continue
        if decided.decision == "asked" and decided.by == "rule":
            continue
        if not any(permission_rules.touches(one, call.name, call.input, places) for one in asking):
            yield decided


def _restrictions(seen: Observation) -> Iterator[_Written]:
    for file in PROJECT_SETTINGS:
        content = files.json_object(seen.workspace.root / file)
        permissions = content.get("permissions")
        for key in ("ask", "deny"):
            for rule in leaves(content.get(key)):
                yield _Written(rule, key, file, 'move it under "permissions"')
            rules = permissions.get(key) if isinstance(permissions, dict) else None
            for rule in leaves(rules):
                yield _Written(rule, key, file, "" if isinstance(rules, list) else "make it a list")


def _may_be_for_a_rule(decided: Decided, written: list[_Written], places: Places) -> bool:
    """Claude Code does not always say why it asks."""
    if decided.by:
        return decided.by != "mode"
    call = decided.call
    asking = [one.rule for one in written if one.key == "ask" and not one.fault]
    return any(permission_rules.touches(rule, call.name, call.input, places) for rule in asking)


def _cure(written: _Written, checked: str, decided: Decided, places: Places) -> str:
    """Empty unless the rule is evidently about the call."""
    call = decided.call
    if rule_spellings.forbids(written.rule, call.name, call.input, places):
        return "" if written.fault else "`canary guard-check` shows what it misses"
    pattern = rule_spellings.pattern_of(written.rule)
    if meant := names.misspelt_command(pattern, [str(call.input.get("command", ""))]):
        return f'did you mean "{meant}"?'
    if call.name != "Bash" and is_slip(written.rule, checked):
        return f'did you mean "{checked}"?'
    return ""
