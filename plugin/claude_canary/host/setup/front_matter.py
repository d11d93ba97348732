"""The front matter of a Markdown component, which Claude Code reads even where it is not valid YAML."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.formats import documents

_FENCED = re.compile(r"(?s)\A---[ \t]*\n(.*?)^---[ \t]*$\n?", re.MULTILINE)
_TOP_KEY = re.compile(r"(?m)^(?=[A-Za-z_][\w-]*:(?:\s|$))")
_ANY_KEY = re.compile(r"(?m)^(?=[^\s-])")


def split(text: str) -> tuple[dict[str, Any], str]:
    """The front matter and the body. A key whose value is not valid YAML has that value as plain text."""
    fenced = _FENCED.match(text)
    if not fenced:
        return {}, text
    front = _mapping(fenced[1])
    if front is None:
        front = {}
        for entry in _TOP_KEY.split(fenced[1])[1:]:
            key, _, value = entry.partition(":")
            front.update(_mapping(entry) or {key: value.strip()})
    return front, text[fenced.end() :]


def is_valid(text: str) -> bool:
    """Whether the text starts with front matter that is YAML, and so needs no lenience."""
    fenced = _FENCED.match(text)
    return fenced is not None and _mapping(fenced[1]) is not None


def keeping(text: str, keys: Collection[str], more: str = "") -> str:
    """The fenced front matter with only these keys, each as it was written, and then `more`."""
    fenced = _FENCED.match(text)
    entries = []
    if fenced:
        entries = _ANY_KEY.split(fenced[1])
    kept = "".join(entry for entry in entries if entry.partition(":")[0] in keys) + more
    if not kept:
        return ""
    return f"---\n{kept}---\n"


def _mapping(text: str) -> dict[str, Any] | None:
    with suppress(CanaryError):
        value = documents.parse(text, "front matter", "yaml").plain()
        if isinstance(value, dict):
            return value
    return None
