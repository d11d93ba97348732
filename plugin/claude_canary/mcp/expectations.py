"""A contract's `expect` block: reading it, and checking a snapshot against it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from claude_canary.mcp.lists import PROMPTS, RESOURCES, TEMPLATES, TOOLS, Kind
from claude_canary.mcp.safety import is_destructive_by_default, safety_class
from claude_canary.mcp.wire import Json, mapping
from claude_canary.report import Check

if TYPE_CHECKING:
    from claude_canary.formats.fields import Fields

_SECTIONS = {"tools": TOOLS, "prompts": PROMPTS, "resources": RESOURCES, "resource_templates": TEMPLATES}
_FLAGS = {
    "tools_list_changed": ("tools", "listChanged"),
    "prompts_list_changed": ("prompts", "listChanged"),
    "resources_list_changed": ("resources", "listChanged"),
    "resources_subscribe": ("resources", "subscribe"),
}


class Names(NamedTuple):
    require: Sequence[str]
    deny: Sequence[str]
    exact: bool


class Expectations(NamedTuple):
    names: Mapping[str, Names] = {}
    read_only: Sequence[str] = ()
    deny_destructive: bool = False
    flags: Mapping[str, bool] = {}


def read_expectations(expect: Fields) -> Expectations:
    sections = {name: expect.mapping(name) for name in _SECTIONS}
    capabilities = expect.mapping("capabilities")
    flags = {name: capabilities.boolean(name, None) for name in _FLAGS}
    return Expectations(
        {name: _read_names(section) for name, section in sections.items()},
        sections["tools"].strings("require_read_only", ()),
        sections["tools"].boolean("deny_destructive", False),
        {name: wanted for name, wanted in flags.items() if wanted is not None},
    )


def _read_names(section: Fields) -> Names:
    names = Names(section.strings("require", ()), section.strings("deny", ()), section.boolean("exact", False))
    if both := sorted(set(names.require) & set(names.deny)):
        raise section.error(f'"{both[0]}" is both required and denied', key="deny")
    return names


def check_expectations(expect: Expectations, snapshot: Json) -> Iterator[Check]:
    for section, names in expect.names.items():
        yield from _check_names(section, _SECTIONS[section], names, snapshot)
    if expect.read_only:
        yield _check_read_only(expect.read_only, snapshot["tools"])
    if expect.deny_destructive:
        faults = [
            tool["name"] + (" (by default, as its hints do not say otherwise)" * is_destructive_by_default(tool))
            for tool in snapshot["tools"]
            if safety_class(tool) == "destructive"
        ]
        yield _check("tools.deny_destructive", "no destructive tool", "destructive: ", faults)
    for name, wanted in expect.flags.items():
        capability, flag = _FLAGS[name]
        declared = mapping(snapshot["capabilities"].get(capability)).get(flag) is True
        verdict = str(declared).lower()
        yield _check(f"capabilities.{name}", str(wanted).lower(), "", [] if declared == wanted else [verdict])


def _check_names(section: str, kind: Kind, names: Names, snapshot: Json) -> Iterator[Check]:
    offered = {item[kind.key] for item in snapshot[kind.field]}
    if names.require:
        yield _check(f"{section}.require", ", ".join(names.require), "missing: ", sorted(set(names.require) - offered))
    if names.deny:
        denied = sorted(offered.intersection(names.deny))
        yield _check(f"{section}.deny", f"none of {', '.join(names.deny)}", "offered: ", denied)
    if names.exact:
        extra = sorted(offered.difference(names.require))
        yield _check(f"{section}.exact", f"no {kind.noun} beyond the required ones", "also offered: ", extra)


def _check_read_only(names: Sequence[str], tools: list[Json]) -> Check:
    faults = []
    for name in names:
        classes = {safety_class(tool) for tool in tools if tool["name"] == name}
        if classes != {"read-only"}:
            faults.append(f"{name} {'does not declare it' if classes else 'is missing'}")
    return _check("tools.require_read_only", f"readOnlyHint: true on {', '.join(names)}", "", faults)


def _check(key: str, expected: str, lead: str, faults: Sequence[str]) -> Check:
    actual = lead + ", ".join(faults) if faults else "as expected"
    return Check(f"expect.{key}", "fail" if faults else "pass", expected, actual)
