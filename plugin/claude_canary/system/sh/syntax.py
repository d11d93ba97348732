"""The statements of a text for sh or bash, and where each of their parts stands in it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_BLANKS = re.compile(r"(?:[ \t]|\\\n)*(?:#.*)?")
_KEYWORD = re.compile(
    r"(?:if|then|elif|else|fi|while|until|for|do|done|case|in|esac|[{}!])(?![^\s;&|()<>`])"
)
_CLOSER = re.compile(r";;|[)`]|\Z")
_FUNCTION = re.compile(r"function[ \t]+[\w:-]+(?:[ \t]*\([ \t]*\))?|\w+[ \t]*\([ \t]*\)")
_REDIRECTION = re.compile(r"(?![<>]\()(?:&>>?|\d?(?:<<[-<]?|<>|>>|>\||[<>]&?))[ \t]*")
_LITERAL = re.compile(r"""[^\s;&|()<>'"`$\\]+|'[^']*'|\\[\s\S]""")
_LITERAL_IN_QUOTES = re.compile(r"""[^"`$\\}]+|\\[\s\S]""")
_SUM = re.compile(r"\(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\)")
_ARITHMETIC = re.compile(rf"\${_SUM.pattern}")
_WITH_ESCAPES = re.compile(r"\$'(?:[^'\\]|\\[\s\S])*'")
_STREAM = re.compile(r"[<>]\(")
_ARRAY = re.compile(r"\w+\+?=\(")
_TEST_OF_BASH = re.compile(r"\[\[\s")
_SPACE_IN_A_TEST = re.compile(r"(?:\s|\\\n)*")
_OPERATOR_IN_A_TEST = re.compile(r"[&|()<>]+")
_JOINER = re.compile(r"&&|\|\|")
_PIPE = re.compile(r"\|(?!\|)&?")
_END = re.compile(r";(?!;)|&(?![&>])")


class Span(NamedTuple):
    start: int
    end: int


class Document(NamedTuple):
    """The lines of a here-document."""

    span: Span
    is_quoted: bool


@dataclass(eq=False)
class Command:
    start: int
    end: int = 0
    opener: str = ""  # of a compound command, as `(` or `for`
    function: str = ""  # the name that it defines
    words: list[str] = field(default_factory=list)  # as written; a compound command has none
    word_spans: list[Span] = field(default_factory=list)
    redirections: list[str] = field(default_factory=list)
    joint_redirections: list[Span] = field(default_factory=list)  # each `&> file`
    document: Document | None = None
    substitutions: list[list[Statement]] = field(default_factory=list)
    streams: list[list[Statement]] = field(default_factory=list)  # those of them in `<(...)`
    has_bash_syntax: bool = False
    conditions: list[list[Statement]] = field(default_factory=list)
    bodies: list[list[Statement]] = field(default_factory=list)


@dataclass
class Pipeline:
    commands: list[Command]
    is_negated: bool


@dataclass(eq=False)
class Statement:
    start: int
    pipelines: list[Pipeline]
    joiners: list[str]  # the && or || between each two of them
    in_background: bool

    @property
    def first(self) -> Command:
        return self.pipelines[0].commands[0]

    @property
    def last(self) -> Command:
        return self.pipelines[-1].commands[-1]

    @property
    def end(self) -> int:
        return self.last.end


def parse(text: str) -> list[Statement] | None:
    """None for a text that is malformed, or that has rare syntax such as `select` or `@(a|b)`."""
    try:
        return _Reader(text).whole()
    except (ValueError, RecursionError):
        return None


def parts(statement: Statement) -> Iterator[Command]:
    for pipeline in statement.pipelines:
        yield from pipeline.commands


def all_statements(statements: Sequence[Statement]) -> Iterator[Statement]:
    """With those in conditions, bodies and substitutions."""
    for statement in statements:
        yield statement
        for command in parts(statement):
            for inner in (*command.substitutions, *command.conditions, *command.bodies):
                yield from all_statements(inner)


def all_commands(statements: Sequence[Statement]) -> Iterator[Command]:
    for statement in all_statements(statements):
        yield from parts(statement)


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        # The here-documents that follow the current line, each with its marker as written.
        self._awaited: list[tuple[Command, str]] = []
        self._in_backticks = False

    def whole(self) -> list[Statement]:
        statements = self._statements()
        if self._at < len(self._text):
            raise ValueError("a closer with no opener")
        return statements

    def _statements(self, closers: Collection[str] = ()) -> list[Statement]:
        statements: list[Statement] = []
        while True:
            self._skip_lines()
            if self._keyword() in closers or self._is_at_a_closer():
                return statements
            statements.append(self._statement())

    def _is_at_a_closer(self) -> bool:
        closer = _CLOSER.match(self._text, self._at)
        return closer is not None and (closer[0] != "`" or self._in_backticks)

    def _statement(self) -> Statement:
        start = self._at
        pipelines = [self._pipeline()]
        joiners = []
        while joiner := self._take(_JOINER):
            joiners.append(joiner)
            self._skip_lines()
            pipelines.append(self._pipeline())
        return Statement(start, pipelines, joiners, in_background=self._take(_END) == "&")

    def _pipeline(self) -> Pipeline:
        is_negated = self._keyword() == "!"
        if is_negated:
            self._expect("!")
        commands = [self._command()]
        while pipe := self._take(_PIPE):
            commands[-1].has_bash_syntax |= pipe == "|&"
            self._skip_lines()
            commands.append(self._command())
        return Pipeline(commands, is_negated)

    def _command(self) -> Command:
        self._take(_BLANKS)
        definition = self._take(_FUNCTION)
        if definition:
            self._skip_lines()
        name = definition.partition("(")[0].split()
        command = Command(self._at, function="".join(name[-1:]), has_bash_syntax=len(name) > 1)
        if arithmetic := self._take(_SUM):
            self._add_word(command, arithmetic, self._at)
            command.has_bash_syntax = True
        is_compound = bool(arithmetic) or self._compound(command)
        if _TEST_OF_BASH.match(self._text, self._at):
            self._test(command)
        command.end = self._at
        while True:
            self._take(_BLANKS)
            if _REDIRECTION.match(self._text, self._at):
                self._redirection(command)
            elif not is_compound and (word := self._word(command)):
                self._add_word(command, word, self._at)
            else:
                break
            command.end = self._at
        if command.end == command.start or self._text.startswith("(", self._at):
            raise ValueError("no command")
        return command

    def _test(self, command: Command) -> None:
        """Between `[[` and `]]`, an operator is a word or a part of one."""
        while command.words[-1:] != ["]]"]:
            self._take(_SPACE_IN_A_TEST)
            start = self._at
            while self._word(command) or self._take(_OPERATOR_IN_A_TEST):
                if self._text[start : self._at] == "]]":
                    break
            if self._at == start:
                raise ValueError("an open test")
            self._add_word(command, self._text[start : self._at], self._at)

    def _add_word(self, command: Command, word: str, end: int) -> None:
        command.words.append(word)
        command.word_spans.append(Span(end - len(word), end))

    def _compound(self, command: Command) -> bool:
        keyword = self._keyword()
        command.opener = keyword
        if self._text.startswith("(", self._at):
            command.opener = "("
            command.bodies.append(self._between("(", ")"))
        elif keyword == "{":
            command.bodies.append(self._between("{", "}"))
        elif keyword == "if":
            self._branches(command)
        elif keyword in ("while", "until", "for"):
            self._loop(keyword, command)
        elif keyword == "case":
            self._cases(command)
        elif keyword:
            raise ValueError("a keyword out of place")
        else:
            return False
        return True

    def _branches(self, command: Command) -> None:
        while (keyword := self._keyword()) in ("if", "elif"):
            command.conditions.append(self._between(keyword, "then"))
            command.bodies.append(self._statements(("elif", "else", "fi")))
        if keyword == "else":
            command.bodies.append(self._between("else", "fi"))
        else:
            self._expect("fi")

    def _loop(self, keyword: str, command: Command) -> None:
        self._expect(keyword)
        self._take(_BLANKS)
        if keyword == "for":
            command.has_bash_syntax |= bool(self._take(_SUM))
            self._take(_BLANKS)
            while self._keyword() != "do" and self._word(command):
                self._take(_BLANKS)
            self._take(_END)
        else:
            command.conditions.append(self._statements(("do",)))
        command.bodies.append(self._between("do", "done"))

    def _cases(self, command: Command) -> None:
        self._expect("case")
        self._take(_BLANKS)
        self._word(command)
        self._expect("in")
        self._skip_lines()
        while self._keyword() != "esac":
            self._take_text("(")
            while self._word(command) or self._take(_PIPE):
                self._take(_BLANKS)
            self._expect(")")
            command.bodies.append(self._statements(("esac",)))
            self._take_text(";;")
            self._skip_lines()
        self._expect("esac")

    def _between(self, opener: str, closer: str) -> list[Statement]:
        self._expect(opener)
        statements = self._statements((closer,))
        self._expect(closer)
        return statements

    def _redirection(self, command: Command) -> None:
        start = self._at
        operator = self._take(_REDIRECTION).strip()
        target = self._word(command)
        if not target:
            raise ValueError("a redirection with no target")
        if operator.endswith("<<<"):
            command.has_bash_syntax = True
        elif "<<" in operator:
            self._awaited.append((command, target))
        if operator.startswith("&"):
            command.joint_redirections.append(Span(start, self._at))
        command.redirections.append(operator + target)

    def _word(self, command: Command) -> str:
        start = self._at
        if self._take(_ARRAY):
            self._items(command)
        while True:
            if self._take_text('"'):
                self._quoted(command, '"')
            elif self._take(_WITH_ESCAPES):
                command.has_bash_syntax = True
            elif _STREAM.match(self._text, self._at):
                command.streams.append(self._between(self._text[self._at : self._at + 2], ")"))
                command.substitutions.append(command.streams[-1])
                command.has_bash_syntax = True
            elif not (self._take(_LITERAL) or self._expansion(command)):
                return self._text[start : self._at]

    def _items(self, command: Command) -> None:
        command.has_bash_syntax = True
        self._skip_lines()
        while self._word(command):
            self._skip_lines()
        self._expect(")")

    def _quoted(self, command: Command, closer: str) -> None:
        while not self._take_text(closer):
            if self._take_text('"'):
                self._quoted(command, '"')
            elif not (
                self._take(_LITERAL_IN_QUOTES) or self._expansion(command) or self._take_text("}")
            ):
                raise ValueError("an open quote")

    def _expansion(self, command: Command) -> bool:
        if self._take(_ARITHMETIC):
            return True
        if self._text.startswith("$(", self._at):
            command.substitutions.append(self._between("$(", ")"))
        elif self._take_text("${"):
            self._quoted(command, "}")
        elif self._text.startswith("`", self._at) and not self._in_backticks:
            self._in_backticks = True
            command.substitutions.append(self._between("`", "`"))
            self._in_backticks = False
        else:
            return self._take_text("$")
        return True

    def _skip_lines(self) -> None:
        self._take(_BLANKS)
        while self._take_text("\n"):
            while self._awaited:
                self._document(*self._awaited.pop(0))
            self._take(_BLANKS)

    def _document(self, command: Command, written: str) -> None:
        marker = re.sub(r"""['"\\]""", "", written)
        end = re.compile(rf"(?m)^\t*{re.escape(marker)}(?:\n|\Z)").search(self._text, self._at)
        if end is None:
            raise ValueError("an open here-document")
        command.document = Document(Span(self._at, end.start()), is_quoted=marker != written)
        self._at = end.end()

    def _keyword(self) -> str:
        found = _KEYWORD.match(self._text, self._at)
        if found:
            return found[0]
        return ""

    def _expect(self, text: str) -> None:
        self._skip_lines()
        if not self._take_text(text):
            raise ValueError(f"no {text}")

    def _take(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self._text, self._at)
        if found is None:
            return ""
        self._at = found.end()
        return found[0]

    def _take_text(self, text: str) -> bool:
        is_there = self._text.startswith(text, self._at)
        if is_there:
            self._at += len(text)
        return is_there
