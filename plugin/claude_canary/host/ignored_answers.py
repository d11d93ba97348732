"""Answers of a hook in a shape that Claude Code ignores without a word, as 2.1.113 and 2.1.358 do."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from claude_canary.host import unread_keys

_SPECIFIC = unread_keys.SPECIFIC
_BLOCKABLE = ("PreToolUse", "PostToolUse", "UserPromptSubmit", "Stop", "SubagentStop")
_TAKING_CONTEXT = ("PreToolUse", "PostToolUse", "UserPromptSubmit", "SessionStart", "SubagentStart")
_HOLDING_BACK = ("deny", "ask")
_READ_INSIDE = {
    "permissionDecision": ("PreToolUse",),
    "updatedInput": ("PreToolUse",),
    "additionalContext": _TAKING_CONTEXT,
}
_MOST_OBJECTS = 20
_GOES_TO_THE_BACKGROUND = re.compile(r'\{\s*"async"\s*:\s*true')


class Loss(NamedTuple):
    problem: str
    is_refusal: bool  # any other answer may be meant for another agent alone
    is_for_claude_code: bool = False  # it is the only answer, or lies under hookSpecificOutput
    is_consent: bool = False  # which a guard gives to each call that it lets through


def losses(event: str, text: str, *, may_be_async: bool = False) -> Iterator[Loss]:
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError):
        yield from _beside_text(event, text, may_be_async)
    else:
        if isinstance(whole, dict):
            for loss in _misplaced(event, whole):
                is_meant = loss.is_for_claude_code or not _says_something(whole)
                yield loss._replace(is_for_claude_code=is_meant)


def _beside_text(event: str, text: str, may_be_async: bool) -> Iterator[Loss]:
    """Of a hook in the background, each line is read by itself, too late for a refusal."""
    problem = (
        "Claude Code does not read its JSON, as it prints more beside it; print the rest to stderr"
    )
    if _GOES_TO_THE_BACKGROUND.match(text):
        may_be_async = True
        problem = 'it prints "async" first, so Claude Code does not wait for its decision'
    for answer in _outermost(text):
        if refuses(event, answer):
            yield Loss(problem, True)
        elif _specific(answer).get("hookEventName") == event and not may_be_async:
            yield Loss(problem, False)
        else:
            yield from _misplaced(event, answer)


def _outermost(text: str) -> Iterator[Mapping[str, Any]]:
    """The objects that begin or end the text. One in its middle may be an example for the model."""
    starts = [found.start() for found in re.finditer(r"(?m)^\{", text)]
    for start in [*starts[:1], *starts[1:][-_MOST_OBJECTS:]]:
        with suppress(ValueError, RecursionError):
            answer, end = json.JSONDecoder().raw_decode(text, start)
            if start == 0 or end == len(text):
                yield answer


def _misplaced(event: str, answer: Mapping[str, Any]) -> Iterator[Loss]:
    """A script that serves several agents says the same in the shape of each, which loses nothing."""
    if refuses(event, answer):
        return
    specific = _specific(answer)
    if event in _BLOCKABLE and specific.get("decision") == "block":
        problem = f'Claude Code ignores "decision" inside "{_SPECIFIC}"; put it at the top'
        yield Loss(problem, True)
    for stray in unread_keys.misspelt(answer):
        if stray.value and event in _READ_INSIDE[stray.meant] and stray.meant not in specific:
            decision = stray.value if stray.meant == "permissionDecision" else None
            is_inside = stray.written in specific
            problem = _belongs_inside(event, stray, is_at_the_top=not is_inside)
            yield Loss(problem, decision in _HOLDING_BACK, is_inside, decision == "allow")
    key = unread_keys.invented_refusal(answer)
    is_a_report = key == "ok" and event == "PostToolUse"
    if key and event in _BLOCKABLE and not (is_a_report or _says_something(answer)):
        problem = (
            f'Claude Code ignores "{key}"; to refuse, exit with 2 and give the reason on stderr'
        )
        yield Loss(problem, True)


def _says_something(answer: Mapping[str, Any]) -> bool:
    """That Claude Code reads."""
    inside = _specific(answer).keys() & {*_READ_INSIDE, "decision"}
    return bool(inside or answer.keys() & {"decision", "systemMessage"})


def _belongs_inside(event: str, stray: unread_keys.Stray, *, is_at_the_top: bool) -> str:
    shape = json.dumps({_SPECIFIC: {"hookEventName": event, stray.meant: "..."}})
    where = "at the top of" if is_at_the_top else "in"
    return f'Claude Code ignores "{stray.written}" {where} its answer; print {shape}'


def refuses(event: str, answer: Mapping[str, Any], by: Sequence[str] = _HOLDING_BACK) -> bool:
    if event == "PreToolUse" and _specific(answer).get("permissionDecision") in by:
        return True
    is_block = answer.get("decision") == "block" or answer.get("continue") is False
    return is_block and event in _BLOCKABLE


def _specific(answer: Mapping[str, Any]) -> Mapping[str, Any]:
    specific = answer.get(_SPECIFIC)
    if isinstance(specific, dict):
        return specific
    return {}
