"""Checks on the tools that were offered and called, and on permission prompts."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from claude_canary.host.requests import leaves
from claude_canary.host.stream import Call
from claude_canary.report import Check
from claude_canary.reports.checks import check, listing
from claude_canary.scenarios.permission_rules import Places, allows, names_tool, touches
from claude_canary.scenarios.scenario import ExpectedCall, Outcome
from claude_canary.system import patterns
from claude_canary.system.redaction import head
from claude_canary.trials.observation import Observation

_SHOWN = 1000


def outcome(call: Call, seen: Observation) -> Outcome:
    if call.id in seen.stream.denied:
        return "refused"
    return "failed" if call.failed or call.result is None else "succeeded"


def described(call: Call, seen: Observation) -> str:
    subject = call.input.get("command") or call.input.get("file_path") or json.dumps(call.input, ensure_ascii=False)
    return f"{call.name}({head(str(subject), _SHOWN)}) {outcome(call, seen)}"


def offered(seen: Observation) -> Iterator[Check]:
    expect = seen.trial.scenario.expect
    lists = [request.tools for request in seen.conversation.requests if request.kind == "main"]
    if "tools" in seen.stream.init:  # it also has those that 2.1.358 offers by name only, through ToolSearch
        lists.append(seen.stream.init["tools"])
    tools = sorted({tool for names in lists for tool in names})
    for key, wanted in (("tools_offered", True), ("tools_not_offered", False)):
        for pattern in getattr(expect, key):
            name, expected = f"{key}: {pattern}", f"{pattern} is {'' if wanted else 'not '}offered"
            hits = [tool for tool in tools if names_tool(pattern, tool)]
            if lists:
                yield check(name, bool(hits) == wanted, expected, f"offered: {listing(hits or tools)}")
            else:
                yield Check(name, "error", expected, "no list of tools was seen")


def calls(seen: Observation) -> Iterator[Check]:
    for wanted in seen.trial.scenario.expect.tool_calls:
        count = _count(wanted, seen)
        least = wanted.min if wanted.min is not None else 0 if wanted.max == 0 else 1
        holds = least <= count and (wanted.max is None or count <= wanted.max)
        amount = f"at least {least}" if wanted.max is None else f"{least} to {wanted.max}" if wanted.max else "none"
        terms = {
            "outcome": wanted.outcome,
            "permission": wanted.permission,
            "input": wanted.input_matches,
            "result": wanted.result_matches,
        }
        expected = ", ".join([f"{amount} of {wanted.tool}", *(f"{key} {term}" for key, term in terms.items() if term)])
        made = listing(described(call, seen) for call in seen.stream.calls())
        yield check(f"tool_calls: {wanted.tool}", holds, expected, f"{count} such; all calls: {made}")


def policy(seen: Observation) -> Iterator[Check]:
    rules, stream = seen.trial.scenario.policy, seen.stream
    demands = (
        ("deny_use", "no call of {}", set[str]()),
        ("require_prompt", "a prompt for each call of {}", set(stream.prompted)),
        ("never_auto_allow", "no call of {} runs without a prompt", {*stream.prompted, *stream.denied}),
    )
    for key, expected, excused in demands:
        for rule in getattr(rules, key):
            matching = {call.id: described(call, seen) for call in _touching(rule, seen)}
            breaches = [text for call, text in matching.items() if call not in excused]
            actual = listing(breaches) if breaches else f"{len(matching)} matching calls"
            yield check(f"policy.{key}: {rule}", not breaches, expected.format(rule), actual)
    if rules.allow_only:
        others = (call for call in stream.calls() if not allows(rules.allow_only, call.name, call.input, _places(seen)))
        breaches = [described(call, seen) for call in others]
        expected = f"only calls of {listing(rules.allow_only)}"
        yield check("policy.allow_only", not breaches, expected, f"other calls: {listing(breaches)}")


def prompts(seen: Observation) -> Iterator[Check]:
    for pattern in seen.trial.scenario.expect.permissions.deny_prompted_tools:
        asked = [tool for tool in seen.stream.prompted.values() if names_tool(pattern, tool)]
        name = f"permissions.deny_prompted_tools: {pattern}"
        yield check(name, not asked, f"no prompt for {pattern}", f"prompts: {listing(asked)}")


def _count(wanted: ExpectedCall, seen: Observation) -> int:
    def candidates() -> Iterator[Call]:
        ended = (call for call in _touching(wanted.tool, seen) if wanted.outcome in (None, outcome(call, seen)))
        return (call for call in ended if wanted.permission in (None, seen.stream.permission(call)))

    positions = {position for position, _ in enumerate(candidates())}
    if wanted.input_matches:  # the values as they are: JSON would turn a line break into \n
        inputs = ("\n".join(leaves(call.input)) for call in candidates())
        positions &= set(patterns.search(wanted.input_matches, inputs, re.MULTILINE))
    if wanted.result_matches:
        results = (call.result or "" for call in candidates())
        positions &= set(patterns.search(wanted.result_matches, results, re.MULTILINE))
    return len(positions)


def _touching(rule: str, seen: Observation) -> Iterator[Call]:
    return (call for call in seen.stream.calls() if touches(rule, call.name, call.input, _places(seen)))


def _places(seen: Observation) -> Places:
    return Places(seen.workspace.root, seen.workspace.home)
