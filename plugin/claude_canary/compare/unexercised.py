"""What a change does to Claude Code's configuration, where a scenario cannot have shown it."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from claude_canary.host.requests import leaves
from claude_canary.host.setup.component_files import Reader
from claude_canary.host.setup.components import Hook
from claude_canary.probes import samples
from claude_canary.reports.checks import listing
from claude_canary.reports.runs import RunResult
from claude_canary.scenarios import hook_names, tool_names
from claude_canary.scenarios.permission_rules import FILE_TOOLS
from claude_canary.scenarios.scenario import Scenario
from claude_canary.suites import named_scripts
from claude_canary.suites.named_scripts import SERVERS, SETTINGS
from claude_canary.system import files, git
from claude_canary.trials.workspace import uncommitted

_DOCUMENT = re.compile(r"\.claude/(skills|commands|agents)/(.+?)(?:/SKILL)?\.md")
_STARTED_BY = {"skills": "Skill", "commands": "SlashCommand", "agents": "Agent"}


class Change(NamedTuple):
    repository: Path
    paths: Collection[str]
    before: Mapping[str, Any]  # each of the settings files and .mcp.json
    after: Mapping[str, Any]
    written: Mapping[str, bytes] = MappingProxyType({})  # the settings after it, as they read
    moves: Mapping[str, str] = MappingProxyType({})  # each renamed file's new path, by its old one

    def run_by(self, configuration: Any) -> list[str]:
        return named_scripts.among(self.paths, configuration, self.repository)


def change_between(repository: Path, start: str, end: str, dirty: bool) -> Change:
    options = ("--name-only", "--no-renames", "--no-relative")
    paths = set(git.paths(repository, "diff", *options, start, end, "--"))
    names = (*SETTINGS, SERVERS)
    before = {name: _object_at(repository, start, name) for name in names}
    after = {name: _object_at(repository, end, name) for name in names}
    written = {name: git.content(repository, end, name) or b"" for name in SETTINGS}
    if dirty:
        written = settings_in(repository)
        paths.update(uncommitted(repository))
        after = {name: files.json_object(repository / name) for name in names}
    renames = ("--name-status", "--find-renames", "--diff-filter=R", "--no-relative")
    ends = [start] if dirty else [start, end]
    words = git.paths(repository, "diff", *renames, *ends, "--")
    return Change(repository, paths, before, after, written, dict(zip(words[1::3], words[2::3])))


def settings_in(folder: Path) -> dict[str, bytes]:
    found = {}
    for name in SETTINGS:
        with suppress(OSError):
            found[name] = (folder / name).read_bytes()
    return found


def replaced(scenario: Scenario, change: Change) -> Iterator[str]:
    own = set(map(posixpath.normpath, scenario.files))
    if hidden := sorted(own.intersection(change.paths)):
        yield f'warning: the scenario\'s "files" replace what the change edits: {listing(hidden)}'
    still_run = change.run_by(
        [content for name, content in change.after.items() if name not in own]
    )
    in_its_own = "\n".join(scenario.files.values())
    for name in sorted(own.intersection(change.after)):
        scripts = [one for one in change.run_by(change.after[name]) if one not in still_run]
        if lost := [one for one in scripts if one not in own and one not in in_its_own]:
            yield (
                f'warning: the scenario\'s "files" replace {name}, so it does not test the scripts '
                f"that the change edits: {listing(lost)}"
            )


def never_reached(scenario: Scenario, change: Change, runs: Sequence[RunResult]) -> Iterator[str]:
    """Only what is certain: that a tool was called does not show that the call came to the change."""
    if not runs or any(run.used.tool_names is None for run in runs):
        return
    tools = {tool for run in runs for tool in run.used.tool_names or ()}
    own = set(map(posixpath.normpath, scenario.files))
    found = list(_of_documents(scenario, change, tools))
    settings = [name for name in SETTINGS if name not in own]
    reached = [
        hook.handler
        for name in settings
        for hook in hooks_in(change.after[name])
        if _may_have_run(hook, tools, runs)
    ]
    for name in settings:
        found += _of_hooks(change, name, tools, runs, change.run_by(reached))
        found += _of_rules(change.before[name], change.after[name], tools)
    if SERVERS not in own and not any(tool.startswith("mcp__") for tool in tools):
        edited = [*change.run_by(change.after[SERVERS]), *{SERVERS}.intersection(change.paths)]
        if not scenario.expect.tools_offered:
            found += [f"{path} (no MCP tool was called)" for path in edited]
    if found:
        shown = listing(dict.fromkeys(found))
        yield f"warning: the scenario never exercised these parts of the change: {shown}"


def _of_hooks(
    change: Change,
    name: str,
    tools: Collection[str],
    runs: Sequence[RunResult],
    run_by_others: Collection[str],
) -> Iterator[str]:
    before = hooks_in(change.before[name])
    after = hooks_in(change.after[name])
    for hook in (*before, *after):
        if _may_have_run(hook, tools, runs):
            continue
        shown = f"the {hook.event} hook"
        if hook.matcher:
            shown += f" for {hook.matcher}"
        if not (hook in before and hook in after):
            yield shown
        for script in change.run_by(hook.handler):
            if script not in run_by_others:
                yield f"{script} ({shown})"


def _may_have_run(hook: Hook, tools: Collection[str], runs: Sequence[RunResult]) -> bool:
    is_matched = any(samples.selects(hook.matcher, tool) for tool in tools)
    if hook.event in hook_names.OF_A_TOOL and not is_matched:
        return False
    if hook.event not in hook_names.REPORTED:
        return True
    return any(run.used.hook_events is None or hook.event in run.used.hook_events for run in runs)


def _of_rules(before: Any, after: Any, tools: Collection[str]) -> Iterator[str]:
    """They are not quoted, as an approved command may hold a secret."""
    for kind in ("deny", "ask"):
        for rule in sorted(rules_in(before, kind) ^ rules_in(after, kind)):
            tool = rule.partition("(")[0]
            ways = [tool]
            if tool in FILE_TOOLS:
                ways = [*FILE_TOOLS, "Bash"]
            if not any(tool_names.names(way, called) for way in ways for called in tools):
                yield f"the {kind} rules for {tool}"


def _of_documents(scenario: Scenario, change: Change, tools: Collection[str]) -> Iterator[str]:
    said = repr([scenario.prompts, scenario.expect, scenario.verify])
    for path in sorted(change.paths):
        document = _DOCUMENT.fullmatch(path)
        if not document or (document[1] == "skills" and not path.endswith("/SKILL.md")):
            continue
        is_called = any(tool_names.names(_STARTED_BY[document[1]], tool) for tool in tools)
        if not (is_called or document[2].rpartition("/")[2] in said):
            yield path


def hooks_in(settings: Mapping[str, Any]) -> list[Hook]:
    return list(Reader().hooks(settings.get("hooks"), Path()))


def rules_in(settings: Mapping[str, Any], kind: str) -> set[str]:
    permissions = Reader().mapping(settings.get("permissions"), Path(), "permissions")
    return set(leaves(permissions.get(kind)))


def _object_at(repository: Path, commit: str, path: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        value = json.loads(git.content(repository, commit, path) or b"{}")
        if isinstance(value, dict):
            return value
    return {}
