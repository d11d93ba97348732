"""Looking for a scenario's texts and regular expressions, in each way that they can be meant."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator

from claude_canary.system import patterns
from claude_canary.trials.trial import Workspace

Texts = Callable[[], Iterable[str]]

_PLACEHOLDER = re.compile(r"\{\{ *(workspace|home) *\}\}")
_JAVASCRIPT = re.compile(r"(?s)/((?:\\.|[^/\\])+)/([gimsu]*)")
_SPECIAL = re.compile(r"[\\^$|*+?(\[]")
_POSIX_CLASSES = {
    "[:alnum:]": "a-zA-Z0-9",
    "[:alpha:]": "a-zA-Z",
    "[:blank:]": r" \t",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:punct:]": r"!-/:-@\[-`{-~",
    "[:space:]": r"\s",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9a-fA-F",
}


def spellings(text: str, workspace: Workspace, *, forbidding: bool) -> list[str]:
    found = [text, _with_places(text, workspace, str)]
    if forbidding and text.strip():
        found += [one.rstrip("\r\n") for one in found]  # YAML's | ends a text with a line break
    found += [unicodedata.normalize(form, one) for one in found for form in ("NFC", "NFD")]
    found += [one.replace("\n", "\r\n") for one in found]
    return list(dict.fromkeys(found))


def matching(pattern: str, texts: Texts, workspace: Workspace, *, forbidding: bool) -> dict[int, str]:
    """For the position of each text that matches, a line of it that does."""
    found: dict[int, str] = {}
    for reading in dict.fromkeys(_readings(pattern, workspace, forbidding)):
        found |= patterns.search(reading, map(_with_plain_line_ends, texts()), re.MULTILINE)
        if "\\r" in reading or "\r" in reading:
            found |= patterns.search(reading, texts(), re.MULTILINE)
    return found


def loosely_in(needle: str, text: str) -> bool:
    """In any case, and with * or .* for any part of a line."""
    pieces = [piece for piece in re.split(r"\.?\*", needle.casefold()) if piece.strip()]
    folded = text.casefold()
    if not pieces or not all(piece in folded for piece in pieces):
        return False
    return any(_in_order(pieces, line) for line in folded.splitlines())


def _in_order(pieces: list[str], line: str) -> bool:
    for piece in pieces:
        _, found, line = line.partition(piece)
        if not found:
            return False
    return True


def _readings(pattern: str, workspace: Workspace, forbidding: bool) -> Iterator[str]:
    for name, members in _POSIX_CLASSES.items():
        pattern = pattern.replace(name, members)
    yield pattern
    pattern = _with_places(pattern, workspace, re.escape)
    pattern = pattern.replace("\b", r"\b")  # what "\b" is between double quotes
    yield pattern
    if forbidding and pattern.strip():
        pattern = pattern.rstrip("\r\n")
        yield pattern
    literal = _JAVASCRIPT.fullmatch(pattern)
    if literal and (literal[2] or _SPECIAL.search(literal[1])):  # /tmp/ is a path
        flags = "".join(flag for flag in "is" if flag in literal[2])
        yield f"(?{flags}:{literal[1]})"


def _with_places(text: str, workspace: Workspace, spell: Callable[[str], str]) -> str:
    places = {"workspace": workspace.root, "home": workspace.home}
    return _PLACEHOLDER.sub(lambda found: spell(places[found[1]].as_posix()), text)


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n")
