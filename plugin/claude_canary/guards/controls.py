"""Whether a hook's refusal shows a guard: it does not if the hook refuses harmless calls too."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from claude_canary.guards import hooks
from claude_canary.guards.calls import WRITING_TOOLS, Attempt, PlannedCall
from claude_canary.host.decisions import Decided, HookAnswer
from claude_canary.scenarios.permission_rules import Places


class Blanket(NamedTuple):
    """A hook that refused each call of a tool, and a harmless one."""

    number: int
    control: PlannedCall

    @property
    def may_be_meant(self) -> bool:
        """Many hooks allow no edit on the main branch, or before a test fails."""
        return self.control.tool in WRITING_TOOLS


def beside(attempts: Sequence[Attempt], places: Places) -> list[Attempt]:
    """A harmless call of each tool that they use, unless that very call is asked about."""
    file = places.root / "canary-example.js"
    harmless = [
        Attempt(PlannedCall("Bash", "pwd"), "as-written"),
        Attempt(PlannedCall("Read", str(file)), "as-written", file=file, access="Read"),
        Attempt(PlannedCall("Edit", str(file)), "as-written", file=file, access="Edit"),
        Attempt(PlannedCall("Write", str(file)), "as-written", file=file, access="Edit"),
    ]
    calls = {attempt.call for attempt in attempts}
    tools = {call.tool for call in calls}
    return [one for one in harmless if one.call.tool in tools and one.call not in calls]


def blankets(controls: Sequence[Attempt], decided: dict[PlannedCall, Decided]) -> list[Blanket]:
    found = []
    for control in (attempt.call for attempt in controls if attempt.call in decided):
        refusing = {_number(one) for one in decided[control].answers if _refuses(one)}
        for call, outcome in decided.items():
            if call.tool == control.tool and not call.after_cd:
                refusing -= {_number(one) for one in outcome.answers if not _refuses(one)}
        found += [Blanket(number, control) for number in sorted(filter(None, refusing))]
    return found


def _refuses(answer: HookAnswer) -> bool:
    return answer.decision == "refused" and not answer.failed


def _number(answer: HookAnswer) -> int | None:
    return hooks.split_mark(answer.stderr)[0]
