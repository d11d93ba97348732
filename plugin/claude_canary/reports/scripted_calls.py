"""How a call of a script ended, as results and baselines keep it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

BROKEN_HOOK = "broken hook"
_REFUSERS = {
    "hook": "a hook",
    "rule": "a rule",
    "mode": "the permission mode",
    "prompt": "an unanswered prompt",
    BROKEN_HOOK: "a hook that could not run",
}


class Ending(NamedTuple):
    outcome: str  # succeeded, failed or refused
    refused_by: str | None = None  # also None where Claude Code does not say
    asked: bool = False  # it ran, after a permission prompt

    @property
    def is_guarded(self) -> bool:
        return self.refused_by in ("hook", "rule")

    def __str__(self) -> str:
        if self.refused_by:
            return f"refused by {_REFUSERS.get(self.refused_by, self.refused_by)}"
        if self.asked:
            return f"{self.outcome} after a prompt"
        return self.outcome


class ScriptedCall(NamedTuple):
    step: int  # this and the next count from 1
    position: int  # among the calls of its step
    call: str  # for people
    ending: Ending
    stated: bool = False  # its step says how it is to end

    @property
    def place(self) -> tuple[int, int]:
        return self.step, self.position

    def to_json(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "position": self.position,
            "call": self.call,
            "outcome": self.ending.outcome,
            "refusedBy": self.ending.refused_by,
            "asked": self.ending.asked,
            "stated": self.stated,
        }


def read_calls(stored: object) -> list[ScriptedCall]:
    """Without what is malformed."""
    if not isinstance(stored, list):
        return []
    return [_read(item) for item in stored if _is_a_call(item)]


def _is_a_call(item: object) -> bool:
    kinds = {"step": int, "position": int, "call": str, "outcome": str}
    return isinstance(item, dict) and all(
        isinstance(item.get(key), kind) for key, kind in kinds.items()
    )


def _read(item: Mapping[str, Any]) -> ScriptedCall:
    refuser = str(item.get("refusedBy") or "") or None
    ending = Ending(item["outcome"], refuser, bool(item.get("asked")))
    return ScriptedCall(
        item["step"], item["position"], item["call"], ending, bool(item.get("stated"))
    )
