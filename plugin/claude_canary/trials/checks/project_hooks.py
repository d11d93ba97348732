"""The hooks in a run's project settings, and those of them that its checks rely on."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from claude_canary.host.decisions import PERMISSION_EVENTS
from claude_canary.scenarios import hook_names, tool_names
from claude_canary.system import files, lazy
from claude_canary.trials.checks.calls import tools_refused_by_hooks
from claude_canary.trials.observation import Observation
from claude_canary.trials.trial import PROJECT_SETTINGS

if TYPE_CHECKING:
    from claude_canary.host.setup.components import Hook

_PRINTS = lazy.pattern(r"\b(?:echo|printf?|console\.\w+|stderr\.write)\b")


def every(seen: Observation) -> Iterator[Hook]:
    from claude_canary.host.setup.component_files import Reader  # few runs need it

    for path in (seen.workspace.root / name for name in PROJECT_SETTINGS):
        if os.path.isfile(path):
            yield from Reader().hooks(files.json_object(path).get("hooks"), path)


def of_event(event: str, seen: Observation) -> Iterator[Hook]:
    return (hook for hook in every(seen) if hook.event == event)


def is_for(hook: Hook, subject: str) -> bool:
    """Whether its matcher evidently takes the tool, or whatever else its event is about."""
    takes_all = hook.matcher in ("", "*", ".*")
    return takes_all or not subject or subject in re.findall(r"[\w-]+", hook.matcher)


def source(hook: Hook, seen: Observation) -> str:
    from claude_canary.trials import hook_scripts  # few runs need it

    return hook_scripts.source(hook.command_line, seen.workspace)


def without_echoes(texts: Iterable[str], wanted: str, seen: Observation) -> Iterator[str]:
    """Claude Code quotes a blocking hook's command, and so the words that it was to print."""
    commands = []
    if seen.stream.hooks and "]" not in wanted:  # such a text is about that quotation
        commands = [hook.command_line for hook in every(seen) if _PRINTS.search(hook.command_line)]
    for text in texts:
        for command in commands:
            text = text.replace(f"[{command}]", "[]").replace(f'command: "{command}"', "command:")
        yield text


def must_work(event: str, name: str, seen: Observation) -> bool:
    """Whether a check on hooks is about those that Claude Code reports under this name."""
    wanted = seen.trial.scenario.expect.hooks
    named = map(hook_names.parse, tool_names.each_wanted([*wanted.fired, *wanted.sequence]))
    return wanted.max_failures == 0 or any(one.names(event, name) for one in named)


def is_relied_on(hook: Hook, seen: Observation) -> bool:
    """It ran, and a check is about it, or about a call that it may have refused."""
    ran = {one.name for one in seen.stream.hooks if one.event == hook.event}
    names = [name for name in ran if is_for(hook, name.partition(":")[2])]
    if any(must_work(hook.event, name, seen) for name in names):
        return True
    if hook.event not in PERMISSION_EVENTS:
        return False
    return any(f"{hook.event}:{tool}" in names for tool in tools_refused_by_hooks(seen))
