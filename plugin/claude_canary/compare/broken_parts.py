"""Parts of the configuration that a change keeps, and that worked only before it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Any

from claude_canary.compare import unread_settings
from claude_canary.compare.unexercised import Change, hooks_in
from claude_canary.formats.fields import did_you_mean
from claude_canary.report import Check
from claude_canary.reports.runs import RunResult
from claude_canary.scenarios import hook_names, tool_names
from claude_canary.scenarios.scenario import Scenario
from claude_canary.suites.named_scripts import SERVERS, SETTINGS, commands_in
from claude_canary.system import git

_NAMES = re.compile(r"[\w|]+")
_PROJECT_PATH = re.compile(r"(?m)^(?:\$\{CLAUDE_PROJECT_DIR[^}]*\}/)?([\w./-]+)$")


def checks(
    scenario: Scenario,
    change: Change,
    baseline: Sequence[RunResult],
    candidate: Sequence[RunResult],
) -> Iterator[Check]:
    """Both sides hold only runs that were measured."""
    own = set(map(posixpath.normpath, scenario.files))
    for name in SETTINGS:
        if name not in own:
            yield from _of_hooks(change, name, baseline, candidate)
            yield from unread_settings.checks(change, name)
    if SERVERS not in own:
        yield from _of_servers(change, baseline, candidate)


def _of_hooks(
    change: Change, name: str, baseline: Sequence[RunResult], candidate: Sequence[RunResult]
) -> Iterator[Check]:
    """A hook that was removed, or narrowed to other tools, may well be meant to run less."""
    before = hooks_in(change.before[name])
    for hook in hooks_in(change.after[name]):
        if hook.event not in hook_names.OF_A_TOOL or not _is_misspelt(hook.matcher):
            continue
        kept = [old for old in before if (old.event, old.handler) == (hook.event, hook.handler)]
        least = min(_count(hook.event, baseline))
        most = max(_count(hook.event, candidate))
        if kept and hook not in before and most < least:
            actual = (
                f'its matcher "{hook.matcher}" names no tool, and {most} of {least} hooks ran; '
                "correct it, or remove the hook"
            )
            expected = f"the {hook.event} hook runs, as in the baseline"
            yield Check(f"candidate.hooks: {hook.event}", "fail", expected, actual)


def _is_misspelt(matcher: str) -> bool:
    """Claude Code compares plain names exactly, so "edit" is none. "disabled" is meant to be none."""
    names = matcher.split("|")
    if not _NAMES.fullmatch(matcher) or not all(map(tool_names.is_unknown, names)):
        return False
    return any(
        did_you_mean(name, tool_names.KNOWN, closeness=0.75)
        for name in tool_names.alternatives(matcher)
    )


def _count(event: str, runs: Sequence[RunResult]) -> list[int]:
    return [(run.used.hook_event_sequence or []).count(event) for run in runs]


def _of_servers(
    change: Change, baseline: Sequence[RunResult], candidate: Sequence[RunResult]
) -> Iterator[Check]:
    """Only one that is started as before, as another program or address may need what this run lacks."""
    before = _entries(change.before[SERVERS])
    for name, entry in _entries(change.after[SERVERS]).items():
        if entry != before.get(name) or not (edited := change.run_by(entry)):
            continue
        if _no_longer_starts(name, baseline, candidate):
            yield _dead_server(name, f"after the change to {', '.join(edited)}")


def without_their_scripts(
    scenario: Scenario,
    change: Change,
    baseline: Sequence[RunResult],
    candidate: Sequence[RunResult],
) -> Iterator[Check]:
    """For a baseline from another machine, where an edited server may only lack a login here."""
    if SERVERS in map(posixpath.normpath, scenario.files):
        return
    for name, entry in _entries(change.after[SERVERS]).items():
        commands = "\n".join(commands_in(entry))
        named = {posixpath.normpath(one) for one in _PROJECT_PATH.findall(commands)}
        gone = [
            path
            for path in sorted(named.intersection(change.paths))
            if not (change.repository / path).exists()
            and not git.is_ignored(change.repository, path)
        ]
        if gone and _no_longer_starts(name, baseline, candidate):
            yield _dead_server(name, f"as {', '.join(gone)} is gone")


def _no_longer_starts(
    name: str, baseline: Sequence[RunResult], candidate: Sequence[RunResult]
) -> bool:
    return _statuses(name, baseline) == {"connected"} and _statuses(name, candidate) == {"failed"}


def _dead_server(name: str, cause: str) -> Check:
    expected = f"the MCP server {name} connects, as in the baseline"
    return Check(f"candidate.servers: {name}", "fail", expected, f"it failed to start, {cause}")


def _entries(configuration: dict[str, Any]) -> dict[str, Any]:
    servers = configuration.get("mcpServers")
    return servers if isinstance(servers, dict) else {}


def _statuses(name: str, runs: Sequence[RunResult]) -> set[str]:
    known = [run.used.mcp_servers for run in runs]
    return {str(one.get(name)) if isinstance(one, dict) else "" for one in known}
