"""Everything that the user said on the live branch of a conversation, read afresh from the whole transcript."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from claude_canary.context import channels, transcript
from claude_canary.context.branch import HEARD
from claude_canary.context.ledger import Compaction, Ledger, caught_up
from claude_canary.context.prose import own_words

if TYPE_CHECKING:
    from claude_canary.context.branch import Event


class Message(NamedTuple):
    number: int  # its place among the user's messages, which later ones do not change
    channel: str  # prompt, refusal, answer, or the name of a slash command
    text: str
    compactions: int  # how many came before it


class Words(NamedTuple):
    messages: list[Message]
    pins: dict[str, str]


class History(NamedTuple):
    ledger: Ledger
    compactions: list[Compaction]
    messages: list[Message]  # with repeats, without those that the user dropped

    def now(self) -> Words:
        return self.before(len(self.compactions) + 1)

    def before(self, compaction: int) -> Words:
        """Of a repeated message the last stands, since it may override what came between."""
        pinned = set(map(_gist, self.ledger.pins.values()))
        last = {_gist(message.text): message for message in self.messages if message.compactions < compaction}
        return Words(sorted(message for gist, message in last.items() if gist not in pinned), self.ledger.pins)


def read(path: str, ledger: Ledger | None = None) -> History:
    """Given a ledger that has just been built from the whole transcript, this does not go through it again."""
    if not (ledger and ledger.whole):
        ledger = caught_up(Ledger(), path)
    events, compactions = ledger.whole or ([], [])
    with ExitStack() as stack:
        paths = {event[1] for event in events if event[0] == HEARD}
        files = {path: stack.enter_context(open(path, "rb")) for path in paths}
        heard = [_hear(files[event[1]], event[2]) if event[0] == HEARD else event for event in events]
    return History(ledger, compactions, _messages(list(filter(None, heard))))


def _hear(file: BinaryIO, offset: int) -> Event | None:
    record = transcript.read_at(file, offset)
    if record.get("type") == "queue-operation":
        channel, text = channels.queued(record.get("content")) or ("", "")
        if record.get("operation") == "enqueue":
            return ("enqueue", channel, own_words(text))
        # A removal with a reason is recorded again if it was a delivery; one without a reason always was a delivery.
        return ("leave", "removeOne" if "reason" in record else str(record.get("operation")), own_words(text))
    channel, text = channels.said_in(record, file.name, offset) or ("", "")
    return ("said", channel, text) if text and (text := own_words(text)) else None


def _messages(events: list[Event]) -> list[Message]:
    withdrawn = _withdrawn(events)
    messages: dict[str, Message] = {}
    number = compactions = 0
    for index, (kind, *values) in enumerate(events):
        if kind == "compaction":
            compactions += 1
        elif kind in ("said", "enqueue") and values[1] and index not in withdrawn:
            number += 1
            messages[str(number)] = Message(number, values[0], values[1], compactions)
        elif kind == "drop":
            gists = {_gist(messages[dropped].text) for dropped in values[0] if dropped in messages}
            messages = {key: message for key, message in messages.items() if _gist(message.text) not in gists}
    return list(messages.values())


def _withdrawn(events: list[Event]) -> set[int]:
    """The queued messages that do not count: taken back, or recorded a second time when they were delivered.

    The others do, because the oldest releases record a message that is delivered in mid-turn nowhere else.
    """
    withdrawn: set[int] = set()
    queue: dict[int, str] = {}
    for index, (kind, *values) in enumerate(events):
        if kind == "enqueue":
            queue[index] = values[1]
        elif kind == "leave" and values[0] == "remove":
            queue.clear()
        elif kind in ("leave", "said"):
            if values[0] == "popAll":
                gone = list(queue)
            elif values[0] == "dequeue":  # it becomes a prompt, unless a hook blocks it
                gone = list(queue)[:1]
            else:
                gone = [waiting for waiting, text in queue.items() if text == values[1]]
            withdrawn.update(gone)
            for waiting in gone:
                del queue[waiting]
    return withdrawn


def _gist(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".!")
