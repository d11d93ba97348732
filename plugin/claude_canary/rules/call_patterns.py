"""Patterns about a tool call, which is one line of JSON whatever lines and quotes its input has."""

from __future__ import annotations

import re
from typing import Literal

# What a pattern is searched in: all of a transcript's spellings, or those of a call that it suits.
Form = Literal["any", "call", "escaped call", "unescaped call"]

LINE_BREAK = "\v"  # within an unescaped call; both . and \s match it

_OF_A_CALL = re.compile(r'\[tool:|"(?:command|file_path|content|(?:old|new)_string)":')
_TOKEN = re.compile(r"\[tool:|\(\?!\\S\)|\\.|\[(?:\\.|[^\]\\])*\]|.", re.DOTALL)
_SPANS_CALLS = re.compile(r"\[(?:\\s\\S|\\S\\s|\\w\\W|\\d\\D|\^)\]|\(\?:\.\|\\n\)|\(\.\|\\n\)")
_UP_TO_A_CALL = re.compile(r"(?<!\\)\.(?=[*+]\??(?:\((?:\?[:=])?)*\\?\[tool:)")
_END = r'(?![^\n\v])|(?="(?:,"\w+":|[}\]]+(?![^\n])))'
_START = r'(?<![^\n\v])|(?<=":")'
_ANCHORS = {"$": f"(?:{_END})", "^": f"(?:{_START})"}
_BREAKS = {r"\n": r"[\n\v]", r"(?!\S)": rf"(?:(?!\S)|{_END})"}


def form(source: str) -> Form:
    """What must not follow would always be missing in a spelling that the pattern is not written for."""
    if not _OF_A_CALL.search(source):
        return "any"
    if not re.search(r"\(\?<?!", source):
        return "call"
    if re.search(r'\\\\\\?["nrt\\]', source):
        return "escaped call"
    return "unescaped call"


def with_lines_of_the_input(source: str, flags: str) -> str:
    """After a label, ^ and $ are at each line of an input, unless the pattern spans the transcript."""
    label = _OF_A_CALL.search(source)
    if not label:
        return source
    spans_calls = "m" not in flags and ("s" in flags or _SPANS_CALLS.search(source))
    meanings = _BREAKS if spans_calls else {**_BREAKS, **_ANCHORS}

    spanning = _across_calls(source)
    start = spanning.index(label[0])

    def meant(token: re.Match[str]) -> str:
        if token.start() < start:
            return token[0]
        if re.fullmatch(r"\[(?!\^)(?:\\.|[^\\])*?\\n.*", token[0]):
            return rf"{token[0][:-1]}\v]".replace(r"-\v]", r"\v-]")
        return meanings.get(token[0], token[0])

    return _TOKEN.sub(meant, spanning)


def _across_calls(source: str) -> str:
    """A label starts a line, so a `.*` that leads up to one is meant to span the calls before it."""
    if "\\n" in source:  # it says itself where a line ends
        return source

    def meant(dot: re.Match[str]) -> str:
        follows_a_text = re.search(r"\w", source[: dot.start()])
        return r"[\s\S]" if follows_a_text else dot[0]

    return _UP_TO_A_CALL.sub(meant, source)
