"""Cutting a message down to the sentences that look meant to last, where room is short."""

from __future__ import annotations

import re

from claude_canary.context import pastes, rules
from claude_canary.context.marks import CUT

RANK_LIMIT = 30_000  # characters; of a longer message only the two ends are ranked
_SHORT_PASTE = 150
_WRAPPED = re.compile(r"\n(?= *[a-z(])(?<=.{70}\n)")
# Not after "1.", "12." or "e.g.".
_SENTENCE_END = re.compile(
    r"[.!?؟।。！？\n](?<!\b\w\.)(?<!^\d\d\.)(?:(?<=[。！？\n])|(?=\s))", re.MULTILINE
)


def sentences(text: str) -> list[str]:
    found = []
    for piece in _ends(text, RANK_LIMIT).split(CUT):
        found += [piece[span] for span in _spans(piece)]
    return found


def shortened(message: str, size: int, rules_only: bool = False) -> str:
    """At most `size` characters, word for word, with the cuts marked."""
    if len(message) <= size and not rules_only:
        return message
    text = _ends(pastes.without_pastes(message, _SHORT_PASTE), RANK_LIMIT)
    spans = _spans(text)
    ranks = [rules.score(text[span]) for span in spans]
    wanted = [index for index, rank in enumerate(ranks) if rank >= rules.RULE or not rules_only]
    for edge in (0, -1):  # in any language, people say what they want at the start or the end
        ranks[edge] += 1.5
    chosen: set[int] = set()
    seen = set()
    room = size - len(CUT) - 1
    for index in sorted(wanted, key=lambda index: -ranks[index]):
        sentence = text[spans[index]]
        cost = len(sentence) + len(CUT) + 2
        if index - 1 in chosen:
            cost = spans[index].stop - spans[index - 1].stop
        if cost <= room and sentence not in seen:
            chosen.add(index)
            seen.add(sentence)
            room -= cost
    if not chosen:  # one endless sentence
        return _ends(text, size - len(CUT) - 2)
    return pastes.tidy(_joined(text, spans, sorted(chosen)))


def _joined(text: str, spans: list[slice], chosen: list[int]) -> str:
    pieces = []
    previous = -1
    for index in chosen:
        start = spans[index].start
        if index != previous + 1:
            pieces.append(f" {CUT} ")
        elif index:
            start = spans[previous].stop  # neighbours keep the space between them
        pieces.append(text[start : spans[index].stop])
        previous = index
    if previous < len(spans) - 1:
        pieces.append(f" {CUT}")
    return "".join(pieces)


def _ends(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    half = max(1, limit // 2)
    return f"{text[:half]} {CUT} {text[-half:]}"


def _spans(text: str) -> list[slice]:
    """Where the sentences are. A line break ends one, unless the line was only wrapped."""
    ends = [match.end() for match in _SENTENCE_END.finditer(_WRAPPED.sub(" ", text))]
    spans = []
    start = 0
    for end in [*ends, len(text)]:
        if sentence := text[start:end].strip():
            first = text.index(sentence[0], start)
            spans.append(slice(first, first + len(sentence)))
        start = end
    return spans
