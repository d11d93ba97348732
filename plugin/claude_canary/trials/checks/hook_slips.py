"""Slips in the project's hooks that a check on hooks or refusals holds in spite of."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from claude_canary.host.hook_sources import (
    ASKS_FOR_THE_BRANCH,
    OTHER_PATH_FIELD,
    is_written_to_stop,
)
from claude_canary.host.setup import repeated_keys
from claude_canary.report import Check
from claude_canary.scenarios import hook_names, tool_names
from claude_canary.system import lazy
from claude_canary.system.text import is_slip
from claude_canary.trials.checks import project_hooks
from claude_canary.trials.checks.calls import tools_refused_by_hooks
from claude_canary.trials.observation import Observation
from claude_canary.trials.trial import PROJECT_SETTINGS

if TYPE_CHECKING:
    from claude_canary.host.setup.components import Hook

_EMPTY_ALTERNATIVE = lazy.pattern(
    r"""grep -\w*E\w* (['"])(?:\|[^'"(\n]*|[^'"(\[\n]*(?<!\\)\|(?:\|[^'"\n]*)?)\1"""
)
_BLOCKED = lazy.pattern(r"(?i)\W*(?:blocked|denied)\b")
_WITH_A_FILE_PATH = ("Read", "Edit", "MultiEdit", "Write")
_READS_THE_PATH = lazy.pattern(r"(?s)tool_input.*file_path|file_path.*tool_input")
_NO_SUCH_FIELD = lazy.pattern(
    r"\.toolInput\b|\$\{?CLAUDE_(?:FILE_PATH|TOOL_INPUT)\w*"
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
    event, _, subject = name.partition(":")
    hooks = list(project_hooks.every(seen))
    own = [one for one in hooks if one.event == event]
    idle = [one for one in own if _misses(one, subject, seen)]
    ran = [
        one.command_line for one in own if project_hooks.is_for(one, subject) and one not in idle
    ]
    for hook in (one for one in hooks if one.command_line not in ran):
        if hook.event != event == hook_names.as_spelt(hook.event):
            yield f'another hook ran, but not the one under "{hook.event}"; write {event}'
        elif hook in idle:
            yield (
                f'another hook ran, but not the one with the matcher "{hook.matcher}", '
                f"as the tool is called {subject}"
            )
    for path in (seen.workspace.root / one for one in PROJECT_SETTINGS):
        for repeat in repeated_keys.in_file(path):
            if ("hooks", event) in (keys[:2] for keys in repeat.lost):
                yield f"another hook ran, but in {path.name} {repeat.problem}; {repeated_keys.FIX}"


def _misses(hook: Hook, tool: str, seen: Observation) -> bool:
    """Whether its matcher was evidently written for the tool, and takes none."""
    from claude_canary.scenarios import matchers  # few runs need it

    words = re.findall(r"\w+", hook.matcher)
    if hook.event not in hook_names.OF_A_TOOL or tool in re.split(r" *[|,] *", hook.matcher):
        return False
    others = set(words).difference({*tool_names.KNOWN, *seen.stream.init.get("tools", ())} - {tool})
    is_near = any(tool.casefold() in one.casefold() or is_slip(one, tool) for one in others)
    is_of_files = hook.matcher.startswith("*.") and tool in _WITH_A_FILE_PATH
    is_dead = any(matchers.mistakes(hook)) or not matchers.may_name_a_tool(hook.matcher)
    return is_of_files or (is_near and is_dead)


def doubts(seen: Observation) -> Iterator[str]:
    yield from _blocked_too_late(seen)
    if not any(one.event == "PreToolUse" for one in seen.stream.hooks):
        return
    for tool in sorted(tools_refused_by_hooks(seen)):
        hooks = project_hooks.of_event("PreToolUse", seen)
        sources = {
            hook.command_line: project_hooks.source(hook, seen)
            for hook in hooks
            if project_hooks.is_for(hook, tool)
        }
        for command, source in sources.items():
            if slip := _slip(source, tool):
                yield f"a hook refused {tool}, perhaps whatever the call: {command} has {slip}"
        yield from _for_the_branch(tool, list(sources.values()), seen)


def _slip(source: str, tool: str) -> str:
    """By which a guard can refuse every call."""
    if empty := _EMPTY_ALTERNATIVE.search(source):
        return f"`{empty[0]}`, where an empty alternative matches any text"
    field = OTHER_PATH_FIELD.search(source) or _NO_SUCH_FIELD.search(source)
    if field and tool in _WITH_A_FILE_PATH and not _READS_THE_PATH.search(source):
        return f"`{field[0]}`, but the path is in tool_input.file_path of its input"
    return ""


def _for_the_branch(tool: str, sources: list[str], seen: Observation) -> Iterator[str]:
    """On main, a guard of the branch refuses in the place of every other."""
    expect = seen.trial.scenario.expect
    if expect.request_contains or any(one.result_matches for one in expect.tool_calls):
        return
    guards = list(filter(is_written_to_stop, sources))
    blocks = [
        one for one in seen.stream.hooks if one.name == f"PreToolUse:{tool}" and one.exit_code == 2
    ]
    is_for_the_branch = any(map(ASKS_FOR_THE_BRANCH.search, guards))
    if len(guards) > 1 and is_for_the_branch and any("branch" in one.output for one in blocks):
        yield (
            f"the guard of the branch refused {tool}, which shows nothing of the others; "
            "name the reason that you expect in result_matches"
        )


def _blocked_too_late(seen: Observation) -> Iterator[str]:
    for hook in seen.stream.hooks:
        if hook.name == "PostToolUse:Bash" and hook.exit_code == 2 and _BLOCKED.match(hook.output):
            yield "a PostToolUse hook says that it blocked a command, which had run by then; move it under PreToolUse"
