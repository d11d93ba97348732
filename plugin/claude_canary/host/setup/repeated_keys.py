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

_COMMENT = re.compile(r"(?i)//.*|#.*|_*|[_$]*comment\w*|_note\w*")

_Keys = tuple[str, ...]


class Repeat(NamedTuple):
    path: Path
    keys: _Keys  # from the top of the file, without the places in lists
    lost: tuple[_Keys, ...] = ()  # likewise, the keys of what is not read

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
        lost: dict[_Keys, list[_Keys]] = {}
        for keys, below in _repeated(written, ()):
            lost.setdefault(keys, []).append(below)
    except (CanaryError, ValueError, RecursionError):
        return []
    return [Repeat(path, keys, tuple(below)) for keys, below in lost.items()]


def _repeated(value: Any, above: _Keys) -> Iterator[tuple[_Keys, _Keys]]:
    """Each repeated key, with each key that is lost by it."""
    if isinstance(value, list):
        for item in value:
            yield from _repeated(item, above)
    if not isinstance(value, _Pairs):
        return
    read = dict(value.pairs)
    for key, item in value.pairs:
        keys = (*above, key)
        if item is read[key]:
            yield from _repeated(item, keys)
        else:
            yield from ((keys, below) for below in _lost(item, read[key], keys))


def _lost(earlier: Any, last: Any, keys: _Keys) -> Iterator[_Keys]:
    if _COMMENT.fullmatch(keys[-1]):
        return
    if isinstance(earlier, _Pairs):
        read = dict(last.pairs) if isinstance(last, _Pairs) else {}
        for key, item in earlier.pairs:
            yield from _lost(item, read.get(key), (*keys, key))
    elif isinstance(earlier, list):
        if any(not isinstance(last, list) or item not in last for item in earlier):
            yield keys
    elif earlier != last:
        yield keys
