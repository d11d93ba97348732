"""A conversation of probes as a scenario that expects what one release did."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from claude_canary.plugins import occasions, stand_ins
from claude_canary.plugins.probes import Decided, Fired, Given, Probe, Reading, Shown, Started, Talk
from claude_canary.scenarios.scenario import Expect, ExpectedCall, FilePattern, Scenario, Step
from claude_canary.studies.upgrade.readings import USAGE, Readings


def scenario(talk: Talk, readings: Readings) -> Scenario:
    script = [
        step._replace(usage=step.usage or USAGE)
        for turn, steps in talk.turns
        if turn.prompt in readings.answered
        for step in (*(step for step in steps if _played(step, talk, turn, readings)), Step("Done."))
    ]
    expected: dict[str, list[Any]] = {key: [] for key in Expect._fields}
    for place, probe in talk.probes.items():
        for key, item in _expectations(probe, readings.values[place]):
            expected[key] += [] if item in expected[key] else [item]
    shown = set(expected["request_contains"])
    expected["request_absent"] = [text for text in expected["request_absent"] if text not in shown]
    logs = {pattern.path: "" for pattern in (*expected["file_matches"], *expected["file_not_matches"])}
    lists: dict[str, Any] = {key: tuple(items) for key, items in expected.items() if items}
    return talk.scenario._replace(
        prompts=tuple(turn.prompt for turn, _ in talk.turns),
        tags=("upgrade",),
        files={**talk.scenario.files, **logs},
        script=tuple(script),
        expect=Expect(**lists),
    )


def _played(step: Step, talk: Talk, turn: occasions.Turn, readings: Readings) -> bool:
    """A subagent's steps are not, if it never started."""
    own = [place for place, probe in talk.probes.items() if probe.occasion.turn == turn and probe.occasion.call]
    made = [place for place in own if talk.probes[place].occasion.call in step.tools]
    return step.to == "main" or any(readings.values[place] is not None for place in made)


def _expectations(probe: Probe, value: Reading) -> Iterator[tuple[str, Any]]:
    """Each as the key under `expect`, and an item of its list."""
    watch, call = probe.watch, probe.occasion.call
    if isinstance(watch, Decided) and call and value in ("refused", "asked", "allowed"):
        subject = _any_place(re.escape(occasions.subject(call)))
        pattern = f"^{subject}$" if subject else None
        yield "tool_calls", ExpectedCall(call.tool, pattern, permission=value)
    if not isinstance(value, bool):
        return
    matching = "file_matches" if value else "file_not_matches"
    if isinstance(watch, Fired) and not watch.by_model:
        sign = _any_place(re.escape(occasions.spelling(call) if call else probe.occasion.sign))
        within = '(?=.*"agent_id")' if probe.occasion.turn.to == "subagent" and call else ""
        tool = f'(?=.*"tool_name":"{call.tool}")' if call and call.tool != "Task" else ""
        if value or not call or probe.occasion.turn.to == "main":
            yield matching, FilePattern(stand_ins.log_of(watch.number), f"^{within}{tool}.+{sign}")
    elif isinstance(watch, Given):
        yield matching, FilePattern(stand_ins.log_of(watch.number), watch.pattern)
    elif isinstance(watch, Shown) and (value or watch.when == "turn"):
        yield "request_contains" if value else "request_absent", watch.text
    elif isinstance(watch, Started) and value:
        yield "plugins_loaded" if watch.what == "plugins" else "mcp_connected", watch.name


def _any_place(pattern: str) -> str:
    return pattern.replace(re.escape("{{workspace}}"), ".*/workspace").replace(re.escape("{{home}}"), ".*/home")
