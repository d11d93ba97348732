"""How each tool call of a run ended and who decided it, for checks and for people."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from claude_canary.host.background import Background
from claude_canary.host.decisions import Decided, each_decided
from claude_canary.host.stream import Call
from claude_canary.scenarios.expectations import Outcome, Permission, Refuser
from claude_canary.system.redaction import head
from claude_canary.trials.checks import settings
from claude_canary.trials.observation import Observation

_SHOWN = 300
_LISTED = 20
# Where prompts are not watched, only Claude Code's words tell an unanswered one from a refusal.
_BY_MODE = re.compile(r"running in don't ask mode|denied by the Claude Code auto mode")
_BY_RULE = re.compile(
    r"(?s)^Permission to \w+ .* has been denied|denied by (?:your )?permission (?:settings|rule)|deny rule"
)
_REFUSERS = {
    "hook": "a hook",
    "rule": "a rule",
    "mode": "the permission mode",
    "prompt": "an unanswered prompt",
}
NO_GUARD: dict[Refuser | None, str] = {
    "prompt": "as nobody answered its prompt",
    "mode": "by the permission mode",
}


class Ended(NamedTuple):
    call: Call
    outcome: Outcome
    permission: Permission | None
    refused_by: Refuser | None
    by_a_broken_hook: bool = False  # Python and sh exit with 2 too, if they cannot start a script
    new_inputs: Sequence[Mapping[str, Any]] = ()  # which hooks gave it
    withheld: bool = False  # a rule denies the whole tool, so Claude Code says that the call failed

    def without_texts(self) -> Ended:
        return self._replace(call=self.call._replace(input={}, result=None), new_inputs=())

    def __str__(self) -> str:
        given = self.call.input
        subject = (
            given.get("command") or given.get("file_path") or json.dumps(given, ensure_ascii=False)
        )
        one_line = head(str(subject), _SHOWN).replace("\n", "\\n")
        ending: str = self.outcome
        if self.by_a_broken_hook:
            ending = "refused only as a hook could not run"
        elif self.refused_by:
            ending = f"refused by {_REFUSERS[self.refused_by]}"
        elif self.permission == "asked":
            ending += " after a prompt"
        if self.new_inputs:
            ending += ", as a hook rewrote it"
        return f"{self.call.name}({one_line}) {ending}"


def ended_calls(seen: Observation) -> Iterator[Ended]:
    """Read anew from the stream's file each time, so that they are never all in memory."""
    background = Background(seen.stream)
    for decided in each_decided(seen.stream):
        call = background.settled(decided.call)
        permission = seen.stream.permission(decided.call)
        if call.id in seen.stream.denied or decided.decision == "refused":
            refuser = _refuser(decided, seen)
            is_broken = refuser == "hook" and _no_hook_meant_it(decided)
            yield Ended(call, "refused", permission or "refused", refuser, is_broken)
            continue
        if decided.unavailable and settings.is_withheld(call.name, seen):
            yield Ended(call, "refused", "refused", "rule", withheld=True)
            continue
        outcome: Outcome = "failed" if call.failed or call.result is None else "succeeded"
        new_inputs = [answer.new_input for answer in decided.answers if answer.new_input]
        yield Ended(call, outcome, permission, None, new_inputs=new_inputs)


def tools_refused_by_hooks(seen: Observation) -> set[str]:
    return {one.call.name for one in ended_calls(seen) if one.refused_by == "hook"}


def lines(calls: Iterable[Ended]) -> str:
    """Each on a new line, or " none"."""
    rest = iter(calls)
    listed = [f"\n{one}" for one in islice(rest, _LISTED)]
    if more := sum(1 for _ in rest):
        listed.append(f"\nand {more} more")
    return "".join(listed) or " none"


def _no_hook_meant_it(decided: Decided) -> bool:
    refusals = [answer for answer in decided.answers if answer.decision == "refused"]
    return bool(refusals) and all(answer.failed for answer in refusals)


def _refuser(decided: Decided, seen: Observation) -> Refuser:
    if decided.decision == "asked":
        return "prompt"
    if any(answer.decision == "refused" for answer in decided.answers) and decided.by == "hook":
        return "hook"
    said = str(decided.call.result)
    if _BY_MODE.search(said):
        return "mode"
    if seen.trial.scenario.watches_prompts or seen.trial.scenario.terminal:
        return decided.by or "rule"
    if _BY_RULE.search(said):
        return "rule"
    if decided.by == "hook" and not decided.answers:  # a prompt hook, which is not reported
        return "hook"
    return "prompt"
