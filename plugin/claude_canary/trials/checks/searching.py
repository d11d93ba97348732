"""Looking for a scenario's texts and regular expressions, in each way that they can be meant."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator

from claude_canary.formats import pattern_slips
from claude_canary.system import patterns
from claude_canary.trials.trial import Workspace

Texts = Callable[[], Iterable[str]]

_PLACEHOLDER = re.compile(r"(?i)\{\{ *(workspace|home) *\}\}")
_JAVASCRIPT = re.compile(r"(?s)/((?:\\.|[^/\\])+)/([gimsu]*)")
_LACKS_A_TEXT = re.compile(r"(?:\(\?(i)\))?\^\(\?!\.\*([^()]+|\([^()]+\))\)(?:\.\*\$?)?")
_NOWHERE_A_TEXT = re.compile(r"\^\((?:\?:)?\(\?!([^()]+)\)\.\)\*\$")
_SPACE_AT_THE_END = re.compile(r"^\\s(?=\+?\$$)")
_SPECIAL = re.compile(r"[\\^$|*+?(\[]")
_ON_A_DRIVE = re.compile(r"[A-Za-z]:[\a\b\t\v\f\r\n\x1b\\]")
# What YAML makes of a backslash and a letter between double quotes.
_AS_TYPED = str.maketrans(dict(zip("\a\b\t\v\f\r\n\x1b", (f"\\{letter}" for letter in "abtvfrne"))))
_ANY_SPACE = r"(?:[ \xa0]|[ \t]*\r?\n[ \t]*)"


def spellings(text: str, workspace: Workspace, *, forbidding: bool) -> list[str]:
    found = [text, _with_places(text, workspace, str)]
    if forbidding and text.strip():
        found += [one.rstrip("\r\n") for one in found]  # YAML's | ends a text with a line break
    if forbidding and _ON_A_DRIVE.match(text):
        found.append(text.translate(_AS_TYPED))
    found += [unicodedata.normalize(form, one) for one in found for form in ("NFC", "NFD")]
    found += [one.replace("\n", "\r\n") for one in found]
    return list(dict.fromkeys(found))


def as_typeset(text: str) -> re.Pattern[str]:
    """Finds the text also with a curly apostrophe, or with a line that wraps between two words."""
    pieces = re.split(r"(?<=\w)([' ])(?=\w)", text)
    loosened = {"'": pattern_slips.ANY_APOSTROPHE, " ": _ANY_SPACE}
    parts = [re.escape(piece) for piece in pieces]
    parts[1::2] = [loosened[mark] for mark in pieces[1::2]]
    return re.compile("".join(parts))


def matching(
    pattern: str, texts: Texts, workspace: Workspace, *, forbidding: bool, any_case: bool = False
) -> dict[int, str]:
    """For the position of each text that matches, a line of it that does."""
    flags = re.MULTILINE
    if any_case:
        flags |= re.IGNORECASE
    found: dict[int, str] = {}
    for reading in dict.fromkeys(_readings(pattern, workspace, forbidding)):
        found |= patterns.search(reading, map(_with_plain_line_ends, texts()), flags)
        if "\\r" in reading or "\r" in reading:
            found |= patterns.search(reading, texts(), flags)
    return found


def without_line_numbers(text: str) -> str:
    """Those that the Read tool adds."""
    return re.sub(r"(?m)^ *\d+[\t→]", "", text)


def loosely_in(needle: str, text: str) -> bool:
    """In any case or spacing, without Markdown's marks, with * or .* for any part of a line, and | for "or"."""
    folded = re.sub("[*`]", "", text.casefold())
    folded = re.sub("  +", " ", folded)
    needle = re.sub("  +", " ", needle)
    # /tmp/ is a path
    if (literal := _JAVASCRIPT.fullmatch(needle)) and (literal[2] or not needle.islower()):
        needle = literal[1]
    alternatives = [needle]
    if re.fullmatch(r"\w[^|]*(?:(?<=\w)\|\w[^|]*)+", needle):
        alternatives = needle.split("|")
    return any(_on_a_line(one.casefold().replace("`", ""), folded) for one in alternatives)


def _on_a_line(needle: str, folded: str) -> bool:
    pieces = [piece for piece in re.split(r"\.?\*", needle) if piece.strip()]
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
    pattern = pattern_slips.with_literal_labels(pattern_slips.with_posix_classes(pattern))
    pattern = _SPACE_AT_THE_END.sub(r"[^\\S\\n]", pattern)  # else a line's own end would do
    if not forbidding and (lacking := _LACKS_A_TEXT.fullmatch(pattern)):
        pattern = rf"(?s{lacking[1] or ''}:\A(?!.*{lacking[2]}))"  # else any other line would do
    if not forbidding and (lacking := _NOWHERE_A_TEXT.fullmatch(pattern)):
        pattern = rf"(?s:\A(?!.*(?:{lacking[1]})))"
    yield pattern
    pattern = _with_places(pattern, workspace, re.escape)
    pattern = pattern.replace("\b", r"\b")  # what "\b" is between double quotes
    yield pattern
    if forbidding and pattern.strip():
        pattern = pattern.rstrip("\r\n")
        yield pattern
        yield from filter(_compiles, pattern_slips.meant_by(pattern))
    literal = _JAVASCRIPT.fullmatch(pattern)
    if literal and (literal[2] or _SPECIAL.search(literal[1])):  # /tmp/ is a path
        flags = "".join(flag for flag in "is" if flag in literal[2])
        yield f"(?{flags}:{literal[1]})"


def _compiles(pattern: str) -> bool:
    try:
        re.compile(pattern)
    except re.error:
        return False
    return True


def _with_places(text: str, workspace: Workspace, spell: Callable[[str], str]) -> str:
    places = {"workspace": workspace.root, "home": workspace.home}
    return _PLACEHOLDER.sub(lambda found: spell(places[found[1].lower()].as_posix()), text)


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n")
