"""What is searched for: words, quoted phrases, paths and identifiers, and where they occur."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

MOST_TERMS = 16
LONGEST = 500  # characters of a query
_MOST_MATCHES = 2_000  # of one term in one text
_MOST_CENTRES = 24
_ABBREVIATION = 3  # letters up to which a word begins many others by chance
_BY_CHANCE = 0.5  # what it counts there

AS_TYPED = 1.0
LOOSELY = 0.8  # what a match counts with another ending, or from the middle of a camelCase name

# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED = (("\u0e00", "\u0eff"), ("\u1000", "\u109f"), ("\u1780", "\u17ff"), ("\u3040", "\u9fff"))
_TOKEN = re.compile(r'(?<!\S)["“„«]([^"“”«»]+)["”“»]|(\S+)')
_BEFORE_A_WORD = "\"'`“‘([{¿¡"
_AFTER_A_WORD = "\"'`”’)]},.;:?!，。？！、"
_ENDING = re.compile(r"(?<=[a-z]{4})(?:ing|ied|ies|ed|es|e|y)$|(?<=[a-z]{3})(?<![su])s$")
_OTHER_ENDING = re.compile(r"(?:ings?|ied|ies|ed|es|ions?|ers?|e|y|s)?(?![a-z])")
_FILLER = frozenset(
    re.findall(
        r"\w+",
        """a about an and are as at be by did do does for from had has have how i in is it its of on
        or our that the their there this to was we were what when where which who why with you""",
    )
)


class Term(NamedTuple):
    words: tuple[str, ...]  # folded; a phrase has several
    stem: str  # a plain word without its ending; for any other term, its first word
    whole: bool  # it was quoted, so it must end where a word ends


class Match(NamedTuple):
    start: int
    end: int
    quality: float


def parse(arguments: list[str]) -> list[Term]:
    """The terms of a command line, each once. Empty if it has nothing to search for."""
    terms = [term for text in _with_quotes(arguments) for term in _terms(composed(text))]
    telling = [term for term in terms if term.whole or term.words[0] not in _FILLER]
    return list(dict.fromkeys(telling or terms))


def _with_quotes(arguments: list[str]) -> list[str]:
    """The shell eats the quotes of a phrase. A lone argument may be any words, quoted as one."""
    if len(arguments) == 1 or any('"' in argument for argument in arguments):
        return [" ".join(arguments)]
    return [f'"{text}"' if len(text.split()) > 1 else text for text in arguments]


def _terms(text: str) -> Iterator[Term]:
    for phrase, token in _TOKEN.findall(fold(text)):
        if words := tuple(phrase.split()):
            yield Term(words, words[0], whole=True)
            continue
        word = token.lstrip(_BEFORE_A_WORD).rstrip(_AFTER_A_WORD)
        if any(unicodedata.category(character)[0] in "LNS" for character in word):
            yield Term((word,), _stem(word), whole=False)


def _stem(word: str) -> str:
    if word.isascii() and word.isalpha():
        return _ENDING.sub("", word)
    return word


def composed(text: str) -> str:
    """With each accent on its letter. File names on macOS have them apart."""
    return unicodedata.normalize("NFC", text)


def fold(text: str) -> str:
    """Without case, and of the same length, so that a place in it is a place in the text."""
    return text.replace("İ", "i").lower().replace("ı", "i").replace("ς", "σ").replace("’", "'")


def spellings(word: str) -> list[str]:
    """A folded word, and how else it folds: the capital of ß is SS."""
    return list(dict.fromkeys([word, word.replace("ß", "ss"), word.replace("ss", "ß")]))


def _in_a_word(character: str) -> bool:
    if character.isascii() or not character.isalnum():
        return character.isalnum()
    return not any(first <= character <= last for first, last in _UNSPACED)


class Finder:
    """Finds the terms of one query in texts."""

    def __init__(self, terms: list[Term]) -> None:
        self._patterns = [(term, _pattern(term)) for term in terms]

    def matches(self, text: str) -> list[list[Match]]:
        """For each term, in the order of the text."""
        folded = fold(text)
        found = [_matches(term, pattern, text, folded) for term, pattern in self._patterns]
        return [list(islice(matches, _MOST_MATCHES)) for matches in found]


def rarest_first(matches: list[list[Match]]) -> list[Match]:
    """The few matches that are worth a closer look: those of the terms that a text has least."""
    by_rarity = sorted(matches, key=len)
    return list(islice(chain.from_iterable(by_rarity), _MOST_CENTRES))


def _matches(term: Term, pattern: re.Pattern[str], text: str, folded: str) -> Iterator[Match]:
    for match in pattern.finditer(folded):
        start, end = match.span()
        if quality := _start_quality(text, start) * _end_quality(term, folded, start, end):
            yield Match(start, end, quality)


def _pattern(term: Term) -> re.Pattern[str]:
    words = [term.stem, *term.words[1:]]
    return re.compile(r"\s+".join(map(_any_spelling, words)))


def _any_spelling(word: str) -> str:
    return "(?:" + "|".join(map(re.escape, spellings(word))) + ")"


def _start_quality(text: str, start: int) -> float:
    if not start or not _in_a_word(text[start - 1]) or not _in_a_word(text[start]):
        return AS_TYPED
    if not text[start].isupper():
        return 0
    if not text[start - 1].isupper() or text[start + 1 : start + 2].islower():
        return LOOSELY
    return 0


def _end_quality(term: Term, folded: str, start: int, end: int) -> float:
    if term.whole:
        goes_on = end < len(folded) and _in_a_word(folded[end]) and _in_a_word(folded[end - 1])
        return 0 if goes_on else AS_TYPED
    if len(term.words[0]) <= _ABBREVIATION and not _OTHER_ENDING.match(folded, end):
        return _BY_CHANCE
    if term.stem == term.words[0] or folded.startswith(term.words[0], start):
        return AS_TYPED
    return LOOSELY if _OTHER_ENDING.match(folded, end) else 0
