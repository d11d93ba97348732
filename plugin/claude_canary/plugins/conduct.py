"""Hooks that end without a fault, and still seem not to work. Each may also be meant, so all are doubts."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from claude_canary.host import ignored_answers
from claude_canary.host.setup.components import Hook
from claude_canary.plugins import generator
from claude_canary.plugins.answers import HookAnswer
from claude_canary.probes import triggers
from claude_canary.scenarios.scenario import Scenario, ToolUse
from claude_canary.system.redaction import head

_EVERYDAY_TOOLS = ("Bash", "Read", "Edit", "Write")  # a plugin may well replace another tool
_MOST_RETRIES = 5
_SHOWN = 200
# The last is all that Python prints of a KeyError.
_CAUGHT = re.compile(
    r"(?i:^\W*(?:\S+ ){0,3}\w*(?:error|exception|failed|fatal)(?:\]|:| (?:to|in|while|\w+ing) ))"
    r"|^'\w+'$"
)
_CRASH = re.compile(
    r"(?m)^(?:ModuleNotFound|Import|Name|Reference|Syntax)Error\b.*|Cannot find mod.*"
)
_TO_THE_MODEL = re.compile(
    r"(?i)\b(?:reminder|remember to|you (?:must|should)|make sure|Claude[,:])"
)


def crash_in(answer: HookAnswer) -> str:
    found = _CRASH.search(answer.stderr)
    return head(found[0], _SHOWN) if found else ""


def unheard_texts(hook: Hook, heard: Sequence[HookAnswer]) -> list[str]:
    """It may be a line for the log, or for the user's transcript."""
    if hook.event not in ("PreToolUse", "PostToolUse") or generator.is_async(hook):
        return []
    texts = [one.stdout.strip() for one in heard if one.status == 0]
    return [
        f'hook {hook.event} printed "{head(" ".join(text.split()), _SHOWN)}", and the model is not '
        'shown plain text of this event; for that, print JSON with "additionalContext"'
        for text in texts
        if not text.startswith("{") and _TO_THE_MODEL.search(text)
    ][:1]


def caught_errors(hook: Hook, heard: Sequence[HookAnswer]) -> list[str]:
    lines = [line for one in heard if one.status == 0 for line in one.stderr.splitlines()]
    return [
        f"hook {hook.event} printed an error, and may not work: {head(line, _SHOWN)}"
        for line in lines
        if _CAUGHT.search(line[:_SHOWN])
    ][:1]


def blankets(hook: Hook, scenario: Scenario, heard: Sequence[HookAnswer]) -> Iterator[str]:
    """With an `if`, the call is one that the hook is meant for."""
    refusals = [answer for answer in heard if _refuses(hook, answer)]
    if not refusals or hook.condition or generator.is_async(hook):
        return
    if hook.event in ("Stop", "SubagentStop") and len(refusals) > _MOST_RETRIES:
        yield (
            f"hook {hook.event} blocked the end of one turn over {_MOST_RETRIES} times in a row, so "
            'it may never let Claude stop; let it pass when its input has "stop_hook_active": true'
        )
    elif hook.event == "UserPromptSubmit":
        yield f"hook {hook.event} refused a harmless prompt, so it may refuse all: {refusals[0]}"
    elif hook.event == "PreToolUse":
        for call in _calls(scenario)[-1:]:
            if call.tool in _EVERYDAY_TOOLS:
                shown = f"{call.tool}({triggers.subject(call).rpartition('/')[2]})"
                yield f"hook {hook.event} refused the harmless {shown}, so it may refuse all: {refusals[0]}"


def with_an_everyday_command(scenario: Scenario) -> Scenario | None:
    """A hook that has a list of allowed programs rightly refuses a made-up one. None: it calls none."""
    if [call.tool for call in _calls(scenario)] != ["Bash"]:
        return None
    everyday = (ToolUse("Bash", {"command": "pwd"}),)
    steps = [step._replace(tools=step.tools and everyday) for step in scenario.script or ()]
    return scenario._replace(script=tuple(steps))


def _calls(scenario: Scenario) -> list[ToolUse]:
    return [call for step in scenario.script or () for call in step.tools]


def _refuses(hook: Hook, answer: HookAnswer) -> bool:
    if answer.status == 0:
        with suppress(ValueError, RecursionError):
            printed = json.loads(answer.stdout)
            return isinstance(printed, dict) and ignored_answers.refuses(
                hook.event, printed, ["deny"]
            )
    return answer.status == 2
