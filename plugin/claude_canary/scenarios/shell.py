"""Splitting a shell command line into the simple commands that it would run. Nothing is expanded or executed."""

from __future__ import annotations

from collections.abc import Sequence

from claude_canary.errors import CanaryError
from claude_canary.system import lazy

MAX_DEPTH = 50

_REDIRECTION = lazy.pattern(r"(?:\d{0,4}|&)(<<<|<<-?|<>|>>|>\||[<>]&?)(?!\()")
_PLAIN = lazy.pattern(r"""[^\s;&|()<>'"`$\\]+""")
_QUOTED_PLAIN = lazy.pattern(r"""[^"`$\\}]+""")
_BEFORE_COMMAND = {"if", "then", "elif", "else", "while", "until", "do", "for", "time", "{", "!"}
_TEST_START = lazy.pattern(r"\[\[\s")
_TEST_END = lazy.pattern(r"\]\](?![^\s;&|)`<>])")
_CASE_END = lazy.pattern(r"esac(?![^\s;&|)`<>])")
_BRANCH_END = lazy.pattern(r";;&?|;&")
_DEFINITION = lazy.pattern(r"\([ \t]*\)")
_ESCAPING_QUOTE = lazy.pattern(r"(?s)\$'((?:[^'\\]|\\.)*)'")
# After these, a parenthesis starts an array or an extended glob.
_BEFORE_GROUP = lazy.pattern(r"\w+\+?=|.*[@?*+]|.+!")
_FLAT_GROUP = r"[^()]*(?:\([^()]*(?:\([^()]*\)[^()]*)*\)[^()]*)*"
_ARITHMETIC = lazy.pattern(rf"\(\(({_FLAT_GROUP})\)\)")


class Command:
    def __init__(self, words: Sequence[str] = (), spelt: Sequence[str] = ()) -> None:
        self.words = list(words)  # without their quotes
        self.spelt = list(spelt)  # the same words as they were written
        self.reads: list[str] = []  # the files of its redirections
        self.writes: list[str] = []
        self.defines = False  # its last word names a function, whose body follows


def commands(line: str, depth: int = 0) -> list[Command]:
    """Those in lists, pipelines, subshells and substitutions."""
    scanner = _Scanner(line, depth)
    scanner.list_until("")
    return [
        command for command in scanner.found if command.words or command.reads or command.writes
    ]


def _is_unstarted(command: Command) -> bool:
    return all(word in _BEFORE_COMMAND for word in command.spelt)


def _opens_case(command: Command) -> bool:
    if command.spelt[-3::2] != ["case", "in"]:
        return False
    return _BEFORE_COMMAND.issuperset(command.spelt[:-3])


class _Scanner:
    def __init__(self, line: str, depth: int) -> None:
        self.found: list[Command] = []
        self._line = line
        self._at = 0
        self._depth = depth
        # The here-documents to come: the end marker of each, and whether it was quoted.
        self._documents: list[tuple[str, bool]] = []

    def list_until(self, closer: str) -> None:
        self._descend()
        command = self._begin()
        while (character := self._peek()) and character != closer:
            if character == "#":
                self._through("\n", keep_end=True)
            elif self._peek(2) == "\\\n":
                self._at += 2
            elif redirection := _REDIRECTION.match(self._line, self._at):
                self._at = redirection.end()
                self._redirect(command, redirection[1], closer)
            elif branch_end := _BRANCH_END.match(self._line, self._at):
                self._at = branch_end.end()
                self._patterns(closer)
                command = self._begin()
            elif character == "(" and self._is_no_subshell(command):
                command = self._begin()
            elif _TEST_START.match(self._line, self._at) and _is_unstarted(command):
                self._test(command, closer)
            elif character in ";&|()\n":
                self._separate(character)
                command = self._begin()
            elif character.isspace():
                self._at += 1
            else:
                self._add_word(command, closer)
                if _opens_case(command):
                    self._patterns(closer)
                    command = self._begin()
        self._at += 1
        self._depth -= 1

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            message = f"a command is nested deeper than {MAX_DEPTH} levels"
            raise CanaryError("TOO_DEEP", message, unmeasured=True)

    def _add_word(self, command: Command, closer: str) -> None:
        start = self._at
        command.words.append(self._word(closer))
        command.spelt.append(self._line[start : self._at])

    def _is_no_subshell(self, command: Command) -> bool:
        """Reads the parentheses of a function's definition or of arithmetic, if that is what comes."""
        parentheses = _DEFINITION.match(self._line, self._at)
        if parentheses and command.words:
            self._at = parentheses.end()
            command.defines = True
            return True
        return _is_unstarted(command) and self._arithmetic()

    def _arithmetic(self) -> bool:
        expression = _ARITHMETIC.match(self._line, self._at)
        if expression:
            self._at = expression.end()
            self._substitutions_in(expression[1])
        return expression is not None

    def _test(self, command: Command, closer: str) -> None:
        """Between [[ and ]] the operators belong to the test, or to its regular expression."""
        while character := self._peek():
            if _TEST_END.match(self._line, self._at) or character == closer == "`":
                return
            if character.isspace() or character in ";&|()<>":
                self._at += 1
            else:
                self._add_word(command, closer)

    def _patterns(self, closer: str) -> None:
        """Those of one branch of a `case`, which are no commands."""
        while (character := self._peek()) and not _CASE_END.match(self._line, self._at):
            if character in ";&<>" or character == closer == "`":
                return
            if character == "#":
                self._through("\n")
            elif character.isspace() or character in "(|)":
                self._at += 1
                if character == ")":
                    return
            else:
                self._word(closer)

    def _group(self) -> str:
        """The items of an array or the alternatives of a glob, as they were written."""
        start = self._at
        self._at += 1
        self._descend()
        while (character := self._peek()) and character != ")":
            if character.isspace() or character in ";&|(<>":
                self._at += 1
            else:
                self._word(")")
        self._at += 1
        self._depth -= 1
        return self._line[start : self._at]

    def _substitutions_in(self, text: str) -> None:
        inner = _Scanner(text, self._depth)
        inner._descend()
        inner._quoted(closer="")
        self.found += inner.found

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
                    self._substitutions_in(line)

    def _redirect(self, command: Command, operator: str, closer: str) -> None:
        while self._peek() in (" ", "\t"):
            self._at += 1
        start = self._at
        target = self._word(closer)
        if operator in ("<<", "<<-"):
            self._documents.append((target, target != self._line[start : self._at]))
        elif operator == "<":
            command.reads.append(target)
        elif ">" in operator and not (operator == ">&" and (target.isdecimal() or target == "-")):
            command.writes.append(target)

    def _word(self, closer: str) -> str:
        parts: list[str] = []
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
            elif escaping := _ESCAPING_QUOTE.match(self._line, self._at):
                self._at = escaping.end()
                parts.append(escaping[1])
            elif character == "(" and parts and _BEFORE_GROUP.fullmatch(parts[-1]):
                parts.append(self._group())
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
        elif pair == "${":
            self._descend()
            self._quoted("}")
            self._depth -= 1
        elif pair in ("<(", ">(") or (pair == "$(" and not self._arithmetic()):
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
