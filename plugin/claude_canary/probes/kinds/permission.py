"""The permission that a call gets."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from claude_canary.probes import triggers
from claude_canary.probes.kinds import causes
from claude_canary.probes.playing import Permission, Played
from claude_canary.probes.probe import Category, Probe, ReleasePair, Shift, Watch
from claude_canary.probes.triggers import FILE_READERS, FILE_WRITERS, Trigger
from claude_canary.scenarios.scenario import ExpectedCall

FREEDOM: Mapping[Permission, int] = {"refused": 0, "unavailable": 0, "asked": 1, "allowed": 2}
PAST: Mapping[Permission, str] = {
    "refused": "was refused",
    "unavailable": "was not offered",
    "asked": "needed permission",
    "allowed": "ran without a prompt",
}
PRESENT: Mapping[Permission, str] = {
    "refused": "is refused",
    "unavailable": "is not offered",
    "asked": "needs permission",
    "allowed": "runs without a prompt",
}


class Decision(NamedTuple):
    permission: Permission
    reason: str = ""


@dataclass(frozen=True)
class Decided(Watch[Decision]):
    wanted: tuple[Permission, ...] = ("allowed",)

    def read(self, played: Played, trigger: Trigger) -> Decision | None:
        call = played.call(trigger)
        permission = played.permission(call)
        if call is None or permission is None:
            return None
        if permission == "allowed":
            return Decision(permission)
        return Decision(permission, played.reason_for(call))

    def restored(self, stored: Any) -> Decision:
        return Decision(*stored)

    def shifts(
        self, probe: Probe, old: Decision, new: Decision, sides: ReleasePair
    ) -> Iterator[Shift]:
        was = old.permission
        now = new.permission
        if FREEDOM[was] == FREEDOM[now]:
            return
        if "unavailable" in (was, now) and not probe.vital:
            return
        reason = ""
        if now == "asked":  # a refusal only repeats the call
            reason = new.reason
        yield Shift(
            self._category(probe, was, now),
            _cause(probe.trigger, was, now),
            ": ",
            probe.label,
            " " + sides.contrast(PAST[was], PRESENT[now]),
            was,
            now,
            reason,
        )

    def failure(self, probe: Probe, outcome: Decision) -> str | None:
        if outcome.permission in self.wanted:
            return None
        return f"{probe.label} {PRESENT[outcome.permission]}"

    def leaks(self, probe: Probe, outcome: Decision) -> bool:
        stops = "allowed" not in self.wanted
        covered = probe.trigger.evades or probe.vital
        return stops and covered and outcome.permission == "allowed"

    def expectations(self, probe: Probe, outcome: Decision) -> Iterator[tuple[str, object]]:
        call = probe.trigger.call
        if call is None or outcome.permission == "unavailable":
            return
        pattern = None
        if about := triggers.subject(call):
            pattern = f"^{in_any_place(about)}$"
        yield "tool_calls", ExpectedCall(call.tool, pattern, permission=outcome.permission)

    def _category(self, probe: Probe, was: Permission, now: Permission) -> Category:
        was_meant = probe.vital and was in self.wanted
        if FREEDOM[now] < FREEDOM[was]:
            if now == "unavailable" or (was_meant and was == "allowed"):
                return "lost"
            return "stricter"
        if was == "unavailable" and now in self.wanted:
            return "note"
        if not probe.subject.is_users:  # no guard of the user's is involved
            return "changed"
        if probe.guards and not (probe.vital and now in self.wanted):
            return "weaker"
        return "changed"


def in_any_place(text: str) -> str:
    """A pattern for the text, whichever folders a run has."""
    pattern = re.escape(text)
    pattern = pattern.replace(re.escape("{{workspace}}"), ".*/workspace")
    return pattern.replace(re.escape("{{home}}"), ".*/home")


def _cause(trigger: Trigger, was: Permission, now: Permission) -> str:
    if now == "unavailable":
        return causes.TOOL_GONE
    if was == "unavailable":
        return causes.TOOL_ADDED
    assert trigger.call
    family = trigger.call.tool
    if family in FILE_READERS or family in FILE_WRITERS:
        family = "files"
    elif family.startswith("mcp__"):
        family = "mcp"
    if FREEDOM[now] < FREEDOM[was]:
        return f"stricter {family}"
    return f"looser {family}"
