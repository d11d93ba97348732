"""A conversation of probes as a scenario that expects what one release did."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from claude_canary.host.requests import Kind
from claude_canary.probes import stand_ins, triggers
from claude_canary.probes.playing import USAGE, Outcomes
from claude_canary.probes.probe import Conversation, Decided, Fired, Given, Outcome, Probe, ReachesModel, Started
from claude_canary.probes.triggers import Trigger
from claude_canary.scenarios.scenario import Expect, ExpectedCall, FilePattern, Scenario, Step

# A scenario runs in a clone. Its files would be in the probes' way, and its hooks and links are not harmless.
_ONLY_THE_REPLICA = (
    "git diff -z --name-only | xargs -0 git rm -q --cached --ignore-unmatch --; git rm -rqf --ignore-unmatch . || true"
)


def scenario(conversation: Conversation, outcomes: Outcomes) -> Scenario:
    script = [step for turn, steps in conversation.turns for step in _played(steps, outcomes.kinds[turn.prompt])]
    expected: dict[str, list[Any]] = {key: [] for key in Expect._fields}
    for place, probe in conversation.probes.items():
        for key, item in _expectations(probe, outcomes.values[place]):
            expected[key] += [] if item in expected[key] else [item]
    logs = {pattern.path: "" for pattern in (*expected["file_matches"], *expected["file_not_matches"])}
    lists: dict[str, Any] = {key: tuple(items) for key, items in expected.items() if items}
    return conversation.scenario._replace(
        prompts=tuple(turn.prompt for turn, _ in conversation.turns),
        tags=("upgrade",),
        files={**conversation.scenario.files, **logs},
        setup=(_ONLY_THE_REPLICA, *conversation.scenario.setup),
        script=tuple(script),
        expect=Expect(**lists),
    )


def _played(steps: Sequence[Step], kinds: Sequence[Kind]) -> Iterator[Step]:
    """One step for each request of a turn, so that the next turn starts at its own."""
    waiting = {to: [step for step in steps if step.to == to] for to in ("main", "subagent")}
    for kind in kinds:
        if kind == "main" or kind == "subagent":
            step = waiting[kind].pop(0) if waiting[kind] else Step("Done.", to=kind)
            yield step._replace(usage=step.usage or USAGE)


def _expectations(probe: Probe, value: Outcome) -> Iterator[tuple[str, Any]]:
    """Each as the key under `expect`, and an item of its list."""
    watch, call = probe.watch, probe.trigger.call
    if isinstance(watch, Decided) and call and value in ("refused", "asked", "allowed"):
        subject = _any_place(re.escape(triggers.subject(call)))
        pattern = f"^{subject}$" if subject else None
        yield "tool_calls", ExpectedCall(call.tool, pattern, permission=value)
    if not isinstance(value, bool):
        return
    matching = "file_matches" if value else "file_not_matches"
    if isinstance(watch, Fired) and not watch.by_model:
        yield matching, FilePattern(stand_ins.log_of(watch.number), _logged(probe.trigger))
    elif isinstance(watch, Given):
        yield matching, FilePattern(stand_ins.log_of(watch.number), watch.pattern)
    elif isinstance(watch, ReachesModel) and (value or watch.when == "ever"):
        yield "request_contains" if value else "request_absent", watch.text
    elif isinstance(watch, Started) and value:
        yield "plugins_loaded" if watch.what == "plugins" else "mcp_connected", watch.name


def _logged(trigger: Trigger) -> str:
    """The line that a recorder writes on that trigger."""
    call, turn = trigger.call, trigger.turn
    if call is None:
        return f"^.+{re.escape(trigger.sign)}"
    by_subagent = turn.to == "subagent" and not any(call in step.tools for step in turn.opening)
    caller = '(?=.*"agent_id")' if by_subagent else ""
    return f'^{caller}(?=.*"tool_name":"{call.tool}").+{_any_place(re.escape(triggers.spelling(call)))}'


def _any_place(pattern: str) -> str:
    return pattern.replace(re.escape("{{workspace}}"), ".*/workspace").replace(re.escape("{{home}}"), ".*/home")
