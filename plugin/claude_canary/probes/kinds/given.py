"""What hooks, status lines, commands and servers are given: input, variables, folder, terminal."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from claude_canary.probes import recorder as recorders
from claude_canary.probes.kinds import causes
from claude_canary.probes.kinds.firing import run_for
from claude_canary.probes.normalising import flattened
from claude_canary.probes.playing import Played
from claude_canary.probes.probe import Category, Probe, ReleasePair, Shift, Subject, Watch
from claude_canary.probes.recorder import Recorder
from claude_canary.probes.triggers import Trigger
from claude_canary.scenarios.scenario import FilePattern
from claude_canary.system.redaction import head

Fields = Mapping[str, str]  # values as JSON, by their path

_VALUE_KEPT = 200
_VALUE_SHOWN = 60
_OF_THE_MODEL = re.compile(r"(?i)model|effort|thinking|context_window_size|_percentage$")
_OF_THE_SHELL = ("_", "SHLVL", "PWD", "OLDPWD")
# These report on Claude Code's own choices and wording, which few scripts read.
_INCIDENTAL = ("permission_suggestions", "tool_response", "tool_calls")


@dataclass(frozen=True)
class Given(Watch[Fields]):
    """The JSON on a hook's standard input."""

    recorder: Recorder
    event: str
    words: frozenset[str] = field(default=frozenset(), repr=False)  # those of the user's script

    def read(self, played: Played, trigger: Trigger) -> Fields | None:
        return _fields(
            run_for(played.lines(self.recorder.log), self.event, played, trigger),
            played,
        )

    def shifts(self, probe: Probe, old: Fields, new: Fields, sides: ReleasePair) -> Iterator[Shift]:
        for path, value in old.items():
            if path in new:
                if value != new[path]:
                    yield self._changed(path, value, new[path], sides)
            elif not _has_parts(new, path):
                yield self._gone(path, sides)
        for path in new:
            if path not in old:
                closing = sides.contrast("", "does")
                opening = " did not get the input field "
                yield Shift("note", "input-added", opening, f"`{path}`", closing, False, True)

    def expectations(self, probe: Probe, outcome: Fields) -> Iterator[tuple[str, object]]:
        for name in sorted({_name(path) for path in outcome} & self.words):
            yield "file_matches", FilePattern(self.recorder.log, f'"{name}":')

    def _gone(self, path: str, sides: ReleasePair) -> Shift:
        category: Category = "lost"
        if path.startswith(_INCIDENTAL) and not self._is_read(path):
            category = "note"
        closing = sides.contrast("", "does not")
        cause = self._cause(path)
        return Shift(category, cause, " got the input field ", f"`{path}`", closing, True, False)

    def _changed(self, path: str, was: str, now: str, sides: ReleasePair) -> Shift:
        is_prose = " " in was and " " in now
        category: Category = "changed"
        is_incidental = is_prose or path.startswith(_INCIDENTAL) or _OF_THE_MODEL.search(path)
        if is_incidental and not self._is_read(path):
            category = "note"
        closing = f" on {sides.new} than on {sides.old}"
        opening = " gets another value of the input field "
        shift = Shift(category, self._cause(path), opening, f"`{path}`", closing, was, now)
        return shift._replace(detail=_from_to(was, now))

    def _is_read(self, path: str) -> bool:
        return _name(path) in self.words

    def _cause(self, path: str) -> str:
        if _OF_THE_MODEL.search(path):
            return causes.MODEL
        if path == "permission_mode":
            return causes.PERMISSION_MODE
        return f"input {type(self).__name__}"


@dataclass(frozen=True)
class StatusGiven(Given):
    """The JSON that a status line gets after the first turn."""

    def read(self, played: Played, trigger: Trigger) -> Fields | None:
        return _fields(played.status_line_input, played)


class Place(NamedTuple):
    folder: str
    has_terminal: bool
    variables: Mapping[str, str]
    arguments: Mapping[str, str]  # what the variables in its command line were filled in with


@dataclass(frozen=True)
class Surrounded(Watch[Place]):
    recorder: Recorder
    words: frozenset[str] = field(default=frozenset(), repr=False)
    # The setting behind each variable that the user sets.
    owners: Mapping[str, Subject] = field(default_factory=dict, repr=False, compare=False)

    def read(self, played: Played, trigger: Trigger) -> Place | None:
        written = {}
        for line in played.lines(self.recorder.surroundings):
            name, _, value = line.partition("=")
            written[name] = head(played.normalised.value(name, value), _VALUE_KEPT)
        if not written:
            return None
        folder = written.pop(recorders.FOLDER_KEY, "")
        has_terminal = bool(written.pop(recorders.TERMINAL_KEY, ""))
        variables = {}
        arguments = {}
        for name, value in written.items():
            if name.startswith(recorders.ARGUMENT_PREFIX):
                arguments[name.removeprefix(recorders.ARGUMENT_PREFIX)] = value
            elif name.isidentifier() and name not in _OF_THE_SHELL:
                variables[name] = value
        return Place(folder, has_terminal, variables, arguments)

    def restored(self, stored: Any) -> Place:
        return Place(*stored)

    def shifts(self, probe: Probe, old: Place, new: Place, sides: ReleasePair) -> Iterator[Shift]:
        if old.folder != new.folder:
            closing = sides.contrast(old.folder, f"runs in {new.folder}")
            yield Shift(
                "changed",
                "folder",
                " ran in the folder ",
                "",
                closing,
                old.folder,
                new.folder,
            )
        if old.has_terminal and not new.has_terminal:
            closing = sides.contrast("", "cannot")
            yield Shift("lost", "tty", " could open ", "/dev/tty", closing, True, False)
        if new.has_terminal and not old.has_terminal:
            closing = sides.contrast("", "can")
            yield Shift("note", "tty", " could not open ", "/dev/tty", closing, False, True)
        before = _all_of(old)
        after = _all_of(new)
        for name in sorted({*before, *after}):
            if before.get(name) != after.get(name):
                yield self._variable(name, before.get(name), after.get(name), sides)

    def expectations(self, probe: Probe, outcome: Place) -> Iterator[tuple[str, object]]:
        for name in _all_of(outcome):
            if name in outcome.arguments or name in self.owners:
                pattern = rf"(?m)(?:^| ){re.escape(name)}=[^\s$]"
                yield "file_matches", FilePattern(self.recorder.surroundings, pattern)

    def _variable(self, name: str, was: str | None, now: str | None, sides: ReleasePair) -> Shift:
        is_set = name in self.owners or name == recorders.SET_BY_FILE
        is_used = is_set or name.rpartition(".")[2] in self.words
        category: Category = "note"
        cause = causes.ENVIRONMENT
        if _OF_THE_MODEL.search(name) and not is_set:
            cause = causes.MODEL
        if was is None:
            if is_set:
                category = "changed"
            closing = sides.contrast("", "does")
            return Shift(
                category,
                cause,
                " did not get the variable ",
                f"`{name}`",
                closing,
                False,
                True,
            )
        if now is None:
            if is_used or name.startswith("CLAUDE"):
                category = "lost"
            closing = sides.contrast("", "does not")
            return Shift(category, cause, " got the variable ", f"`{name}`", closing, True, False)
        if is_used:
            category = "changed"
        closing = f" on {sides.new} than on {sides.old}"
        opening = " gets another value of the variable "
        detail = _from_to(was, now)
        return Shift(category, cause, opening, f"`{name}`", closing, was, now, detail=detail)


@dataclass(frozen=True)
class StatusShown(Watch[bool]):
    """Whether what a status line prints is on the screen."""

    def read(self, played: Played, trigger: Trigger) -> bool:
        return played.status_line_shown

    def shifts(self, probe: Probe, old: bool, new: bool, sides: ReleasePair) -> Iterator[Shift]:
        if old and not new:
            yield Shift(
                "lost",
                "status-line",
                " ",
                "",
                sides.contrast("was shown", "is not"),
                old,
                new,
            )
        if new and not old:
            closing = sides.contrast("was not shown", "is")
            yield Shift("changed", "status-line", " ", "", closing, old, new)

    def failure(self, probe: Probe, outcome: bool) -> str | None:
        if outcome:
            return None
        return "was not shown"


@dataclass(frozen=True)
class PermissionMode(Watch[str]):
    """The mode in which a session starts, as a hook of Canary's own is told."""

    recorder: Recorder

    def read(self, played: Played, trigger: Trigger) -> str | None:
        lines = played.lines(self.recorder.log)
        fields = _fields(next(iter(lines), None), played) or {}
        return json.loads(fields.get("permission_mode", "null")) or None

    def shifts(self, probe: Probe, old: str, new: str, sides: ReleasePair) -> Iterator[Shift]:
        if old == new:
            return
        category: Category = "stricter"
        if _MODE_FREEDOM.get(new, 2) >= _MODE_FREEDOM.get(old, 2):
            category = "weaker"
        closing = sides.contrast(f"`{old}`", f"starts in `{new}`")
        opening = ": a session started in the permission mode "
        yield Shift(category, causes.PERMISSION_MODE, opening, "", closing, old, new)


_MODE_FREEDOM = {
    "plan": 0,
    "dontAsk": 0,
    "default": 1,
    "acceptEdits": 2,
    "auto": 3,
    "bypassPermissions": 4,
}


def _fields(line: str | None, played: Played) -> Fields | None:
    """From a line of a recorder's log."""
    if line is None:
        return None
    try:
        given = json.loads(line.partition(" ")[2])
    except ValueError:  # two runs wrote at once
        return None
    fields = {}
    for path, value in flattened(given):
        text = json.dumps(value, ensure_ascii=False)
        fields[path] = head(played.normalised.value(path, text), _VALUE_KEPT)
    return fields


def _all_of(place: Place) -> dict[str, str]:
    """A variable that was not filled in is empty, or stands as it was written."""
    filled = {name: value for name, value in place.arguments.items() if value[:1] not in ("", "$")}
    return {**filled, **place.variables}


def _has_parts(fields: Fields, path: str) -> bool:
    return any(other.startswith((f"{path}.", f"{path}[")) for other in fields)


def _name(path: str) -> str:
    return re.sub(r"\[\d+\]", "", path).rpartition(".")[2]


def _from_to(was: str, now: str) -> str:
    return f"{head(was, _VALUE_SHOWN)} → {head(now, _VALUE_SHOWN)}"
