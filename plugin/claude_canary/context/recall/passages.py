"""The best passage of a text for a query, and how good it is.

A term counts for more the rarer it is in the conversation, and terms count for more the closer
they stand. All goes in a few steps, so that passages which are as good have the same score.
"""

from __future__ import annotations

from bisect import bisect_left
from operator import attrgetter
from typing import NamedTuple

from claude_canary.context.recall.excerpts import Excerpt
from claude_canary.context.recall.query import AS_TYPED, Finder, Match, Term, rarest_first

# The shares of a term's weight that it gets for being in the record at all, and for standing
# within so many characters of the passage's centre: about a paragraph, and about a sentence.
_ANYWHERE = 0.15
_PARAGRAPH = 500
_IN_THE_PARAGRAPH = 0.6
_SENTENCE = 100
_IN_THE_SENTENCE = 0.25
_OFTEN = 0.1  # the most that it gets for coming again in the paragraph
_IN_THE_OCCASION = 0.9  # for a term in the command behind an output, or the question of an answer

_SHORT = 1_000  # characters; a longer text has more chances to match by accident
PER_DOUBLING = 0.96
_VERBATIM = 1.1  # the factor for all terms side by side, in the order of the query
_SIDE_BY_SIDE = 10  # characters that may part them: an ending, and a short word
_UNECHOED = 0.75  # the factor for an output that has none of the words, which its command has
_FEWEST_UNECHOED = 2


class Passage(NamedTuple):
    score: float
    start: int  # of the first match in it
    end: int
    centre: Match


class Judge:
    def __init__(self, terms: list[Term], weights: list[float]) -> None:
        self._finder = Finder(terms)
        self._weights = weights

    def promise(self, terms: int) -> float:
        """The score of a sentence that holds the terms with these bits."""
        return sum(weight for place, weight in enumerate(self._weights) if terms >> place & 1)

    def best(self, text: str, occasion: str, own_words: bool) -> Passage | None:
        """Of equal passages the first. They are sought around the terms that the text has least."""
        matches = self._finder.matches(text)
        floors = [_IN_THE_OCCASION * bool(found) for found in self._finder.matches(occasion)]
        centres = rarest_first(matches)
        passages = [self._around(centre, matches, floors, own_words) for centre in centres]
        best = max(passages, key=attrgetter("score"), default=None) or self._opening(floors)
        if not best:
            return None
        doublings = (len(text) // _SHORT).bit_length()
        return best._replace(score=round(best.score * PER_DOUBLING**doublings, 6))

    def excerpt(self, text: str, passage: Passage) -> Excerpt:
        return Excerpt(text, passage.centre, self._finder.matches(text), self._weights)

    def _opening(self, floors: list[float]) -> Passage | None:
        """`git merge-base` prints nothing but a hash, which only its command's words can find."""
        if sum(map(bool, floors)) < _FEWEST_UNECHOED:
            return None
        score = sum(weight * floor for weight, floor in zip(self._weights, floors))
        return Passage(score * _UNECHOED, 0, 0, Match(0, 0, AS_TYPED))

    def _around(
        self,
        centre: Match,
        matches: list[list[Match]],
        floors: list[float],
        own_words: bool,
    ) -> Passage:
        score = 0.0
        near = []
        for weight, of_term, floor in zip(self._weights, matches, floors):
            share = 0.0
            if of_term:
                match = _nearest(of_term, centre)
                distance = abs(match.start - centre.start)
                share = _ANYWHERE
                if distance <= _PARAGRAPH:
                    near.append(match)
                    share += _IN_THE_PARAGRAPH + _for_repeats(of_term, centre, own_words)
                if distance <= _SENTENCE:
                    share += _IN_THE_SENTENCE
                share *= match.quality
            score += weight * max(share, floor)
        if len(near) == len(matches) and _side_by_side(near):
            score *= _VERBATIM
        return Passage(score, min(near).start, max(near).end, centre)


def _for_repeats(matches: list[Match], centre: Match, own_words: bool) -> float:
    """What the user said once is worth as much as what a log says often."""
    if own_words:
        return _OFTEN
    first = bisect_left(matches, (centre.start - _PARAGRAPH,))
    end = bisect_left(matches, (centre.start + _PARAGRAPH + 1,))
    return _OFTEN * (1 - 1 / (end - first))


def _nearest(matches: list[Match], centre: Match) -> Match:
    after = bisect_left(matches, (centre.start,))
    if after == len(matches):
        return matches[-1]
    if after and centre.start - matches[after - 1].start < matches[after].start - centre.start:
        return matches[after - 1]
    return matches[after]


def _side_by_side(matches: list[Match]) -> bool:
    gaps = (second.start - first.end for first, second in zip(matches, matches[1:]))
    return all(0 <= gap <= _SIDE_BY_SIDE for gap in gaps)
