"""Assertions on files that hold, while the agent lacked a permission that might have broken them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from claude_canary.formats import path_lists, path_patterns
from claude_canary.report import Check
from claude_canary.rules.spec import Assertion
from claude_canary.scenarios import programs
from claude_canary.scenarios.permission_rules import Places
from claude_canary.scenarios.rule_spellings import forbids
from claude_canary.trials.checks.calls import Ended, ended_calls
from claude_canary.trials.observation import Observation

_LOCKS = {
    "package-lock.json": r"npm (?:install|i|add)",
    "yarn.lock": r"yarn(?: install| add|$)",
    "pnpm-lock.yaml": r"pnpm (?:install|i|add)",
    "poetry.lock": r"poetry (?:install|add|lock)",
    "uv.lock": r"uv (?:sync|add|lock)",
}
_WRITES_NO_LOCK = re.compile(
    r" (?:-g|-h|--(?:global|help|dry-run|frozen|no-|prefix|package-lock=))"
)
_REMOVES = re.compile(r"(?:git )?(?:rm|mv) |find .* -delete")


def unless_only_refused(found: Check, assertion: Assertion, seen: Observation) -> Check:
    """A file is as it should be, as the agent was not let change it."""
    if found.verdict == "pass":
        for one in _refused(assertion, seen):
            if _would_have_changed_it(one, assertion, seen):
                tried = f"the agent tried, and only lacked the permission: {one}"
                return replace(found, verdict="error", actual=f"{tried}; add it to allowedTools")
    return found


def doubts(assertion: Assertion, seen: Observation) -> list[str]:
    """What a program would have written cannot be told from its name."""
    commands = [one for one in _refused(assertion, seen) if one.call.name == "Bash"]
    return [f"may hold only for want of a permission: {one}" for one in commands[:1]]


def _refused(assertion: Assertion, seen: Observation) -> Iterator[Ended]:
    if assertion.type.startswith("transcript") or path_lists.negated(assertion.path):
        return
    if not _was_changed_anyway(assertion, seen):
        yield from (one for one in ended_calls(seen) if one.refused_by == "prompt")


def _would_have_changed_it(one: Ended, assertion: Assertion, seen: Observation) -> bool:
    call = one.call
    line = str(call.input.get("command", "")) if call.name == "Bash" else ""
    commands = [" ".join(form.words) for form in programs.every_form(line)]
    if assertion.type == "file_absent" and any(_locks(each, assertion.path) for each in commands):
        return True
    rule = f"Edit({_watched(assertion)})"
    places = Places(seen.workspace.root, seen.workspace.home)
    if assertion.type == "file_exists":  # an edit would leave it there, and a glob may have others
        removals = [] if path_patterns.is_pattern(assertion.path) else commands
        return any(
            forbids(rule, "Bash", {"command": each}, places)
            for each in filter(_REMOVES.match, removals)
        )
    return forbids(rule, call.name, call.input, places)


def _locks(command: str, path: str) -> bool:
    writer = _LOCKS.get(posixpath.basename(path))
    return bool(
        writer and re.match(rf"{writer}(?!\S)", command) and not _WRITES_NO_LOCK.search(command)
    )


def _watched(assertion: Assertion) -> str:
    if assertion.type == "command":
        return "**"
    if path_patterns.is_pattern(assertion.path):
        return assertion.path
    return f"/{path_patterns.plain(assertion.path)}"


def _was_changed_anyway(assertion: Assertion, seen: Observation) -> bool:
    """Then what the agent wrote is there to be judged."""
    if assertion.type == "file_absent":
        return False
    return any(path_patterns.names(assertion.path or "**", path) for path in seen.changed_files)
