"""What the transcript says about anchors, pins and the last compaction, kept up to date from a saved offset."""

import os

from claude_canary.context.branch import REWOUND, Branch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from claude_canary.context.branch import Event


class Compaction:
    def __init__(self, number: int, anchors: list[str], pins: dict[str, str]) -> None:
        self.number = number
        self.anchors = anchors  # those that went into it
        self.pins = pins
        self.path, self.offset = "", 0
        self.trigger: str | None = None
        self.tokens: int | None = None
        self.lost: list[str] | None = None  # None until the summary is known
        self.absent_pins = list(pins)
        self.final = False
        self.handed_back: int | None = None
        self.after_rewind = False
        self.told = False

    def judge(self) -> None:
        if self.final:
            return
        from claude_canary.context.survival import Aftermath

        aftermath = Aftermath(self.path, self.offset)
        self.final = aftermath.complete
        if aftermath.summary is not None:
            missing = aftermath.missing([*self.anchors, *(self.pins[pin] for pin in self.absent_pins)])
            self.lost = [anchor for anchor in self.anchors if anchor in missing]
            self.absent_pins = [pin for pin in self.absent_pins if self.pins[pin] in missing]

    def receive(self, messages: int, pins: list[str]) -> None:
        self.handed_back = messages
        self.absent_pins = [pin for pin in self.absent_pins if pin not in pins]


class Ledger:
    def __init__(self) -> None:
        self.offset = 0
        self.ending = ""  # the bytes before `offset`, which show that the file is still the same one
        self.tip = ""
        self.reply = -1  # the offset of the last reply since the last compaction
        self.planted: list[str] = []  # since the last compaction
        self.watched = False
        self.pins: dict[str, str] = {}
        self.pins_made = 0
        self.last: Compaction | None = None
        self.whole: tuple[list[Event], list[Compaction]] | None = None  # if this process has read it all; not saved

    @property
    def compactions(self) -> int:
        return self.last.number if self.last else 0

    @property
    def anchors(self) -> list[str]:
        """Those in context now: the newest planting or, where there was none, the last compaction's survivors."""
        if self.planted or not self.last or not self.last.anchors:
            return self.planted
        self.last.judge()
        return [anchor for anchor in self.last.anchors if anchor not in (self.last.lost or ())]

    def _apply(self, events: "list[Event]") -> list[Compaction]:
        compactions = []
        previous = ""
        for kind, *values in events:
            if kind == "compaction":
                self.last = Compaction(self.compactions + 1, self.anchors, dict(self.pins))
                self.last.path, self.last.offset, self.last.trigger, self.last.tokens = values
                self.last.after_rewind = previous == REWOUND
                self.planted = []
                compactions.append(self.last)
            elif kind == "context":
                self._receive(*values)
            elif kind == "told" and self.last:
                self.last.told = True
            elif kind == "pin":
                self.pins_made += 1
                if values[0] not in self.pins.values():
                    self.pins[str(self.pins_made)] = values[0]
            elif kind == "unpin":
                self.pins = {pin: text for pin, text in self.pins.items() if pin not in values[0]}
            previous = kind
        return compactions

    def _receive(self, anchors: list[str], quoted: "tuple[int, list[str]] | None", hook: str) -> None:
        self.watched = True
        self.planted = anchors or self.planted
        if quoted and self.last:
            self.last.receive(*quoted)
            self.last.after_rewind &= hook == "SessionStart"

    def advance(self, path: str, branch: Branch) -> None:
        """Take in what `branch` has read."""
        events = branch.events()
        compactions = self._apply(events)
        if not self.offset:
            self.whole = (events, compactions)
        elif events:
            self.whole = None
        self.offset, self.tip, self.ending = branch.offset, branch.tip, _ending(path, branch.offset)
        self.reply = max(self.reply, branch.reply)
        if self.last:
            self.last.judge()
            if self.last.path == path and self.reply < self.last.offset:
                self.reply = -1

    def to_json(self) -> "dict[str, Any]":
        return {**vars(self), "last": self.last and vars(self.last), "whole": None}


def ledger_from(saved: "dict[str, Any]") -> Ledger:
    ledger = Ledger()
    vars(ledger).update(saved, last=compaction_from(saved["last"]))
    return ledger


def compaction_from(saved: "dict[str, Any] | None") -> "Compaction | None":
    if not saved:
        return None
    compaction = Compaction(0, [], {})
    vars(compaction).update(saved)
    return compaction


def caught_up(ledger: Ledger, path: str) -> Ledger:
    """The ledger at the end of the transcript, read from where it stood if nothing before that has changed."""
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
    with open(path, "rb") as file:
        file.seek(max(0, offset - 512))
        return str(checksum(file.read(min(offset, 512)))) if offset else ""


def checksum(data: bytes) -> int:
    """Enough to notice damage, without loading hashlib or zlib."""
    return int.from_bytes(data, "big") % (2**52 - 47)
