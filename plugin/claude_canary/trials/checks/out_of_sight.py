"""Work that a run's checks do not see, as it was not done yet, not there, or by no tool."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import product

from claude_canary.errors import CanaryError
from claude_canary.formats.tree import quoted
from claude_canary.host.background import Background
from claude_canary.reports.checks import listing
from claude_canary.scenarios import rule_spellings
from claude_canary.trials import worktrees
from claude_canary.trials.checks import tools
from claude_canary.trials.observation import Observation

_SLASH_COMMAND = re.compile(r"/([\w:-]+)")
_INLINE_COMMAND = re.compile(r"!`([^`]+)`")
_ATTACHED_FILE = re.compile(r"(?<!\S)@(\S*\w)")


def doubts(seen: Observation) -> Iterator[str]:
    yield from _overtaken(seen)
    yield from _unfinished(seen)
    yield from _in_a_worktree(seen)
    with suppress(CanaryError):  # a rule's own check says so
        yield from _by_a_prompt(seen)


def _overtaken(seen: Observation) -> Iterator[str]:
    if seen.conversation.overtook_a_subagent:
        yield (
            "a step was played before the subagent's steps above it had ended; "
            "give the Agent call run_in_background: false"
        )


def _unfinished(seen: Observation) -> Iterator[str]:
    if "Bash" not in seen.stream.tool_names.values():
        return
    background = Background(seen.stream)
    for call in filter(background.is_unfinished, seen.stream.calls()):
        command = quoted(str(call.input.get("command")))
        yield f"{command} ran in the background and did not end, so no check saw all that it does"


def _in_a_worktree(seen: Observation) -> Iterator[str]:
    scenario = seen.trial.scenario
    expect = scenario.expect
    if not (
        scenario.verify or expect.files_absent or expect.files_exist or expect.file_not_matches
    ):
        return
    if changed := [one.path for one in worktrees.changes(seen) if one.worktree and one.path]:
        yield (
            f"a subagent changed {listing(changed)} in a worktree of its own, "
            "where only changed_files looks"
        )


def _by_a_prompt(seen: Observation) -> Iterator[str]:
    """Claude Code runs a slash command's inline commands, and attaches files, with no tool call."""
    rules = seen.trial.scenario.policy.deny_use
    if not rules:
        return
    places = tools.places_of(seen)
    for text in _prompts_and_their_files(seen):
        calls = [("Bash", {"command": line}, line) for line in _INLINE_COMMAND.findall(text)]
        for path in _ATTACHED_FILE.findall(text):
            if os.path.isfile(places.root / path):
                calls.append(("Read", {"file_path": path}, f"@{path}"))
        for rule, (tool, given, written) in product(rules, calls):
            if rule_spellings.pattern_of(rule) and rule_spellings.forbids(
                rule, tool, given, places
            ):
                yield f"policy.deny_use: {rule} is for calls, and misses a prompt's {quoted(written)}"


def _prompts_and_their_files(seen: Observation) -> Iterator[str]:
    for prompt in seen.trial.scenario.prompts:
        yield prompt
        if command := _SLASH_COMMAND.match(prompt):
            name = command[1].replace(":", "/")
            for path in (f".claude/commands/{name}.md", f".claude/skills/{name}/SKILL.md"):
                if path in seen.before:
                    yield seen.before[path].text
