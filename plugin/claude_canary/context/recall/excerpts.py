"""The lines of a record that a hit shows.

They grow outwards from its matches. One stretch around the best match would often miss the
answer, as a name stands at the top of a function and its message far below.
"""

from __future__ import annotations

import heapq
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from claude_canary.context.recall.query import Match, rarest_first

CUT = "…"
WIDEST = 2_400  # characters

# A line, or a part of a long one that ends with a word where it can.
_PIECE = re.compile(r"(?s)[^\n]{1,120}(?:\n{1,3}|\Z)|[^\n]{1,120}\s|.{1,120}")
# The distances at which a line is worth half as much as a match's own. Answers mostly follow.
_BEFORE = 60
_AFTER = 120


class _Span(NamedTuple):
    start: int
    end: int


class Excerpt:
    def __init__(
        self,
        text: str,
        centre: Match,
        matches: list[list[Match]],
        weights: list[float],
    ) -> None:
        """`matches` and `weights` are by term. The line of `centre` is always shown."""
        self._text = text
        self._centre = centre
        # A word that is all over a text says little about where to look in it.
        self._terms = [
            (weight / len(found) ** 0.5, found) for weight, found in zip(weights, matches) if found
        ]
        self._edges = [0, *(piece.end() for piece in _PIECE.finditer(text))]
        self._best_first = list(self._grow(rarest_first(matches)))

    def within(self, width: int) -> str:
        """About `width` characters in the order of the text, with each cut marked."""
        if len(self._text) <= width:
            return self._text
        first, *others = self._best_first
        spans = [self._narrowed(first, width)]
        room = width - (first.end - first.start)
        for span in others:
            room -= span.end - span.start
            if room < 0:
                break
            spans.append(span)
        return "".join(self._with_cuts(sorted(spans))).strip()

    def _grow(self, seeds: list[Match]) -> Iterator[_Span]:
        waiting: list[tuple[float, int]] = []
        first = self._piece_at(self._centre.start)
        last = max(first, self._piece_at(self._centre.end - 1))
        seen = set(range(first, last + 1))

        def consider(*pieces: int) -> None:
            for piece in pieces:
                if piece not in seen and 0 <= piece < len(self._edges) - 1:
                    seen.add(piece)
                    heapq.heappush(waiting, (-self._worth(self._span(piece)), piece))

        yield _Span(self._edges[first], self._edges[last + 1])
        consider(first - 1, last + 1, *(self._piece_at(seed.start) for seed in seeds))
        taken = 0
        while waiting and taken < WIDEST:
            _, piece = heapq.heappop(waiting)
            span = self._span(piece)
            yield span
            taken += span.end - span.start
            consider(piece - 1, piece + 1)

    def _piece_at(self, place: int) -> int:
        return bisect_right(self._edges, place) - 1

    def _span(self, piece: int) -> _Span:
        return _Span(self._edges[piece], self._edges[piece + 1])

    def _worth(self, span: _Span) -> float:
        worth = 0.0
        for weight, found in self._terms:
            following = bisect_left(found, (span.end,))
            around = found[max(0, following - 1) : following + 1]
            worth += weight * max(_nearness(span, match) for match in around)
        return worth

    def _narrowed(self, span: _Span, width: int) -> _Span:
        """Around the centre, if it is too wide."""
        start = max(span.start, min(self._centre.start - width // 3, span.end - width))
        return _Span(start, min(span.end, start + width))

    def _with_cuts(self, spans: list[_Span]) -> Iterator[str]:
        reached = 0
        for start, end in spans:
            if start > reached:
                yield CUT
            yield self._text[start:end]
            reached = end
        if reached < len(self._text):
            yield CUT


def _nearness(span: _Span, match: Match) -> float:
    if match.start >= span.end:
        distance = (match.start - span.end) / _BEFORE
    else:
        distance = max(0, span.start - match.end) / _AFTER
    return match.quality / (1 + distance**2)
