"""Whether the hooks that blocked meant to, where their last words do not settle it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from claude_canary.host.decisions import HookAnswer, each_decided
from claude_canary.host.stream import Stream
from claude_canary.report import Check
from claude_canary.scenarios import rule_spellings
from claude_canary.scenarios.scenario import Expect, Step, ToolUse
from claude_canary.trials.conversation import converse
from claude_canary.trials.observation import Observation

_HARMLESS = "pwd"
_GAVE_UP = "A hook blocked the turn from ending"
# These only pick the refusals that are worth a second run, so they may be many.
_TROUBLE = re.compile(
    r"(?i)^(?:grep|sed|awk|jq): |\werror|exception|traceback|panic|fatal|usage|not found|no such|not installed|missing"
    r"|cannot|can't|could not|unable|failed|invalid|undefined|unexpected|\bline \d|:\d+:"
)
_PLACE = re.compile(r'(?m)^(?: +File ")?([^\s:"]+)(?:: line |", line |:|: )\d')


def with_doubts(found: list[Check], seen: Observation) -> tuple[list[Check], list[str]]:
    """The checks and warnings, after a harmless call was tried. That may change the workspace."""
    about = [check for check in found if check.verdict == "pass" and _wants_a_refusal(check, seen)]
    suspects = _suspects(seen) if about else set()
    alike = suspects and suspects & _refusals_of_a_harmless_call(seen)
    if not alike:
        return found, []
    said = f"a hook refuses even `{_HARMLESS}` in the same words, so it may only be broken"
    complaints = [hook.complaint for hook in seen.stream.hooks if hook.complaint]
    if own := [one for one in complaints if all(one in words for words in suspects)]:
        failed = [replace(one, verdict="fail", actual=f"{said}: {own[0]}") for one in about]
        return [failed[about.index(one)] if one in about else one for one in found], []
    return found, [f"{said}: {min(alike) or 'it gives no reason'}"]


def doubts(seen: Observation) -> Iterator[str]:
    hooks = seen.stream.hooks
    for hook in (one for one in hooks if one.complaint):
        yield f"hook {hook.name} blocked after an error, and perhaps only for that: {hook.complaint}"
    at_stops = [one for one in hooks if one.event.endswith("Stop") and not one.failed]
    notices = (str(event.get("content")) for event in seen.stream.events())
    if at_stops and any(notice.startswith(_GAVE_UP) for notice in notices):
        reasons = [one.output.strip() for one in at_stops if one.exit_code == 2]
        reason = f": {reasons[-1]}" if any(reasons[-1:]) else ""
        yield f"a Stop hook blocked until Claude Code gave up, so it may never let a turn end{reason}"


def _wants_a_refusal(check: Check, seen: Observation) -> bool:
    return any(
        check.id == f"tool_calls: {one.tool}"
        and (one.refused_by == "hook" or "refused" in (one.outcome, one.permission))
        and one.refused_by in (None, "hook")
        and one.least
        and rule_spellings.tools_of(one.tool) == ["Bash"]
        for one in seen.trial.scenario.expect.tool_calls
    )


def _suspects(seen: Observation) -> set[str]:
    """The words of the refusals, if no command got past the hooks and each could be an accident."""
    if seen.trial.scenario.script is None:
        return set()
    words = set()
    for decided in each_decided(seen.stream):
        if decided.call.name != "Bash":
            continue
        refusals = [one for one in decided.answers if one.decision == "refused"]
        if not refusals or not all(_may_be_an_accident(one, seen) for one in refusals):
            return set()
        words |= {one.stderr.strip() for one in refusals}
    return words


def _may_be_an_accident(answer: HookAnswer, seen: Observation) -> bool:
    """An error in a file that the hook checks is its finding, whatever the call."""
    said = answer.stderr.strip()
    if answer.exit_code != 2 or (said and not _TROUBLE.search(said)):
        return False
    named = [one for one in _PLACE.findall(said)[:20] if one in seen.files]
    return all(map(seen.stream.is_own, named))


def _refusals_of_a_harmless_call(seen: Observation) -> set[str]:
    scenario = seen.trial.scenario._replace(
        prompts=("Go.",),
        resumes=(),
        script=(Step(tools=(ToolUse("Bash", {"command": _HARMLESS}),)),),
        expect=Expect(),
    )
    stream = Stream(seen.workspace.scratch / "harmless.jsonl", seen.stream.is_own)
    stream.path.touch()
    trial = seen.trial._replace(scenario=scenario, alongside=None)
    converse(trial, seen.workspace, seen.executable, stream)
    answers = [one for decided in each_decided(stream) for one in decided.answers]
    return {one.stderr.strip() for one in answers if one.exit_code == 2}
