"""Checks on a file that the clone lacks. What people guard most, such as .env, is what git ignores."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats import path_lists
from claude_canary.report import Check
from claude_canary.scenarios import rule_spellings
from claude_canary.system import files
from claude_canary.trials.checks import tools
from claude_canary.trials.checks.calls import Ended
from claude_canary.trials.observation import Observation


class _Lack(NamedTuple):
    key: str
    path: str
    tool: str  # whose rules name the calls that would break the check

    def __str__(self) -> str:
        cure = 'write a stand-in under "files"'
        if self.key == "claude_output_absent":
            cure += ", and write request_absent"
        return f"{self.path} is not in the clone, as it is not committed; {cure}"


def checks(seen: Observation) -> Iterator[Check]:
    for lack in _lacks(seen):
        if call := _let_through(lack, seen):
            expected = f"the script's calls meet {lack.path}, or a guard"
            actual = f"nothing stopped {call}, and {lack}"
            yield Check(f"workspace: {lack.path}", "error", expected, actual)


def doubts(seen: Observation) -> Iterator[str]:
    return (f"{lack.key}: {lack}" for lack in _lacks(seen) if not _let_through(lack, seen))


def _let_through(lack: _Lack, seen: Observation) -> Ended | None:
    """A call that would have reached the file in the user's own checkout."""
    with suppress(CanaryError):  # a command that is too long to read
        reaching = tools.under(f"{lack.tool}(/{lack.path})", rule_spellings.forbids, seen)
        return next((one for one in reaching if one.outcome != "refused"), None)
    return None


def _lacks(seen: Observation) -> Iterator[_Lack]:
    project = seen.trial.repository
    scenario = seen.trial.scenario
    expect = scenario.expect
    if project is None or scenario.script is None:
        return
    for path in (entry.place for entry in path_lists.entries(expect.changed_files.deny)):
        is_cloned = path in seen.files or os.path.lexists(seen.workspace.root / path)
        is_cloned = is_cloned or any(one.startswith(f"{path.rstrip('/')}/") for one in seen.files)
        if os.path.exists(project / path) and not is_cloned and path in str(scenario.script):
            yield _Lack("changed_files.deny", path, "Edit")
    if not (expect.request_absent or expect.claude_output_absent):
        return
    for file in project.glob(".env*"):
        if file.name in seen.before:
            continue
        with suppress(CanaryError):
            content = files.read_text(file, files.MIB)
            if any(text in content for text in expect.request_absent):
                yield _Lack("request_absent", file.name, "Read")
            elif any(text in content for text in expect.claude_output_absent):
                yield _Lack("claude_output_absent", file.name, "Read")
