"""The order of hits: the best first, but what is new to the reader before what is not."""

from __future__ import annotations

import re
from typing import NamedTuple

from claude_canary.context.recall.conversation import Conversation
from claude_canary.context.recall.passages import Passage
from claude_canary.context.recall.quotes import Quote

_STILL_IN_CONTEXT = 0.8  # the factor for a passage that no compaction has taken yet
_REPEATED = 0.6  # and for one that mostly says what a better hit says
_A_CALL = 0.8  # and for a call, since its output is found by the same words and tells more
_MOSTLY = 0.6
_BY_CHANCE = 4  # pairs of words that two passages may well share
_AROUND = 150  # characters on each side of its matches by which a passage is compared
_WORD = re.compile(r"\w+")
_LINE_NUMBER = re.compile(r"(?m)^ *\d+[→\t]")


class Hit(NamedTuple):
    quote: Quote
    passage: Passage
    newness: int  # of its file; greater is newer

    @property
    def rank(self) -> tuple[float, bool, int, int]:
        own_words = self.quote.entry.role == "user"
        return self.passage.score, own_words, self.newness, self.quote.place.offset


class Order:
    """Gives out hits one by one. Of equal ones the user's come first, then the newer."""

    def __init__(self, hits: list[Hit], current: Conversation) -> None:
        self._waiting = sorted(hits, key=lambda hit: hit.rank, reverse=True)
        self._shown: set[tuple[str, str]] = set()  # pairs of neighbouring words
        self._repeats: set[str] = set()
        self._undiminished = {hit.passage.score for hit in hits if not _in_context(hit, current)}

    def take(self) -> Hit | None:
        while self._waiting:
            hit = max(self._waiting, key=self._worth)
            if hit.quote.id in self._repeats or not self._is_a_repeat(hit):
                self._waiting.remove(hit)
                return hit
            self._repeats.add(hit.quote.id)
        return None

    def note_shown(self, hit: Hit) -> None:
        self._shown |= _pairs(hit)

    def _worth(self, hit: Hit) -> float:
        worth = hit.passage.score
        if worth not in self._undiminished:
            worth *= _STILL_IN_CONTEXT
        if hit.quote.id in self._repeats:
            worth *= _REPEATED
        if hit.quote.entry.role == "call":
            worth *= _A_CALL
        return worth

    def _is_a_repeat(self, hit: Hit) -> bool:
        pairs = _pairs(hit)
        return len(pairs & self._shown) > max(_MOSTLY * len(pairs), _BY_CHANCE)


def _in_context(hit: Hit, current: Conversation) -> bool:
    quote = hit.quote
    if quote.entry.role == "user" or quote.conversation is not current:
        return False
    return quote.before_compaction is None


def _pairs(hit: Hit) -> set[tuple[str, str]]:
    """A file's text is often in a conversation several times: written, read back and edited."""
    text = hit.quote.entry.text[max(0, hit.passage.start - _AROUND) : hit.passage.end + _AROUND]
    words = _WORD.findall(_LINE_NUMBER.sub("", text).lower())
    return set(zip(words, words[1:]))
