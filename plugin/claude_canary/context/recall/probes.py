"""Telling from a record's raw JSON, without parsing it, whether it may hold a term.

A probe may say yes wrongly, which costs a little time. It must not say no wrongly.
"""

from __future__ import annotations

import json
import re
import unicodedata
from bisect import bisect_right
from typing import NamedTuple

from claude_canary.context.recall import query
from claude_canary.context.recall.query import Term

_SPACE = rb"(?:[ \x80-\xff]|\\[nrtf]|\\u[0-9a-f]{4})+"
# After no letter, an escape or a colour code; and in none of the keys and types of the JSON itself.
_WORD_START = re.compile(
    rb"(?:(?<![a-z])|(?<=\\[nrt])|(?<=[0-9\[]m)|(?<=\\u....))"
    rb'(?![a-z_]*":)(?<!"type":")(?<!"type":"tool_)(?!toolu_)'
)
_CAPITALS = range(ord("A"), ord("Z") + 1)  # which start a word also inside a camelCase name
_TELLING = 5  # letters from which a word is seldom the middle of another
_JSON_WORDS = (
    "type text toolu_ tool_use_id tool_result is_error false content input name caller direct "
    "command description file_path old_string new_string timestamp session version message"
)
_ESCAPE = b"\\u"
_SAME_LETTER = {"σ": "ς", "'": "’"}
_DOTTED_OR_NOT = "İı"
_PLAIN_RUN = re.compile(r"[ !#-&(-\[\]-~]+")  # ASCII that has one spelling in JSON


class Probe(NamedTuple):
    """For a text in lower case, which `bytes.lower` gives to ASCII letters alone."""

    cue: bytes  # far quicker to look for than the pattern, which cannot match without it
    pattern: re.Pattern[bytes] | None = None  # None where the cue says enough
    starts_a_word: bool = False  # the cue counts only there, as it is common elsewhere

    def holders(self, batch: bytes, lowered: bytes, edges: list[int]) -> list[int]:
        """Which of the texts that were joined into `batch` at these edges may hold the term."""
        cue, pattern, starts_a_word = self
        if cue.startswith(_ESCAPE) and not batch.isascii():  # a writer escapes all letters, or none
            return []
        found = []
        at = lowered.find(cue)
        while at >= 0:
            following = bisect_right(edges, at)
            end = edges[following]
            if starts_a_word and not (batch[at] in _CAPITALS or _WORD_START.match(lowered, at)):
                end = at + 1
            elif not pattern or pattern.search(lowered, edges[following - 1], end):
                found.append(following - 1)
            at = lowered.find(cue, end)
        return found


def probes_for(term: Term) -> list[Probe]:
    """The term may be there if any of these says so."""
    words = [term.stem, *term.words[1:]]
    probes = []
    for spelling in query.spellings(" ".join(words)):
        if _PLAIN_RUN.fullmatch(spelling):
            probes.append(_plain(spelling))
        else:
            probes += _in_any_encoding(spelling)
        if "i" in spelling:
            probes.append(Probe(b"\xc4", _encodings(spelling, turkish=True)))
    return probes


def _plain(spelling: str) -> Probe:
    words = spelling.encode().split()
    if len(words) > 1:
        return Probe(max(words, key=len), re.compile(_SPACE.join(map(re.escape, words))))
    if spelling in _JSON_WORDS or (spelling.isalnum() and len(spelling) < _TELLING):
        return Probe(words[0], starts_a_word=True)
    if len(spelling) > _TELLING:
        return Probe(words[0].removeprefix(b"i"))  # which may be an İ, written as an escape
    return Probe(words[0])


def _in_any_encoding(spelling: str) -> list[Probe]:
    pattern = _encodings(spelling)
    longest = max(_PLAIN_RUN.findall(spelling.replace(" ", "\n")), key=len, default="")
    if len(longest) >= 3 and "ß" not in spelling:
        return [Probe(longest.encode(), pattern)]
    letter = max(spelling)
    cues = dict.fromkeys(map(_cue_of, _forms(letter)))
    return [Probe(cue, pattern) for cue in cues]


def _cue_of(form: bytes) -> bytes:
    """The start of a letter, which tells its script. One byte is found far faster than two."""
    if not form.isascii():
        return next(bytes([byte]) for byte in form if byte > 127)
    if _ESCAPE in form:
        return form[form.index(_ESCAPE) :][:4]
    return form


def _encodings(spelling: str, turkish: bool = False) -> re.Pattern[bytes]:
    pieces = []
    for character in spelling:
        if character == " ":
            pieces.append(_SPACE)
            continue
        forms = _forms(character)
        if turkish and character == "i":
            forms += [letter.encode() for letter in _DOTTED_OR_NOT]
        pieces.append(b"(?:" + b"|".join(map(re.escape, forms)) + b")")
    return re.compile(b"".join(pieces))


def _forms(character: str) -> list[bytes]:
    """In each case, with its accents on or apart, and in JSON as UTF-8 or as escapes."""
    cases = [character, *_SAME_LETTER.get(character, "")]
    cases += [case for case in (character.upper(), character.title()) if len(case) == 1]
    cases += [unicodedata.normalize("NFD", case) for case in cases]
    written = [json.dumps(case, ensure_ascii=only) for case in cases for only in (False, True)]
    forms = [text[1:-1].encode(errors="backslashreplace").lower() for text in written]
    return list(dict.fromkeys(forms))
