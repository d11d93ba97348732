"""Guards that guard nothing, where no call would show it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from claude_canary.formats.fields import did_you_mean
from claude_canary.guards import hooks, matchers, unread
from claude_canary.guards.hook_records import HookRecord
from claude_canary.host.decisions import PERMISSION_EVENTS
from claude_canary.host.setup.discovery import Scope, Setup
from claude_canary.scenarios import hook_names
from claude_canary.system.text import is_slip


class Fault(NamedTuple):
    subject: str
    detail: str
    fix: str
    path: Path
    level: Literal["fail", "warning"]  # a warning: a correct setup could look the same


def of_setup(setup: Setup, records: Sequence[HookRecord], are_judged: bool) -> list[Fault]:
    """All are warnings where the question is not about the whole setup, as is a plugin's."""
    found = []
    for one in unread.of_setup(setup):
        fault = Fault(one.name, one.detail, one.fix, one.path, "warning")
        if one.loses_a_guard:
            found.append(fault._replace(level="fail"))
        elif one.path.name == "hooks.json":
            found.append(fault)
    for scope in setup.scopes:
        found += [*_of_events(scope), *_of_groups(scope)]
    for record in records:
        found += _of_matcher(record)
    judged = [scope.settings_path for scope in setup.scopes if are_judged]
    return [
        fault if fault.path in judged else fault._replace(level="warning")
        for fault in dict.fromkeys(found)
    ]


def _of_events(scope: Scope) -> Iterator[Fault]:
    running = [hook.handler for hook in scope.surface.hooks if hook.event in PERMISSION_EVENTS]
    for hook in scope.surface.hooks:
        if hook.event in unread.EVENTS or hook.handler in running:
            continue
        spelt = hook_names.as_spelt(hook.event)
        near = [event for event in PERMISSION_EVENTS if spelt == event or is_slip(spelt, event)]
        fix = did_you_mean(hook.event, unread.EVENTS) or "check its name in /hooks"
        if near:
            detail = "there is no such event, so it never runs"
            yield Fault(hooks.named(hook), detail, f"write {near[0]}", hook.path, "fail")
        else:
            detail = "Canary knows no such event, so it may never run"
            yield Fault(hooks.named(hook), detail, fix, hook.path, "warning")


def _of_groups(scope: Scope) -> Iterator[Fault]:
    """Handlers that stand where their group should."""
    events = scope.settings.get("hooks")
    for event in PERMISSION_EVENTS if isinstance(events, dict) else ():
        groups = scope.settings["hooks"].get(event) or []
        is_a_list = isinstance(groups, list)
        if not (is_a_list and all(isinstance(one, dict) and "hooks" in one for one in groups)):
            detail = 'a hook that is in no "hooks" list never runs'
            fix = 'write [{"matcher": ..., "hooks": [{"type": "command", "command": ...}]}]'
            yield Fault(f'setting "hooks.{event}"', detail, fix, scope.settings_path, "fail")


def _of_matcher(record: HookRecord) -> Iterator[Fault]:
    hook = record.guard.hook
    for mistake in matchers.mistakes(hook):
        fault = Fault(record.guard.subject, mistake.problem, mistake.hint, hook.path, "warning")
        if record.seen or matchers.may_name_a_tool(hook.matcher):
            yield fault
        else:
            yield fault._replace(level="fail")
