"""The tools of a run: checks on those that were offered, and the calls that a rule names."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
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
_NOT_CONNECTED = {
    "failed": "failed to start",
    "pending": "had not connected yet",
    "needs-auth": "needs a login",
}
_SEARCH = re.compile(r"\b(?:grep|rg)\b")
_FILE_OF_A_HIT = re.compile(r"(?m)^([^\n:]{1,255}):(?!0$)")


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
                found = _unless_a_server_is_missing(found, pattern, seen)
            yield found


def _unless_a_server_is_missing(found: Check, pattern: str, seen: Observation) -> Check:
    """One that has not connected offers nothing. Where a tool is wanted, that is a failure all the same."""
    servers = ["__".join(name.split("__")[:2]) for name in tool_names.alternatives(pattern)]
    for one in seen.stream.init.get("mcp_servers", ()):
        tool = f"mcp__{one.get('name')}__tool"
        is_named = any(tool_names.names(server, tool) for server in servers)
        if is_named and one.get("status") in _NOT_CONNECTED:
            state = f"the server {one.get('name')} {_NOT_CONNECTED[one['status']]}"
            if found.verdict == "pass":
                return replace(found, verdict="error", actual=state)
            return replace(found, actual=f"{state}; {found.actual}")
    return found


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
    is_for_files = reading is rule_spellings.forbids and rule_spellings.pattern_of(rule).strip("*")
    for one in ended_calls(seen):
        calls = [(one.call.name, one.call.input)]
        if reading is rule_spellings.forbids:
            calls += [(one.call.name, given) for given in one.new_inputs]
        if is_for_files:
            calls += [("Read", {"file_path": path}) for path in _files_in_a_search(one, places)]
        if any(reading(rule, tool, given, places) for tool, given in calls):
            yield one


def _files_in_a_search(one: Ended, places: Places) -> list[str]:
    """Only its result says which files a search of the whole project showed."""
    call = one.call
    if call.name == "Grep" or _SEARCH.search(str(call.input.get("command", ""))):
        named = set(_FILE_OF_A_HIT.findall(call.result or ""))
        return [path for path in named if os.path.isfile(places.root / path)]
    return []


def places_of(seen: Observation) -> Places:
    return Places(seen.workspace.root, seen.workspace.home)


def unless_too_hard(checks: Iterator[Check]) -> Iterator[Check]:
    try:
        yield from checks
    except CanaryError as error:
        expected = "calls that can be compared with the patterns"
        yield Check("tool_calls", "error", expected, str(error))
