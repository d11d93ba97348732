"""The headers in which a stateless request over HTTP repeats its name and marked arguments."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from claude_canary.mcp.wire import Json, mapping, sequence
from claude_canary.system.http import HEADER_NAME

_MARK = "x-mcp-header"
_PLAIN = re.compile(r"(?!=\?base64\?.*\?=$)(?:[!-~](?:[ -~]*[!-~])?)?")
_VALUES = ("const", "enum", "default", "examples")  # data, in which the mark means nothing
_HEADER_TYPES = ("string", "integer", "boolean")


class _Place(NamedTuple):
    path: tuple[str, ...] | None  # None: it is not reached through `properties` alone
    schema: Any


def header_value(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="


def mark_fault(tool: Json) -> str | None:
    """Why clients must leave this tool out, if they must."""
    seen = set()
    for path, schema in _marked(tool):
        name = schema[_MARK]
        if not (isinstance(name, str) and HEADER_NAME.fullmatch(name)):
            return f"its {_MARK} {json.dumps(name)} is not a header name"
        if name.lower() in seen:
            return f"it uses the {_MARK} {name} twice"
        if not (path and _fits_a_header(schema.get("type"))):
            return f"its {_MARK} {name} is not on a plain string, integer or boolean property"
        seen.add(name.lower())
    return None


def argument_headers(tool: Json, arguments: Json) -> dict[str, str]:
    headers = {}
    for path, schema in _marked(tool):
        value: Any = arguments
        for name in path or ():
            value = mapping(value).get(name)
        if value is None:
            continue
        if not isinstance(value, str):
            value = json.dumps(value)
        headers[f"Mcp-Param-{schema[_MARK]}"] = header_value(value)
    return headers


def _fits_a_header(declared: Any) -> bool:
    if isinstance(declared, list):
        return all(name in (*_HEADER_TYPES, "null") for name in declared)
    return declared in _HEADER_TYPES


def _marked(tool: Json) -> Iterator[_Place]:
    pending = [_Place((), tool.get("inputSchema"))]
    while pending:
        place = pending.pop()
        pending += [_Place(None, item) for item in sequence(place.schema)]
        for key, value in mapping(place.schema).items():
            if key == _MARK:
                yield place
            elif key == "properties":
                pending += [_property(place, *entry) for entry in mapping(value).items()]
            elif key not in _VALUES:
                pending.append(_Place(None, value))


def _property(owner: _Place, name: str, schema: Any) -> _Place:
    if owner.path is None:
        return _Place(None, schema)
    return _Place((*owner.path, name), schema)
