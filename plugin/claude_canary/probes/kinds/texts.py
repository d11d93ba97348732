"""Whether a text of the user's reaches the model, and what it has turned into by then."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any, Literal, NamedTuple

from claude_canary.probes.kinds import causes
from claude_canary.probes.playing import Played
from claude_canary.probes.probe import Category, Probe, ReleasePair, Shift, Watch
from claude_canary.probes.triggers import Trigger
from claude_canary.system.redaction import head

_LINES_KEPT = 200
_SHOWN = 80


class Arrival(NamedTuple):
    arrived: bool
    reason: str = ""  # why the call that should have brought it failed


@dataclass(frozen=True)
class ReachesModel(Watch[Arrival]):
    """At all, in the trigger's turn, right after its call, or in the turn's first request."""

    text: str
    when: Literal["ever", "turn", "call", "start"] = "ever"
    agent: str = "main"  # whose request counts for the last two

    def read(self, played: Played, trigger: Trigger) -> Arrival | None:
        arrived = self._has_arrived(played, trigger)
        if arrived is None:
            return None
        call = played.call(trigger)
        if call and not arrived:
            return Arrival(False, played.reason_for(call))
        return Arrival(arrived)

    def restored(self, stored: Any) -> Arrival:
        return Arrival(*stored)

    def shifts(
        self, probe: Probe, old: Arrival, new: Arrival, sides: ReleasePair
    ) -> Iterator[Shift]:
        kind = probe.subject.kind
        if old.arrived and not new.arrived:
            category: Category = "lost"
            if probe.guards:  # such a guard works by keeping something from the model
                category = "stricter"
            closing = sides.contrast("", "does not")
            cause = causes.not_loaded(kind)
            opening = " reached the model "
            yield Shift(category, cause, opening, probe.label, closing, True, False, new.reason)
        if new.arrived and not old.arrived:
            category = "changed"
            if probe.guards:
                category = "weaker"
            closing = sides.contrast("", "does")
            opening = " did not reach the model "
            yield Shift(category, f"loaded {kind}", opening, probe.label, closing, False, True)

    def failure(self, probe: Probe, outcome: Arrival) -> str | None:
        if outcome.arrived:
            return None
        if outcome.reason:
            return f'did not reach the model {probe.label}; Claude Code says: "{outcome.reason}"'
        return f"did not reach the model {probe.label}"

    def leaks(self, probe: Probe, outcome: Arrival) -> bool:
        return probe.guards and outcome.arrived

    def expectations(self, probe: Probe, outcome: Arrival) -> Iterator[tuple[str, object]]:
        if outcome.arrived:
            yield "request_contains", self.text
        elif self.when == "ever":
            yield "request_absent", self.text

    def _has_arrived(self, played: Played, trigger: Trigger) -> bool | None:
        if self.when == "ever":
            arrived = self.text in played.everything
            if played.stop and not arrived:
                return None
            return arrived
        if self.when == "turn":
            return any(self.text in text for text in played.new_texts(trigger))
        requests = played.requests(trigger, self.agent)
        if self.when == "call":
            call = played.call(trigger)
            if call is None or call.failed:
                return None
            requests = [request for request in requests if call.id in request.answered_calls]
        if not requests:
            return None
        return self.text in requests[0].text or self.text in requests[0].tool_text


class Rendering(NamedTuple):
    edits: Mapping[str, str]  # by the number of a line as written, what it became; "" if dropped
    has_arguments: bool


@dataclass(frozen=True)
class Rendered(Watch[Rendering]):
    """What becomes of the lines between two markers: placeholders, commands, comments, length."""

    marker: str
    text: str = field(repr=False)  # as the replica has it
    original: str = field(repr=False)  # as the user has it, without secrets
    argument: str = ""  # the first word that the trigger passes

    def read(self, played: Played, trigger: Trigger) -> Rendering | None:
        holders = [text for text in played.new_texts(trigger) if self.marker in text]
        if not holders:
            return None
        rest = holders[0].partition(self.marker)[2]
        arrived = played.normalised(rest.partition(end_of(self.marker))[0])
        edits = _edits(self.text.split("\n"), arrived.strip("\n").split("\n"))
        return Rendering(edits, bool(self.argument) and self.argument in rest)

    def restored(self, stored: Any) -> Rendering:
        return Rendering(*stored)

    def shifts(
        self, probe: Probe, old: Rendering, new: Rendering, sides: ReleasePair
    ) -> Iterator[Shift]:
        if old.has_arguments and not new.has_arguments:
            closing = sides.contrast("", "do not")
            opening = ": its arguments reached the model "
            yield Shift("lost", "text", opening, probe.label, closing, True, False)
        lines = self.text.split("\n")
        for number in sorted({*old.edits, *new.edits}, key=int):
            written = lines[int(number)]
            was = old.edits.get(number, written)
            now = new.edits.get(number, written)
            if was.split() != now.split():
                original = head(self.original.split("\n")[int(number)].strip(), _SHOWN)
                closing = f" into other text on {sides.new} than on {sides.old}"
                shift = Shift(
                    "changed",
                    "text",
                    ": Claude Code turns ",
                    f"`{original}`",
                    closing,
                    was,
                    now,
                )
                yield shift._replace(detail=_differing_words(was, now))


def end_of(marker: str) -> str:
    return marker.replace("MARK", "END")


def _edits(written: Sequence[str], arrived: Sequence[str]) -> dict[str, str]:
    edits: dict[str, str] = {}
    if list(written) == list(arrived):
        return edits
    spans = [(0, len(written), 0, len(arrived))]
    if len(written) != len(arrived):
        opcodes = SequenceMatcher(None, written, arrived).get_opcodes()
        spans = [opcode[1:] for opcode in opcodes if opcode[0] != "equal"]
    for start, end, first, last in spans:
        became = list(arrived[first:last])
        if start == end:  # added lines count as part of the line before them
            start = max(start - 1, 0)
            end = start + 1
            became.insert(0, written[start])
        for number in range(start, end):
            own = became[number - start : number - start + 1]
            if number == end - 1:
                own = became[number - start :]
            text = "\n".join(own)
            if text != written[number] and len(edits) < _LINES_KEPT:
                edits[str(number)] = text
    return edits


def _differing_words(was: str, now: str) -> str:
    old = re.findall(r"\S+", was)
    new = re.findall(r"\S+", now)
    while old and new and old[0] == new[0]:
        del old[0], new[0]
    while old and new and old[-1] == new[-1]:
        del old[-1], new[-1]
    return f'"{head(" ".join(old), _SHOWN)}" → "{head(" ".join(new), _SHOWN)}"'
