"""Reading YAML, JSON and TOML into one tree that knows where each value was written."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from claude_canary.formats import tree
from claude_canary.formats.tree import Node
from claude_canary.system import files

if TYPE_CHECKING:
    from claude_canary.formats.toml_reader import KeyPath

__all__ = ["Node", "Syntax", "from_value", "load", "parse"]

Syntax = Literal["yaml", "json", "toml"]

_SYNTAX_OF_SUFFIX: Mapping[str, Syntax] = {".json": "json", ".toml": "toml"}


def load(path: Path) -> Node:
    """A `.json` or `.toml` file is read as that, and any other as YAML, which includes JSON."""
    syntax = _SYNTAX_OF_SUFFIX.get(path.suffix.lower(), "yaml")
    return parse(files.read_text(path, tree.MAX_CHARACTERS), str(path), syntax)


def parse(text: str, source: str, syntax: Syntax) -> Node:
    """`source` is what messages call the text."""
    if len(text) > tree.MAX_CHARACTERS:
        raise tree.invalid(source, None, tree.TOO_LONG)
    if syntax == "json":
        from claude_canary.formats import json_reader

        return json_reader.parse(text, source)
    if syntax == "toml":
        from claude_canary.formats import toml_reader

        return _grow(toml_reader.parse(text, source), source, toml_reader.lines(text))
    from claude_canary.formats import yaml

    return yaml.parse(text, source)


def from_value(value: Any, source: str) -> Node:
    """The tree of a value that is already in memory; its messages name no line."""
    return _grow(value, source, {})


def _grow(root: Any, source: str, lines: Mapping[KeyPath, int]) -> Node:
    from datetime import date, time

    counter = count(1)

    def grow(value: Any, path: KeyPath, outer_line: int | None) -> Node:
        line = lines.get(path, outer_line)
        if len(path) > tree.MAX_DEPTH:
            raise tree.invalid(source, line, tree.TOO_DEEP)
        if next(counter) > tree.MAX_VALUES:
            raise tree.invalid(source, line, tree.TOO_MANY)
        if isinstance(value, Mapping):
            entries = {key: grow(item, (*path, key), line) for key, item in value.items()}
            return Node(entries, source, line)
        if isinstance(value, (list, tuple)):
            items = [grow(item, (*path, index), line) for index, item in enumerate(value)]
            return Node(items, source, line)
        if isinstance(value, (date, time)):  # TOML has them; in the other formats they are text
            return Node(value.isoformat(), source, line)
        return Node(value, source, line)

    return grow(root, (), None)
