"""The changes between two snapshots, judged from the side of a caller."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from claude_canary.mcp.changes import CLASSES, Change, Class, reworded
from claude_canary.mcp.lists import KINDS, PROMPTS, TOOLS, Kind
from claude_canary.mcp.safety import HINT_DEFAULTS, hints, safety_class
from claude_canary.mcp.wire import MODERN_VERSION, Json, mapping


def compare(old: Json, new: Json) -> list[Change]:
    """The gravest first."""
    # claude-code-canary's snapshots have no `kind`, and leave out instructions and task support.
    complete = "kind" in old and "kind" in new
    changes = [*_protocol(old["protocolVersion"], new["protocolVersion"])]
    changes += _capabilities("capabilities", mapping(old.get("capabilities")), mapping(new.get("capabilities")))
    if complete:
        changes += _wording("instructions", old, new, "instructions")
    for kind in KINDS:
        changes += _list(kind, old[kind.field], new[kind.field], complete)
    return sorted(changes, key=lambda change: (CLASSES.index(change.kind), change.path, change.code))


def _same(old: Any, new: Any) -> bool:
    """Python's own equality takes true for 1."""
    return json.dumps(old, sort_keys=True) == json.dumps(new, sort_keys=True)


def _protocol(old: str, new: str) -> Iterator[Change]:
    if (old == MODERN_VERSION) != (new == MODERN_VERSION):
        message = f"{old} -> {new}: clients of the other era may fail, and other changes may stem from the era"
        yield Change("protocolVersion", "protocol_era_changed", "undecided", message)
    elif old != new:
        yield Change("protocolVersion", "protocol_version_changed", "compatible", f"{old} -> {new}")


def _capabilities(path: str, old: Any, new: Any) -> Iterator[Change]:
    had, has = (value is not None and value is not False for value in (old, new))
    if had and not has:
        yield Change(path, "capability_removed", "breaking", "no longer offered")
    elif has and not had:
        yield Change(path, "capability_added", "compatible", "now offered")
    elif isinstance(old, dict) and isinstance(new, dict):
        for name in {*old, *new}:
            if not (name == "experimental" and not old.get(name) and not new.get(name)):  # SDKs differ on `{}`
                yield from _capabilities(f"{path}.{name}", old.get(name), new.get(name))
    elif had and not _same(old, new):
        yield Change(path, "capability_changed", "undecided", f"{json.dumps(old)} -> {json.dumps(new)}")


def _list(kind: Kind, old: list[Json], new: list[Json], complete: bool) -> Iterator[Change]:
    before, after, code = _by_key(old, kind.key), _by_key(new, kind.key), kind.noun.replace(" ", "_")
    for key in {*before, *after}:
        path = f"{kind.field}.{key}"
        if key not in after:
            yield Change(path, f"{code}_removed", "breaking", "removed")
        elif key not in before:
            note = f" ({safety_class(after[key][0])})" if kind is TOOLS else ""
            yield Change(path, f"{code}_added", "compatible", f"added{note}")
            if kind is TOOLS and not is_usable(after[key][0].get("inputSchema")):
                yield _unusable(f"{path}.input")
        elif _same(before[key], after[key]):
            continue
        elif len(before[key]) > 1 or len(after[key]) > 1:
            yield Change(path, f"{code}_duplicated", "undecided", f"several {kind.noun}s share this {kind.key}")
        else:
            yield from _item(kind, path, before[key][0], after[key][0], complete)


def _by_key(items: list[Any], key: str) -> dict[str, list[Json]]:
    groups = defaultdict(list)
    for item in map(mapping, items):
        groups[str(item.get(key))].append(item)
    return dict(groups)


def _item(kind: Kind, path: str, old: Json, new: Json, complete: bool) -> Iterator[Change]:
    yield from _wording(path, _titled(old), _titled(new), "name", "title", "description")
    if kind is TOOLS:
        yield from _safety(path, hints(old), hints(new))
        yield from _input(f"{path}.input", old.get("inputSchema"), new.get("inputSchema"))
        yield from _output(f"{path}.output", old.get("outputSchema"), new.get("outputSchema"))
        if complete:
            yield from _task_support(path, old, new)
    elif kind is PROMPTS:
        yield from _prompt_arguments(path, old.get("arguments"), new.get("arguments"))
    elif old.get("mimeType") != new.get("mimeType"):
        message = f"{old.get('mimeType', 'unstated')} -> {new.get('mimeType', 'unstated')}"
        yield Change(f"{path}.mimeType", "mime_type_changed", _breaking_if("mimeType" in old), message)


def _titled(item: Json) -> Json:
    """Before 2025-06-18, a tool's title had its place among the annotations."""
    return {"title": mapping(item.get("annotations")).get("title"), **item}


def _wording(path: str, old: Json, new: Json, *fields: str) -> Iterator[Change]:
    for field in fields:
        before, after = str(old.get(field) or ""), str(new.get(field) or "")
        if before != after:
            yield reworded(path, field, before, after)


def _breaking_if(condition: bool) -> Class:
    return "breaking" if condition else "compatible"


def _safety(path: str, old: dict[str, bool], new: dict[str, bool]) -> Iterator[Change]:
    implied = ("destructiveHint", "idempotentHint") if old["readOnlyHint"] != new["readOnlyHint"] else ()
    for name, less_safe in HINT_DEFAULTS.items():
        if old[name] != new[name] and name not in implied:
            worse = new[name] == less_safe
            message = (
                f"{json.dumps(old[name])} -> {json.dumps(new[name])}, which is {'less safe' if worse else 'safer'}"
            )
            yield Change(f"{path}.annotations.{name}", "safety_hint_changed", _breaking_if(worse), message)


def _task_support(path: str, old: Json, new: Json) -> Iterator[Change]:
    before, after = (mapping(tool.get("execution")).get("taskSupport") or "forbidden" for tool in (old, new))
    if before != after:
        kind = _breaking_if(after != "optional")
        yield Change(f"{path}.execution.taskSupport", "task_support_changed", kind, f"{before} -> {after}")


def is_usable(schema: Any) -> bool:
    """Whether an input schema says that the arguments are an object, as the protocol demands."""
    if mapping(schema).get("type") == "object":
        return True
    from claude_canary.mcp.schemas.comparison import takes_only_objects

    return takes_only_objects(schema)


def _unusable(path: str) -> Change:
    message = 'is not of type "object", so strict clients drop the whole server'
    return Change(path, "input_schema_invalid", "breaking", message)


def _input(path: str, old: Any, new: Any) -> Iterator[Change]:
    if _same(old, new):
        return
    from claude_canary.mcp.schemas.comparison import input_changes

    if is_usable(old) and not is_usable(new):
        yield _unusable(path)
    elif is_usable(new) and not is_usable(old):
        yield Change(path, "input_schema_repaired", "compatible", 'is now of type "object"')
    yield from input_changes(path, mapping(old), mapping(new))


def _output(path: str, old: Any, new: Any) -> Iterator[Change]:
    if _same(old, new):
        return
    from claude_canary.mcp.schemas.comparison import output_changes

    if old is None:
        yield Change(path, "output_schema_added", "compatible", "now promises structured output")
    elif new is None:
        yield Change(path, "output_schema_removed", "breaking", "no longer promises structured output")
    elif isinstance(old, dict) and isinstance(new, dict):
        yield from output_changes(path, old, new)
    else:
        yield Change(path, "schema_undecided", "undecided", "changed, and is not a schema")


def _prompt_arguments(path: str, old: Any, new: Any) -> Iterator[Change]:
    before, after = (_by_key(value if isinstance(value, list) else [], "name") for value in (old, new))
    for name in {*before, *after}:
        place = f"{path}.arguments.{name}"
        if name not in after:
            yield Change(place, "argument_removed", "breaking", "removed")
            continue
        required = bool(after[name][0].get("required"))
        if name not in before:
            yield Change(
                place, "argument_added", _breaking_if(required), "added, and required" if required else "added"
            )
            continue
        if required != bool(before[name][0].get("required")):
            state = "required" if required else "optional"
            yield Change(place, f"argument_now_{state}", _breaking_if(required), f"is now {state}")
        yield from _wording(place, before[name][0], after[name][0], "title", "description")
