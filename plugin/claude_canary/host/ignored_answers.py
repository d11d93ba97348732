"""Answers of a hook in a shape that Claude Code ignores without a word, as 2.1.113 and 2.1.358 do."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

_SPECIFIC = "hookSpecificOutput"
_BLOCKABLE = ("PreToolUse", "PostToolUse", "UserPromptSubmit", "Stop", "SubagentStop")
_TAKING_CONTEXT = ("PreToolUse", "PostToolUse", "UserPromptSubmit", "SessionStart", "SubagentStart")
_HOLDING_BACK = ("deny", "ask")
_READ = frozenset((_SPECIFIC, "decision", "systemMessage"))
_MOST_OBJECTS = 20
_GOES_TO_THE_BACKGROUND = re.compile(r'\{\s*"async"\s*:\s*true')


class Loss(NamedTuple):
    problem: str
    is_refusal: bool  # any other answer may be meant for another agent alone
    is_all_it_says: bool = False  # the hook gives Claude Code no other answer
    is_consent: bool = False  # which a guard gives to each call that it lets through


def losses(event: str, text: str, *, may_be_async: bool = False) -> Iterator[Loss]:
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError):
        yield from _beside_text(event, text, may_be_async)
    else:
        if isinstance(whole, dict):
            for loss in _misplaced(event, whole):
                yield loss._replace(is_all_it_says=_READ.isdisjoint(whole))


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
    if event == "PreToolUse" and "permissionDecision" not in specific:
        for key in ("permissionDecision", "permission"):
            if answer.get(key):
                problem = _belongs_inside(event, key, "permissionDecision")
                yield Loss(problem, answer[key] in _HOLDING_BACK, is_consent=answer[key] == "allow")
    if event in _TAKING_CONTEXT and "additionalContext" not in specific:
        for key in ("additionalContext", "additional_context"):
            if answer.get(key):
                yield Loss(_belongs_inside(event, key, "additionalContext"), False)


def _belongs_inside(event: str, written: str, meant: str) -> str:
    shape = json.dumps({_SPECIFIC: {"hookEventName": event, meant: "..."}})
    return f'Claude Code ignores "{written}" at the top of its answer; print {shape}'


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
