"""Keys of a hook's answer that say what a real one would, and that Claude Code does not read."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

SPECIFIC = "hookSpecificOutput"
_INSIDE = ("permissionDecision", "additionalContext", "updatedInput")
_FOR_CONTEXT = ("feedback", "context")
_NO = ("block", "blocked", "deny", "denied")
_YES = ("allow", "allowed", "approve", "approved", "ok")
_VERDICTS = ("action", "status", "result", "verdict")


class Stray(NamedTuple):
    written: str
    meant: str  # a key of hookSpecificOutput
    value: Any


def misspelt(answer: Mapping[str, Any]) -> Iterator[Stray]:
    """Those in snake case, at the top, or under a misspelt hookSpecificOutput."""
    for key, value in answer.items():
        if _folded(key) == _folded(SPECIFIC) and isinstance(value, dict):
            for name, item in value.items():
                meant = _meant(name, item)
                if meant and (key, name) != (SPECIFIC, meant):
                    yield Stray(name if key == SPECIFIC else key, meant, item)
        elif meant := _meant(key, value):
            yield Stray(key, meant, value)


def invented_refusal(answer: Mapping[str, Any]) -> str | None:
    """The key by which an answer such as {"block": true} says no."""
    for key, value in answer.items():
        says_no = (key in _NO and value is True) or (key in _YES and value is False)
        if says_no or (key in _VERDICTS and value in _NO):
            return key
    return None


def _meant(key: str, value: object) -> str | None:
    if key == "permission":
        return "permissionDecision"
    if key in _FOR_CONTEXT and isinstance(value, str):  # else it is data for a log
        return "additionalContext"
    return next((one for one in _INSIDE if _folded(one) == _folded(key)), None)


def _folded(key: str) -> str:
    return key.replace("_", "").replace("-", "").casefold().removesuffix("s")
