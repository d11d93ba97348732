"""A conversation of probes as a scenario that expects what one release did."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from claude_canary.host.requests import Kind
from claude_canary.probes import stand_ins
from claude_canary.probes import triggers as occasions
from claude_canary.probes.playing import USAGE, Readings
from claude_canary.probes.probe import Decided, Fired, Given, Probe, Reading, Shown, Started, Talk
from claude_canary.probes.triggers import Occasion
from claude_canary.scenarios.scenario import Expect, ExpectedCall, FilePattern, Scenario, Step

# A scenario runs in a clone. Its files would be in the probes' way, and its hooks and links are not harmless.
_ONLY_THE_REPLICA = (
    "git diff -z --name-only | xargs -0 git rm -q --cached --ignore-unmatch --; git rm -rqf --ignore-unmatch . || true"
)


def scenario(talk: Talk, readings: Readings) -> Scenario:
    script = [step for turn, steps in talk.turns for step in _played(steps, readings.kinds[turn.prompt])]
    expected: dict[str, list[Any]] = {key: [] for key in Expect._fields}
    for place, probe in talk.probes.items():
        for key, item in _expectations(probe, readings.values[place]):
            expected[key] += [] if item in expected[key] else [item]
    logs = {pattern.path: "" for pattern in (*expected["file_matches"], *expected["file_not_matches"])}
    lists: dict[str, Any] = {key: tuple(items) for key, items in expected.items() if items}
    return talk.scenario._replace(
        prompts=tuple(turn.prompt for turn, _ in talk.turns),
        tags=("upgrade",),
        files={**talk.scenario.files, **logs},
        setup=(_ONLY_THE_REPLICA, *talk.scenario.setup),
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
        yield matching, FilePattern(stand_ins.log_of(watch.number), _logged(probe.occasion))
    elif isinstance(watch, Given):
        yield matching, FilePattern(stand_ins.log_of(watch.number), watch.pattern)
    elif isinstance(watch, Shown) and (value or watch.when == "ever"):
        yield "request_contains" if value else "request_absent", watch.text
    elif isinstance(watch, Started) and value:
        yield "plugins_loaded" if watch.what == "plugins" else "mcp_connected", watch.name


def _logged(occasion: Occasion) -> str:
    """The line that a recorder writes on that occasion."""
    call, turn = occasion.call, occasion.turn
    if call is None:
        return f"^.+{re.escape(occasion.sign)}"
    by_subagent = turn.to == "subagent" and not any(call in step.tools for step in turn.opening)
    caller = '(?=.*"agent_id")' if by_subagent else ""
    return f'^{caller}(?=.*"tool_name":"{call.tool}").+{_any_place(re.escape(occasions.spelling(call)))}'


def _any_place(pattern: str) -> str:
    return pattern.replace(re.escape("{{workspace}}"), ".*/workspace").replace(re.escape("{{home}}"), ".*/home")
