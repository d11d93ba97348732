"""A conversation as recall sees it: which records are live, and between which compactions."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from claude_canary.context import events, marks, origins
from claude_canary.context.branch import Branch
from claude_canary.context.recall.entries import Entry
from claude_canary.context.recall.sieve import Found, Sieve

if TYPE_CHECKING:
    from claude_canary.context.words import History, Message

_QUEUE_REACH = 40  # events within which a queued message is delivered or taken back


class Place(NamedTuple):
    path: str
    offset: int


class _Began(events.Event):
    """A stretch of records, up to the next prompt or compaction. A rewind takes back whole ones."""

    def __init__(self, place: Place) -> None:
        self.place = place


class _Stretch(NamedTuple):
    events: int  # how many there had been on the live branch when it began
    compactions: int


class _SiftedBranch(Branch):
    """Follows the branch from the lines that the sieve gives, so that the file is read once."""

    def __init__(self, sieve: Sieve) -> None:
        super().__init__()
        self.found: dict[str, Found] = {}
        self.starts: dict[str, list[int]] = {}  # of the stretches in each file, live or not
        self._sieve = sieve

    def lines(self, path: str, end: int) -> Iterator[tuple[int, bytes, bool]]:
        self.found[path] = defaultdict(list)
        self.starts[path] = []
        for offset, line in self._sieve.lines(path, end, self.found[path]):
            yield offset, line, True
            self.starts[path].append(offset)
            self.add(_Began(Place(path, offset)))


class Conversation:
    """Reads a transcript, and those that it was forked from, through a sieve."""

    def __init__(
        self,
        path: str,
        sieve: Sieve,
        end: int = -1,
        heir: Conversation | None = None,
    ) -> None:
        """`heir` is the conversation that carries on from this one."""
        branch = _SiftedBranch(sieve)
        branch.read(path, end)
        self.path = path
        self.session = origins.session_of(path)
        self.found = branch.found  # by file: its own, and then those that it was forked from
        self.carried: list[events.Carried] = []
        self._heir = heir
        self._starts = branch.starts
        self._compactions = 0
        self._has_withdrawals = False
        self._events: list[events.Event] = []
        self._live: dict[Place, _Stretch] = {}
        for event in branch.events():
            self._note(event)

    @cached_property
    def history(self) -> History:
        """It takes a second pass, so a search does without it where it can."""
        from claude_canary.context import words

        return words.read(self.path)

    def is_live(self, place: Place) -> bool:
        return self._stretch(place) is not None

    def next_compaction(self, place: Place) -> int | None:
        """The number of the compaction that a record precedes."""
        stretch = self._stretch(place)
        if stretch and stretch.compactions < self._compactions:
            return stretch.compactions + 1
        return None

    def was_taken_back(self, place: Place, entry: Entry, queued: bool) -> bool:
        """Whether the user's words were unpinned, dropped, or left the queue undelivered."""
        if history := self._history_of_withdrawals():
            if entry.via == marks.PIN_COMMAND:
                return entry.text not in history.ledger.pins.values()
            return not _is_among(place, history.messages)
        if not queued:
            return False
        from claude_canary.context import words

        stretch = self._stretch(place)
        start = max(0, stretch.events - _QUEUE_REACH) if stretch else 0
        around = self._events[start : start + 2 * _QUEUE_REACH]
        heard: list[events.Event] = [each for each in around if isinstance(each, events.Heard)]
        return not _is_among(place, words.messages_in(heard))

    def _history_of_withdrawals(self) -> History | None:
        """What was carried on can be withdrawn in the conversation that took it."""
        if self._heir and (history := self._heir._history_of_withdrawals()):
            return history
        return self.history if self._has_withdrawals else None

    def _note(self, event: events.Event) -> None:
        if isinstance(event, _Began):
            self._live[event.place] = _Stretch(len(self._events), self._compactions)
            return
        self._events.append(event)
        if isinstance(event, events.Compacted):
            self._compactions += 1
        elif isinstance(event, (events.Dropped, events.Unpinned)):
            self._has_withdrawals = True
        elif isinstance(event, events.Delivered) and event.carried:
            self.carried.append(event.carried)

    def _stretch(self, place: Place) -> _Stretch | None:
        starts = self._starts[place.path]
        index = bisect_right(starts, place.offset)
        if not index:
            return _Stretch(0, 0)
        return self._live.get(Place(place.path, starts[index - 1]))


def _is_among(place: Place, messages: list[Message]) -> bool:
    return any((message.path, message.offset) == place for message in messages)
