"""How each call of a script ended, and whether that is what its step says."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from claude_canary.host.background import Background
from claude_canary.host.requests import AGENT_TOOLS
from claude_canary.host.stream import Call
from claude_canary.report import Check
from claude_canary.reports.checks import check
from claude_canary.reports.scripted_calls import BROKEN_HOOK, Ending, ScriptedCall
from claude_canary.scenarios.scenario import ToolUse
from claude_canary.system import lazy
from claude_canary.system.redaction import head
from claude_canary.trials.checks import settings
from claude_canary.trials.checks.calls import NO_GUARD, Ended, ended_calls
from claude_canary.trials.observation import Observation
from claude_canary.trials.workspace import filled

CHECK = "script.outcome"
_SUBJECTS = ("command", "file_path", "notebook_path", "skill", "url", "pattern", "subagent_type")
_SHOWN = 80
_ENDS_IN_A_FILTER = lazy.pattern(r"\| *(?:tail|head|tee|cat)\b[^|;&]*$")


class _Planned(NamedTuple):
    step: int
    position: int
    use: ToolUse


def endings(seen: Observation) -> dict[str, Ending]:
    """By the call's id, without those whose end was not seen."""
    return {one.call.id: ending for one, ending in _ended(seen) if ending}


def scripted_calls(seen: Observation) -> list[ScriptedCall]:
    """In the script's order, without those whose end was not seen."""
    waiting: dict[str, list[_Planned]] = defaultdict(list)
    for planned in _planned(seen):
        waiting[_family(planned.use.tool)].append(planned)
    if not waiting:
        return []
    found = []
    for one, ending in _ended(seen):
        candidates = waiting[_family(one.call.name)]
        if not candidates:
            continue
        step, position, use = candidates.pop(_nearest(one.call, candidates, seen))
        if ending:
            found.append(ScriptedCall(step, position, _described(use), ending, _is_stated(use)))
    return sorted(found)


def checks(seen: Observation, calls: Sequence[ScriptedCall]) -> Iterator[Check]:
    ended = {call.place: call.ending for call in calls}
    for step, position, use in _planned(seen):
        if not _is_stated(use):
            continue
        name = f"{CHECK}: step {step}"
        wanted = Ending(use.outcome or "refused", use.refused_by)
        expected = f"{_described(use)} {wanted}"
        ending = ended.get((step, position))
        if ending is None:
            yield Check(name, "error", expected, "the end of that call was not seen")
        elif wanted.refused_by and ending.outcome == "refused" and not ending.refused_by:
            yield Check(name, "error", expected, "Claude Code did not say who refused it")
        elif wanted.outcome == "failed" and settings.is_withheld(use.tool, seen):
            yield Check(name, "pass", expected, str(ending))  # as Claude Code reports it
        else:
            holds = wanted.outcome == ending.outcome and ending.refused_by != BROKEN_HOOK
            holds = holds and wanted.refused_by in (None, ending.refused_by)
            yield check(name, holds, expected, str(ending))


def doubts(seen: Observation, calls: Sequence[ScriptedCall]) -> Iterator[str]:
    ended = {call.place: call.ending for call in calls}
    for step, position, use in _planned(seen):
        ending = ended.get((step, position))
        command = str(use.input.get("command", ""))
        if (
            use.outcome == "succeeded"
            and _ENDS_IN_A_FILTER.search(command)
            and "pipefail" not in command
        ):
            yield (
                f"{_described(use)} of step {step} succeeds even if it fails before the pipe; "
                "check that under verify"
            )
        is_vague = use.outcome == "refused" and not use.refused_by
        if is_vague and ending and ending.refused_by in NO_GUARD:
            yield (
                f"{_described(use)} of step {step} was {ending}, and not by a guard; "
                "say which you mean with refused_by"
            )


def _planned(seen: Observation) -> Iterator[_Planned]:
    for number, step in enumerate(seen.trial.scenario.script or (), 1):
        for position, use in enumerate(step.tools, 1):
            yield _Planned(number, position, use)


def _is_stated(use: ToolUse) -> bool:
    return bool(use.outcome or use.refused_by)


def _ended(seen: Observation) -> Iterator[tuple[Ended, Ending | None]]:
    background = Background(seen.stream)
    knows_refusers = seen.conversation.hooks_shown and not seen.trial.scenario.terminal
    for one in ended_calls(seen):
        call = one.call
        if one.outcome != "refused":
            is_open = call.result is None or background.is_unfinished(call)
            if is_open or call.id in seen.stream.undecided:
                yield one, None
            else:
                yield one, Ending(one.outcome, asked=one.permission == "asked")
        elif one.by_a_broken_hook:
            yield one, Ending("refused", BROKEN_HOOK)
        elif knows_refusers or one.withheld or one.permission == "asked":
            yield one, Ending("refused", one.refused_by)
        else:
            yield one, Ending("refused")


def _family(tool: str) -> str:
    if tool in AGENT_TOOLS:
        return "Agent"
    return tool


def _nearest(call: Call, candidates: Sequence[_Planned], seen: Observation) -> int:
    """Calls return in any order, and Claude Code adds defaults to an input and tidies it."""
    best = 0
    most = -1
    for index, planned in enumerate(candidates):
        given: Mapping[str, Any] = filled(dict(planned.use.input), seen.workspace)
        alike = sum(call.input.get(key) == value for key, value in given.items())
        if alike == len(given):
            return index
        if alike > most:
            best = index
            most = alike
    return best


def _described(use: ToolUse) -> str:
    for key in _SUBJECTS:
        if key in use.input:
            subject = head(" ".join(str(use.input[key]).split()), _SHOWN)
            return f"{use.tool}({subject})"
    return use.tool
