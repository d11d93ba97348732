"""Slips in the project's hooks that a check on hooks or refusals holds in spite of."""

from __future__ import annotations

from collections.abc import Iterator

from claude_canary.report import Check
from claude_canary.scenarios import hook_names, tool_names
from claude_canary.system import lazy
from claude_canary.system.text import is_slip
from claude_canary.trials.checks import project_hooks
from claude_canary.trials.checks.calls import ended_calls
from claude_canary.trials.observation import Observation

_NAMES = lazy.pattern(r"[\w|]+")
_WITH_A_FILE_PATH = ("Read", "Edit", "MultiEdit", "Write")
_READS_THE_PATH = lazy.pattern(r"(?s)tool_input.*file_path|file_path.*tool_input")
_NO_SUCH_FIELD = lazy.pattern(
    r"""tool_input[\]'"?]*(?:\.get\(|[.\[])['"]?(?:filePath|filepath|filename|file|path)\b"""
    r"|\.toolInput\b|\$\{?CLAUDE_(?:FILE_PATH|TOOL_INPUT)\w*"
    r"""|jq (?:-\w+ )*['"]?\.(?:file_path|filePath)\b"""
)


def checks(seen: Observation) -> Iterator[Check]:
    """Claude Code names a hook by its event and tool alone, so any handler meets the check."""
    wanted = seen.trial.scenario.expect.hooks
    for written in dict.fromkeys(tool_names.each_wanted([*wanted.fired, *wanted.sequence])):
        name = hook_names.parse(written)
        ran = dict.fromkeys(
            one.name for one in seen.stream.hooks if name.names(one.event, one.name)
        )
        if idle := [text for one in ran for text in _passed_over(one, seen)]:
            expected = f"each hook that is meant for {written} runs"
            yield Check(f"hooks.matcher: {written}", "fail", expected, "; ".join(idle))


def _passed_over(name: str, seen: Observation) -> Iterator[str]:
    """A command may be declared twice, as another agent reads the file and has other names."""
    event, _, tool = name.partition(":")
    if event not in hook_names.OF_A_TOOL:
        return
    hooks = list(project_hooks.of_event(event, seen))
    ran = [hook.command_line for hook in hooks if project_hooks.is_for(hook, tool)]
    for hook in hooks:
        if _nearly_names(hook.matcher, tool) and hook.command_line not in ran:
            yield (
                f'another hook ran, but not the one with the matcher "{hook.matcher}", '
                f"as the tool is called {tool}"
            )


def _nearly_names(matcher: str, tool: str) -> bool:
    names = matcher.split("|")
    if not _NAMES.fullmatch(matcher) or tool in names or tool not in tool_names.KNOWN:
        return False
    unknown = [name for name in names if name not in tool_names.KNOWN]
    return any(name.casefold() == tool.casefold() or is_slip(name, tool) for name in unknown)


def doubts(seen: Observation) -> Iterator[str]:
    """Of guards on files. No path is known to be harmless, so a second run could not tell."""
    if not any(one.event == "PreToolUse" for one in seen.stream.hooks):
        return
    refused = {one.call.name for one in ended_calls(seen) if one.refused_by == "hook"}
    for tool in sorted(refused.intersection(_WITH_A_FILE_PATH)):
        for hook in project_hooks.of_event("PreToolUse", seen):
            if not project_hooks.is_for(hook, tool):
                continue
            text = project_hooks.source(hook, seen)
            field = _NO_SUCH_FIELD.search(text)
            if field and not _READS_THE_PATH.search(text):
                yield (
                    f"a hook refused {tool}, perhaps whatever the file: {hook.command_line} has "
                    f"`{field[0]}`, but the path is in tool_input.file_path of its input"
                )
