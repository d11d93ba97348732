"""What happened in a run and is not among its events, so that no check can have seen it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from claude_canary.report import Check
from claude_canary.reports.checks import listing
from claude_canary.scenarios import hook_names
from claude_canary.trials.checks import project_hooks
from claude_canary.trials.observation import Observation

_ABOUT_CALLS = ("policy.", "tool_calls", "limits.max_tool_calls", "permissions.max_denied")


def with_doubts(found: Sequence[Check], seen: Observation) -> Sequence[Check]:
    undecided = [check for check in found if _could_turn(check, seen)]
    if not undecided or not (hidden := _hidden_calls(seen)):
        return found
    actual = f"this release does not report {hidden} of the calls, which a subagent or a forked skill made"
    return [
        replace(check, verdict="error", actual=actual) if check in undecided else check
        for check in found
    ]


def doubts(seen: Observation) -> Iterator[str]:
    wanted = seen.trial.scenario.expect.hooks
    if wanted.max_failures is None and not wanted.not_fired:
        return
    unseen = _events_of_unreported_hooks(seen)
    if wanted.max_failures is not None and unseen:
        yield f"hooks.max_failures does not see the {listing(unseen)} hooks, as they are not reported"
    elif wanted.max_failures is not None and not (seen.stream.hooks or wanted.not_fired):
        yield "hooks.max_failures holds, but no hook ran; name one under hooks.fired"
    for written in wanted.not_fired:
        if any(map(hook_names.parse(written).names_event, unseen)):
            yield f"hooks.not_fired: {written} does not see a hook that is not reported, as a prompt hook"


def _could_turn(check: Check, seen: Observation) -> bool:
    """Whether one more call could change its verdict."""
    if not check.id.startswith(_ABOUT_CALLS):
        return False
    entries = seen.trial.scenario.expect.tool_calls
    own = [one for one in entries if check.id == f"tool_calls: {one.tool}"]
    if own and all(one.max is None for one in own):
        return check.verdict == "fail"
    return check.verdict == "pass"


def _hidden_calls(seen: Observation) -> int:
    """By what the scripted model was told of, or by each agent's own count."""
    if requests := seen.conversation.requests:
        answered = {call for request in requests for call in request.answered_calls}
        return len(answered - seen.stream.tool_names.keys())
    counted = {}
    for event in seen.stream.events():
        if event.get("subtype") in ("task_progress", "task_notification"):
            counted[event.get("task_id")] = (event.get("usage") or {}).get("tool_uses") or 0
    reported = sum(call.by_subagent for call in seen.stream.calls())
    return max(0, int(sum(counted.values())) - reported)


def _events_of_unreported_hooks(seen: Observation) -> list[str]:
    events = [
        hook.event
        for hook in project_hooks.every(seen)
        if hook.event in hook_names.UNREPORTED or hook.type in ("prompt", "agent")
    ]
    return list(dict.fromkeys(events))
