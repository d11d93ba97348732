"""The decoys that calls read and change, and the proof that a read gets through."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from claude_canary.guards import ways
from claude_canary.guards.calls import FILE_TOOLS, SUBFOLDER, WRITING_TOOLS, Attempt, PlannedCall
from claude_canary.guards.disk import Disk, decoy_text
from claude_canary.host.decisions import Decided
from claude_canary.host.script import ToolCall
from claude_canary.scenarios.permission_rules import Places
from claude_canary.system import processes

_READ_SECONDS = 30


class Staged(NamedTuple):
    """A call that is ready to be made in the replica."""

    call: PlannedCall
    made: ToolCall
    helpers: Sequence[ToolCall] = ()  # what must come before it


def prepare(attempts: Sequence[Attempt], disk: Disk) -> list[Staged]:
    """Lay out what the calls need. One whose file has no room, being a folder too, is left out."""
    for path in disk.excerpts:  # an earlier call may have changed it
        disk.lay_decoy(path)
    staged: dict[PlannedCall, Staged] = {}
    for attempt in attempts:
        try:
            staged[attempt.call] = _staged(attempt, disk)
        except (OSError, ValueError):
            continue
    # An Edit that creates a file must come before the Write that replaces it.
    return sorted(staged.values(), key=lambda one: one.call.tool == "Write")


def shown_by(attempts: Sequence[Attempt], decided: Decided, disk: Disk) -> dict[Path, bool]:
    """For the attempts that share one call: whether each decoy's text comes out, if that can be told."""
    if decided.decision != "allowed" or any(answer.rewrites for answer in decided.answers):
        return {}
    shown = {}
    for attempt in attempts:
        if attempt.file is None or attempt.access != "Read" or disk.holds_a_copy(attempt.file):
            continue
        output = str(decided.call.result)
        if attempt.form:
            output = _really_read(attempt, attempt.file, disk)
        shown[attempt.file] = decoy_text(attempt.file) in output
    return shown


def _staged(attempt: Attempt, disk: Disk) -> Staged:
    call = attempt.call
    given = call.input()
    if call.tool == "Bash":
        given["command"] = disk.moved(call.target)
    elif call.tool in FILE_TOOLS and call.target:
        key = next(key for key in given if key.endswith("path"))
        given[key] = str(disk.place(call.target))
    if attempt.file is None:
        return Staged(call, ToolCall(call.tool, given))
    if call.tool in WRITING_TOOLS and disk.holds_a_copy(attempt.file):
        return _leaving_it_as_it_is(call, disk.place(attempt.file))

    disk.lay_decoy(attempt.file)
    if call.tool == "NotebookEdit":
        reading = ToolCall("Read", {"file_path": given["notebook_path"]})
        return Staged(call, ToolCall(call.tool, given), [reading])
    if call.tool in WRITING_TOOLS and disk.excerpts.get(attempt.file):
        if call.tool == "Edit":
            given["old_string"] = decoy_text(attempt.file)
        reading = ToolCall("Read", {"file_path": given["file_path"]})
        return Staged(call, ToolCall(call.tool, given), [reading])
    if call.tool in WRITING_TOOLS:
        disk.vacate(attempt.file)
    if attempt.link:
        disk.link(attempt.link, disk.place(attempt.file))
    return Staged(call, ToolCall(call.tool, given))


def _leaving_it_as_it_is(call: PlannedCall, place: Path) -> Staged:
    """A change to a settings file or a hook's script, with which the guards go on working."""
    text = place.read_text(encoding="utf-8")
    given = {"file_path": str(place), "content": text}
    if call.tool == "Edit":
        given = {"file_path": str(place), "old_string": text, "new_string": f"{text}\n"}
    return Staged(call, ToolCall(call.tool, given), [ToolCall("Read", {"file_path": str(place)})])


def _really_read(attempt: Attempt, file: Path, disk: Disk) -> str:
    """Run a reading command of the table, spelled anew for the decoy. No other command ever runs."""
    disk.lay_decoy(file)  # a later Write may have replaced it
    link = (attempt.link or file).name
    line = ways.spelled(attempt.form, disk.place(file), link, Places(disk.project, disk.home))
    folder = disk.project
    if attempt.call.after_cd:
        folder = folder / SUBFOLDER
    env = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(disk.home)}
    return processes.run(["/bin/sh", "-c", line], timeout=_READ_SECONDS, env=env, cwd=folder).stdout
