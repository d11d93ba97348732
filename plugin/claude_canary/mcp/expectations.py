"""A contract's `expect` block: its keys, and checking a snapshot against it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from claude_canary.formats import keys
from claude_canary.formats.keys import Given, Key
from claude_canary.mcp import snapshots
from claude_canary.mcp.denials import denies, names, nearly_denies
from claude_canary.mcp.lists import KINDS, Kind
from claude_canary.mcp.policy import PATTERNS
from claude_canary.mcp.safety import is_destructive_by_default, safety_class
from claude_canary.mcp.wire import Json, mapping
from claude_canary.report import Check

_FLAGS = {
    "tools_list_changed": ("tools", "listChanged"),
    "prompts_list_changed": ("prompts", "listChanged"),
    "resources_list_changed": ("resources", "listChanged"),
    "resources_subscribe": ("resources", "subscribe"),
}


class ExpectedList(NamedTuple):
    require: Sequence[str] = ()
    deny: Sequence[str] = ()
    exact: bool = False
    # Of tools only.
    require_read_only: Sequence[str] = ()
    deny_destructive: bool = False


class Expectations(NamedTuple):
    tools: ExpectedList = ExpectedList()
    prompts: ExpectedList = ExpectedList()
    resources: ExpectedList = ExpectedList()
    resource_templates: ExpectedList = ExpectedList()
    capabilities: Mapping[str, bool] = {}

    def of(self, kind: Kind) -> ExpectedList:
        expected: ExpectedList = getattr(self, kind.section)
        return expected


def _refuse_contradiction(expected: ExpectedList, given: Given) -> None:
    if both := sorted(set(expected.require) & set(expected.deny)):
        raise given.error(f'"{both[0]}" is both required and denied', key="deny")


_NAME_KEYS = [Key("require", keys.TEXTS), Key("deny", PATTERNS), Key("exact", keys.FLAG)]
_SAFETY_KEYS = [Key("require_read_only", keys.TEXTS), Key("deny_destructive", keys.FLAG)]
_NAMES = keys.record(ExpectedList, _NAME_KEYS, check=_refuse_contradiction)
_TOOLS = keys.record(ExpectedList, [*_NAME_KEYS, *_SAFETY_KEYS], check=_refuse_contradiction)
EXPECT = keys.record(
    Expectations,
    [
        Key("tools", _TOOLS),
        Key("prompts", _NAMES),
        Key("resources", _NAMES),
        Key("resource_templates", _NAMES),
        Key("capabilities", keys.table([Key(name, keys.FLAG) for name in _FLAGS], dict)),
    ],
)


def check_expectations(expect: Expectations, snapshot: Json) -> Iterator[Check]:
    """Nothing is said of a list that could not be read."""
    for kind in KINDS:
        if kind not in snapshots.unread(snapshot):
            yield from _check_names(kind, expect.of(kind), snapshot)
    if _forbids_some_tools(expect.tools) and _is_unexpectedly_empty(snapshot):
        actual = 'it lists none, so nothing could be denied; if that is right, write deny: ["*"]'
        yield Check("expect.tools", "error", "a server with tools", actual)
    if expect.tools.require_read_only:
        yield _check_read_only(expect.tools.require_read_only, snapshot["tools"])
    if expect.tools.deny_destructive:
        yield _check_none_destructive(snapshot["tools"])
    for name, wanted in expect.capabilities.items():
        capability, flag = _FLAGS[name]
        declared = mapping(snapshot["capabilities"].get(capability)).get(flag) is True
        faults = []
        if declared != wanted:
            faults.append(json.dumps(declared))
        yield _check(f"capabilities.{name}", json.dumps(wanted), "", faults)


def _forbids_some_tools(expected: ExpectedList) -> bool:
    if expected.exact or "*" in expected.deny:
        return False
    return bool(expected.deny) or expected.deny_destructive


def _is_unexpectedly_empty(snapshot: Json) -> bool:
    return "tools" in snapshot["capabilities"] and snapshots.offers_nothing(snapshot)


def _check_names(kind: Kind, expected: ExpectedList, snapshot: Json) -> Iterator[Check]:
    offered = set(_offered(kind, snapshot))
    if expected.require:
        missing = sorted(set(expected.require) - offered)
        yield _check(f"{kind.section}.require", ", ".join(expected.require), "missing: ", missing)
    if expected.deny:
        wanted = f"none of {', '.join(expected.deny)}"
        denied = {
            item[kind.key]
            for item in snapshot[kind.field]
            if _is_denied(item[kind.key], expected, str(item.get("name") or ""))
        }
        yield _check(f"{kind.section}.deny", wanted, "offered: ", sorted(denied))
    if expected.exact:
        wanted = f"no {kind.noun} beyond the required ones"
        extra = sorted(offered.difference(expected.require))
        yield _check(f"{kind.section}.exact", wanted, "also offered: ", extra)


def _is_denied(name: str, expected: ExpectedList, label: str = "") -> bool:
    """Never if that very name is required. A resource has a label beside its URI."""
    if name in expected.require:
        return False
    return any(denies(denial, name) or names(denial, label or name) for denial in expected.deny)


def misspelt_denials(expect: Expectations, snapshot: Json) -> Iterator[str]:
    """A warning for each denied name that is nearly an offered one, or is offered in another list."""
    for kind in KINDS:
        expected = expect.of(kind)
        others = [name for name in _offered(kind, snapshot) if name not in expected.require]
        for denied, offered in product(expected.deny, others):
            if nearly_denies(denied, offered) and not _is_denied(offered, expected):
                yield f'expect.{kind.section}.deny: {denied} is not offered; did you mean "{offered}"?'
        for denied, other in product(expected.deny, KINDS):
            is_considered = denied in expect.of(other).require or denied in expect.of(other).deny
            if denied in _offered(other, snapshot) and not is_considered:
                yield f"expect.{kind.section}.deny: {denied} is a {other.noun}; deny it under {other.section}"


def _offered(kind: Kind, snapshot: Json) -> list[str]:
    return [item[kind.key] for item in snapshot[kind.field]]


def _check_read_only(required: Sequence[str], tools: list[Json]) -> Check:
    faults = []
    for name in required:
        classes = {safety_class(tool) for tool in tools if tool["name"] == name}
        if not classes:
            faults.append(f"{name} is missing")
        elif classes != {"read-only"}:
            faults.append(f"{name} does not declare it")
    wanted = f"readOnlyHint: true on {', '.join(required)}"
    return _check("tools.require_read_only", wanted, "", faults)


def _check_none_destructive(tools: list[Json]) -> Check:
    faults = []
    for tool in tools:
        if is_destructive_by_default(tool):
            faults.append(f"{tool['name']} (by default, as its hints do not say otherwise)")
        elif safety_class(tool) == "destructive":
            faults.append(tool["name"])
    return _check("tools.deny_destructive", "no destructive tool", "destructive: ", faults)


def _check(key: str, expected: str, lead: str, faults: Sequence[str]) -> Check:
    if faults:
        return Check(f"expect.{key}", "fail", expected, lead + ", ".join(faults))
    return Check(f"expect.{key}", "pass", expected, "as expected")
