"""A server's contract as plain JSON: the same for the same server, whatever its version or the order of its lists."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from claude_canary.errors import CanaryError
from claude_canary.mcp.lists import KINDS, PROMPTS, RESOURCES, TEMPLATES, TOOLS, Kind
from claude_canary.mcp.wire import SIZE_LIMIT, Json, mapping, unavailable
from claude_canary.system import files

if TYPE_CHECKING:
    from claude_canary.mcp.client import Client

KIND = "mcp-snapshot"
SCHEMA_VERSION = 1
DEPTH_LIMIT = 200
FILE_LIMIT = 4 * SIZE_LIMIT

# Sizes, dates, icons and `_meta` change without the contract changing.
_KEPT = {
    TOOLS: ("name", "title", "description", "annotations", "execution", "inputSchema", "outputSchema"),
    PROMPTS: ("name", "title", "description", "arguments"),
    RESOURCES: ("uri", "name", "title", "description", "mimeType"),
    TEMPLATES: ("uriTemplate", "name", "title", "description", "mimeType"),
}
_SETS = ("required", "enum", "type", "anyOf", "oneOf", "allOf")
_DATA = ("const", "enum", "default", "examples")
_BY_NAME = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")


def capture(client: Client, requested: str | None = None) -> Json:
    """Reads every list and calls no tool. `requested` is the revision that the user asked for, if any."""
    for kind in KINDS:
        client.items(kind)
    client.settle_tools()
    lists = {kind.field: client.items(kind) for kind in KINDS}  # again, for a change signalled in the meantime
    greeting = client.greeting
    found = {
        "serverInfo": {"name": greeting.server_info.get("name")},
        "instructions": greeting.instructions,
        "capabilities": greeting.capabilities,
        **lists,
    }
    if _depth(found) > DEPTH_LIMIT:
        raise unavailable(f"the server's lists are nested deeper than the limit of {DEPTH_LIMIT} levels")
    return {
        "schemaVersion": SCHEMA_VERSION,
        "kind": KIND,
        **({"requestedProtocolVersion": requested} if requested else {}),
        "protocolVersion": greeting.version,
        "clientCapabilities": {},
        **_tidied(masked(found, client.secrets)),
    }


def save(path: Path, snapshot: Json) -> None:
    text = json.dumps(snapshot, indent=2, ensure_ascii=False) + "\n"
    if len(text) > FILE_LIMIT:
        raise unavailable(f"the snapshot would be over the limit of {FILE_LIMIT:,} characters")
    files.write_text(path, text)


def load(path: Path) -> Json:
    """One of ours, or one of claude-code-canary's, which has no `kind`."""
    try:
        value = json.loads(files.read_text(path, FILE_LIMIT))
    except json.JSONDecodeError as error:
        raise _invalid(f"{path}:{error.lineno}", f"not JSON: {error.msg}") from error
    except (RecursionError, ValueError) as error:
        raise _invalid(path, "holds too deep a nesting or too long a number") from error
    version = mapping(value).get("schemaVersion")
    if isinstance(version, int) and version > SCHEMA_VERSION:
        message = f"{path}: schemaVersion {version} is newer than this Canary reads (up to {SCHEMA_VERSION})"
        raise CanaryError("INVALID_FILE", message, hint="update Canary")
    if version != SCHEMA_VERSION or not isinstance(value.get("protocolVersion"), str) or _depth(value) > DEPTH_LIMIT:
        raise _invalid(path, "not an MCP snapshot")
    for kind in KINDS:
        items = value.get(kind.field)
        if not isinstance(items, list) or not all(isinstance(mapping(item).get(kind.key), str) for item in items):
            raise _invalid(path, f'"{kind.field}" must be a list of objects that each have a "{kind.key}"')
    return value if value.get("kind") == KIND else _tidied(value)


def _invalid(place: object, message: str) -> CanaryError:
    return CanaryError("INVALID_FILE", f"{place}: {message}", hint="`canary mcp-snapshot` writes a new one")


def _tidied(snapshot: Json) -> Json:
    tidy = {**snapshot, "capabilities": _ordered(mapping(snapshot.get("capabilities")))}
    for kind in KINDS:
        items = [_item(kind, item) for item in snapshot[kind.field]]
        tidy[kind.field] = [item for _, item in sorted({(one[kind.key], _text(one)): one for one in items}.items())]
    return tidy


def _item(kind: Kind, item: Json) -> Json:
    kept = {}
    for field in _KEPT[kind]:
        value = item.get(field)
        if field.endswith("Schema"):
            # A pointer such as "#/properties/a/anyOf/0" would name another option after sorting.
            text = _text(value)
            value = _ordered_schema(value, [name for name in _SETS if f"/{name}/" not in text])
        elif field == "arguments" and isinstance(value, list):
            value = sorted(_ordered(value), key=lambda argument: str(mapping(argument).get("name")))
        else:
            value = _ordered(value)
        if value is not None:
            kept[field] = value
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
        else:
            value = _ordered(value) if key in _DATA else _ordered_schema(value, sets)
        ordered[key] = sorted(value, key=_text) if key in sets and isinstance(value, list) else value
    return ordered


def _ordered(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _ordered(item) for key, item in sorted(value.items())}
    return [_ordered(item) for item in value] if isinstance(value, list) else value


def _text(value: Any) -> str:
    return json.dumps(value)


def masked(value: Any, secrets: Sequence[str]) -> Any:
    """Only the known values are masked: a description that merely looks like a secret must still be compared."""
    from claude_canary.system.redaction import MASK, spellings

    hidden = sorted({spelling for secret in secrets for spelling in spellings(secret)}, key=len, reverse=True)

    def mask(node: Any) -> Any:
        if isinstance(node, dict):
            return {mask(key): mask(item) for key, item in node.items()}
        if isinstance(node, list):
            return [mask(item) for item in node]
        for secret in hidden if isinstance(node, str) else ():
            node = node.replace(secret, MASK)
        return node

    return mask(value) if hidden else value


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level:
        depth += 1
        containers = [node.values() if isinstance(node, dict) else node for node in level]
        level = [item for container in containers for item in container if isinstance(item, (dict, list))]
    return depth
