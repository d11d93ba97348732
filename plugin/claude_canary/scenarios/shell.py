"""Splitting a shell command line into the simple commands that it would run. Nothing is expanded or executed."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from claude_canary.errors import CanaryError

MAX_DEPTH = 50

_REDIRECTION = re.compile(r"(?:\d{0,4}|&)(<<<|<<-?|<>|>>|>\||[<>]&?)(?!\()")
_PLAIN = re.compile(r"""[^\s;&|()<>'"`$\\]+""")
_QUOTED_PLAIN = re.compile(r"""[^"`$\\]+""")


@dataclass
class Command:
    words: list[str] = field(default_factory=list)  # without their quotes
    spelt: list[str] = field(default_factory=list)  # the same words as they were written
    reads: list[str] = field(default_factory=list)  # the files of its redirections
    writes: list[str] = field(default_factory=list)


def commands(line: str, depth: int = 0) -> list[Command]:
    """Those in lists, pipelines, subshells and substitutions."""
    scanner = _Scanner(line, depth)
    scanner.list_until("")
    return [command for command in scanner.found if command.words or command.reads or command.writes]


class _Scanner:
    def __init__(self, line: str, depth: int) -> None:
        self.found: list[Command] = []
        self._line = line
        self._at = 0
        self._depth = depth
        # The here-documents to come: the end marker of each, and whether it was quoted.
        self._documents: list[tuple[str, bool]] = []

    def list_until(self, closer: str) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            message = f"a command is nested deeper than {MAX_DEPTH} levels"
            raise CanaryError("TOO_DEEP", message, unmeasured=True)
        command = self._begin()
        while (character := self._peek()) and character != closer:
            if character == "#":
                self._through("\n", keep_end=True)
            elif self._peek(2) == "\\\n":
                self._at += 2
            elif redirection := _REDIRECTION.match(self._line, self._at):
                self._at = redirection.end()
                self._redirect(command, redirection[1])
            elif character in ";&|()\n":
                self._separate(character)
                command = self._begin()
            elif character.isspace():
                self._at += 1
            else:
                start = self._at
                command.words.append(self._word(closer))
                command.spelt.append(self._line[start : self._at])
        self._at += 1
        self._depth -= 1

    def _begin(self) -> Command:
        self.found.append(Command())
        return self.found[-1]

    def _separate(self, character: str) -> None:
        self._at += 1
        if character == "(":
            self.list_until(")")
        while character == "\n" and self._documents:
            marker, quoted = self._documents.pop(0)
            while self._peek() and (line := self._through("\n")).strip() != marker:
                if not quoted:
                    inner = _Scanner(line, self._depth)
                    inner._quoted(closer="")
                    self.found += inner.found

    def _redirect(self, command: Command, operator: str) -> None:
        while self._peek() in (" ", "\t"):
            self._at += 1
        start = self._at
        target = self._word("")
        if operator in ("<<", "<<-"):
            self._documents.append((target, target != self._line[start : self._at]))
        elif operator == "<":
            command.reads.append(target)
        elif ">" in operator and not (operator == ">&" and (target.isdecimal() or target == "-")):
            command.writes.append(target)

    def _word(self, closer: str) -> str:
        parts = []
        while (character := self._peek()) and character != closer:
            if plain := _PLAIN.match(self._line, self._at):
                self._at = plain.end()
                parts.append(plain[0])
            elif character == "'":
                self._at += 1
                parts.append(self._through("'"))
            elif character == '"':
                self._at += 1
                parts.append(self._quoted('"'))
            elif character in "$`\\" or self._peek(2) in ("<(", ">("):
                parts.append(self._special())
            else:
                break
        return "".join(parts)

    def _quoted(self, closer: str) -> str:
        parts = []
        while (character := self._peek()) and character != closer:
            if plain := _QUOTED_PLAIN.match(self._line, self._at):
                self._at = plain.end()
                parts.append(plain[0])
            else:
                parts.append(self._special())
        self._at += 1
        return "".join(parts)

    def _special(self) -> str:
        """An escape, a substitution (as it was written), or a character that only looked like one."""
        start = self._at
        pair = self._peek(2)
        self._at += 1
        if pair[0] == "\\":
            self._at += 1
            return pair[1:].replace("\n", "")
        if pair[0] == "`":
            self.list_until("`")
        elif pair == "$(" and self._peek(2) == "((":
            self._through("))")
        elif pair in ("$(", "<(", ">("):
            self._at += 1
            self.list_until(")")
        return self._line[start : self._at]

    def _through(self, end: str, keep_end: bool = False) -> str:
        start = self._at
        stop = self._line.find(end, start)
        if stop < 0:
            stop = len(self._line)
        self._at = stop
        if not keep_end:
            self._at += len(end)
        return self._line[start:stop]

    def _peek(self, count: int = 1) -> str:
        return self._line[self._at : self._at + count]
