"""Changing one value in Claude Code's settings file, and no other byte of it."""

from __future__ import annotations

import json
import os
import re
from typing import Any, NamedTuple

from claude_canary.context import places

_SPACE = re.compile(r"[\s\ufeff]*")


class Untouchable(Exception):
    """The file cannot be changed safely; the message says why."""


class _Member(NamedTuple):
    before: int  # just past the previous value, or past the opening brace
    key: int
    value: int
    end: int


def read(path: str) -> tuple[str, dict[str, Any]]:
    """The file's text, with its BOM and line ends, and its settings."""
    try:
        with open(path, encoding="utf-8", newline="") as file:
            text = file.read()
        if _SPACE.fullmatch(text):
            text = "{}\n"
        values = json.loads(text.lstrip("\ufeff"))
    except FileNotFoundError:
        return "{}\n", {}
    except json.JSONDecodeError as error:
        raise Untouchable(f"{path}:{error.lineno}: not valid JSON ({error.msg})") from error
    except (OSError, ValueError, RecursionError) as error:
        raise Untouchable(f"{path}: cannot be read ({error})") from error
    if not isinstance(values, dict):
        raise Untouchable(f"{path}:1: not a JSON object")
    return text, values


def write(path: str, text: str) -> None:
    target = os.path.realpath(path)  # a dotfiles manager's link must stay a link
    mode = os.stat(target).st_mode & 0o777 if os.path.exists(target) else 0o600
    if not mode & 0o200:
        raise Untouchable(f"{path}: the file is read-only")
    try:
        places.write(target, text, mode)
    except OSError as error:
        raise Untouchable(f"{path}: cannot be written ({error.strerror})") from error


def with_member(text: str, key: str, value: object) -> str:
    """Set a top-level key. A new one goes last, laid out as the others are."""
    members = _members(text, _skip(text, 0))
    spelled = json.dumps(value)
    if key in members:
        return text[: members[key].value] + spelled + text[members[key].end :]
    if not members:
        inside = text.index("{") + 1
        return f"{text[:inside]}\n  {json.dumps(key)}: {spelled}\n{text[inside:]}"
    last = max(members.values())
    layout = text[last.before : last.key].rpartition(",")[2]
    return f"{text[: last.end]},{layout}{json.dumps(key)}: {spelled}{text[last.end :]}"


def without_member(text: str, key: str) -> str:
    members = _members(text, _skip(text, 0))
    member = members[key]
    if text[member.before : member.key].strip():  # it takes the comma before it along
        return text[: member.before] + text[member.end :]
    after = _skip(text, member.end)
    if text[after] == ",":
        return text[: member.key] + text[_skip(text, after + 1) :]
    return text[: member.before] + text[member.end :].removeprefix("\n")


def with_inner_string(text: str, key: str, inner_key: str, value: str) -> str:
    """Replace a string one level down, escaping other scripts only if the old one did."""
    member = _members(text, _members(text, _skip(text, 0))[key].value)[inner_key]
    spelled = json.dumps(value, ensure_ascii=text[member.value : member.end].isascii())
    return text[: member.value] + spelled + text[member.end :]


def _members(text: str, brace: int) -> dict[str, _Member]:
    """Where the members of the object at `brace` stand, in a text that is known to be valid."""
    decode = json.JSONDecoder().raw_decode
    members = {}
    before = brace + 1
    while text[_skip(text, before)] != "}":
        at = _skip(text, before)
        key_start = _skip(text, at + 1) if text[at] == "," else at
        key, key_end = decode(text, key_start)
        value_start = _skip(text, _skip(text, key_end) + 1)
        _, end = decode(text, value_start)
        members[key] = _Member(before, key_start, value_start, end)
        before = end
    return members


def _skip(text: str, at: int) -> int:
    match = _SPACE.match(text, at)
    return match.end() if match else at
