"""The JSON Schema keywords: which constrain a value, and which of those Canary can reason about."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from claude_canary.mcp.wire import Json

TYPES = ("null", "boolean", "number", "string", "array", "object")
TYPE_NAMES = (*TYPES, "integer")
COMBINATORS = ("allOf", "anyOf", "oneOf")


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


def texts_in(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Each text and key of a JSON value, with its path."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from texts_in(item, f"{path}[{index}]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}", key
            yield from texts_in(item, f"{path}.{key}")


def _is_schemas(value: Any) -> bool:
    return isinstance(value, list) and all(map(is_schema, value))


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def _is_bound(value: Any) -> bool:
    """Draft 4 has flags where later drafts have numbers."""
    return is_number(value) or isinstance(value, bool)


def is_count(value: Any) -> bool:
    return is_number(value) and value >= 0 and value == int(value)


# Keyword -> whether its value is well formed.
_UNDERSTOOD: dict[str, Callable[[Any], bool]] = {
    "type": lambda value: all(name in TYPE_NAMES for name in listed(value)),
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
    "required": _is_names,
    **dict.fromkeys(("minLength", "minItems", "minProperties"), is_count),
    **dict.fromkeys(("maxLength", "maxItems", "maxProperties"), is_count),
}


class _Reach(NamedTuple):
    type: str | None  # of the values that a keyword constrains; None: all
    neighbours: tuple[str, ...] = ()  # the keywords that its meaning depends on


_IN_PLACE = ("$ref", "if", "then", "else", *COMBINATORS)
_OF_PROPERTIES = ("properties", "patternProperties", "additionalProperties", "dependentSchemas")
# These are compared only as written.
_OPAQUE = {
    "not": _Reach(None),
    "if": _Reach(None, ("then", "else")),
    "$dynamicRef": _Reach(None),
    "$recursiveRef": _Reach(None),
    "contains": _Reach("array", ("minContains", "maxContains")),
    "unevaluatedItems": _Reach("array", ("items", "prefixItems", "contains", *_IN_PLACE)),
    "propertyNames": _Reach("object"),
    "dependencies": _Reach("object"),
    "dependentRequired": _Reach("object"),
    "dependentSchemas": _Reach("object"),
    "patternProperties": _Reach("object", ("additionalProperties",)),
    "unevaluatedProperties": _Reach("object", (*_OF_PROPERTIES, *_IN_PLACE)),
}

CONSTRAINING = {*_UNDERSTOOD, *_OPAQUE, *_IN_PLACE, "nullable", "minContains", "maxContains"}
STRUCTURAL = {"$schema", "$id", "$anchor", "$defs", "definitions", "$comment", "discriminator"}


class Constraint(NamedTuple):
    """One that is not understood."""

    keyword: str
    type: str | None
    spelling: Json


class ArrayLayout(NamedTuple):
    leading: Sequence[Any]
    rest: Any

    def item(self, index: int) -> Any:
        if index < len(self.leading):
            return self.leading[index]
        return self.rest


def understood(node: Json) -> Json:
    """The node's own well-formed constraints, without its references and combinators."""
    found = {key: value for key, value in node.items() if _is_well_formed(key, value)}
    if node.get("patternProperties"):  # which properties count as additional is then opaque too
        found.pop("additionalProperties", None)
    return found


def combined(node: Json, combinator: str) -> list[Any] | None:
    options = node.get(combinator)
    if _is_schemas(options):
        return options
    return None


def array_layout(rules: Json) -> ArrayLayout:
    """From understood keywords, in the spelling of draft 7 or of 2020-12."""
    if isinstance(rules.get("items"), list):
        return ArrayLayout(rules["items"], rules.get("additionalItems", True))
    return ArrayLayout(rules.get("prefixItems", []), rules.get("items", True))


def opaque(node: Json) -> Iterator[Constraint]:
    for key, value in node.items():
        if key in _OPAQUE and not _is_vacuous(key, value):
            reach = _OPAQUE[key]
            spelling = {name: node[name] for name in (key, *reach.neighbours) if name in node}
            if "additionalProperties" in spelling and isinstance(node.get("properties"), dict):
                spelling.setdefault("properties", dict.fromkeys(node["properties"], True))
            yield Constraint(key, reach.type, spelling)
        elif _is_malformed(key, value):
            yield Constraint(key, None, {key: value})


def _is_well_formed(key: str, value: Any) -> bool:
    return key in _UNDERSTOOD and _UNDERSTOOD[key](value)


def _is_malformed(key: str, value: Any) -> bool:
    if key in COMBINATORS:
        return not _is_schemas(value)
    return key in _UNDERSTOOD and not _is_well_formed(key, value)


def _is_vacuous(key: str, value: Any) -> bool:
    if key == "propertyNames":
        return value in (True, {}, {"type": "string"})  # how zod 4 spells a record
    return key == "patternProperties" and not value
