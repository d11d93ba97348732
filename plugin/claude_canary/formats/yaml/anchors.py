"""Anchors and aliases, and the limits on what a document amounts to with its aliases expanded."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from claude_canary.formats import tree
from claude_canary.formats.tree import Node
from claude_canary.formats.yaml.cursor import QUOTE_IT, Cursor

NAME = r"[^ \t\n,\[\]{}]+"
_NAME = re.compile(NAME)


class _Anchored(NamedTuple):
    node: Node
    values: int
    characters: int
    height: int


class Anchors:
    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        self._known: dict[str, _Anchored] = {}
        self._values = 0
        self._repeated_characters = 0
        self._deepest = 0

    def count(self, depth: int) -> None:
        """Admit one more value."""
        self._values += 1
        self._deepest = max(self._deepest, depth)
        if depth > tree.MAX_DEPTH:
            raise self._cursor.error(tree.TOO_DEEP)
        if self._values > tree.MAX_VALUES:
            raise self._cursor.error(tree.TOO_MANY)

    def define(self, depth: int, read: Callable[[], Node]) -> Node:
        """At "&name": remember the value that `read` then finds."""
        name = self._name()
        if self._cursor.char in "[{":
            raise self._cursor.error(
                f"a space must follow the anchor {tree.quoted(name)}", QUOTE_IT
            )
        self._known.pop(name, None)  # so that a value cannot hold itself
        values = self._values
        characters = self._characters()
        deepest = self._deepest
        self._deepest = depth
        node = read()
        anchored = _Anchored(
            node,
            values=self._values - values,
            characters=self._characters() - characters,
            height=self._deepest - depth,
        )
        self._known.setdefault(name, anchored)  # one of the same name inside it is later, and wins
        self._deepest = max(deepest, self._deepest)
        return node

    def resolve(self, depth: int) -> Node:
        """At "*name": the value that it repeats."""
        name = self._name()
        if name not in self._known:
            message = f"the alias {tree.quoted('*' + name)} has no finished anchor before it"
            raise self._cursor.error(message, QUOTE_IT)
        anchored = self._known[name]
        self._values += anchored.values - 1
        self._repeated_characters += anchored.characters
        if self._values >= tree.MAX_VALUES:
            raise self._cursor.error(f"with its aliases expanded, the document is {tree.TOO_MANY}")
        if self._characters() > tree.MAX_CHARACTERS:
            raise self._cursor.error(f"with its aliases expanded, the document is {tree.TOO_LONG}")
        self.count(depth + anchored.height)
        return anchored.node

    def _characters(self) -> int:
        return self._cursor.position + self._repeated_characters

    def _name(self) -> str:
        name = _NAME.match(self._cursor.text, self._cursor.position + 1)
        if not name:
            raise self._cursor.error(f"a name must follow {self._cursor.char!r}", QUOTE_IT)
        self._cursor.position = name.end()
        return name[0]
