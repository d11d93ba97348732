"""The Trial type: a scenario, and all else that decides how one run of it goes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from claude_canary.scenarios.scenario import Scenario

PROJECT_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")


class Workspace(NamedTuple):
    root: Path  # Claude Code's working directory
    home: Path  # a throwaway one in a scripted run, and the user's own in a live one
    scratch: Path  # outside `root`, and removed with it
    commit: str | None = None
    left_out: Sequence[str] = ()  # a line for each way in which it is unlike the user's project


class Trial(NamedTuple):
    scenario: Scenario
    executable: str | Path | None = None  # instead of the scenario's
    repository: Path | None = (
        None  # the top of the user's work tree; None: a plain folder, with no git
    )
    ref: str = "HEAD"
    dirty: bool = False  # lay the uncommitted edits over `ref`
    fixture: Path | None = (
        None  # a folder whose content is copied in, before the scenario's `files`
    )
    args: Sequence[str] = ()  # after the scenario's; {{workspace}} and {{home}} are filled in
    env: Mapping[str, str] = MappingProxyType({})  # over the scenario's; likewise
    prepare: Callable[[Workspace], None] | None = None  # runs after `files` and before `setup`
    alongside: Callable[[], None] | None = (
        None  # runs on another thread, once Claude Code has started
    )
    attempt: int = 1
    label: str | None = None
    release: str | None = None  # a version that the Runner fetches, instead of any executable
    folder: Path | None = (
        None  # where in the repository the user is, whose own configuration a run does not load
    )
    secrets: Sequence[str] = ()  # values to mask, whatever their variables are called
    show_hooks: bool = (
        True  # off spares a release that is known to be too old for that a failed start
    )
