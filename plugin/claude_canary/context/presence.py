"""Whether an instruction is in a summary: word for word, in other words, or not at all."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter
from typing import Literal, NamedTuple

Status = Literal["kept", "reworded", "lost"]

_COVERAGE = 0.75  # the share of an instruction's weight that one passage must hold
UNSPACED = (
    "\u0e00-\u0e7f\u3040-\u9fff"  # scripts without spaces are compared by pairs of characters
)
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+[+#]*")
_CHARACTER = re.compile(f"[{UNSPACED}]")
_ENDING = re.compile(r"(?<=...)(?:ing|ed|es|e|s)$")
_PASSAGE_END = re.compile(r"\n|;\s|(?<=[.!?])\s+(?=[A-Z])|(?<=[。！？])")
_NEGATION = re.compile(
    r"\b(?:no|not|never|dont|doesnt|cant|cannot|wont|shouldnt|mustnt|without|avoid\w*|forbid\w*"
    r"|prohibit\w*|instead|rather|stop|off limits|untouched|alone|nicht|nie|kein\w*|pas|jamais"
    r"|nunca|não|не|нет|никогда)\b|[不别勿禁]|な い"
)
_REVERSALS = ("not", "never", "dont", "cannot", "cant", "wont", "shouldnt", "mustnt", "nicht")
_FILLER = frozenset(
    re.findall(
        r"\w+",
        """a about again all also always am an and any anything are as at be because been before
        but by can could did do does doing for from get go had has have here how i id if ill im in
        into is it its ive just let lets like make me my need needs now of ok okay on one or our out
        please really should so some sure than that thats the their them then there these they this
        those to too up us use used using very want was way we well were what when which while who
        will with would yeah yes you your able must""",
    )
)


class Wording:
    """A text in which to find another word for word, whatever its case, punctuation and layout."""

    def __init__(self, text: str) -> None:
        self._plain = f" {_plain(text)} "

    def contains(self, text: str) -> bool:
        plain = _plain(text)
        return not plain or f" {plain} " in self._plain

    def has(self, instruction: str) -> bool:
        """As `contains`, but not straight after a word that turns it around."""
        if self._plain.isspace():
            return False
        needle = f" {_plain(instruction)} "
        at = self._plain.find(needle)
        while at >= 0 and needle.strip():
            if self._plain[max(0, at - 20) : at].rpartition(" ")[2] not in _REVERSALS:
                return True
            at = self._plain.find(needle, at + 1)
        return False


class _Passage(NamedTuple):
    terms: list[str]
    distinct: set[str]
    negates: bool


class Summary:
    def __init__(self, text: str) -> None:
        self.wording = Wording(text)
        self._passages: list[_Passage] = []
        self._spread: Counter[str] = Counter()  # in how many passages each term is
        for plain in filter(None, map(_plain, _PASSAGE_END.split(text))):
            terms = _terms(plain)
            self._passages.append(_Passage(terms, set(terms), bool(_NEGATION.search(plain))))
            self._spread.update(set(terms))

    def has(self, instruction: str) -> bool:
        return self.status_of(instruction) != "lost"

    def status_of(self, instruction: str) -> Status:
        if not self._passages:
            return "lost"
        if self.wording.has(instruction):
            return "kept"
        # A summary may spread an instruction over several lines, but each part must be somewhere.
        parts = [part for part in map(_plain, _PASSAGE_END.split(instruction)) if _terms(part)]
        if parts and all(map(self._has_in_other_words, parts)):
            return "reworded"
        return "lost"

    def _has_in_other_words(self, instruction: str) -> bool:
        """A rare word counts for more, so that the topic alone does not pass for the rule."""
        weights = {term: self._weight(term) for term in _terms(instruction)}
        if len(weights) < 2:
            return False
        forbids = bool(_NEGATION.search(instruction))
        numbers = set(filter(str.isdecimal, weights))
        needed = _COVERAGE * sum(weights.values())
        reach = 2 * len(weights) + 4

        def suffice(found: set[str]) -> bool:
            weight = sum(weights[term] for term in found)
            return len(found) > 1 and numbers <= found and weight >= needed

        if not suffice(weights.keys() & self._spread.keys()):
            return False
        for passage in self._passages:
            if forbids and not passage.negates:
                continue
            if not suffice(weights.keys() & passage.distinct):
                continue
            for start in range(len(passage.terms)):
                if suffice(weights.keys() & passage.terms[start : start + reach]):
                    return True
        return False

    def _weight(self, term: str) -> float:
        return math.log(1 + len(self._passages) / max(self._spread[term], 1))


def _plain(text: str) -> str:
    """Without case, punctuation, emphasis or layout."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("'", "").replace("’", "")
    return " ".join(_WORD.findall(folded.replace("&lt;", "<")))


def _terms(plain: str) -> list[str]:
    """The stems of the words that carry meaning. One after a negation is a term of its own."""
    words = plain.split()
    terms = []
    sign = ""
    for word, following in zip(words, [*words[1:], ""]):
        if _CHARACTER.match(word):
            terms.append(word + following)
        elif _NEGATION.fullmatch(word):
            sign = "!"
        elif word not in _FILLER:
            terms.append(sign + _ENDING.sub("", word)[:6])
            sign = ""
    return terms
