"""The pieces that the schemas are put together from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

Shape = Mapping[str, Any]
Keys = Mapping[str, Shape]

_NONE: Keys = {}


def published(name: str, title: str, shape: Shape) -> Shape:
    """A shape as a document of its own."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$id": f"urn:claude-canary:schema:{name}:v1",
        "title": title,
        **shape,
    }


def whole(least: int = 0, most: int | None = None) -> Shape:
    shape = {"type": "integer", "minimum": least}
    if most is not None:
        shape["maximum"] = most
    return shape


def matching(pattern: str) -> Shape:
    return {"type": "string", "pattern": pattern}


def choice(options: Iterable[str | None]) -> Shape:
    return {"enum": list(options)}


def list_of(item: Shape, least: int = 0) -> Shape:
    shape: dict[str, object] = {"type": "array", "items": item}
    if least:
        shape["minItems"] = least
    return shape


def map_of(value: Shape) -> Shape:
    """A mapping whose keys the user chooses."""
    return {"type": "object", "additionalProperties": value}


def or_null(shape: Shape) -> Shape:
    if "enum" in shape:
        return choice([*shape["enum"], None])
    if "type" in shape:
        return {**shape, "type": [shape["type"], "null"]}
    return {"anyOf": [shape, {"type": "null"}]}


def nullable(**keys: Shape) -> Keys:
    """For JSON that programs write, in which a null is an absent key."""
    return {key: or_null(shape) for key, shape in keys.items()}


def having(required: Keys = _NONE, /, **optional: Shape) -> Shape:
    """A mapping that may have further keys."""
    shape = {"type": "object", "properties": {**required, **optional}}
    if required:
        shape["required"] = list(required)
    return shape


def only(required: Keys = _NONE, /, **optional: Shape) -> Shape:
    """A mapping with no other keys than these."""
    return {**having(required, **optional), "additionalProperties": False}


def each(shape: Shape, keys: str) -> Keys:
    """The same shape for several keys, given with spaces between them."""
    return dict.fromkeys(keys.split(), shape)


def needs(*keys: str) -> Shape:
    return {"required": list(keys)}


VERSION: Shape = {"const": 1}
ANYTHING: Shape = {}
MAPPING: Shape = {"type": "object"}
FLAG: Shape = {"type": "boolean"}
STRING: Shape = {"type": "string"}
STRINGS = list_of(STRING)
STRING_MAP = map_of(STRING)
TEXT = matching(r"\S")
TEXTS = list_of(TEXT)
COUNT = whole()
AMOUNT: Shape = {"type": "number", "minimum": 0}
POSITIVE: Shape = {"type": "number", "exclusiveMinimum": 0}
SHARE: Shape = {**AMOUNT, "maximum": 1}
SHA256 = matching("^[0-9a-f]{64}$")
RELEASE = matching(r"^[0-9]+\.[0-9]+\.[0-9]+$")
TIME = matching(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?Z$")
