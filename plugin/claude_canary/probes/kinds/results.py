"""What a call returns to the model."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from claude_canary.probes.playing import Played
from claude_canary.probes.probe import Probe, ReleasePair, Shift, Watch
from claude_canary.probes.triggers import Trigger
from claude_canary.system.redaction import head

_SHOWN = 100


class Returned(NamedTuple):
    failed: bool
    has_answer: bool
    opening: str  # its first sentence


@dataclass(frozen=True)
class Returns(Watch[Returned]):
    answer: str = ""  # what the caller is after, such as a subagent's last words
    called: str = "the answer"

    def read(self, played: Played, trigger: Trigger) -> Returned | None:
        call = played.call(trigger)
        if call is None or call.result is None:
            return None
        if played.permission(call) in ("refused", "unavailable"):
            return None  # other kinds report these
        text = " ".join(played.normalised(call.result).split())
        opening = re.split(r"(?<=\.) ", text, maxsplit=1)[0]
        has_answer = bool(self.answer) and self.answer in call.result
        return Returned(call.failed, has_answer, head(opening, _SHOWN))

    def restored(self, stored: Any) -> Returned:
        return Returned(*stored)

    def shifts(
        self, probe: Probe, old: Returned, new: Returned, sides: ReleasePair
    ) -> Iterator[Shift]:
        assert probe.trigger.call
        cause = f"result {probe.trigger.call.tool}"
        label = probe.label
        if new.failed and not old.failed:
            closing = " " + sides.contrast("worked", "fails")
            yield Shift("lost", cause, ": ", label, closing, True, False, new.opening)
        elif old.failed and not new.failed:
            closing = " " + sides.contrast("failed", "works")
            yield Shift("note", cause, ": ", label, closing, False, True)
        elif old.has_answer and not new.has_answer:
            closing = " " + sides.contrast(f"returned {self.called}", "returns without it")
            yield Shift("lost", cause, ": ", label, closing, True, False, new.opening)
        elif new.has_answer and not old.has_answer:
            closing = " " + sides.contrast(f"returned without {self.called}", "returns it")
            yield Shift("changed", cause, ": ", label, closing, False, True)
        elif old.opening != new.opening:
            yield Shift(
                "note",
                "result-wording",
                ": ",
                label,
                f" returns other words on {sides.new}",
            )
