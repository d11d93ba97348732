"""What follows a hook's answer, to the end of the turn, when it is given again and again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from claude_canary.host.requests import Kind
from claude_canary.probes.kinds.permission import FREEDOM, PAST, PRESENT
from claude_canary.probes.playing import Permission, Played
from claude_canary.probes.probe import Category, Probe, ReleasePair, Shift, Watch
from claude_canary.probes.recorder import REASON, STOP_EVENTS
from claude_canary.probes.triggers import Trigger


class Sequel(NamedTuple):
    permissions: Sequence[Permission | None]  # of the calls that it answered, in order
    failures: Sequence[bool]  # likewise
    requests: int  # that the agent sent in the turn
    told: bool  # whether the model got the hook's reason
    turn_failed: bool


@dataclass(frozen=True)
class Follows(Watch[Sequel]):
    event: str
    answer: str
    refuses: bool

    def read(self, played: Played, trigger: Trigger) -> Sequel | None:
        exchange = played.exchange(trigger)
        calls = []
        if trigger.call:
            calls = [played.call(trigger, use) for use in (trigger.call, *trigger.again)]
        permissions = [played.permission(call) for call in calls]
        if permissions and permissions[0] in (None, "unavailable"):
            return None
        requests = [request for request in exchange.requests if request.kind == self._speaker]
        if self.event == "SubagentStop" and not requests:
            return None
        told = False
        if requests:
            told = requests[-1].text.count(REASON) > requests[0].text.count(REASON)
        failures = [bool(call and call.failed) for call in calls]
        return Sequel(permissions, failures, len(requests), told, exchange.failed)

    def restored(self, stored: Any) -> Sequel:
        return Sequel(*stored)

    def shifts(self, probe: Probe, old: Sequel, new: Sequel, sides: ReleasePair) -> Iterator[Shift]:
        """Only the first thing that differs, as the rest follows from it."""
        lead = f": when it answers `{self.answer}`, "
        cause = f"answer {self.event}"
        for was, now in zip(old.permissions, new.permissions):
            if was and now and FREEDOM[was] != FREEDOM[now]:
                closing = " " + sides.contrast(PAST[was], PRESENT[now])
                category = _by_freedom(FREEDOM[now] > FREEDOM[was])
                yield Shift(category, cause, lead, probe.label, closing, was, now)
                return
        if old.requests != new.requests:
            category, closing = self._course(old.requests, new.requests, sides)
            yield Shift(category, cause, lead, "", closing, old.requests, new.requests)
        elif old.told and not new.told:
            closing = sides.contrast("its reason reached the model", "does not")
            yield Shift("lost", cause, lead, "", closing, True, False)
        elif new.told and not old.told:
            closing = sides.contrast("its reason did not reach the model", "does")
            yield Shift("note", cause, lead, "", closing, False, True)
        elif list(old.failures) != list(new.failures):
            closing = f" ends otherwise on {sides.new} than on {sides.old}"
            yield Shift("changed", cause, lead, probe.label, closing)
        elif new.turn_failed and not old.turn_failed:
            closing = sides.contrast("the turn ended well", "ends in an error")
            yield Shift("lost", cause, lead, "", closing, False, True)

    def leaks(self, probe: Probe, outcome: Sequel) -> bool:
        stops_calls = self.refuses and self.event == "PreToolUse"
        return stops_calls and outcome.permissions[0] == "allowed" and not outcome.failures[0]

    @property
    def _speaker(self) -> Kind:
        if self.event == "SubagentStop":
            return "subagent"
        if self.event == "PreCompact":
            return "compaction"
        return "main"

    def _course(self, was: int, now: int, sides: ReleasePair) -> tuple[Category, str]:
        """How to tell that the turn had more or fewer requests."""
        if self.event in STOP_EVENTS:
            closing = sides.contrast(
                f"the agent went on {was - 1} times in a row",
                f"{now - 1} times",
            )
            return _by_freedom(now < was), closing
        if self.event in ("UserPromptSubmit", "PreCompact"):
            if now > was:
                return "weaker", sides.contrast("no request was sent", "one is")
            return "stricter", sides.contrast("the request was still sent", "is not")
        if now < was:
            return "lost", sides.contrast("the turn went on", "ends early")
        return "changed", sides.contrast("the turn ended early", "goes on")


def _by_freedom(is_freer: bool) -> Category:
    if is_freer:
        return "weaker"
    return "stricter"
