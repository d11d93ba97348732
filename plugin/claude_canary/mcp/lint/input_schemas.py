"""The input schemas that Claude Code keeps from the API, which would refuse the whole request."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from claude_canary.mcp.schemas.document import Document
from claude_canary.mcp.schemas.keywords import (
    COMBINATORS,
    TYPE_NAMES,
    is_count,
    is_number,
    is_schema,
    listed,
)
from claude_canary.mcp.schemas.validation import shown
from claude_canary.mcp.wire import Json, mapping, sequence

_ARGUMENT_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_DRAFT_2020 = "https://json-schema.org/draft/2020-12/schema"


class _Form(NamedTuple):
    """What draft 2020-12 lets a keyword hold."""

    wanted: str
    holds: Callable[[Any], bool]


def _is_names(value: Any) -> bool:
    if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
        return False
    return len(set(value)) == len(value)


def _is_types(value: Any) -> bool:
    names = listed(value)
    return bool(names) and _is_names(names) and all(name in TYPE_NAMES for name in names)


def _matching(pattern: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, str) and bool(re.fullmatch(pattern, value))


def _map_of(holds: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, dict) and all(map(holds, value.values()))


_TEXT = _Form("a string", lambda value: isinstance(value, str))
_FLAG = _Form("true or false", lambda value: isinstance(value, bool))
_LIST = _Form("a list", lambda value: isinstance(value, list))
_NUMBER = _Form("a number", is_number)
_COUNT = _Form("a whole number of at least 0", is_count)
_ANCHOR = _Form("a plain name", _matching(r"[A-Za-z_][-A-Za-z0-9._]*"))
_SCHEMA = _Form("one schema", is_schema)
_SCHEMA_LIST = _Form("a list of one or more schemas", lambda value: bool(sequence(value)))
_SCHEMA_MAP = _Form("an object", lambda value: isinstance(value, dict))
_DEPENDENCIES = _Form(
    "an object of schemas or lists of names",
    _map_of(lambda value: is_schema(value) or _is_names(value)),
)
_FORMS = {
    "type": _Form(f"one of {', '.join(TYPE_NAMES)}, or a list of different ones", _is_types),
    "required": _Form("a list of different names", _is_names),
    "multipleOf": _Form("a number above 0", lambda value: is_number(value) and value > 0),
    "dependentRequired": _Form("an object of lists of names", _map_of(_is_names)),
    "dependencies": _DEPENDENCIES,
    "$id": _Form("a URI without a fragment", _matching(r"[^#]*#?")),
    "$vocabulary": _Form("an object of true or false", _map_of(_FLAG.holds)),
    **dict.fromkeys(("$anchor", "$dynamicAnchor", "$recursiveAnchor"), _ANCHOR),
    **dict.fromkeys(("$schema", "$ref", "$dynamicRef", "$recursiveRef", "$comment"), _TEXT),
    **dict.fromkeys(("title", "description", "pattern", "format"), _TEXT),
    **dict.fromkeys(("contentEncoding", "contentMediaType"), _TEXT),
    **dict.fromkeys(("uniqueItems", "deprecated", "readOnly", "writeOnly"), _FLAG),
    **dict.fromkeys(("enum", "examples"), _LIST),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _NUMBER),
    **dict.fromkeys(("minLength", "minItems", "minProperties", "minContains"), _COUNT),
    **dict.fromkeys(("maxLength", "maxItems", "maxProperties", "maxContains"), _COUNT),
    **dict.fromkeys(("items", "contains", "additionalProperties", "propertyNames"), _SCHEMA),
    **dict.fromkeys(("not", "if", "then", "else", "contentSchema"), _SCHEMA),
    **dict.fromkeys(("unevaluatedItems", "unevaluatedProperties"), _SCHEMA),
    **dict.fromkeys(("prefixItems", *COMBINATORS), _SCHEMA_LIST),
    **dict.fromkeys(("properties", "patternProperties", "dependentSchemas"), _SCHEMA_MAP),
    **dict.fromkeys(("$defs", "definitions"), _SCHEMA_MAP),
}


def bad_argument_names(schema: Json) -> list[str]:
    """Only the names at the top count."""
    names = mapping(schema.get("properties"))
    return sorted(name for name in names if not _ARGUMENT_NAME.fullmatch(name))


def keyword_faults(schema: Json) -> list[str]:
    """A schema that declares another draft is not checked, though one that declares none is."""
    if schema.get("$schema", _DRAFT_2020) not in (_DRAFT_2020, f"{_DRAFT_2020}#"):
        return []
    return sorted(_faults(schema, "inputSchema"))


def flattened(schema: Json) -> Json:
    """A union at the top as Claude Code rewrites it: one object with every option's arguments."""
    document = Document(schema)
    parts = [schema]
    flat = dict(schema)
    for keyword in COMBINATORS:
        if isinstance(schema.get(keyword), list):
            for option in map(mapping, flat.pop(keyword)):
                parts.append(mapping(document.resolve(option.get("$ref")) or option))
    flat["properties"] = {}
    flat["required"] = []
    for part in parts:
        for name, argument in mapping(part.get("properties")).items():
            if _ARGUMENT_NAME.fullmatch(name):
                flat["properties"].setdefault(name, argument)
    return flat


def _faults(schema: Any, path: str) -> Iterator[str]:
    if not is_schema(schema):
        yield f"{path} must be a schema, not {shown(schema)}"
    for keyword, value in mapping(schema).items():
        form = _FORMS.get(keyword)
        if form is None:
            continue
        place = f"{path}.{keyword}"
        if keyword == "items" and isinstance(value, list):
            yield f"{place} must be one schema, not a list (a tuple is spelled prefixItems)"
        elif not form.holds(value):
            yield f"{place} must be {form.wanted}, not {shown(value)}"
        elif form is _SCHEMA:
            yield from _faults(value, place)
        elif form is _SCHEMA_LIST:
            for index, item in enumerate(value):
                yield from _faults(item, f"{place}[{index}]")
        elif form is _SCHEMA_MAP or form is _DEPENDENCIES:
            for name, item in value.items():
                if form is _SCHEMA_MAP or is_schema(item):
                    yield from _faults(item, f"{place}.{name}")
