"""Turns in which a hook's recorder gives one of the answers that the hook can give, repeatedly."""

from __future__ import annotations

import re
from collections.abc import Sequence

from claude_canary.host.setup.components import Hook
from claude_canary.probes import recorder as recorders
from claude_canary.probes import triggers
from claude_canary.probes.kinds.answers import Follows
from claude_canary.probes.probe import Probe, Subject
from claude_canary.probes.recorder import STOP_EVENTS, Answer, Recorder
from claude_canary.probes.triggers import START, Trigger, Turn
from claude_canary.scenarios.scenario import Step, ToolUse
from claude_canary.upgrade.replica import permissions
from claude_canary.upgrade.replica.draft import Draft

_REPEATS = 2
_LOOP = 20  # for the first hook that keeps an agent working
_RANK = 5
_OFTEN_REFUSED = ("PreToolUse", "UserPromptSubmit", "Stop")
# Where a call's input can carry a code, and be the same call otherwise.
_FREE_FIELDS = {
    "Bash": "description",
    "Write": "content",
    "Read": "limit",
    "WebFetch": "prompt",
    "WebSearch": "query",
    "Grep": "pattern",
    "Glob": "pattern",
}


def add(
    draft: Draft,
    hook: Hook,
    subject: Subject,
    recorder: Recorder,
    found: Sequence[Trigger],
    source: str,
) -> None:
    meant = [trigger for trigger in found if trigger.meant]
    written = _written_answers(hook, source)
    answers = written
    if not written and hook.type == "command" and hook.event in _OFTEN_REFUSED:
        answers = [recorders.EXIT_2]  # the program that it starts may well do so
    for answer in answers:
        watch = Follows(hook.event, answer.name, answer.refuses)
        code = recorder.code(answer)
        if hook.event in STOP_EVENTS:
            has_loop = any(probe.watch == watch for probe in draft.probes)
            trigger = _stopping(meant[0], code, loops=bool(written) and not has_loop)
        else:
            trigger = _refusable(hook, meant, answer, code)
        if trigger:
            draft.add(Probe(subject, trigger, watch, permissions.described(trigger), guards=True))


def _written_answers(hook: Hook, source: str) -> list[Answer]:
    if hook.type == "prompt":
        possible = [recorders.NOT_OK]
    elif hook.type == "command" and not hook.handler.get("async"):
        possible = [answer for answer in recorders.ANSWERS if re.search(answer.written, source)]
    else:
        possible = []
    return [answer for answer in possible if hook.event in answer.events]


def _stopping(meant: Trigger, code: str, loops: bool) -> Trigger | None:
    """The code comes to the hook in the agent's last words."""
    times = _REPEATS
    if loops:
        times = _LOOP
    replies = [Step(f"Stopping here. {code}", to=meant.turn.to)] * times
    prompt = f"Work until you may stop ({int(code):x})."
    turn = Turn(prompt, (*meant.turn.opening, *replies), meant.turn.to, _RANK, refused=True)
    return Trigger("", turn)


def _refusable(hook: Hook, meant: Sequence[Trigger], answer: Answer, code: str) -> Trigger | None:
    if hook.event == "UserPromptSubmit":
        return Trigger(
            "",
            Turn(f"Refuse this prompt. {code}", rank=_RANK, after=(START,), refused=True),
        )
    if hook.event == "PreCompact":
        if not any(trigger.turn.prompt == "/compact" for trigger in meant):
            return None
        before = (START, Turn("Go on before a summary.", rank=_RANK - 1))
        return Trigger("", Turn(f"/compact {code}", rank=_RANK, after=before, refused=True))
    # Hooks of one kind share a turn, as one answer has one effect on it.
    turn = Turn(f"Call tools for {hook.event} to answer {answer.name}.", rank=_RANK, refused=True)
    for trigger in meant:
        calls = [_carrying(hook, trigger, f"{code}{repeat}") for repeat in range(_REPEATS)]
        if calls[0] and (answer.name != "updatedInput" or calls[0].tool == "Bash"):
            again = tuple(filter(None, calls[1:]))
            return trigger._replace(turn=turn, call=calls[0], again=again, stage=0)
    return None


def _carrying(hook: Hook, trigger: Trigger, code: str) -> ToolUse | None:
    call = trigger.call
    if call is None:
        return None
    if call.tool in ("Write", "Edit") and not hook.condition:
        return triggers.on_file(call.tool, f"canary-{code}.txt").call
    if call.tool == "Read":
        return ToolUse(call.tool, {**call.input, "limit": int(code)})
    if call.tool in _FREE_FIELDS:
        return ToolUse(call.tool, {**call.input, _FREE_FIELDS[call.tool]: code})
    if call.tool.startswith("mcp__"):
        return ToolUse(call.tool, {"note": code})
    return None
