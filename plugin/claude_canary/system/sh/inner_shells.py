"""The text that a command hands to a shell of its own, as in `sh -c TEXT`, `eval TEXT` or `bash <<END`."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from claude_canary.system.sh import statuses
from claude_canary.system.sh.syntax import Command, Span
from claude_canary.system.sh.wraps import Wrap


class _Quoting(NamedTuple):
    piece: str  # the pattern of what the inner shell gets as one character
    quoted: Callable[[str], str]


_SHELL = re.compile(r"(?:\S*/)?(?:ba|da|z)?sh")
_OPTIONS_TO_THE_TEXT = re.compile(r"(?:(?:-[a-z]*o \w+|--?[a-z]+) )*?-[a-z]*c[a-z]* (?:-[a-z]+ )*")
_STARTS_WITH_A_VARIABLE = re.compile(r'(?![^\s=]*=)"?\$\{?[\w@*]')  # and assigns none
_EXPANSION = r"\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`"
_APOSTROPHE = r"""'\\''|'"'"'"""
_IN_SINGLE_QUOTES = re.compile(rf"'(?:{_APOSTROPHE}|[^'])*'")
_IN_DOUBLE_QUOTES = re.compile(rf'"(?:\\[\s\S]|{_EXPANSION}|(?!\$\()[^"\\`])*"')

_LITERAL = _Quoting(r"[\s\S]", str)
_SINGLE = _Quoting(rf"{_APOSTROPHE}|[\s\S]", lambda text: text.replace("'", r"'\''"))
_DOUBLE = _Quoting(
    rf'\\["$`\\]|{_EXPANSION}|[\s\S]', lambda text: re.sub(r'(["$`\\])', r"\\\1", text)
)
_DOCUMENT = _Quoting(
    rf"\\[$`\\]|{_EXPANSION}|[\s\S]", lambda text: re.sub(r"([$`\\])", r"\\\1", text)
)
_OWN_PART = _Quoting(r"[\s\S]", lambda text: text and f"'{text}'")


class InnerText(NamedTuple):
    source: str  # as the inner shell gets it, with a letter for each `$(...)` of the outer one
    offsets: list[int]  # where each of its characters, and its end, stands in the outer text
    quoted: Callable[[str], str]
    has_pipefail: bool

    @property
    def is_exact(self) -> bool:
        """Whether the outer shell fills nothing in."""
        return self.quoted in (_LITERAL.quoted, _SINGLE.quoted)

    def outside(self, wrap: Wrap) -> Wrap:
        return wrap._replace(
            start=self.offsets[wrap.start],
            end=self.offsets[wrap.end],
            before=self.quoted(wrap.before),
            after=self.quoted(wrap.after),
        )


def handed_over(command: Command, source: str) -> InnerText | None:
    """Also behind a program that starts the shell, such as `env`, `timeout`, `xargs` or `find`."""
    if statuses.cannot_fail(command) or statuses.is_question(command):
        return None
    for index, word in enumerate(command.words):
        is_a_shell = _SHELL.fullmatch(word) or (index, word) == (0, "eval")
        if is_a_shell and (found := _text_after(index, command, source)):
            span, quoting = found
            pieces = list(re.compile(quoting.piece).finditer(source, *span))
            return InnerText(
                source="".join(_character(piece[0]) for piece in pieces),
                offsets=[*(piece.start() for piece in pieces), span.end],
                quoted=quoting.quoted,
                has_pipefail=word.endswith(("bash", "zsh")),
            )
    return None


def in_a_variable(command: Command) -> Span | None:
    """The words of a text that is only known once it runs, as in `eval "$CMD"`."""
    words = command.words
    options = _OPTIONS_TO_THE_TEXT.match(" ".join(words[1:]))
    if words[:1] == ["eval"]:
        first = 1
        last = len(words) - 1
    elif options and _SHELL.fullmatch(words[0]):
        first = last = 1 + options[0].count(" ")
    else:
        return None
    if not _STARTS_WITH_A_VARIABLE.match(" ".join(words[first:])):
        return None
    return Span(command.word_spans[first].start, command.word_spans[last].end)


def _text_after(shell: int, command: Command, source: str) -> tuple[Span, _Quoting] | None:
    arguments = command.words[shell + 1 :]
    if command.words[shell] == "eval":
        return _argument(command.word_spans[1], source) if len(arguments) == 1 else None
    if options := _OPTIONS_TO_THE_TEXT.match(" ".join(arguments)):
        return _argument(command.word_spans[shell + 1 + options[0].count(" ")], source)
    if command.document is None or not all(one.startswith("-") for one in arguments):
        return None
    if command.document.is_quoted:
        return command.document.span, _LITERAL
    return command.document.span, _DOCUMENT


def _argument(span: Span, source: str) -> tuple[Span, _Quoting]:
    within = Span(span.start + 1, span.end - 1)
    if _IN_SINGLE_QUOTES.fullmatch(source, *span):
        return within, _SINGLE
    if _IN_DOUBLE_QUOTES.fullmatch(source, *span):
        return within, _DOUBLE
    # A word of several parts is not read, but a text can still be put before it.
    return Span(span.start, span.start), _OWN_PART


def _character(piece: str) -> str:
    if len(piece) > 1 and piece.startswith(("$", "`")):
        return "x"
    return piece[-1]
