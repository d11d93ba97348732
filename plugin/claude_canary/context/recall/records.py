"""Finding one record by its id, and dividing it into pages."""

from __future__ import annotations

import re
from collections.abc import Iterator

from claude_canary.context import transcript
from claude_canary.context.recall import ids, long_lines, quotes
from claude_canary.context.recall.conversation import Conversation, Place
from claude_canary.context.recall.quotes import Hide, Quote

PAGE = 8_000  # characters

_UUID = re.compile(rb'"uuid": ?"([^"]+)"')
_MESSAGE_NUMBER = re.compile(r"[0-9]{1,6}")


def is_message_number(name: str) -> bool:
    """As in the block that hands the user's words back."""
    return bool(_MESSAGE_NUMBER.fullmatch(name))


def find(conversation: Conversation, name: str, hide: Hide) -> list[Quote]:
    """What the record with this id or uuid says; empty if the live branch has no such record."""
    wanted = {name.lower(), ids.of_uuid(name.encode(errors="replace"))}
    for path in conversation.found:
        for offset in _offsets(path, wanted):
            found = quotes.at(conversation, Place(path, offset))
            if shown := _to_show([quote for quote in found if quote.id in wanted], hide):
                return shown
    return []


def message(conversations: list[Conversation], number: int, hide: Hide) -> list[Quote]:
    """The first conversation's message of this number, which may have been said in another."""
    numbered = {each.number: each for each in conversations[0].history.messages}
    if number not in numbered:
        return []
    place = Place(numbered[number].path, numbered[number].offset)
    for conversation in conversations:
        if place.path in conversation.found:
            return _to_show(quotes.at(conversation, place), hide)
    return []


def pages(found: list[Quote]) -> list[list[Quote]]:
    """A page ends with a line where it can. Joined, the pages give each text exactly."""
    made: list[list[Quote]] = [[]]
    room = PAGE
    for quote in found:
        for text in _pieces(quote.entry.text):
            if len(text) > room:
                made.append([])
                room = PAGE
            made[-1].append(quote._replace(entry=quote.entry._replace(text=text)))
            room -= len(text)
    return made


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > PAGE:
        end = text.rfind("\n", start + PAGE // 2, start + PAGE) + 1 or start + PAGE
        yield text[start:end]
        start = end
    yield text[start:]


def _to_show(found: list[Quote], hide: Hide) -> list[Quote]:
    return list(filter(None, (quotes.to_show(quote, hide) for quote in found)))


def _offsets(path: str, wanted: set[str]) -> Iterator[int]:
    """Of the lines that seem to have one of these ids."""
    offset = 0
    with open(path, "rb", long_lines.PIECE) as file:
        while (line := long_lines.read_line(file)).length:
            names = list(map(ids.of_uuid, _UUID.findall(line.data)))
            if not names and b'"enqueue"' in line.data:
                names = [ids.of_record(transcript.parse(line.data))]
            if not wanted.isdisjoint(names):
                yield offset
            offset += line.length
