"""Whether a hook runs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Union

from claude_canary.host.stream import Call
from claude_canary.probes import triggers
from claude_canary.probes.kinds import causes
from claude_canary.probes.kinds.permission import in_any_place
from claude_canary.probes.playing import Permission, Played
from claude_canary.probes.probe import Category, Probe, ReleasePair, Shift, Watch
from claude_canary.probes.recorder import Recorder
from claude_canary.probes.triggers import Trigger
from claude_canary.scenarios.scenario import FilePattern
from claude_canary.trials.workspace import filled

Firing = Union[bool, Literal["unavailable"]]


@dataclass(frozen=True)
class Fired(Watch[Firing]):
    recorder: Recorder
    event: str
    by_model: bool = False  # a prompt hook, which shows as a request

    def read(self, played: Played, trigger: Trigger) -> Firing | None:
        if trigger.turn.prompt == "/clear" and not played.exchange(trigger).new_session:
            return None  # 2.1.113 has no /clear in a headless run
        if trigger.call:
            call = played.call(trigger)
            permission = played.permission(call)
            if permission == "unavailable":
                return permission
            if not (call and permission and _is_due(self.event, call, permission)):
                return None
        fired = run_for(self._inputs(played), self.event, played, trigger) is not None
        if played.stop and not fired:
            return None
        return fired

    def shifts(self, probe: Probe, old: Firing, new: Firing, sides: ReleasePair) -> Iterator[Shift]:
        if old == new or True not in (old, new):  # a tool matters only to a hook that fires for it
            return
        if new == "unavailable":
            closing = ") " + sides.contrast("was offered", "is not")
            yield Shift(
                "lost",
                causes.TOOL_GONE,
                ": what it matches (",
                probe.label,
                closing,
                old,
                new,
            )
        elif old == "unavailable":
            closing = ") " + sides.contrast("was not offered", "is")
            yield Shift(
                "note",
                causes.TOOL_ADDED,
                ": what it matches (",
                probe.label,
                closing,
                old,
                new,
            )
        elif old:
            closing = sides.contrast("", "does not")
            yield Shift(_loss(probe), "hook-silent", " fired for ", probe.label, closing, old, new)
        else:
            closing = sides.contrast("", "does")
            yield Shift(
                "changed",
                "hook-fires",
                " did not fire for ",
                probe.label,
                closing,
                old,
                new,
            )

    def failure(self, probe: Probe, outcome: Firing) -> str | None:
        if outcome == "unavailable":
            return "the tool that it matches is not offered in a headless run"
        if outcome:
            return None
        return f"did not fire for {probe.label}"

    def leaks(self, probe: Probe, outcome: Firing) -> bool:
        return probe.guards and probe.vital and outcome is False

    def expectations(self, probe: Probe, outcome: Firing) -> Iterator[tuple[str, object]]:
        if self.by_model or outcome == "unavailable":
            return
        expected = FilePattern(self.recorder.log, _logged(probe.trigger))
        if outcome:
            yield "file_matches", expected
        else:
            yield "file_not_matches", expected

    def _inputs(self, played: Played) -> list[str]:
        if not self.by_model:
            return played.lines(self.recorder.log)
        question = self.recorder.question
        asked = (request.text for request in played.all_requests if request.kind == "side")
        return [text.rpartition(question)[2] for text in asked if question in text]


def run_for(inputs: list[str], event: str, played: Played, trigger: Trigger) -> str | None:
    """The first of a hook's inputs that is about the trigger."""
    sign = trigger.sign
    if trigger.call and event == "PermissionRequest":  # its input has no id of the call
        sign = filled(triggers.spelling(trigger.call), played.workspace)
    elif trigger.call:
        call = played.call(trigger)
        if call is None:
            return None
        sign = call.id
    return next((line for line in inputs if sign in line), None)


def _loss(probe: Probe) -> Category:
    if probe.guards:
        return "weaker"
    return "lost"


def _is_due(event: str, call: Call, permission: Permission) -> bool:
    """Whether the call got as far as the event.

    A denied path stops before any hook, and a denied command after PreToolUse.
    """
    return {
        "PreToolUse": permission != "refused" or call.name == "Bash",
        "PermissionRequest": permission == "asked",
        "PostToolUse": not call.failed,
        "PostToolUseFailure": call.failed and permission != "refused",
    }[event]


def _logged(trigger: Trigger) -> str:
    """A pattern for the line that a recorder writes for the trigger."""
    call = trigger.call
    if call is None:
        return f"^.+{re.escape(trigger.sign)}"
    opens_turn = any(call in step.tools for step in trigger.turn.opening)
    caller = ""
    if trigger.turn.to == "subagent" and not opens_turn:
        caller = '(?=.*"agent_id")'
    return f'^{caller}(?=.*"tool_name":"{call.tool}").+{in_any_place(triggers.spelling(call))}'
