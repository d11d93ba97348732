"""A server's contract as plain JSON, the same whatever its version or the order of its lists."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from claude_canary.errors import CanaryError
from claude_canary.mcp.lint import text
from claude_canary.mcp.lint.problems import RULES, Problem
from claude_canary.mcp.lint.servers import server_problems
from claude_canary.mcp.lint.tools import ANY_SERVER, instruction_problems, tool_problems
from claude_canary.mcp.lists import KINDS, PROMPTS, RESOURCES, TEMPLATES, TOOLS, Kind
from claude_canary.mcp.wire import MODERN_VERSION, SIZE_LIMIT, Json, mapping, sequence, unavailable
from claude_canary.system import files
from claude_canary.system.redaction import MASK, spellings

if TYPE_CHECKING:
    from claude_canary.mcp.client import Client

KIND = "mcp-snapshot"
SCHEMA_VERSION = 1
DEPTH_LIMIT = 200
FILE_LIMIT = 4 * SIZE_LIMIT

# Sizes, dates, icons and `_meta` change without the contract changing.
_NAMING = ("name", "title", "description")
_KEPT = {
    TOOLS: (*_NAMING, "annotations", "execution", "inputSchema", "outputSchema"),
    PROMPTS: (*_NAMING, "arguments"),
    RESOURCES: ("uri", *_NAMING, "mimeType"),
    TEMPLATES: ("uriTemplate", *_NAMING, "mimeType"),
}
_SETS = ("required", "enum", "type", "anyOf", "oneOf", "allOf")
_DATA = ("const", "enum", "default", "examples")
_BY_NAME = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")


def capture(
    client: Client,
    requested: str | None = None,
    *,
    server: str = ANY_SERVER,
    skip: Collection[Kind] = (),
) -> Json:
    """Reads and lints the lists, and calls no tool.

    `requested` is the revision that the user asked for, and `server` its name in Claude Code.
    A list other than the tools may fail, as it may for Claude Code: see `unread`.
    """
    client.tools()
    client.settle_tools()
    greeting = client.greeting
    found: Json = {
        "serverInfo": {"name": greeting.server_info.get("name")},
        "instructions": greeting.instructions,
        "capabilities": greeting.capabilities,
        **{kind.field: [] for kind in KINDS},
    }
    failures = {}
    for kind in KINDS:
        if kind is TOOLS or kind in skip:
            continue
        try:
            found[kind.field] = client.items(kind)
        except CanaryError as error:
            failures[kind.field] = error.message
    found["tools"] = client.tools()  # again, for a change signalled in the meantime
    if _depth(found) > DEPTH_LIMIT:
        raise unavailable(f"the server's lists nest deeper than the limit of {DEPTH_LIMIT} levels")
    linted = _in_order(server_problems(client, server))
    found["problems"] = [problem._asdict() for problem in linted]
    if failures:
        found["unread"] = failures
    head: Json = {"schemaVersion": SCHEMA_VERSION, "kind": KIND}
    if requested:
        head["requestedProtocolVersion"] = requested
    return {
        **head,
        "protocolVersion": greeting.version,
        "clientCapabilities": {},
        **_tidied(masked(found, client.secrets)),
    }


def unread(snapshot: Json) -> dict[Kind, str]:
    """The lists that failed, each with the reason. They are empty in the snapshot."""
    failures = mapping(snapshot.get("unread"))
    return {kind: failures[kind.field] for kind in KINDS if kind.field in failures}


def offers_nothing(snapshot: Json) -> bool:
    """Some SDKs declare tools for every server, so the capabilities do not tell."""
    return not any(snapshot[kind.field] for kind in KINDS)


def problems(snapshot: Json) -> list[Problem]:
    """What the lint found. For a snapshot from before the lint, what its content still shows."""
    if "problems" not in snapshot:
        return evident_problems(snapshot)
    stored = [one for one in snapshot["problems"] if one["code"] in RULES]
    return [Problem(one["code"], one.get("tool"), one["message"]) for one in stored]


def evident_problems(snapshot: Json) -> list[Problem]:
    """Those that can be found from the snapshot's content, which has no nulls, `_meta` or pages."""
    is_modern = snapshot["protocolVersion"] == MODERN_VERSION
    of_tools = tool_problems(snapshot["tools"], ANY_SERVER, is_modern)
    return _in_order([*of_tools, *instruction_problems(snapshot.get("instructions"))])


def save(path: Path, snapshot: Json) -> None:
    for kind, reason in unread(snapshot).items():
        hint = f'to do without that list, give a contract `ignore: {{{kind.section}: ["*"]}}`'
        raise unavailable(f"nothing was stored, as {reason}", hint)
    written = json.dumps(snapshot, indent=2, ensure_ascii=False) + "\n"
    if len(written) > FILE_LIMIT:
        raise unavailable(f"the snapshot would be over the limit of {FILE_LIMIT:,} characters")
    files.write_text(path, text.escaped_json(written))


def load(path: Path) -> Json:
    """One of ours, or one of claude-code-canary's, which has no `kind`."""
    try:
        value = mapping(json.loads(files.read_text(path, FILE_LIMIT)))
    except json.JSONDecodeError as error:
        raise _invalid(f"{path}:{error.lineno}", f"not JSON: {error.msg}") from error
    except (RecursionError, ValueError) as error:
        raise _invalid(path, "holds too deep a nesting or too long a number") from error
    version = value.get("schemaVersion")
    if isinstance(version, int) and version > SCHEMA_VERSION:
        newer = f"is newer than this Canary reads (up to {SCHEMA_VERSION})"
        message = f"{path}: schemaVersion {version} {newer}"
        raise CanaryError("INVALID_FILE", message, hint="update Canary")
    has_protocol = isinstance(value.get("protocolVersion"), str)
    if version != SCHEMA_VERSION or not has_protocol or _depth(value) > DEPTH_LIMIT:
        raise _invalid(path, "not an MCP snapshot")
    for kind in KINDS:
        _require_list(path, kind.field, value.get(kind.field), [kind.key])
    _require_list(path, "problems", value.get("problems", []), ["code", "message"])
    for problem in value.get("problems", []):
        if not isinstance(problem.get("tool"), (str, type(None))):
            raise _invalid(path, 'the "tool" of a problem must be a name or null')
    if value.get("kind") == KIND:
        return value
    return _tidied(value)


def masked(value: Any, secrets: Sequence[str]) -> Any:
    """Only known values are masked: a description that looks like a secret must still compare."""
    distinct: set[str] = set().union(*map(spellings, secrets))
    hidden = sorted(distinct, key=len, reverse=True)

    def mask(node: Any) -> Any:
        if isinstance(node, dict):
            return {mask(key): mask(item) for key, item in node.items()}
        if isinstance(node, list):
            return [mask(item) for item in node]
        if isinstance(node, str):
            for secret in hidden:
                node = node.replace(secret, MASK)
        return node

    if not hidden:
        return value
    return mask(value)


def _in_order(found: Sequence[Problem]) -> list[Problem]:
    return sorted(set(found), key=lambda one: (one.tool or "", one.code, one.message))


def _require_list(path: Path, field: str, items: Any, keys: Sequence[str]) -> None:
    for key in keys:
        values = [mapping(item).get(key) for item in sequence(items)]
        if not isinstance(items, list) or not all(isinstance(value, str) for value in values):
            raise _invalid(path, f'"{field}" must be a list of objects that each have a "{key}"')


def _invalid(place: object, message: str) -> CanaryError:
    hint = "`canary mcp-snapshot` writes a new one"
    return CanaryError("INVALID_FILE", f"{place}: {message}", hint=hint)


def _tidied(snapshot: Json) -> Json:
    tidy = {**snapshot, "capabilities": _ordered(mapping(snapshot.get("capabilities")))}
    for kind in KINDS:
        items = [_item(kind, item) for item in snapshot[kind.field]]
        distinct = {(item[kind.key], json.dumps(item)): item for item in items}
        tidy[kind.field] = [distinct[key] for key in sorted(distinct)]
    return tidy


def _item(kind: Kind, item: Json) -> Json:
    kept = {}
    for field in _KEPT[kind]:
        value = item.get(field)
        if value is None:
            continue
        if field.endswith("Schema"):
            # A pointer such as "#/properties/a/anyOf/0" would name another option after sorting.
            written = json.dumps(value)
            sets = [name for name in _SETS if f"/{name}/" not in written]
            kept[field] = _ordered_schema(value, sets)
        elif field == "arguments" and isinstance(value, list):
            kept[field] = sorted(_ordered(value), key=lambda one: str(mapping(one).get("name")))
        else:
            kept[field] = _ordered(value)
    return kept


def _ordered_schema(schema: Any, sets: Sequence[str]) -> Any:
    if isinstance(schema, list):
        return [_ordered_schema(item, sets) for item in schema]
    if not isinstance(schema, dict):
        return schema
    ordered = {}
    for key, value in sorted(schema.items()):
        if key in _BY_NAME and isinstance(value, dict):
            value = {name: _ordered_schema(item, sets) for name, item in sorted(value.items())}
        elif key in _DATA:
            value = _ordered(value)
        else:
            value = _ordered_schema(value, sets)
        if key in sets and isinstance(value, list):
            value = sorted(value, key=json.dumps)
        ordered[key] = value
    return ordered


def _ordered(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _ordered(item) for key, item in sorted(value.items())}
    if isinstance(value, list):
        return [_ordered(item) for item in value]
    return value


def _depth(value: Any) -> int:
    depth = 0
    level = [value]
    while level:
        depth += 1
        inner = []
        for node in level:
            inner += [*mapping(node).values(), *sequence(node)]
        level = [item for item in inner if isinstance(item, (dict, list))]
    return depth
