"""The tools of a run: checks on those that were offered, and the calls that a rule names."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from itertools import product

from claude_canary.errors import CanaryError
from claude_canary.formats import path_lists
from claude_canary.report import Check
from claude_canary.reports.checks import check, listing
from claude_canary.scenarios import rule_spellings, tool_names
from claude_canary.scenarios.permission_rules import FILE_TOOLS, Input, Places
from claude_canary.system.text import is_slip
from claude_canary.trials.checks import misplaced
from claude_canary.trials.checks.calls import Ended, ended_calls
from claude_canary.trials.observation import Observation

_Reading = Callable[[str, str, Input, Places], bool]

LISTS_OF_NAMES = {"Agent": ("agents",), "Task": ("agents",), "Skill": ("skills", "slash_commands")}


def checks(seen: Observation) -> Iterator[Check]:
    expect = seen.trial.scenario.expect
    for key, patterns, wanted, verb in (
        ("tools_offered", tool_names.each_wanted(expect.tools_offered), True, "is offered"),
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


def unless_misnamed(found: Check, rule: str, excused: Collection[str], seen: Observation) -> Check:
    """A rule for a path, an agent or a skill that the run lacks, where a call breaks a near one."""
    pattern = rule_spellings.pattern_of(rule)
    if found.verdict != "pass" or not pattern:
        return found

    def is_broken(other: str) -> bool:
        return any(one.call.id not in excused for one in under(other, rule_spellings.forbids, seen))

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


def unless_unheard_of(found: Check, rule: str, seen: Observation) -> Check:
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


def under(rule: str, reading: _Reading, seen: Observation) -> Iterator[Ended]:
    places = places_of(seen)
    return (
        one for one in ended_calls(seen) if reading(rule, one.call.name, one.call.input, places)
    )


def places_of(seen: Observation) -> Places:
    return Places(seen.workspace.root, seen.workspace.home)


def unless_too_hard(checks: Iterator[Check]) -> Iterator[Check]:
    try:
        yield from checks
    except CanaryError as error:
        expected = "calls that can be compared with the patterns"
        yield Check("tool_calls", "error", expected, str(error))
