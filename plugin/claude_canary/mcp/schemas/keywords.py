"""The JSON Schema keywords: which ones constrain a value, and which of those Canary can reason about."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from claude_canary.mcp.wire import Json

TYPES = ("null", "boolean", "number", "string", "array", "object")


def is_schema(value: Any) -> bool:
    return isinstance(value, (bool, dict))


def is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def listed(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [value]


def are_equal(left: Any, right: Any) -> bool:
    """As JSON values: 1 equals 1.0, but not true."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(are_equal(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(are_equal, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def _is_schemas(value: Any) -> bool:
    return isinstance(value, list) and all(map(is_schema, value))


def _is_bound(value: Any) -> bool:
    return is_number(value) or isinstance(value, bool)  # draft 4 has flags where later drafts have numbers


def _is_count(value: Any) -> bool:
    return is_number(value) and value >= 0 and value == int(value)


# Keyword -> whether its value is well formed.
_UNDERSTOOD: dict[str, Callable[[Any], bool]] = {
    "type": lambda value: all(name in (*TYPES, "integer") for name in listed(value)),
    "const": lambda value: True,
    "enum": lambda value: isinstance(value, list),
    "minimum": is_number,
    "maximum": is_number,
    "exclusiveMinimum": _is_bound,
    "exclusiveMaximum": _is_bound,
    "multipleOf": lambda value: is_number(value) and value > 0,
    "pattern": lambda value: isinstance(value, str),
    "format": lambda value: isinstance(value, str),
    "items": lambda value: is_schema(value) or _is_schemas(value),
    "prefixItems": _is_schemas,
    "additionalItems": is_schema,
    "uniqueItems": lambda value: isinstance(value, bool),
    "properties": lambda value: isinstance(value, dict) and all(map(is_schema, value.values())),
    "additionalProperties": is_schema,
    "required": lambda value: isinstance(value, list) and all(isinstance(name, str) for name in value),
    **{end + size: _is_count for end in ("min", "max") for size in ("Length", "Items", "Properties")},
}
COMBINATORS = ("allOf", "anyOf", "oneOf")

# Compared only as written: keyword -> the type that it constrains, and the neighbours that its meaning depends on.
_OPAQUE: dict[str, tuple[str | None, tuple[str, ...]]] = {
    "not": (None, ()),
    "if": (None, ("then", "else")),
    "$dynamicRef": (None, ()),
    "$recursiveRef": (None, ()),
    "contains": ("array", ("minContains", "maxContains")),
    "unevaluatedItems": ("array", ("items", "prefixItems", "contains", "$ref", "if", "then", "else", *COMBINATORS)),
    "propertyNames": ("object", ()),
    "dependencies": ("object", ()),
    "dependentRequired": ("object", ()),
    "dependentSchemas": ("object", ()),
}
_OPAQUE["patternProperties"] = ("object", ("additionalProperties",))
_OPAQUE["unevaluatedProperties"] = (
    "object",
    (
        *("properties", "patternProperties", "additionalProperties", "dependentSchemas"),
        *("$ref", "if", "then", "else", *COMBINATORS),
    ),
)

CONSTRAINING = frozenset(
    {*_UNDERSTOOD, *_OPAQUE, *COMBINATORS, "$ref", "nullable", "then", "else", "minContains", "maxContains"}
)
STRUCTURAL = frozenset({"$schema", "$id", "$anchor", "$defs", "definitions", "$comment", "discriminator"})


def understood(node: Json) -> Json:
    """The node's own well-formed constraints, without its references and combinators."""
    found = {key: value for key, value in node.items() if key in _UNDERSTOOD and _UNDERSTOOD[key](value)}
    if node.get("patternProperties"):
        found.pop("additionalProperties", None)  # which properties count as additional is then opaque too
    return found


def combined(node: Json, combinator: str) -> list[Any] | None:
    return node[combinator] if _is_schemas(node.get(combinator)) else None


def opaque(node: Json) -> list[tuple[str, str | None, Json]]:
    """Each constraint that is not understood: its keyword, the type that it constrains, and all that spells it."""
    found: list[tuple[str, str | None, Json]] = []
    for key, value in node.items():
        if key in _OPAQUE and not _is_vacuous(key, value):
            kind, neighbours = _OPAQUE[key]
            spelling = {name: node[name] for name in (key, *neighbours) if name in node}
            if "additionalProperties" in spelling and isinstance(node.get("properties"), dict):
                spelling.setdefault("properties", dict.fromkeys(node["properties"], True))
            found.append((key, kind, spelling))
        elif (key in _UNDERSTOOD and not _UNDERSTOOD[key](value)) or (key in COMBINATORS and not _is_schemas(value)):
            found.append((key, None, {key: value}))
    return found


def _is_vacuous(key: str, value: Any) -> bool:
    if key == "propertyNames":
        return value in (True, {}, {"type": "string"})  # how zod 4 spells a record
    return key == "patternProperties" and not value
