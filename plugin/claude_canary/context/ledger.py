"""What a transcript says of anchors, pins and the last compaction, read on from a saved offset."""

import os

from claude_canary.context import events
from claude_canary.context.branch import Branch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_canary.context.transcript import Record

PIN = "pinned"
RULE = "rule-like"
STATEMENT = "statement"  # may be an instruction, though it has none of the known forms
DETAIL = "detail"
QUOTED = 3  # how many of the missing things a notice names
_ENDING_BYTES = 512


class Tracked:
    """Something of the user's that is followed through compactions."""

    def __init__(self, kind: str, text: str, first: int, matters: bool = True) -> None:
        self.kind = kind
        self.text = text
        self.first = first  # the first compaction that it went into
        self.matters = matters  # whether its loss is an alarm
        self.since = 0  # once it is missing: a compaction after which it already was


class Compaction:
    def __init__(self, number: int, anchors: list[str], pins: dict[str, str]) -> None:
        self.number = number
        self.anchors = anchors  # those that went into it
        self.asked = True  # whether the summariser was asked to carry them
        self.pins = pins
        self.path = ""
        self.offset = 0
        self.trigger: str | None = None
        self.tokens: int | None = None
        self.has_history = True
        self.lost: list[str] | None = None  # of the anchors; None until the summary is known
        self.final = False  # the conversation has gone on, so the next request is known in full
        self.missing: list[Tracked] | None = None  # None until it is worked out
        self.missing_is_final = False
        self.delivered = False  # whether any context of ours followed it
        self.handed_back: int | None = None
        self.block_offset = -1
        self.after_rewind = False

    def judge_anchors(self) -> None:
        if self.final or not self.path:
            return
        from claude_canary.context.next_request import NextRequest

        request = NextRequest(self.path, self.offset)
        self.final = request.complete
        if request.summary is not None:
            self.lost = request.lacks(self.anchors)

    @property
    def survivors(self) -> list[str]:
        return [anchor for anchor in self.anchors if anchor not in (self.lost or ())]

    def to_json(self) -> "Record":
        missing = self.missing and _folded(self.missing, self.missing_is_final)
        return {**vars(self), "missing": missing}


class Whole:
    """All that a transcript holds. Only a process that has read it from the start has this."""

    def __init__(self, happened: list[events.Event], compactions: list[Compaction]) -> None:
        self.events = happened
        self.compactions = compactions


class Ledger:
    def __init__(self) -> None:
        self.offset = 0
        self.ending = ""  # the bytes before `offset`, which show that it is still the same file
        self.tip = ""
        self.reply = -1  # the offset of the last reply since the last compaction
        self.watched = False
        self.planted: list[str] = []  # since the last compaction
        self.asked = True  # whether the newest planting asked to be carried
        self.pins: dict[str, str] = {}
        self.pins_made = 0
        self.carried: list[str] = []  # the conversations that this one goes on from
        self.unpinned: list[str] = []  # of which the model has not been told; likewise below
        self.dropped: list[int] = []
        self.last: Compaction | None = None
        # Each of these is a compaction's number.
        self.anchors_lost_in = 0  # the latest before the last one
        self.told = 0
        self.looked = 0
        self.whole: Whole | None = None  # not saved

    @property
    def compactions(self) -> int:
        return self.last.number if self.last else 0

    @property
    def anchors(self) -> list[str]:
        """Those in context now: the last compaction's survivors, and those planted since."""
        last = self.last
        if not last or not last.anchors:
            return self.planted
        if self.planted and not (self.asked and last.asked):  # these replace the old ones
            return self.planted
        last.judge_anchors()
        return list(dict.fromkeys(last.survivors + self.planted))

    def advance(self, path: str, branch: Branch) -> None:
        """Take in what `branch` has read."""
        happened = branch.events()
        compactions = self._apply(happened)
        if not self.offset:
            self.whole = Whole(happened, compactions)
        elif happened:
            self.whole = None
        self.offset = branch.offset
        self.tip = branch.tip
        self.ending = _ending(path, branch.offset)
        self.reply = max(self.reply, branch.reply)
        if self.last:
            self.last.judge_anchors()
            if self.last.path == path and self.reply < self.last.offset:
                self.reply = -1

    def to_json(self) -> "Record":
        return {**vars(self), "last": self.last and self.last.to_json(), "whole": None}

    def _apply(self, happened: list[events.Event]) -> list[Compaction]:
        compactions = []
        previous = None
        for event in happened:
            if isinstance(event, events.Compacted):
                compactions.append(self._compact(event, isinstance(previous, events.Rewound)))
            elif isinstance(event, events.Delivered):
                self._receive(event)
            elif isinstance(event, events.Pinned):
                self._pin(event.text)
            elif isinstance(event, events.Unpinned):
                self.unpinned += [self.pins.pop(pin) for pin in event.numbers if pin in self.pins]
            elif isinstance(event, events.Dropped):
                self.dropped += event.openings
                self._forget_what_is_missing()
            elif isinstance(event, events.Told):
                self.told = self.compactions
            elif isinstance(event, events.Looked):
                self.looked = self.compactions
            previous = event
        return compactions

    def _compact(self, event: events.Compacted, after_rewind: bool) -> Compaction:
        compaction = Compaction(self.compactions + 1, self.anchors, dict(self.pins))
        compaction.asked = self.asked
        compaction.path = event.path
        compaction.offset = event.offset
        compaction.trigger = event.trigger
        compaction.tokens = event.tokens
        compaction.after_rewind = after_rewind
        compaction.has_history = event.has_history
        if self.last and self.last.asked and self.last.lost:
            self.anchors_lost_in = self.last.number
        self.last = compaction
        self.planted = []
        return compaction

    def _receive(self, event: events.Delivered) -> None:
        self.watched = True
        if event.anchors:
            if not (self.asked and event.asked):
                self.planted = []
            self.planted = list(dict.fromkeys(self.planted + event.anchors))
            self.asked = event.asked
        if event.withdrawals:
            self.unpinned = []
            self.dropped = []
        if event.carried:
            self.carried.append(event.carried.session)
            for pin in event.carried.pins:
                self._pin(pin)
        if not self.last:
            return
        self.last.delivered = True
        if event.messages is not None:
            self.last.handed_back = event.messages
            self.last.block_offset = event.offset
            self.last.after_rewind &= event.hook == "SessionStart"
            self._forget_what_is_missing()

    def _pin(self, text: str) -> None:
        self.pins_made += 1
        self.unpinned = [other for other in self.unpinned if other != text]
        if text not in self.pins.values():
            self.pins[str(self.pins_made)] = text

    def _forget_what_is_missing(self) -> None:
        if self.last:
            self.last.missing = None
            self.last.missing_is_final = False


def ledger_from(saved: "Record") -> Ledger:
    ledger = Ledger()
    vars(ledger).update(saved, last=compaction_from(saved["last"]))
    return ledger


def compaction_from(saved: "Record | None") -> "Compaction | None":
    if not saved:
        return None
    compaction = Compaction(0, [], {})
    vars(compaction).update(saved)
    if saved["missing"]:
        compaction.missing = []
        for kind, text, first, matters, since, count in saved["missing"]:
            tracked = Tracked(kind, text, first, matters)
            tracked.since = since
            compaction.missing += [tracked] * count
    return compaction


def _folded(missing: list[Tracked], final: bool) -> list[list[object]]:
    """Every prompt loads this. So in a final verdict, what is never quoted is only counted."""
    rows: list[list[object]] = []
    counts: dict[tuple[str, bool, int], int] = {}
    for each in missing:
        group = (each.kind, each.matters, each.since)
        counts[group] = counts.get(group, 0) + 1
        if not final or each.kind == PIN or counts[group] <= QUOTED:
            rows.append([each.kind, each.text, each.first, each.matters, each.since, 1])
    for (kind, matters, since), count in counts.items():
        if final and kind != PIN and count > QUOTED:
            rows.append([kind, "", 0, matters, since, count - QUOTED])
    return rows


def caught_up(ledger: Ledger, path: str) -> Ledger:
    """The ledger at the end of the transcript, read on from where it stood if that still holds."""
    if not os.path.isfile(path):
        return ledger
    if _ending(path, ledger.offset) != ledger.ending:
        ledger = Ledger()
    branch = Branch(ledger.offset, ledger.tip)
    branch.read(path)
    if branch.broken:
        return caught_up(Ledger(), path)
    ledger.advance(path, branch)
    return ledger


def _ending(path: str, offset: int) -> str:
    if not offset:
        return ""
    with open(path, "rb") as file:
        file.seek(max(0, offset - _ENDING_BYTES))
        return str(checksum(file.read(min(offset, _ENDING_BYTES))))


def checksum(data: bytes) -> int:
    """Enough to notice damage, without loading hashlib or zlib."""
    return int.from_bytes(data, "big") % (2**52 - 47)
