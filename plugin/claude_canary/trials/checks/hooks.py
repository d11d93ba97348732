"""Checks on which hooks ran."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from claude_canary.host.stream import Hook
from claude_canary.report import Check
from claude_canary.reports.checks import check, listing
from claude_canary.scenarios import hook_names, tool_names
from claude_canary.scenarios.hook_names import HookName
from claude_canary.trials.observation import Observation


def checks(seen: Observation) -> Iterator[Check]:
    wanted = seen.trial.scenario.expect.hooks
    ran = seen.stream.hooks
    actual = f"hooks: {listing(map(hook_described, ran))}"
    sequence = tool_names.each_wanted(wanted.sequence)
    if wanted.deny_unexpected:
        holds = _in_order(sequence, ran) and len(ran) == len(sequence)
        yield check("hooks.sequence", holds, f"exactly: {listing(wanted.sequence)}", actual)
    elif wanted.sequence:
        holds = _in_order(sequence, ran)
        yield check("hooks.sequence", holds, f"in order: {listing(wanted.sequence)}", actual)
    for written in tool_names.each_wanted(wanted.fired):
        yield _fired(written, seen, actual)
    for written in wanted.not_fired:
        yield _not_fired(written, seen, actual)


def hook_described(hook: Hook) -> str:
    if not hook.finished:
        return f"{hook.name} (never finished)"
    if not hook.failed:
        return hook.name
    status = "cancelled"
    if hook.exit_code is not None and not hook.cancelled:
        status = f"exit status {hook.exit_code}"
    return f"{hook.name} (failed, {status}: {hook.output.strip() or 'no output'})"


def _fired(written: str, seen: Observation, actual: str) -> Check:
    named = _named(written, seen.stream.hooks)
    holds = any(hook.finished for hook in named) and not any(hook.failed for hook in named)
    if not named and (mistake := hook_names.mistake(written)):
        actual += f"\n{written} {mistake.problem}; {mistake.hint}"
    elif not named and (unseen := _unreported(hook_names.parse(written))):
        actual += f"\n{_not_reported(unseen[0])}"
    return check(f"hooks.fired: {written}", holds, f"a {written} hook runs, and none fails", actual)


def _not_fired(written: str, seen: Observation, actual: str) -> Check:
    name = f"hooks.not_fired: {written}"
    expected = f"no {written} hook runs"
    if _named(written, seen.stream.hooks):
        return Check(name, "fail", expected, actual)
    for event in _unreported(hook_names.parse(written)):
        if event not in hook_names.OF_A_COMPACTION or _compacted(seen):
            return Check(name, "error", expected, _not_reported(event))
    if unknown := _unheard_of_tools(hook_names.parse(written), seen):
        return Check(name, "error", expected, f'no tool is known as "{unknown[0]}"')
    return Check(name, "pass", expected, actual)


def _unheard_of_tools(name: HookName, seen: Observation) -> list[str]:
    if not any(map(name.names_event, hook_names.OF_A_TOOL)):
        return []
    offered = {tool.casefold() for tool in seen.stream.init.get("tools", ())}
    unknown = filter(tool_names.is_unknown, tool_names.alternatives(name.subject))
    return [tool for tool in unknown if tool.casefold() not in offered]


def _named(written: str, ran: Sequence[Hook]) -> list[Hook]:
    name = hook_names.parse(written)
    return [hook for hook in ran if _is(name, written, hook)]


def _is(name: HookName, written: str, hook: Hook) -> bool:
    return written == hook.name or name.names(hook.event, hook.name)


def _in_order(sequence: Sequence[str], ran: Sequence[Hook]) -> bool:
    later = (hook for hook in ran if hook.finished and not hook.failed)
    for written in sequence:
        name = hook_names.parse(written)
        if not any(_is(name, written, hook) for hook in later):
            return False
    return True


def _unreported(name: HookName) -> list[str]:
    """Those of its events whose hooks would not show."""
    unseen = []
    for event in name.events:
        if not any(map(HookName([event], "").names_event, hook_names.REPORTED)):
            unseen.append(hook_names.as_spelt(event))
    return unseen


def _not_reported(event: str) -> str:
    return f"Claude Code is not known to report {event} hooks; have the hook write a file, and check that"


def _compacted(seen: Observation) -> bool:
    """Or began to: a PreCompact hook can stop it."""
    for event in seen.stream.events():
        if event.get("subtype") == "compact_boundary" or event.get("status") == "compacting":
            return True
    return False
