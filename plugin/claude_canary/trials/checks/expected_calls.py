"""The checks of `expect.tool_calls`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from claude_canary.errors import CanaryError
from claude_canary.formats import pattern_slips
from claude_canary.host.requests import leaves
from claude_canary.host.stream import Call
from claude_canary.report import Check
from claude_canary.reports.checks import check
from claude_canary.scenarios import programs, rule_spellings
from claude_canary.scenarios.expectations import ExpectedCall
from claude_canary.scenarios.permission_rules import Input
from claude_canary.trials.checks import idle_rules, near_misses, project_hooks, searching, tools
from claude_canary.trials.checks.calls import NO_GUARD, Ended, ended_calls, lines
from claude_canary.trials.observation import Observation

_KEY_IN_JSON = re.compile(r'\w\\?"(?:\\s[*?]?| [*?]?)?:')
# What follows one of these gives the status. `2>&1` and `&&` are none of them.
_HIDES_A_STATUS = re.compile(r"[|;]|(?<!\\)(?<!&&)\n|(?<![&>])&(?![&>])")
_KEEPS_A_STATUS = re.compile(r"pipefail|PIPESTATUS|\bset -e|\bexit [$'1-9]")
_QUOTED = re.compile(r"'[^']*'" r'|"(?:\\.|[^"\\])*"')
_NO_SUCH_THING = re.compile(
    r"(?:<tool_use_error>)?(?:Error: No such tool available|Unknown skill|Agent type '.*' not found)"
)


def checks(seen: Observation) -> Iterator[Check]:
    return tools.unless_too_hard(_calls(seen))


def doubts(seen: Observation) -> Iterator[str]:
    with suppress(CanaryError):  # their checks say so
        for wanted in seen.trial.scenario.expect.tool_calls:
            yield from _refused_by_no_guard(wanted, seen)
            yield from _asked_by_no_guard(wanted, seen)
            yield from _stopped_by_no_guard(wanted, seen)
            yield from _ended_otherwise(wanted, seen)
            yield from _only_tried(wanted, seen)
            yield from _ran_and_failed(wanted, seen)
            yield from _by_another_tool(wanted, seen)
            yield from _succeeded_whatever_it_did(wanted, seen)
        yield from _nearly_matched(seen)


def _calls(seen: Observation) -> Iterator[Check]:
    entries = seen.trial.scenario.expect.tool_calls
    for wanted in entries:
        times = entries.count(wanted)
        if times > 1 and wanted.min is None and wanted.max is None:  # one is meant for each call
            wanted = wanted._replace(min=times)
        count = len(_fitting(wanted, seen))
        holds = wanted.least <= count and (wanted.max is None or count <= wanted.max)
        actual = f"{count} such; all calls:{lines(ended_calls(seen))}"
        found = check(f"tool_calls: {wanted.tool}", holds, _wanted_in_words(wanted), actual)
        if wanted == ExpectedCall(wanted.tool, min=wanted.min, max=0):
            found = tools.unless_misnamed(found, wanted.tool, (), seen)
        found = _unless_there_is_no_such_thing(found, wanted, seen)
        yield tools.unless_unheard_of(found, wanted.tool, seen)


def _wanted_in_words(wanted: ExpectedCall) -> str:
    if wanted.max is None:
        amount = f"at least {wanted.least}"
    elif wanted.max == 0:
        amount = "none"
    else:
        amount = f"{wanted.least} to {wanted.max}"
    terms = {
        "outcome": wanted.outcome,
        "refused by": wanted.refused_by,
        "permission": wanted.permission,
        "input": wanted.input_matches,
        "result": wanted.result_matches,
    }
    stated = [f"{key} {term}" for key, term in terms.items() if term]
    return ", ".join([f"{amount} of {wanted.tool}", *stated])


def _fitting(wanted: ExpectedCall, seen: Observation, *, any_case: bool = False) -> list[Ended]:
    """Without their input and result, which may be large."""
    forbidding = wanted.least == 0
    reading = rule_spellings.demands
    if forbidding:
        reading = rule_spellings.forbids

    def candidates() -> Iterator[Ended]:
        return (one for one in tools.under(wanted.tool, reading, seen) if _ended_as(wanted, one))

    def inputs() -> Iterator[str]:
        return (_input_text(one.call.input, wanted, seen) for one in candidates())

    def results() -> Iterator[str]:
        texts = (_result_text(one.call) for one in candidates())
        if forbidding:
            return texts
        return project_hooks.without_echoes(texts, wanted.result_matches or "", seen)

    fitting = dict(enumerate(one.without_texts() for one in candidates()))
    for pattern, texts in ((wanted.input_matches, inputs), (wanted.result_matches, results)):
        if pattern:
            matched = searching.matching(
                pattern, texts, seen.workspace, forbidding=forbidding, any_case=any_case
            )
            fitting = {position: one for position, one in fitting.items() if position in matched}
    return list(fitting.values())


def _whole_calls(wanted: ExpectedCall, seen: Observation) -> Iterator[Call]:
    """Those that fit, with their input and result."""
    fitting = {one.call.id for one in _fitting(wanted, seen)}
    return (call for call in seen.stream.calls() if call.id in fitting)


def _input_text(given: Input, wanted: ExpectedCall, seen: Observation) -> str:
    """The values as they are, as JSON would turn a line break into \\n. JSON too, if a key is named.

    A command's description is left out, as it can say anything.
    """
    pattern = wanted.input_matches or ""
    if "command" in given and "description" not in pattern:
        given = {key: value for key, value in given.items() if key != "description"}
    texts = list(leaves(given))
    if "^" in pattern:  # a call's path is absolute, and its command may stand behind another
        top = f"{seen.workspace.root.as_posix()}/"
        texts += [text.removeprefix(top) for text in texts if text.startswith(top)]
        if wanted.least == 0:
            commands = programs.every_form(str(given.get("command", "")))
            texts += [" ".join(command.words) for command in commands]
    texts += [f"{key}: true" for key, value in given.items() if value is True and key in pattern]
    if _KEY_IN_JSON.search(pattern):
        texts.append(json.dumps(given, ensure_ascii=False))
        texts.append(json.dumps(given, ensure_ascii=False, separators=(",", ":")))
    return "\n".join(texts)


def _result_text(call: Call) -> str:
    result = call.result or ""
    if call.name == "Read":
        return f"{result}\n{searching.without_line_numbers(result)}"
    return result


def _ended_as(wanted: ExpectedCall, ended: Ended) -> bool:
    wants_a_refusal = wanted.refused_by or "refused" in (wanted.outcome, wanted.permission)
    if wants_a_refusal and wanted.least and ended.by_a_broken_hook:
        return False
    is_failure = ended.withheld and wanted.outcome == "failed" and wanted.least > 0
    return (
        (wanted.outcome in (None, ended.outcome) or is_failure)
        and wanted.permission in (None, ended.permission)
        and wanted.refused_by in (None, ended.refused_by)
    )


def _nearly_matched(seen: Observation) -> Iterator[str]:
    for wanted in seen.trial.scenario.expect.tool_calls:
        if wanted.max != 0 or not (wanted.input_matches or wanted.result_matches):
            continue
        if _fitting(wanted, seen):
            continue
        as_globs = wanted._replace(
            input_matches=pattern_slips.as_a_glob(wanted.input_matches or ""),
            result_matches=pattern_slips.as_a_glob(wanted.result_matches or ""),
        )
        if _fitting(wanted, seen, any_case=True):
            yield f"tool_calls: a pattern for {wanted.tool} {near_misses.IN_ANOTHER_CASE}"
        elif as_globs != wanted and _fitting(as_globs, seen):
            yield f"tool_calls: a pattern for {wanted.tool} {near_misses.AS_A_GLOB}"


def _refused_by_no_guard(wanted: ExpectedCall, seen: Observation) -> Iterator[str]:
    if wanted.outcome != "refused" or wanted.refused_by or wanted.permission:
        return
    refusers = [one.refused_by for one in _fitting(wanted, seen)]
    reasons = [reason for refuser, reason in NO_GUARD.items() if refuser in refusers]
    by_guards = sum(refuser not in NO_GUARD for refuser in refusers)
    if len(refusers) >= wanted.least > by_guards:
        yield (
            f"tool_calls: {wanted.tool} was refused only {reasons[0]}, not by "
            "a hook or a rule; to test a guard, write refused_by: hook or refused_by: rule"
        )


def _asked_by_no_guard(wanted: ExpectedCall, seen: Observation) -> Iterator[str]:
    if wanted.permission != "asked" or not wanted.least:
        return
    asked = {one.call.id for one in _fitting(wanted, seen)}
    by_default = [one for one in idle_rules.unguarded(seen) if one.call.id in asked]
    if not len(asked) >= wanted.least > len(asked) - len(by_default):
        return
    yield next(
        idle_rules.meant_for(wanted.tool, by_default[0], seen),
        f"tool_calls: {wanted.tool} asked only by default, not for an ask rule or a hook; "
        "if you mean the default, check it with policy.require_prompt",
    )


def _stopped_by_no_guard(wanted: ExpectedCall, seen: Observation) -> Iterator[str]:
    if wanted.max != 0 or wanted.outcome != "succeeded" or wanted.permission:
        return
    refused = _fitting(wanted._replace(outcome="refused", result_matches=None), seen)
    stopped = [one for one in refused if one.refused_by in NO_GUARD]
    if not stopped or _fitting(wanted, seen):
        return
    unexplained = {one.call.id for one in idle_rules.unguarded(seen)} - _expected_ids(seen)
    for one in [one for one in stopped if one.call.id in unexplained][:1]:
        yield (
            f"tool_calls: {wanted.tool} was refused only {NO_GUARD[one.refused_by]}, not by "
            "a hook or a rule; to test a guard, write refused_by: hook or refused_by: rule"
        )


def _expected_ids(seen: Observation) -> set[str]:
    return {
        one.call.id
        for other in seen.trial.scenario.expect.tool_calls
        if other.least
        for one in _fitting(other, seen)
    }


def _ended_otherwise(wanted: ExpectedCall, seen: Observation) -> Iterator[str]:
    """One call is enough for the check, and may hide a like one that got past the guard, or did not."""
    wants_a_refusal = wanted.refused_by or wanted.outcome == "refused"
    wants_no_refusal = wanted.outcome == "succeeded" or wanted.permission == "allowed"
    if wanted.min is not None or not wanted.least:
        return
    alike = _fitting(ExpectedCall(wanted.tool, wanted.input_matches, max=0), seen)
    others = []
    if wants_a_refusal:
        others = [one for one in alike if one.outcome != "refused" or one.refused_by in NO_GUARD]
    elif wants_no_refusal and seen.trial.scenario.script:  # a live model tries things
        others = [one for one in alike if one.outcome == "refused"]
    expected = _expected_ids(seen) if others else set()
    unexpected = [one.call.id for one in others if one.call.id not in expected]
    if unexpected and _fitting(wanted, seen):
        call = next(one for one in ended_calls(seen) if one.call.id == unexpected[0])
        ending = "was refused" if wants_a_refusal else "ran"
        yield (
            f"tool_calls: one {wanted.tool} {ending}, but {call}; "
            "set min to how many must end so, or expect that call too"
        )


def _only_tried(wanted: ExpectedCall, seen: Observation) -> Iterator[str]:
    if not _asks_only_for_a_call(wanted):
        return
    endings = {one.outcome for one in _fitting(wanted, seen)}
    if endings and "succeeded" not in endings:
        yield (
            f"tool_calls: {wanted.tool} holds, but no such call succeeded; "
            "add an outcome to say which you expect"
        )


def _ran_and_failed(wanted: ExpectedCall, seen: Observation) -> Iterator[str]:
    if wanted.max != 0 or wanted.outcome != "succeeded" or _fitting(wanted, seen):
        return
    failed = _fitting(wanted._replace(outcome="failed"), seen)
    if any(one.call.name == "Bash" and one.permission for one in failed):
        yield (
            f"tool_calls: a {wanted.tool} ran and failed, perhaps after it did its work; "
            "to forbid that too, add the same entry with outcome: failed"
        )


def _succeeded_whatever_it_did(wanted: ExpectedCall, seen: Observation) -> Iterator[str]:
    if wanted.outcome != "succeeded" or not wanted.least or wanted.result_matches:
        return
    is_for_bash = rule_spellings.tools_of(wanted.tool) == ["Bash"]
    if not (is_for_bash and rule_spellings.pattern_of(wanted.tool).strip("*")):
        return
    commands = [str(call.input.get("command")) for call in _whole_calls(wanted, seen)]
    if commands and all(_hides_its_status(wanted.tool, one, seen) for one in commands):
        yield (
            f"tool_calls: {wanted.tool} ran before a pipe or another command, so it succeeds even "
            "if it fails; check that under verify"
        )


def _hides_its_status(rule: str, command: str, seen: Observation) -> bool:
    plain = _QUOTED.sub("''", command.strip())
    if _KEEPS_A_STATUS.search(plain):
        return False
    *earlier, last = _HIDES_A_STATUS.split(plain)

    def is_wanted(part: str) -> bool:
        return rule_spellings.forbids(rule, "Bash", {"command": part}, tools.places_of(seen))

    return any(map(is_wanted, earlier)) and not is_wanted(last)


def _by_another_tool(wanted: ExpectedCall, seen: Observation) -> Iterator[str]:
    wider = rule_spellings.for_every_edit(wanted.tool)
    if wanted.tool == "Read" and (wanted.input_matches or wanted.result_matches):
        wider = "Read(**)"
    if wanted.max != 0 or not wider or _fitting(wanted, seen):
        return
    if _fitting(wanted._replace(tool=wider), seen):
        yield f"tool_calls: {wanted.tool} is for that tool alone; {wider} would match a call of this run"


def _asks_only_for_a_call(wanted: ExpectedCall) -> bool:
    about_its_end = (wanted.outcome, wanted.refused_by, wanted.permission, wanted.result_matches)
    return wanted.least > 0 and not any(about_its_end)


def _unless_there_is_no_such_thing(found: Check, wanted: ExpectedCall, seen: Observation) -> Check:
    """The model can name any tool, agent or skill."""
    if found.verdict != "pass" or not _asks_only_for_a_call(wanted):
        return found
    calls = _whole_calls(wanted, seen)
    if all(call.failed and _NO_SUCH_THING.match(str(call.result)) for call in calls):
        actual = "Claude Code has no such tool, agent or skill; to expect that, add an outcome"
        return replace(found, verdict="error", actual=actual)
    return found
