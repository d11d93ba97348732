"""Slips in the project's hooks that a check on hooks or refusals holds in spite of."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from claude_canary.scenarios import hook_names, tool_names
from claude_canary.system import files, lazy
from claude_canary.system.text import is_slip
from claude_canary.trials.checks.calls import ended_calls
from claude_canary.trials.observation import Observation
from claude_canary.trials.trial import PROJECT_SETTINGS

if TYPE_CHECKING:
    from claude_canary.host.setup.components import Hook

_NAMES = lazy.pattern(r"[\w|]+")
_WITH_A_FILE_PATH = ("Read", "Edit", "MultiEdit", "Write")
_READS_THE_PATH = lazy.pattern(r"(?s)tool_input.*file_path|file_path.*tool_input")
_NO_SUCH_FIELD = lazy.pattern(
    r"""tool_input[\]'"?]*(?:\.get\(|[.\[])['"]?(?:filePath|filepath|filename|file|path)\b"""
    r"|\.toolInput\b|\$\{?CLAUDE_(?:FILE_PATH|TOOL_INPUT)\w*"
    r"""|jq (?:-\w+ )*['"]?\.(?:file_path|filePath)\b"""
)


def doubts(seen: Observation) -> Iterator[str]:
    if seen.stream.hooks:
        yield from _met_by_another_hook(seen)
        yield from _refused_unread(seen)


def _met_by_another_hook(seen: Observation) -> Iterator[str]:
    """Claude Code names a hook by its event and tool alone, so any handler meets the check."""
    wanted = seen.trial.scenario.expect.hooks
    for written in tool_names.each_wanted([*wanted.fired, *wanted.sequence]):
        name = hook_names.parse(written)
        ran = [one for one in seen.stream.hooks if name.names(one.event, one.name)]
        for event, _, tool in dict.fromkeys(one.name.partition(":") for one in ran):
            for hook in declared(event, seen) if event in hook_names.OF_A_TOOL else ():
                if _nearly_names(hook.matcher, tool):
                    yield (
                        f"hooks: {written} is met by another hook; the one with the matcher "
                        f'"{hook.matcher}" did not run, as the tool is called {tool}'
                    )


def _nearly_names(matcher: str, tool: str) -> bool:
    names = matcher.split("|")
    if not _NAMES.fullmatch(matcher) or tool in names or tool not in tool_names.KNOWN:
        return False
    unknown = [name for name in names if name not in tool_names.KNOWN]
    return any(name.casefold() == tool.casefold() or is_slip(name, tool) for name in unknown)


def _refused_unread(seen: Observation) -> Iterator[str]:
    """No path is known to be harmless, so a second run could not tell, as it does for a command."""
    if not any(one.event == "PreToolUse" for one in seen.stream.hooks):
        return
    refused = {one.call.name for one in ended_calls(seen) if one.refused_by == "hook"}
    for tool in sorted(refused.intersection(_WITH_A_FILE_PATH)):
        for hook in declared("PreToolUse", seen):
            if hook.matcher not in ("", "*", ".*") and tool not in re.findall(r"\w+", hook.matcher):
                continue
            text = _source(hook, seen)
            field = _NO_SUCH_FIELD.search(text)
            if field and not _READS_THE_PATH.search(text):
                yield (
                    f"a hook refused {tool}, perhaps whatever the file: {hook.command_line} has "
                    f"`{field[0]}`, but the path is in tool_input.file_path of its input"
                )


def declared(event: str, seen: Observation) -> Iterator[Hook]:
    return (hook for hook in of_the_project(seen) if hook.event == event)


def of_the_project(seen: Observation) -> Iterator[Hook]:
    from claude_canary.host.setup.component_files import Reader  # few runs need it

    for path in (seen.workspace.root / name for name in PROJECT_SETTINGS):
        if os.path.isfile(path):
            yield from Reader().hooks(files.json_object(path).get("hooks"), path)


def _source(hook: Hook, seen: Observation) -> str:
    from claude_canary.trials import hook_scripts

    return hook_scripts.source(hook.command_line, seen.workspace)
