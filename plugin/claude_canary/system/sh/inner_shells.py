"""The text that a command hands to a shell of its own, as in `sh -c TEXT` or `bash <<END`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from claude_canary.system.sh import statuses
from claude_canary.system.sh.syntax import Command, Span
from claude_canary.system.sh.wraps import Wrap

_SHELL = re.compile(r"(?:\S*/)?(?:ba|da|z)?sh")
_OPTIONS_TO_THE_TEXT = re.compile(
    r"(?:(?:-[a-z]*o \w+|--?[a-z]+) )*?(?:-[a-z]*c[a-z]* )(?:-[a-z]+ )*"
)
_IN_SINGLE_QUOTES = re.compile(r"'[^']*'")
_EXPANSION = r"\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`"
_IN_DOUBLE_QUOTES = re.compile(rf'"(?:\\[\s\S]|{_EXPANSION}|(?!\$\()[^"\\`])*"')
_PIECE_IN_DOUBLE_QUOTES = re.compile(rf'\\(?P<escaped>["$`\\])|(?P<expansion>{_EXPANSION})|[\s\S]')
_PIECE_IN_A_DOCUMENT = re.compile(rf"\\(?P<escaped>[$`\\])|(?P<expansion>{_EXPANSION})|[\s\S]")


class InnerText(NamedTuple):
    source: str  # as the inner shell gets it, with a letter for each `$(...)` of the outer one
    offsets: list[int]  # where each of its characters, and its end, stands in the outer text
    quoted: Callable[[str], str]
    has_pipefail: bool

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
        if not _SHELL.fullmatch(word):
            continue
        has_pipefail = word.endswith(("bash", "zsh"))
        arguments = command.words[index + 1 :]
        if options := _OPTIONS_TO_THE_TEXT.match(" ".join(arguments)):
            span = command.word_spans[index + 1 + options[0].count(" ")]
            return _argument(source, span, has_pipefail)
        if command.document and all(one.startswith("-") for one in arguments):
            if command.document.is_quoted:
                return _literal(source, command.document.span, str, has_pipefail)
            return _expanded(source, command.document.span, _PIECE_IN_A_DOCUMENT, has_pipefail)
    return None


def _argument(source: str, span: Span, has_pipefail: bool) -> InnerText:
    within = Span(span.start + 1, span.end - 1)
    if _IN_SINGLE_QUOTES.fullmatch(source, *span):
        return _literal(source, within, lambda text: text.replace("'", r"'\''"), has_pipefail)
    if _IN_DOUBLE_QUOTES.fullmatch(source, *span):
        return _expanded(source, within, _PIECE_IN_DOUBLE_QUOTES, has_pipefail)
    # A word of several parts is not read, but a text can still be put before it.
    return InnerText("", [span.start], lambda text: text and f"'{text}'", has_pipefail)


def _literal(
    source: str, span: Span, quoted: Callable[[str], str], has_pipefail: bool
) -> InnerText:
    offsets = list(range(span.start, span.end + 1))
    return InnerText(source[span.start : span.end], offsets, quoted, has_pipefail)


def _expanded(source: str, span: Span, piece: re.Pattern[str], has_pipefail: bool) -> InnerText:
    pieces = list(piece.finditer(source, *span))
    special = r"([$`\\])" if piece is _PIECE_IN_A_DOCUMENT else r'(["$`\\])'
    return InnerText(
        "".join(_characters(pieces)),
        [*(one.start() for one in pieces), span.end],
        lambda text: re.sub(special, r"\\\1", text),
        has_pipefail,
    )


def _characters(pieces: list[re.Match[str]]) -> Iterator[str]:
    for piece in pieces:
        if piece["expansion"]:
            yield "x"
        else:
            yield piece["escaped"] or piece[0]
