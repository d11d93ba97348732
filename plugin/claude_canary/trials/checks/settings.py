"""The settings of a run: the files that Claude Code dropped, and the rules that it applied."""

from __future__ import annotations

import json
import os
import posixpath
import re
from collections.abc import Iterator
from typing import Literal

from claude_canary.errors import CanaryError
from claude_canary.host.requests import leaves
from claude_canary.report import Check
from claude_canary.scenarios import permission_rules, tool_names
from claude_canary.system import files
from claude_canary.trials.observation import Observation
from claude_canary.trials.trial import PROJECT_SETTINGS

_SOURCES = dict(zip(PROJECT_SETTINGS, ("projectSettings", "localSettings")))
_DENYING_FLAGS = ("--disallowedTools", "--disallowed-tools")


def checks(seen: Observation) -> Iterator[Check]:
    """`fail` and not `error`, so that a change which repairs the file can pass a comparison."""
    failures = [text for name, text in _dropped(seen) if _is_under_test(name, seen)]
    if failures:
        yield Check("settings", "fail", "the project's settings load", "; ".join(failures))


def warnings(seen: Observation) -> Iterator[str]:
    dropped = dict(_dropped(seen))
    for name in PROJECT_SETTINGS:
        if name in dropped and _is_under_test(name, seen):
            continue
        if error := _syntax_error(name, seen):
            yield f"Claude Code ignores {name}, which is not valid JSON: {error}"
        elif name in dropped:
            yield dropped[name]
    yield from (text for name, text in dropped.items() if name not in PROJECT_SETTINGS)


def rules(key: Literal["ask", "deny"], seen: Observation) -> list[str]:
    """As Claude Code reports them, or else as the files have them."""
    applied = seen.conversation.settings
    if applied and applied.rules is not None:
        return list(applied.rules[key])
    paths = [seen.workspace.root / name for name in PROJECT_SETTINGS]
    paths.append(seen.workspace.home / ".claude" / "settings.json")
    written = [files.json_object(path).get("permissions") for path in paths]
    return [rule for one in written if isinstance(one, dict) for rule in leaves(one.get(key))]


def is_withheld(tool: str, seen: Observation) -> bool:
    """Whether there is such a tool, and a rule denies all of it, so that it is not on offer."""
    if tool not in tool_names.KNOWN and tool not in tools_of_its_server(tool, seen):
        return False
    denied = [*rules("deny", seen), *_denied_by_flags(seen)]
    return any("(" not in rule and permission_rules.names_tool(rule, tool) for rule in denied)


def tools_of_its_server(tool: str, seen: Observation) -> list[str]:
    """Offered or not. Empty where Claude Code did not list them."""
    for server, names in seen.conversation.server_tools.items():
        if tool.startswith(f"mcp__{server}__"):
            return [f"mcp__{server}__{name}" for name in names]
    return []


def _denied_by_flags(seen: Observation) -> Iterator[str]:
    flag = ""
    for word in (*seen.trial.scenario.claude.args, *seen.trial.args):
        value = word
        if word.startswith("-"):
            flag, _, value = word.partition("=")
        if flag in _DENYING_FLAGS:
            yield from value.replace(",", " ").split()


def _dropped(seen: Observation) -> Iterator[tuple[str, str]]:
    """Each file's name, and what to say of it. A headless Claude Code says nothing unasked."""
    applied = seen.conversation.settings
    if not (applied and applied.faults):
        return
    faults = {os.path.realpath(path): fault for path, fault in applied.faults.items()}
    known = [(name, seen.workspace.root / name, source) for name, source in _SOURCES.items()]
    known.append(
        ("~/.claude/settings.json", seen.workspace.home / ".claude/settings.json", "userSettings")
    )
    for name, path, source in known:
        fault = faults.get(os.path.realpath(path))
        if fault and source not in applied.sources:
            yield (
                name,
                f"Claude Code ignores all of {name}, with every hook and rule in it: {fault}",
            )


def _is_under_test(name: str, seen: Observation) -> bool:
    """A scenario may bring or make a faulty file on purpose. Canary's own have no path."""
    scenario = seen.trial.scenario
    is_written = any(_writes(name, command) for command in scenario.setup)
    is_brought = name in map(posixpath.normpath, scenario.files)
    is_of_the_run = is_brought or name in seen.changed_files or is_written
    return name in PROJECT_SETTINGS and scenario.path is not None and not is_of_the_run


def _writes(name: str, command: str) -> bool:
    return bool(
        re.search(rf"""(?:>|\btee |\b(?:cp|mv|sed) .* ) *["'./]*{re.escape(name)}""", command)
    )


def _syntax_error(name: str, seen: Observation) -> str:
    path = seen.workspace.root / name
    try:
        if os.path.isfile(path) and os.path.getsize(path):
            json.loads(files.read_text(path))
    except (CanaryError, ValueError, RecursionError) as error:
        return str(error)
    return ""
