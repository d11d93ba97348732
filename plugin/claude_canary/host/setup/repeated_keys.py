"""Keys that a JSON file of Claude Code's sets twice. It keeps the last value, and says nothing."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats.tree import quoted
from claude_canary.system import files

FIX = "merge them into one"

_COMMENT = re.compile(r"(?i)//.*|#.*|_*|[_$]*(?:comment|note)\w*")


class Repeat(NamedTuple):
    path: Path
    keys: tuple[str, ...]  # from the top of the file, without the places in lists

    @property
    def name(self) -> str:
        return quoted(".".join(self.keys))

    @property
    def problem(self) -> str:
        return f"{self.name} is set more than once, and Claude Code reads only the last"


class _Pairs(NamedTuple):
    """An object as it is written."""

    pairs: list[tuple[str, Any]]


def in_file(path: Path) -> list[Repeat]:
    """Those by which something is lost. A file that is missing or broken has none."""
    try:
        written = json.loads(files.read_text(path), object_pairs_hook=_Pairs)
        return [Repeat(path, keys) for keys in dict.fromkeys(_repeated(written, ()))]
    except (CanaryError, ValueError, RecursionError):
        return []


def _repeated(value: Any, above: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if isinstance(value, list):
        for item in value:
            yield from _repeated(item, above)
    if not isinstance(value, _Pairs):
        return
    read = dict(value.pairs)
    for key, item in value.pairs:
        if item is read[key]:
            yield from _repeated(item, (*above, key))
        elif not (_COMMENT.fullmatch(key) or _is_within(item, read[key])):
            yield (*above, key)


def _is_within(earlier: Any, last: Any) -> bool:
    if isinstance(earlier, _Pairs) and isinstance(last, _Pairs):
        read = dict(last.pairs)
        return all(key in read and _is_within(item, read[key]) for key, item in earlier.pairs)
    if isinstance(earlier, list) and isinstance(last, list):
        return all(item in last for item in earlier)
    return bool(earlier == last)
