"""TOML, read by the standard parser, and the lines of its keys, which that parser does not give."""

from __future__ import annotations

import importlib
import re
import sys
from typing import Any, Union

from claude_canary.errors import CanaryError
from claude_canary.formats import tree

KeyPath = tuple[Union[str, int], ...]

_PARSER = "tomllib" if sys.version_info >= (3, 11) else "tomli"
_PART = r"""[\w-]+|"[^"\n]*"|'[^'\n]*'"""
_KEY = rf"(?:{_PART})(?:[ \t]*\.[ \t]*(?:{_PART}))*"
_HEADER = re.compile(rf"[ \t]*\[(?P<array>\[)?[ \t]*(?P<key>{_KEY})[ \t]*\]\]?[ \t]*(?:#.*)?$")
_ASSIGNMENT = re.compile(rf"[ \t]*(?P<key>{_KEY})[ \t]*=")
_LONG_KEY = re.compile(rf"(?m)^[ \t\[]*(?:(?:{_PART})[ \t]*\.[ \t]*){{{tree.MAX_DEPTH + 1}}}")
_PLACE = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)$")


def parse(text: str, source: str) -> dict[str, Any]:
    try:
        toml = importlib.import_module(_PARSER)
    except ImportError as error:
        message = f"{source}: reading TOML needs Python 3.11 or the tomli package"
        hint = "run `python3 -m pip install tomli`, or write the file as YAML or JSON"
        raise CanaryError("MISSING_DEPENDENCY", message, hint=hint, unmeasured=True) from error
    if long_key := _LONG_KEY.search(text):  # the parser takes quadratic time and memory over these
        raise tree.invalid(source, text.count("\n", 0, long_key.start()) + 1, tree.TOO_DEEP)
    try:
        return dict(toml.loads(text))
    except RecursionError as error:
        raise tree.invalid(source, None, tree.TOO_DEEP) from error
    except ValueError as error:
        place = _PLACE.search(str(error))
        line = text.rstrip("\n").count("\n") + 1
        if place and place[1]:
            line = int(place[1])
        raise tree.invalid(source, line, f"invalid TOML: {_PLACE.sub('', str(error))}") from error


def lines(text: str) -> dict[KeyPath, int]:
    """The line of each table and of each key that starts a line, in text that `parse` accepts."""
    found: dict[KeyPath, int] = {(): 1}
    last_index: dict[KeyPath, int] = {}
    table: KeyPath = ()
    in_string = False
    for number, line in enumerate(text.split("\n"), 1):
        path: KeyPath = ()
        if not in_string and (header := _HEADER.match(line)):
            path = table = _table_path(_parts(header["key"]), bool(header["array"]), last_index)
        elif not in_string and (assignment := _ASSIGNMENT.match(line)):
            path = (*table, *_parts(assignment["key"]))
        for length in range(1, len(path) + 1):
            found.setdefault(path[:length], number)
        if (line.count('"""') + line.count("'''")) % 2:
            in_string = not in_string
    return found


def _parts(key: str) -> list[str]:
    return [part.strip("\"'") for part in re.findall(_PART, key)]


def _table_path(parts: list[str], appends: bool, last_index: dict[KeyPath, int]) -> KeyPath:
    """A header's name leads through the newest table of each array on its way."""
    path: KeyPath = ()
    for count, part in enumerate(parts, 1):
        path = (*path, part)
        if appends and count == len(parts):
            last_index[path] = last_index.get(path, -1) + 1
        if path in last_index:
            path = (*path, last_index[path])
    return path
