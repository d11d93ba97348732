"""The values that need no indentation: scalars, aliases, [lists] and {mappings}."""

from __future__ import annotations

import re

from claude_canary.errors import CanaryError
from claude_canary.formats import tree
from claude_canary.formats.tree import Node
from claude_canary.formats.yaml import scalars
from claude_canary.formats.yaml.anchors import Anchors
from claude_canary.formats.yaml.cursor import QUOTE_IT, Cursor

COMPLEX_KEY = (
    "complex keys (a list, a mapping or anything else but text as a key) are not supported"
)
ONE_ANCHOR = "an anchor cannot be put on an alias or on another anchor"

_COLON = re.compile(r"[ \t]*:")


class Entries:
    """A mapping that is being read."""

    def __init__(self, source: str, line: int) -> None:
        self._values: dict[str, Node] = {}
        self._key_lines: dict[str, int] = {}
        self.node = Node(self._values, source, line, self._key_lines)

    def add(self, key: Node, line: int, value: Node) -> None:
        if not isinstance(key.value, str):
            raise tree.invalid(key.source, line, COMPLEX_KEY, QUOTE_IT)
        if key.value in self._values:
            raise tree.duplicate_key(key.source, line, key.value, self._key_lines[key.value])
        self._values[key.value] = value
        self._key_lines[key.value] = line


class FlowReader:
    """`parent` is the indentation of the enclosing block, and `depth` the number of enclosing collections."""

    def __init__(self, cursor: Cursor, anchors: Anchors) -> None:
        self._cursor = cursor
        self._anchors = anchors

    def empty(self, depth: int, line: int) -> Node:
        self._anchors.count(depth)
        return Node(None, self._cursor.source, line)

    def value(
        self, parent: int, depth: int, *, in_flow: bool = False, is_key: bool = False
    ) -> Node:
        cursor = self._cursor
        first = cursor.char
        line = cursor.line
        if first == "!":
            raise cursor.error('tags (a value that starts with "!") are not supported', QUOTE_IT)
        if first == "&":
            return self._anchors.define(
                depth, lambda: self._anchored(parent, depth, in_flow, is_key)
            )
        if first == "*":
            return self._anchors.resolve(depth)
        if cursor.at(":", scalars.separators(in_flow)):
            raise cursor.error("empty keys are not supported", QUOTE_IT)
        self._anchors.count(depth)
        if first == "[":
            return self._list(parent, depth)
        if first == "{":
            return self._mapping(parent, depth)
        start = cursor.position
        if first in "'\"":
            text = scalars.read_quoted(cursor, parent)
            return Node(
                text, cursor.source, line, spelling=cursor.text[start + 1 : cursor.position - 1]
            )
        plain = scalars.read_plain(cursor, parent, in_flow)
        if not is_key and not _COLON.match(cursor.text, cursor.position):
            spelling = cursor.text[start : cursor.position]
            return Node(scalars.typed(plain, cursor), cursor.source, line, spelling=spelling)
        if plain == "<<":
            hint = "write the keys out, or alias the whole value"
            raise cursor.error("merge keys (<<) are not supported", hint)
        return Node(plain, cursor.source, line)

    def _anchored(self, parent: int, depth: int, in_flow: bool, is_key: bool) -> Node:
        line = self._cursor.line
        following = self._next(parent)
        if following in "&*":
            raise self._cursor.error(ONE_ANCHOR, QUOTE_IT)
        if following in ",]}":
            return self.empty(depth, line)
        return self.value(parent, depth, in_flow=in_flow, is_key=is_key)

    def _list(self, parent: int, depth: int) -> Node:
        items: list[Node] = []
        node = Node(items, self._cursor.source, self._cursor.line)
        while self._has_entry(parent, "]", node):
            line = self._cursor.line
            explicit = self._explicit_key(parent)
            item = self.value(parent, depth + 1, in_flow=True, is_key=explicit)
            if explicit or (self._next(parent) == ":" and self._cursor.line == line):
                pair = Entries(node.source, line)
                pair.add(item, line, self._after_key(parent, depth + 2))
                item = pair.node
            items.append(item)
        return node

    def _mapping(self, parent: int, depth: int) -> Node:
        entries = Entries(self._cursor.source, self._cursor.line)
        while self._has_entry(parent, "}", entries.node):
            self._explicit_key(parent)
            line = self._cursor.line
            key = self.value(parent, depth + 1, in_flow=True, is_key=True)
            entries.add(key, line, self._after_key(parent, depth + 1))
        return entries.node

    def _explicit_key(self, parent: int) -> bool:
        if not self._cursor.at("?"):
            return False
        self._cursor.position += 1
        if self._next(parent) in ",]}":
            raise self._cursor.error("empty keys are not supported", QUOTE_IT)
        return True

    def _after_key(self, parent: int, depth: int) -> Node:
        line = self._cursor.line
        if self._next(parent) == ":":
            self._cursor.position += 1
            if self._next(parent) not in ",]}":
                return self.value(parent, depth, in_flow=True)
        return self.empty(depth, line)

    def _has_entry(self, parent: int, closer: str, collection: Node) -> bool:
        """Pass over the opening bracket or a comma, and over the closing bracket if that comes next."""
        cursor = self._cursor
        if not collection.value or self._next(parent) == ",":
            cursor.position += 1
        elif cursor.char != closer:
            hint = f"the brackets open on line {collection.line}, and inside them text with ,[]{{}} needs quotes"
            raise cursor.error(f"expected ',' or '{closer}', found {cursor.char!r}", hint)
        if self._next(parent) != closer:
            return True
        cursor.position += 1
        return False

    def _next(self, parent: int) -> str:
        """Move to the next token inside brackets, and return its first character."""
        cursor = self._cursor
        line = cursor.line
        cursor.skip()
        least = parent + 1
        if cursor.char in ("]", "}"):  # against the specification, people align it with its key
            least = parent
        if cursor.at_document_end() or (cursor.indent is not None and cursor.indent < least):
            raise self._unclosed(line)
        return cursor.char

    def _unclosed(self, line: int) -> CanaryError:
        hint = "close it, or indent the lines that continue it"
        return tree.invalid(self._cursor.source, line, 'a "[" or "{" is not closed', hint)
