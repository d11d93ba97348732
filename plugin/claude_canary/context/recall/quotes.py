"""A piece of a conversation that may be quoted: what it says, who said it, and when."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from claude_canary.context import transcript
from claude_canary.context.recall import entries, ids, long_lines
from claude_canary.context.recall.conversation import Conversation, Place
from claude_canary.context.recall.entries import Entry

Hide = Callable[[str], str]  # masks the secrets in a text

_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]{5,18}(?:Z|[+-][\d:]{4,5})?")
_LONGEST_VIA = 70


class Quote(NamedTuple):
    id: str
    entry: Entry
    time: str | None
    conversation: Conversation
    place: Place
    queued: bool  # typed while Claude was working

    @property
    def before_compaction(self) -> int | None:
        return self.conversation.next_compaction(self.place)


def at(conversation: Conversation, place: Place) -> list[Quote]:
    """What a record says, if it is on the live branch. Its secrets are not masked yet."""
    if not conversation.is_live(place):
        return []
    with open(place.path, "rb") as file:
        file.seek(place.offset)
        record = transcript.parse(long_lines.read_line(file).data)
    time = str(record.get("timestamp"))
    known_time = time if _TIME.fullmatch(time) else None
    found = entries.entries_of(record, place.path, place.offset)
    name = ids.of_record(record)
    queued = record.get("type") == "queue-operation"
    return [Quote(name, entry, known_time, conversation, place, queued) for entry in found]


def to_show(quote: Quote, hide: Hide) -> Quote | None:
    """With its secrets masked, or nothing if the user took it back. Too slow for every match."""
    entry = quote.entry
    if entry.role == "user" and quote.conversation.was_taken_back(quote.place, entry, quote.queued):
        return None
    masked = entry._replace(text=hide(entry.text), via=_one_line(hide(entry.via)))
    return quote._replace(entry=masked)


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    if len(line) <= _LONGEST_VIA:
        return line
    half = _LONGEST_VIA // 2
    return f"{line[: half - 1]}…{line[-half:]}"
