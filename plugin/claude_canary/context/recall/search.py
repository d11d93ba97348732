"""Scoring the records that the sieve found, parsing as few of them as the answer needs."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from claude_canary.context.recall import quotes, ranking
from claude_canary.context.recall.conversation import Conversation, Place
from claude_canary.context.recall.excerpts import Excerpt
from claude_canary.context.recall.passages import PER_DOUBLING, Judge, Passage
from claude_canary.context.recall.query import Term
from claude_canary.context.recall.quotes import Hide, Quote
from claude_canary.context.recall.ranking import Hit
from claude_canary.context.recall.sieve import Sieve

# How much is parsed for each hit that is asked for, and for at least `_FEWEST_HITS`.
_RECORDS = 30
_CHARACTERS = 60_000
_FEWEST_HITS = 5
_CONTENDERS = 4  # passages that are kept for each hit


class Result(NamedTuple):
    quote: Quote
    excerpt: Excerpt


class _Group(NamedTuple):
    """Records of one file that are equally promising."""

    promise: float
    prompts: bool
    newness: int  # of the file
    conversation: Conversation
    path: str
    offsets: list[int]


def search(
    conversations: list[Conversation],
    sieve: Sieve,
    terms: list[Term],
    limit: int,
    hide: Hide,
) -> list[Result]:
    """The best hits in conversations that were read through `sieve`, given newest first."""
    judge = Judge(terms, _weights(conversations, sieve.records, len(terms)))
    scored = _score(_groups(conversations, judge), judge, max(limit, _FEWEST_HITS))
    order = ranking.Order(scored, conversations[0])
    results: list[Result] = []
    while len(results) < limit and (hit := order.take()):
        if shown := _to_show(hit, judge, hide):
            excerpt = judge.excerpt(shown.quote.entry.text, shown.passage)
            results.append(Result(shown.quote, excerpt))
            order.note_shown(hit)
    return results


def _weights(conversations: list[Conversation], records: int, count: int) -> list[float]:
    """The inverse document frequency of each term."""
    holders = [0] * count
    for conversation, path in _files(conversations):
        for (terms, _, _), offsets in conversation.found[path].items():
            for place in range(count):
                holders[place] += len(offsets) * (terms >> place & 1)
    return [math.log(1 + (records + 1) / (number + 0.5)) for number in holders]


def _groups(conversations: list[Conversation], judge: Judge) -> list[_Group]:
    """The most promising first."""
    groups = []
    for age, (conversation, path) in enumerate(_files(conversations)):
        for (terms, doublings, prompts), offsets in conversation.found[path].items():
            promise = judge.promise(terms) * PER_DOUBLING**doublings
            groups.append(_Group(promise, prompts, -age, conversation, path, offsets))
    return sorted(groups, key=attrgetter("promise", "prompts", "newness"), reverse=True)


def _files(conversations: list[Conversation]) -> Iterator[tuple[Conversation, str]]:
    for conversation in conversations:
        for path in conversation.found:
            yield conversation, path


def _score(groups: list[_Group], judge: Judge, wanted: int) -> list[Hit]:
    """Until the records that are left promise too little, or the allowance is spent."""
    hits: dict[str, Hit] = {}  # by id, as a fork has copies of its original's records
    best = [0.0] * (_CONTENDERS * wanted)  # a heap of the best scores
    records = _RECORDS * wanted
    characters = _CHARACTERS * wanted
    for group, place in _places(groups):
        if records <= 0 or characters <= 0 or group.promise < best[0]:
            break
        found = quotes.at(group.conversation, place)
        records -= bool(found)
        characters -= min(sum(len(quote.entry.text) for quote in found), _CHARACTERS)
        hit = max(_hits(found, judge, group.newness), key=attrgetter("rank"), default=None)
        if not hit:
            continue
        known = hits.get(hit.quote.id)
        if not known:
            heapq.heappushpop(best, hit.passage.score)
        # 2.1.179 writes old records again ahead of a compaction. The first is where it was said.
        if not known or (known.quote.place.path == place.path and place < known.quote.place):
            hits[hit.quote.id] = hit
    return list(hits.values())


def _places(groups: list[_Group]) -> Iterator[tuple[_Group, Place]]:
    for group in groups:
        for offset in reversed(group.offsets):
            yield group, Place(group.path, offset)


def _hits(found: list[Quote], judge: Judge, newness: int) -> Iterator[Hit]:
    for quote in found:
        if passage := _passage(quote, judge):
            yield Hit(quote, passage, newness)


def _passage(quote: Quote, judge: Judge) -> Passage | None:
    entry = quote.entry
    return judge.best(entry.text, entry.occasion, own_words=entry.role == "user")


def _to_show(hit: Hit, judge: Judge, hide: Hide) -> Hit | None:
    """Nothing if it was taken back, or only matched inside a secret."""
    quote = quotes.to_show(hit.quote, hide)
    if quote and quote.entry.text == hit.quote.entry.text:
        return hit._replace(quote=quote)
    if quote and (passage := _passage(quote, judge)):
        return Hit(quote, passage, hit.newness)
    return None
