"""What became of each tool call of a conversation, and whether a hook, a rule or the mode decided it."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from claude_canary.host import stream as streams
from claude_canary.host.hook_crashes import IsOwn, is_any_script
from claude_canary.host.session import Event, is_prompt
from claude_canary.host.stream import Call, Stream

Decision = Literal["refused", "asked", "allowed"]
Decider = Literal["hook", "rule", "mode"]

PERMISSION_EVENTS = ("PreToolUse", "PermissionRequest")

_SAID: dict[str, Decision] = {
    "deny": "refused",
    "block": "refused",
    "ask": "asked",
    "allow": "allowed",
    "approve": "allowed",
}
# Claude Code's `decision_reason_type`. For a command, it hides the reason behind `subcommandResults`.
_REASONS: dict[str, Decider] = {"hook": "hook", "rule": "rule", "mode": "mode", "other": "mode"}
_UNAVAILABLE = "No such tool available"


class HookAnswer(NamedTuple):
    """What one handler of a permission event said about one call."""

    event: str
    exit_code: int | None
    failed: bool  # blocking on purpose is no failure
    timed_out: bool
    decision: Decision | None
    new_input: Mapping[str, Any] | None  # which it gives the call
    interrupts: bool  # it ends the turn, and with it the calls that still wait
    stderr: str

    @property
    def rewrites(self) -> bool:
        return self.new_input is not None


class Decided(NamedTuple):
    call: Call
    decision: Decision | None  # None: the call never got as far as the question
    by: Decider | None  # None: a rule or the mode, and Claude Code does not say which
    answers: Sequence[HookAnswer]  # exact only where calls of one tool do not run side by side

    @property
    def unavailable(self) -> bool:
        """The release has no such tool, or a rule denies all of it."""
        return self.call.failed and _UNAVAILABLE in str(self.call.result)


def decisions(stream: Stream) -> dict[str, Decided]:
    """By call id."""
    return {decided.call.id: decided for decided in each_decided(stream)}


def each_decided(stream: Stream) -> Iterator[Decided]:
    """A hook's events name no call, so each belongs to the next result of its tool."""
    reasons: dict[str, str] = {}
    refused: set[str] = set()
    prompts: dict[str, str] = {}  # the call of each request
    withdrawn: set[str] = set()  # the calls whose prompt a PermissionRequest hook answered first
    answers: dict[str, list[HookAnswer]] = {}
    waiting: dict[str, list[HookAnswer]] = defaultdict(list)
    for event in stream.events():
        if is_prompt(event):
            request = event["request"]
            # 2.1.113 has none
            reasons[request.get("tool_use_id")] = request.get("decision_reason_type", "")
            prompts[event.get("request_id", "")] = request.get("tool_use_id")
        elif event.get("type") == "control_cancel_request":
            withdrawn.add(prompts.get(event.get("request_id", ""), ""))
        elif event.get("subtype") == "permission_denied":  # from 2.1.140, and never for a hook
            refused.add(event.get("tool_use_id", ""))
            reasons[event.get("tool_use_id", "")] = event.get("decision_reason_type", "")
        elif answer := hook_answer(event, stream.is_own):
            waiting[str(event.get("hook_name")).partition(":")[2]].append(answer)
        for block in streams.blocks(event, "tool_result"):
            call_id = block.get("tool_use_id", "")
            answers[call_id] = waiting.pop(stream.tool_names.get(call_id, ""), [])
        for meta in event.get("tool_result_meta") or ():  # 2.1.358 has it
            if meta.get("refused_by"):
                refused.add(meta.get("id"))
                reasons.setdefault(meta.get("id"), meta["refused_by"])

    for call in stream.calls():
        decision = stream.permission(call)
        if call.id in refused and decision != "asked":
            decision = "refused"
        reason = _REASONS.get(reasons.get(call.id, ""))
        by_the_host = Decided(call, decision, reason, answers.get(call.id, []))
        yield _with_hooks(by_the_host, call.id in withdrawn)


def hook_answer(event: Event, is_own: IsOwn = is_any_script) -> HookAnswer | None:
    """None unless the event ends a handler of a permission event."""
    if event.get("subtype") != "hook_response" or event.get("hook_event") not in PERMISSION_EVENTS:
        return None
    hook = streams.hook_of(event, is_own)
    printed = _printed(event)
    specific = _object(printed.get("hookSpecificOutput"))
    on_request = _object(specific.get("decision"))
    said = specific.get("permissionDecision") or printed.get("decision")
    if hook.event == "PermissionRequest":
        said = on_request.get("behavior")
    elif hook.exit_code == 2:
        said = "deny"
    new_input = specific.get("updatedInput", on_request.get("updatedInput"))
    return HookAnswer(
        event=hook.event,
        exit_code=hook.exit_code,
        failed=hook.failed,
        timed_out=event.get("outcome") == "cancelled",
        decision=_SAID.get(str(said)),
        new_input=None if new_input is None else _object(new_input),
        interrupts=bool(on_request.get("interrupt")),
        stderr=str(event.get("stderr") or ""),
    )


def _with_hooks(decided: Decided, withdrawn: bool) -> Decided:
    """What the hooks said counts only where the call's result bears it out."""
    call = decided.call
    said = {answer.decision for answer in decided.answers}
    if decided.decision == "asked":
        on_request = {
            answer.decision for answer in decided.answers if answer.event == "PermissionRequest"
        }
        if "asked" in said and decided.by is None:
            decided = decided._replace(by="hook")
        if call.failed and not withdrawn:
            return decided
        if "refused" in on_request and call.failed:
            return decided._replace(decision="refused", by="hook")
        if "allowed" in on_request:
            return decided._replace(decision="allowed", by="hook")
        return decided
    if "refused" in said and call.failed and decided.by in (None, "hook"):
        return decided._replace(decision="refused", by="hook")
    if decided.decision == "allowed" and "allowed" in said:
        return decided._replace(by="hook")
    if decided.decision == "refused" and decided.by is None:
        return decided._replace(by="rule")
    return decided


def _printed(event: Event) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        return _object(json.loads(str(event.get("stdout"))))
    return {}


def _object(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    return {}
