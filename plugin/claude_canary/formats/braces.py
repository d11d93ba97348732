"""The shell's brace expansion: `{a,b}`, `{1..9}` and `{a..f}`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from claude_canary.system import lazy

_TOKEN = lazy.pattern(r"\\.|[{},]", re.DOTALL)
_NUMBERS = r"(-?[0-9]{1,15})\.\.(-?[0-9]{1,15})"
_LETTERS = r"([a-zA-Z])\.\.([a-zA-Z])"
_STEP = r"\.\.-?([0-9]{1,15})"
_RANGE = lazy.pattern(f"(?:{_NUMBERS}|{_LETTERS})(?:{_STEP})?")


def expand(pattern: str) -> Iterator[str]:
    """Every spelling, one at a time, so that the caller can stop at a limit."""
    pending = [iter([pattern])]
    while pending:
        text = next(pending[-1], None)
        if text is None:
            pending.pop()
        elif choices := _expand_one(text):
            pending.append(choices)
        else:
            yield text


def _expand_one(text: str) -> Iterator[str] | None:
    """The spellings for one pair of braces that offers a choice, if there is one."""
    open_braces: list[list[int]] = []  # for each, its position and those of its commas
    found: tuple[int, int, Iterable[str]] | None = None
    for token in _TOKEN.finditer(text):
        if token[0] == "{":
            open_braces.append([token.start()])
        elif token[0] == "," and open_braces:
            open_braces[-1].append(token.start())
        elif token[0] == "}" and open_braces:
            cuts = [*open_braces.pop(), token.start()]
            options = _options(text, cuts)
            if options is not None and not text.endswith("$", 0, cuts[0]):
                found = (cuts[0], token.end(), options)
            if found and not open_braces:  # outermost first, or inner choices would be repeated
                break
    if found is None:
        return None
    start, end, choices = found
    return (text[:start] + choice + text[end:] for choice in choices)


def _options(text: str, cuts: list[int]) -> Iterable[str] | None:
    if len(cuts) > 2:
        return (text[start + 1 : end] for start, end in zip(cuts, cuts[1:]))
    match = _RANGE.fullmatch(text, cuts[0] + 1, cuts[1])
    if not match:
        return None
    step = int(match[5] or 1) or 1
    if match[3]:
        return map(chr, _inclusive(ord(match[3]), ord(match[4]), step))
    ends = match.group(1, 2)
    width = 0
    if any(re.match("-?0[0-9]", end) for end in ends):
        width = max(map(len, ends))
    return (str(number).zfill(width) for number in _inclusive(int(ends[0]), int(ends[1]), step))


def _inclusive(first: int, last: int, step: int) -> range:
    if first <= last:
        return range(first, last + 1, step)
    return range(first, last - 1, -step)
