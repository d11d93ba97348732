"""The headers in which a stateless request over HTTP repeats its name and its marked arguments."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterator
from typing import Any

from claude_canary.mcp.wire import Json, mapping
from claude_canary.system.http import HEADER_NAME

_MARK = "x-mcp-header"
_PLAIN = re.compile(r"(?!=\?base64\?.*\?=$)(?:[!-~](?:[ -~]*[!-~])?)?")
_VALUES = ("const", "enum", "default", "examples")  # these hold data, in which the mark means nothing


def header_value(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="


def mark_fault(tool: Json) -> str | None:
    """Why clients must leave this tool out, if they must."""
    seen = set()
    for path, schema in _marked(tool):
        name, declared = schema[_MARK], schema.get("type")
        types = [kind for kind in declared if kind != "null"] if isinstance(declared, list) else [declared]
        if not (isinstance(name, str) and HEADER_NAME.fullmatch(name)):
            return f"its {_MARK} {json.dumps(name)} is not a header name"
        if name.lower() in seen:
            return f"it uses the {_MARK} {name} twice"
        if not path or not all(kind in ("string", "integer", "boolean") for kind in types):
            return f"its {_MARK} {name} is not on a plain string, integer or boolean property"
        seen.add(name.lower())
    return None


def argument_headers(tool: Json, arguments: Json) -> dict[str, str]:
    headers = {}
    for path, schema in _marked(tool):
        value: Any = arguments
        for name in path or ():
            value = mapping(value).get(name)
        if value is not None:
            headers[f"Mcp-Param-{schema[_MARK]}"] = header_value(value if isinstance(value, str) else json.dumps(value))
    return headers


def _marked(tool: Json) -> Iterator[tuple[tuple[str, ...] | None, Json]]:
    """Each marked schema, with its property path, or None if it is not reached through `properties` alone."""
    pending: list[tuple[tuple[str, ...] | None, Any]] = [((), tool.get("inputSchema"))]
    while pending:
        path, node = pending.pop()
        if isinstance(node, list):
            pending += [(None, item) for item in node]
        for key, value in mapping(node).items():
            if key == _MARK:
                yield path, node
            elif key == "properties":
                pending += [(None if path is None else (*path, name), item) for name, item in mapping(value).items()]
            elif key not in _VALUES:
                pending.append((None, value))
