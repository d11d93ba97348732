"""Turning what a live model did into a script, so that the same run can be made again for free."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, cast

from claude_canary.host.requests import texts
from claude_canary.host.session import Event
from claude_canary.reports.scripted_calls import BROKEN_HOOK, Ending
from claude_canary.scenarios.scenario import Expect, Outcome, Refuser, Scenario, Step, ToolUse
from claude_canary.system.redaction import redact, with_places
from claude_canary.trials.evidence import secrets_of
from claude_canary.trials.observation import Observation
from claude_canary.trials.step_outcomes import endings

_USAGE = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
# These need the network, or an id that is new in each run.
_UNSTEADY = (
    *("WebFetch", "WebSearch"),
    *("BashOutput", "KillShell", "TaskOutput", "TaskStop", "SendMessage", "CronDelete"),
)
# Claude Code wraps a summary in these words before it goes on.
_AFTER_SUMMARY = "If you need specific details|Continue the conversation|The messages after this|Recent messages are"
_SUMMARY = re.compile(rf"(?s)\nSummary:\n(.*?)\s*(?:\n(?:{_AFTER_SUMMARY})|\Z)")


def scripted(seen: Observation) -> Scenario:
    """The scenario with the model's replies as its script, without secrets or the paths of this run."""
    scenario = seen.trial.scenario
    secrets = secrets_of(seen.trial, seen.workspace, seen.files)
    places = {seen.workspace.root: "{{workspace}}", seen.workspace.home: "{{home}}"}

    def portable(text: str) -> str:
        return redact(with_places(text, places), secrets)

    events = list(seen.stream.events())
    steps = [_rewritten(step, portable) for step in _steps(events, endings(seen))]
    if not _usage_matters(scenario, events):
        steps = [step._replace(usage={}) for step in steps]
    env = {
        name: value
        for name, value in scenario.claude.env.items()
        if value not in secrets and not name.startswith("ANTHROPIC_")
    }
    claude = scenario.claude._replace(env=env, max_budget_usd=None)
    return scenario._replace(
        name=f"{scenario.name}-scripted",
        script=tuple(steps),
        claude=claude,
        expect=_with_no_new_refusal(scenario.expect, len(seen.stream.denied)),
    )


def _with_no_new_refusal(expect: Expect, refused: int) -> Expect:
    """A model works around a refused call. A script goes on, and may meet its checks regardless."""
    if expect.permissions.max_denied is not None:
        return expect
    return expect._replace(permissions=expect.permissions._replace(max_denied=refused))


def _usage_matters(scenario: Scenario, events: Sequence[Event]) -> bool:
    """Token counts clutter a script, but they decide limits and when Claude Code compacts by itself."""
    limited = (scenario.limits.max_total_tokens, scenario.limits.max_cost_usd) != (None, None)
    return limited or any(
        event.get("compact_metadata", {}).get("trigger") == "auto" for event in events
    )


def _steps(events: Sequence[Event], ended: Mapping[str, Ending]) -> list[Step]:
    """One reply arrives as an event for each of its blocks."""
    steps: dict[object, Step] = {}
    for index, event in enumerate(events):
        message = event.get("message", {})
        if event.get("subtype") == "compact_boundary":
            steps[index] = Step(
                summary=next(_summaries(events[index:]), "The conversation so far.")
            )
        elif event.get("type") == "assistant" and message.get("model") != "<synthetic>":
            reply = message.get("id", index)
            steps[reply] = _continued(steps.get(reply, Step()), event, ended)
    return list(steps.values())


def _continued(step: Step, event: Event, ended: Mapping[str, Ending]) -> Step:
    blocks = event["message"]["content"]
    usage = event["message"].get("usage") or {}
    said = [block["text"] for block in blocks if block["type"] == "text"]
    calls = [
        _with_ending(ToolUse(block["name"], block["input"]), ended.get(block["id"]))
        for block in blocks
        if block["type"] == "tool_use"
    ]
    return Step(
        text="\n".join(filter(None, [step.text, *said])),
        tools=(*step.tools, *calls),
        usage={key: usage[key] for key in _USAGE if usage.get(key)},
        to="subagent" if event.get("parent_tool_use_id") else "main",
    )


def _with_ending(use: ToolUse, ending: Ending | None) -> ToolUse:
    """Without it, the script would go on past a call that now fails, or that a guard now lets through."""
    if ending is None or ending.refused_by == BROKEN_HOOK:
        return use
    if ending.is_guarded:
        return use._replace(refused_by=cast(Refuser, ending.refused_by))
    is_unsteady = use.tool in _UNSTEADY or use.input.get("run_in_background")
    if is_unsteady and ending.outcome != "refused":
        return use
    return use._replace(outcome=cast(Outcome, ending.outcome))


def _summaries(events: Sequence[Event]) -> Iterator[str]:
    said = (
        text
        for event in events
        if event.get("type") == "user"
        for text in texts(event.get("message"))
    )
    return (match[1] for match in map(_SUMMARY.search, said) if match and match[1].strip())


def _rewritten(step: Step, rewrite: Callable[[str], str]) -> Step:
    def within(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: within(item) for key, item in value.items()}
        if isinstance(value, list):
            return [within(item) for item in value]
        if isinstance(value, str):
            return rewrite(value)
        return value

    tools = tuple(use._replace(input=within(use.input)) for use in step.tools)
    return step._replace(text=within(step.text), summary=within(step.summary), tools=tools)
