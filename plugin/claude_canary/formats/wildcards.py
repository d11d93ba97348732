"""Wildcards within one file name: `*`, `?`, `[classes]` and `@(extended|groups)`.

Matching runs backwards over sets of positions, held as the bits of an integer, so it never backtracks.
"""

from __future__ import annotations

import re
import string
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple, Union

from claude_canary.system import lazy

MAX_NESTING = 10

_POSIX_CLASSES: dict[str, Callable[[str], bool]] = {
    "alnum": str.isalnum,
    "alpha": str.isalpha,
    "ascii": str.isascii,
    "blank": lambda char: char in " \t",
    "cntrl": lambda char: char < " " or "\x7f" <= char <= "\x9f",
    "digit": str.isdecimal,
    "graph": lambda char: char.isprintable() and char != " ",
    "lower": str.islower,
    "print": str.isprintable,
    "punct": lambda char: char in string.punctuation,
    "space": str.isspace,
    "upper": str.isupper,
    "word": lambda char: char.isalnum() or char == "_",
    "xdigit": lambda char: char in string.hexdigits,
}
_MEMBER = lazy.pattern(rf"\[:({'|'.join(_POSIX_CLASSES)}):\]|(\\.|.)(?:-(\\.|[^\]]))?", re.DOTALL)
_TOKEN = lazy.pattern(r"\\.|[?*+@!]\(|.", re.DOTALL)


class _Group(NamedTuple):
    kind: str  # one of ?*+@!
    options: list[list[_Item]]


_Token = Union[str, Callable[[str], bool]]  # a class is already its test
_Item = Union[Literal["*"], Callable[[str], bool], _Group]


def matcher(pattern: str) -> Callable[[str], bool]:
    """Raises ValueError for a pattern that is refused."""
    tokens = list(_tokens(pattern))
    if all(isinstance(token, str) and token not in "*?" and not _opens(token) for token in tokens):
        return re.sub(r"(?s)\\(.)", r"\1", pattern).__eq__
    items = _parse(tokens)

    def matches(name: str) -> bool:
        if name in ("", ".", ".."):
            return False
        at_the_end = 1 << len(name)
        return bool(_Match(name).starts(items, at_the_end) & 1)

    return matches


def _opens(token: str) -> bool:
    return token[1:] == "(" and token[0] != "\\"


def _tokens(pattern: str) -> Iterator[_Token]:
    position = 0
    may_close = True  # once one class runs to the end, so would each later one
    while token := _TOKEN.match(pattern, position):
        char_class = None
        if token[0] == "[" and may_close:
            char_class = _char_class(pattern, token.end())
            may_close = char_class is not None
        item, position = char_class or (token[0], token.end())
        yield item


def _char_class(pattern: str, position: int) -> tuple[Callable[[str], bool], int] | None:
    """The class that starts here, and where it ends. A "[" that is never closed is an ordinary character."""
    negated = pattern.startswith(("!", "^"), position)
    position += negated
    tests: list[Callable[[str], bool]] = []
    while member := _MEMBER.match(pattern, position):
        if tests and pattern[position] == "]":
            return (lambda char: any(test(char) for test in tests) != negated), position + 1
        if member[1]:
            tests.append(_POSIX_CLASSES[member[1]])
        else:
            tests.append(_between(member[2], member[3] or member[2]))
        position = member.end()
    return None


def _between(first: str, last: str) -> Callable[[str], bool]:
    return lambda char: first[-1] <= char <= last[-1]


def _parse(tokens: list[_Token]) -> list[_Item]:
    groups = [_Group("@", [[]])]
    closed = set(_closed_groups(tokens))
    for index, token in enumerate(tokens):
        items = groups[-1].options[-1]
        if not isinstance(token, str):
            items.append(token)
        elif index in closed:
            _check_nesting(token[0], groups)
            groups.append(_Group(token[0], [[]]))
            items.append(groups[-1])
        elif token == "|" and len(groups) > 1:
            groups[-1].options.append([])
        elif token == ")" and len(groups) > 1:
            groups.pop()
        elif _opens(token):
            items.extend(map(_single, token))
        else:
            items.append(_single(token))
    return groups[0].options[0]


def _closed_groups(tokens: list[_Token]) -> Iterator[int]:
    """Where they open. One that is never closed is ordinary characters."""
    opened = []
    for index, token in enumerate(tokens):
        if isinstance(token, str) and _opens(token):
            opened.append(index)
        elif token == ")" and opened:
            yield opened.pop()


def _check_nesting(kind: str, outer: list[_Group]) -> None:
    if len(outer) > MAX_NESTING:
        raise ValueError(f"its groups are nested deeper than the limit of {MAX_NESTING}")
    if kind == "!" and any(group.kind in "*+" for group in outer):
        raise ValueError("!(...) inside *(...) or +(...) is not supported")


def _single(token: str) -> _Item:
    if token == "*":
        return "*"
    if token == "?":
        return bool
    return token[-1].__eq__


class _Match:
    """Given the positions at which the rest of the pattern can start, finds those at which an item can."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._repeated_from: dict[int, int] = {}

    def starts(self, items: list[_Item], rest: int) -> int:
        for item in reversed(items):
            if not rest:
                break
            if isinstance(item, _Group):
                rest = self._group(item, rest)
            elif isinstance(item, str):
                rest = _at_or_before(rest)
            else:
                rest = sum(1 << index for index in _bits(rest >> 1) if item(self._name[index]))
        return rest

    def _group(self, group: _Group, rest: int) -> int:
        if group.kind == "!":
            return _at_or_before(rest) & ~self._once(group, rest)
        if group.kind in "*+":
            starts = self._repeatedly(group, rest)
        else:
            starts = self._once(group, rest)
        if group.kind in "?*":
            return starts | rest
        return starts

    def _once(self, group: _Group, rest: int) -> int:
        starts = 0
        for option in group.options:
            starts |= self.starts(option, rest)
        return starts

    def _repeatedly(self, group: _Group, rest: int) -> int:
        """Each position is tried once for each group, even when an outer repeat comes back to it."""
        starts = 0
        while untried := (rest | starts) & ~self._repeated_from.setdefault(id(group), 0):
            self._repeated_from[id(group)] |= untried
            starts |= self._once(group, untried)
        return starts


def _at_or_before(positions: int) -> int:
    return (1 << positions.bit_length()) - 1


def _bits(positions: int) -> Iterator[int]:
    while positions:
        highest = positions.bit_length() - 1
        positions ^= 1 << highest
        yield highest
