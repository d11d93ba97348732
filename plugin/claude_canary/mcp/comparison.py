"""The changes between two snapshots, judged from the side of a caller and of Claude Code."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from claude_canary.mcp import snapshots
from claude_canary.mcp.changes import Change, Class, gravest_first, reworded
from claude_canary.mcp.lint.problems import Problem
from claude_canary.mcp.lists import KINDS, PROMPTS, TOOLS, Kind
from claude_canary.mcp.safety import HINT_DEFAULTS, hints, safety_class
from claude_canary.mcp.wire import MODERN_VERSION, Json, mapping, sequence


def compare(old: Json, new: Json) -> list[Change]:
    """The gravest first. A list that either side could not read is left out."""
    # claude-code-canary's snapshots have no `kind`, and leave out instructions and task support.
    complete = "kind" in old and "kind" in new
    changes = [
        *_protocol(old["protocolVersion"], new["protocolVersion"]),
        *_capabilities("capabilities", _declared(old), _declared(new)),
        *_losses(old, new),
    ]
    if complete:
        changes += _wording("instructions", old, new, "instructions")
    unread = {*snapshots.unread(old), *snapshots.unread(new)}
    for kind in KINDS:
        if kind not in unread:
            changes += _list(kind, old[kind.field], new[kind.field], complete)
    return sorted(changes, key=gravest_first)


def _same(old: Any, new: Any) -> bool:
    """Python's own equality takes true for 1."""
    return json.dumps(old, sort_keys=True) == json.dumps(new, sort_keys=True)


def _breaking_if(condition: bool) -> Class:
    if condition:
        return "breaking"
    return "compatible"


def _protocol(old: str, new: str) -> Iterator[Change]:
    if (old == MODERN_VERSION) != (new == MODERN_VERSION):
        doubt = "clients of the other era may fail, and other changes may stem from the era"
        message = f"{old} -> {new}: {doubt}"
        yield Change("protocolVersion", "protocol_era_changed", "undecided", message)
    elif old != new:
        yield Change("protocolVersion", "protocol_version_changed", "compatible", f"{old} -> {new}")


def _declared(snapshot: Json) -> Json:
    return mapping(snapshot.get("capabilities"))


def _capabilities(path: str, old: Any, new: Any) -> Iterator[Change]:
    had = old is not None and old is not False
    has = new is not None and new is not False
    if had and not has:
        yield Change(path, "capability_removed", "breaking", "no longer offered")
    elif has and not had:
        yield Change(path, "capability_added", "compatible", "now offered")
    elif isinstance(old, dict) and isinstance(new, dict):
        for name in {*old, *new}:
            if name == "experimental" and not old.get(name) and not new.get(name):
                continue  # SDKs differ on `{}`
            yield from _capabilities(f"{path}.{name}", old.get(name), new.get(name))
    elif had and not _same(old, new):
        message = f"{json.dumps(old)} -> {json.dumps(new)}"
        yield Change(path, "capability_changed", "undecided", message)


def _losses(old: Json, new: Json) -> Iterator[Change]:
    """What Claude Code now loses, or no longer loses."""
    before = _losing(old, beside=new)
    after = _losing(new, beside=old)
    old_tools = _by_key(old["tools"], "name")
    new_tools = _by_key(new["tools"], "name")
    for key in after.keys() - before.keys():
        problem = after[key]
        is_added = problem.tool is not None and problem.tool not in old_tools
        # Nobody relies on a new tool yet. It may be hidden, or be only for newer releases.
        if is_added and not problem.is_fault and problem.rule.on_older != "server":
            continue
        if problem.code == "tool_name_collides" and len(new_tools.get(str(problem.tool), ())) > 1:
            continue  # `tool_duplicated` tells of it
        yield Change(problem.path, problem.code, "breaking", problem.explanation)
    for key in before.keys() - after.keys():
        problem = before[key]
        if problem.tool is not None and problem.tool not in new_tools:
            continue
        code = "problem_repaired"
        if problem.code == "input_schema_invalid":
            code = "input_schema_repaired"
        yield Change(problem.path, code, "compatible", f"no longer so: {problem.message}")


def _losing(snapshot: Json, beside: Json) -> dict[tuple[str, str | None], Problem]:
    """If one side was stored before the lint, both are judged by what that side can show."""
    found = snapshots.problems(snapshot)
    if "problems" in snapshot and "problems" not in beside:
        had_handshake = beside["protocolVersion"] != MODERN_VERSION
        found = [one for one in found if one.code == "handshake_missing" and had_handshake]
        found += snapshots.evident_problems(snapshot)
    return {(one.code, one.tool): one for one in found if one.rule.loses_tools}


def _list(kind: Kind, old: list[Json], new: list[Json], complete: bool) -> Iterator[Change]:
    before = _by_key(old, kind.key)
    after = _by_key(new, kind.key)
    for key in {*before, *after}:
        path = f"{kind.field}.{key}"
        if key not in after:
            yield Change(path, f"{kind.code}_removed", "breaking", "removed")
        elif key not in before:
            message = "added"
            if kind is TOOLS:
                message += f" ({safety_class(after[key][0])})"
            yield Change(path, f"{kind.code}_added", "compatible", message)
        elif _same(before[key], after[key]):
            continue
        elif len(before[key]) > 1 or len(after[key]) > 1:
            message = f"several {kind.noun}s share this {kind.key}"
            yield Change(path, f"{kind.code}_duplicated", "undecided", message)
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
        weight = _breaking_if("mimeType" in old)
        yield Change(f"{path}.mimeType", "mime_type_changed", weight, message)


def _titled(item: Json) -> Json:
    """Before 2025-06-18, a tool's title had its place among the annotations."""
    return {"title": mapping(item.get("annotations")).get("title"), **item}


def _wording(path: str, old: Json, new: Json, *fields: str) -> Iterator[Change]:
    for field in fields:
        before = str(old.get(field) or "")
        after = str(new.get(field) or "")
        if before != after:
            yield reworded(path, field, before, after)


def _safety(path: str, old: dict[str, bool], new: dict[str, bool]) -> Iterator[Change]:
    changed = [name for name in HINT_DEFAULTS if old[name] != new[name]]
    for name in changed:
        if "readOnlyHint" in changed and name in ("destructiveHint", "idempotentHint"):
            continue  # they follow from it
        place = f"{path}.annotations.{name}"
        step = f"{json.dumps(old[name])} -> {json.dumps(new[name])}"
        if new[name] == HINT_DEFAULTS[name]:
            yield Change(place, "safety_hint_changed", "breaking", f"{step}, which is less safe")
        else:
            yield Change(place, "safety_hint_changed", "compatible", f"{step}, which is safer")


def _task_support(path: str, old: Json, new: Json) -> Iterator[Change]:
    before = mapping(old.get("execution")).get("taskSupport") or "forbidden"
    after = mapping(new.get("execution")).get("taskSupport") or "forbidden"
    if before != after:
        place = f"{path}.execution.taskSupport"
        weight = _breaking_if(after != "optional")
        yield Change(place, "task_support_changed", weight, f"{before} -> {after}")


def _input(path: str, old: Any, new: Any) -> Iterator[Change]:
    if _same(old, new):
        return
    from claude_canary.mcp.schemas.comparison import input_changes

    yield from input_changes(path, mapping(old), mapping(new))


def _output(path: str, old: Any, new: Any) -> Iterator[Change]:
    if _same(old, new):
        return
    from claude_canary.mcp.schemas.comparison import output_changes

    if old is None:
        yield Change(path, "output_schema_added", "compatible", "now promises structured output")
    elif new is None:
        message = "no longer promises structured output"
        yield Change(path, "output_schema_removed", "breaking", message)
    elif isinstance(old, dict) and isinstance(new, dict):
        yield from output_changes(path, old, new)
    else:
        yield Change(path, "schema_undecided", "undecided", "changed, and is not a schema")


def _prompt_arguments(path: str, old: Any, new: Any) -> Iterator[Change]:
    before = _by_key(sequence(old), "name")
    after = _by_key(sequence(new), "name")
    for name in {*before, *after}:
        place = f"{path}.arguments.{name}"
        if name not in after:
            yield Change(place, "argument_removed", "breaking", "removed")
        elif name in before:
            yield from _prompt_argument(place, before[name][0], after[name][0])
        elif after[name][0].get("required"):
            yield Change(place, "argument_added", "breaking", "added, and required")
        else:
            yield Change(place, "argument_added", "compatible", "added")


def _prompt_argument(path: str, old: Json, new: Json) -> Iterator[Change]:
    if new.get("required") and not old.get("required"):
        yield Change(path, "argument_now_required", "breaking", "is now required")
    if old.get("required") and not new.get("required"):
        yield Change(path, "argument_now_optional", "compatible", "is now optional")
    yield from _wording(path, old, new, "title", "description")
