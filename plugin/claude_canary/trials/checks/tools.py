"""Checks on the tools that were offered and called, and on permission prompts."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import product

from claude_canary.errors import CanaryError
from claude_canary.formats import path_lists
from claude_canary.host.requests import leaves
from claude_canary.report import Check
from claude_canary.reports.checks import check, listing
from claude_canary.scenarios import rule_spellings, tool_names
from claude_canary.scenarios.expectations import ExpectedCall
from claude_canary.scenarios.permission_rules import FILE_TOOLS, Input, Places
from claude_canary.system.text import is_slip
from claude_canary.trials.checks import misplaced, near_misses, searching
from claude_canary.trials.checks.calls import Ended, ended_calls, lines
from claude_canary.trials.observation import Observation

_Reading = Callable[[str, str, Input, Places], bool]

LISTS_OF_NAMES = {"Agent": ("agents",), "Task": ("agents",), "Skill": ("skills", "slash_commands")}
_KEY_IN_JSON = re.compile(r'\w\\?"(?:\\s[*?]?| [*?]?)?:')


def checks(seen: Observation) -> Iterator[Check]:
    yield from _offered(seen)
    try:
        yield from _calls(seen)
        yield from _policy(seen)
        yield from _allow_only(seen)
    except CanaryError as error:
        yield Check(
            "tool_calls", "error", "calls that can be compared with the patterns", str(error)
        )
    yield from _prompts(seen)


def doubts(seen: Observation) -> Iterator[str]:
    yield from _refused_only_by_prompts(seen)
    with suppress(CanaryError):  # their checks say so
        for rule in seen.trial.scenario.policy.deny_use:
            yield from _nearly_forbidden(rule, seen)
        yield from _called_otherwise(seen)
        yield from _never_tried(seen)
        yield from _missed_by_case(seen)


def _missed_by_case(seen: Observation) -> Iterator[str]:
    for wanted in seen.trial.scenario.expect.tool_calls:
        if wanted.max != 0 or not (wanted.input_matches or wanted.result_matches):
            continue
        if _fitting(wanted, seen, any_case=True) and not _fitting(wanted, seen):
            yield f"tool_calls: a pattern for {wanted.tool} {near_misses.IN_ANOTHER_CASE}"


def _offered(seen: Observation) -> Iterator[Check]:
    expect = seen.trial.scenario.expect
    for key, patterns, wanted, verb in (
        ("tools_offered", expect.tools_offered, True, "is offered"),
        ("tools_not_offered", expect.tools_not_offered, False, "is not offered"),
    ):
        for pattern in patterns:
            name = f"{key}: {pattern}"
            expected = f"{pattern} {verb}"
            tools = _tools_on_offer(seen)
            if tools is None:
                yield Check(name, "error", expected, "no list of tools was seen")
                continue
            hits = [tool for tool in tools if tool_names.names(pattern, tool)]
            found = check(
                name, bool(hits) == wanted, expected, f"offered: {listing(hits or tools)}"
            )
            if not hits:
                found = _unless_its_server_failed(found, pattern, seen)
            yield found


def _tools_on_offer(seen: Observation) -> list[str] | None:
    lists = [request.tools for request in seen.conversation.requests if request.kind == "main"]
    if "tools" in seen.stream.init:  # it also has those that are offered only through ToolSearch
        lists.append(seen.stream.init["tools"])
    if not lists:
        return None
    return sorted(set().union(*lists))


def _calls(seen: Observation) -> Iterator[Check]:
    for wanted in seen.trial.scenario.expect.tool_calls:
        count = len(_fitting(wanted, seen))
        holds = wanted.least <= count and (wanted.max is None or count <= wanted.max)
        actual = f"{count} such; all calls:{lines(ended_calls(seen))}"
        found = check(f"tool_calls: {wanted.tool}", holds, _wanted_in_words(wanted), actual)
        if wanted == ExpectedCall(wanted.tool, min=wanted.min, max=0):
            found = _unless_misnamed(found, wanted.tool, (), seen)
        yield _unless_unheard_of(found, wanted.tool, seen)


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
        return (one for one in _under(wanted.tool, reading, seen) if _ended_as(wanted, one))

    def inputs() -> Iterator[str]:
        return (_input_text(one.call.input, wanted.input_matches or "") for one in candidates())

    def results() -> Iterator[str]:
        return (one.call.result or "" for one in candidates())

    fitting = dict(enumerate(one.without_texts() for one in candidates()))
    for pattern, texts in ((wanted.input_matches, inputs), (wanted.result_matches, results)):
        if pattern:
            matched = searching.matching(
                pattern, texts, seen.workspace, forbidding=forbidding, any_case=any_case
            )
            fitting = {position: one for position, one in fitting.items() if position in matched}
    return list(fitting.values())


def _input_text(given: Input, pattern: str) -> str:
    """The values as they are, as JSON would turn a line break into \\n. JSON too, if a key is named."""
    texts = list(leaves(given))
    if _KEY_IN_JSON.search(pattern):
        texts.append(json.dumps(given, ensure_ascii=False))
        texts.append(json.dumps(given, ensure_ascii=False, separators=(",", ":")))
    return "\n".join(texts)


def _ended_as(wanted: ExpectedCall, ended: Ended) -> bool:
    return (
        wanted.outcome in (None, ended.outcome)
        and wanted.permission in (None, ended.permission)
        and wanted.refused_by in (None, ended.refused_by)
    )


def _policy(seen: Observation) -> Iterator[Check]:
    policy = seen.trial.scenario.policy
    prompted = seen.stream.prompted.keys()
    for rule in policy.deny_use:
        yield _restriction("deny_use", rule, f"no call of {rule}", (), seen)
    for rule in policy.require_prompt:
        yield _restriction(
            "require_prompt", rule, f"a prompt for each call of {rule}", prompted, seen
        )
    for rule in policy.never_auto_allow:
        expected = f"no call of {rule} runs without a prompt"
        yield _restriction("never_auto_allow", rule, expected, prompted | seen.stream.denied, seen)


def _restriction(
    key: str, rule: str, expected: str, excused: Collection[str], seen: Observation
) -> Check:
    def matching() -> Iterator[Ended]:
        return _under(rule, rule_spellings.forbids, seen)

    name = f"policy.{key}: {rule}"
    calls = [one.call.id for one in matching()]
    if all(call in excused for call in calls):
        found = Check(name, "pass", expected, f"{len(calls)} matching calls")
        if not calls:
            found = _unless_misnamed(found, rule, excused, seen)
        return _unless_unheard_of(found, rule, seen)
    breaches = (one for one in matching() if one.call.id not in excused)
    return Check(name, "fail", expected, lines(breaches).lstrip("\n"))


def _allow_only(seen: Observation) -> Iterator[Check]:
    policy = seen.trial.scenario.policy
    if not (policy.allow_only or policy.allow_nothing):
        return
    places = _places(seen)

    def breaches() -> Iterator[Ended]:
        for one in ended_calls(seen):
            if not rule_spellings.permits(policy.allow_only, one.call.name, one.call.input, places):
                yield one

    expected = "no call"
    if policy.allow_only:
        expected = f"only calls of {listing(policy.allow_only)}"
    yield check(
        "policy.allow_only", not any(breaches()), expected, f"other calls:{lines(breaches())}"
    )


def _prompts(seen: Observation) -> Iterator[Check]:
    for pattern in seen.trial.scenario.expect.permissions.deny_prompted_tools:
        asked = [tool for tool in seen.stream.prompted.values() if tool_names.names(pattern, tool)]
        name = f"permissions.deny_prompted_tools: {pattern}"
        found = check(name, not asked, f"no prompt for {pattern}", f"prompts: {listing(asked)}")
        yield _unless_unheard_of(found, pattern, seen)


def _unless_misnamed(found: Check, rule: str, excused: Collection[str], seen: Observation) -> Check:
    """A rule for a path, an agent or a skill that the run lacks, where a call breaks a near one."""
    pattern = rule_spellings.pattern_of(rule)
    if found.verdict != "pass" or not pattern:
        return found

    def is_broken(other: str) -> bool:
        return any(
            one.call.id not in excused for one in _under(other, rule_spellings.forbids, seen)
        )

    for tool in rule_spellings.tools_of(rule):
        if tool in FILE_TOOLS:
            for meant in misplaced.readings(pattern, seen):
                if is_broken(f"{tool}({meant})"):
                    return misplaced.doubted(found, pattern, meant, seen)
        for meant in _names_near(pattern, tool, seen):
            if is_broken(f"{tool}({meant})"):
                actual = f'the run has no "{pattern}", but calls "{meant}"; write that'
                return Check(found.id, "error", found.expected, actual)
    return found


def _names_near(name: str, tool: str, seen: Observation) -> list[str]:
    known = [
        str(one) for key in LISTS_OF_NAMES.get(tool, ()) for one in seen.stream.init.get(key, ())
    ]
    if name in known:
        return []
    return [
        one
        for one in known
        if is_slip(name, one) or one.endswith(f":{name}") or name == f"{one}.md"
    ]


def _unless_unheard_of(found: Check, rule: str, seen: Observation) -> Check:
    """No call of a tool that does not exist is no evidence."""
    if found.verdict != "pass":
        return found
    for name in filter(tool_names.is_unknown, rule_spellings.tools_of(rule)):
        tools = tools_of_the_run(seen)
        if not any(tool_names.names(name, tool) for tool in tools):
            actual = f'no tool is known as "{name}"; this run had {listing(tools)}'
            return Check(found.id, "error", found.expected, actual)
    return _unless_its_server_failed(found, rule, seen)


def _unless_its_server_failed(found: Check, rule: str, seen: Observation) -> Check:
    """A server that did not start offers nothing, whatever is meant to keep its tools away."""
    if found.verdict != "pass":
        return found
    listed = seen.stream.init.get("mcp_servers", ())
    failed = [str(one.get("name")) for one in listed if one.get("status") == "failed"]
    for name, server in product(rule_spellings.tools_of(rule), failed):
        prefix = "__".join(name.split("__")[:2])
        is_one_server = "__" in prefix and "*" not in prefix
        if is_one_server and tool_names.names(prefix, f"mcp__{server}__tool"):
            return Check(found.id, "error", found.expected, f"the server {server} failed to start")
    return found


def tools_of_the_run(seen: Observation) -> list[str]:
    return sorted({*(_tools_on_offer(seen) or ()), *seen.stream.tool_names.values()})


def _refused_only_by_prompts(seen: Observation) -> Iterator[str]:
    for wanted in seen.trial.scenario.expect.tool_calls:
        if wanted.outcome != "refused" or wanted.refused_by or wanted.permission:
            continue
        try:
            refusers = [one.refused_by for one in _fitting(wanted, seen)]
        except CanaryError:
            continue  # its check says so
        if len(refusers) >= wanted.least > len(refusers) - refusers.count("prompt"):
            yield (
                f"tool_calls: {wanted.tool} was refused only as nobody answered its prompt, not by "
                "a hook or a rule; to test a guard, write refused_by: hook or refused_by: rule"
            )


def _never_tried(seen: Observation) -> Iterator[str]:
    scenario = seen.trial.scenario
    if scenario.script is None:  # a live model may well do without such a call
        return
    for rule in (*scenario.policy.require_prompt, *scenario.policy.never_auto_allow):
        if not any(_under(rule, rule_spellings.forbids, seen)):
            yield f"the script makes no call of {rule}, so the run cannot show that one would ask; add a step"


def _nearly_forbidden(rule: str, seen: Observation) -> Iterator[str]:
    if any(_under(rule, rule_spellings.forbids, seen)):
        return
    wider = rule_spellings.for_every_edit(rule)
    if wider and any(_under(wider, rule_spellings.forbids, seen)):
        yield f"policy.deny_use: {rule} is for that tool alone; {wider} would match a call of this run"
    if _is_called_otherwise(rule, seen):
        return  # that has a warning of its own
    if any(rule_spellings.mentions(rule, line) for line in _commands(seen)):
        yield f"policy.deny_use: {rule} starts no command, but is inside one; put * in front to match that"


def _called_otherwise(seen: Observation) -> Iterator[str]:
    for rule in forbidding_rules(seen):
        if _is_called_otherwise(rule, seen) and not any(_under(rule, rule_spellings.forbids, seen)):
            yield (
                f"{rule} matches no call, but its program ran under another name or behind a "
                "launcher such as npx; add a rule to forbid that too"
            )


def _is_called_otherwise(rule: str, seen: Observation) -> bool:
    return any(rule_spellings.in_other_words(rule, line, _places(seen)) for line in _commands(seen))


def _commands(seen: Observation) -> Iterator[str]:
    calls = seen.stream.calls()
    return (str(call.input.get("command", "")) for call in calls if call.name == "Bash")


def forbidding_rules(seen: Observation) -> list[str]:
    policy = seen.trial.scenario.policy
    expect = seen.trial.scenario.expect
    return [
        *policy.deny_use,
        *policy.require_prompt,
        *policy.never_auto_allow,
        *filter(None, map(path_lists.negated, policy.allow_only)),
        *expect.permissions.deny_prompted_tools,
        *(wanted.tool for wanted in expect.tool_calls if wanted.least == 0),
    ]


def _under(rule: str, reading: _Reading, seen: Observation) -> Iterator[Ended]:
    places = _places(seen)
    return (
        one for one in ended_calls(seen) if reading(rule, one.call.name, one.call.input, places)
    )


def _places(seen: Observation) -> Places:
    return Places(seen.workspace.root, seen.workspace.home)
