"""Strict JSON, read with the line of each key and value."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from claude_canary.errors import CanaryError
from claude_canary.formats import tree
from claude_canary.formats.tree import Node

_SPACE = re.compile(r"[ \t\r\n]*")
_LITERAL = re.compile(r"true|false|null|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_DECODER = json.JSONDecoder()
_HINTS = {
    "/": "JSON has no comments",
    "#": "JSON has no comments",
    "'": "JSON takes double quotes only",
}


def parse(text: str, source: str) -> Node:
    reader = _Reader(text, source)
    root = reader.value(depth=0)
    if reader.peek():
        raise reader.expected("the end of the file")
    return root


class _Reader:
    def __init__(self, text: str, source: str) -> None:
        self.text = text
        self.source = source
        self.position = 0
        self.line = 1
        self.values = 0

    def peek(self) -> str:
        """Move to the next character that is not white space, and return it."""
        if space := _SPACE.match(self.text, self.position):
            self.line += space[0].count("\n")
            self.position = space.end()
        return self.text[self.position : self.position + 1]

    def error(self, message: str, hint: str = "") -> CanaryError:
        return tree.invalid(self.source, self.line, message, hint)

    def expected(self, what: str) -> CanaryError:
        found = self.peek()
        shown = "the end of the file"
        if found:
            shown = repr(found)
        return self.error(f"invalid JSON: expected {what}, found {shown}", _HINTS.get(found, ""))

    def value(self, depth: int) -> Node:
        first = self.peek()
        line = self.line
        self.values += 1
        if self.values > tree.MAX_VALUES:
            raise self.error(tree.TOO_MANY)
        if depth > tree.MAX_DEPTH:
            raise self.error(tree.TOO_DEEP)
        if first == "{":
            return self.mapping(depth)
        if first == "[":
            return Node([self.value(depth + 1) for _ in self.entries("]")], self.source, line)
        if first == '"':
            return Node(self.string(), self.source, line)
        literal = _LITERAL.match(self.text, self.position)
        if not literal:
            raise self.expected("a value")
        if len(literal[0]) > tree.MAX_DIGITS:
            raise self.error(tree.TOO_MANY_DIGITS)
        self.position = literal.end()
        return Node(_DECODER.decode(literal[0]), self.source, line)

    def mapping(self, depth: int) -> Node:
        line = self.line
        values: dict[str, Node] = {}
        key_lines: dict[str, int] = {}
        for _ in self.entries("}"):
            if self.peek() != '"':
                raise self.expected("a key in double quotes")
            key = self.string()
            if key in values:
                raise tree.duplicate_key(self.source, self.line, key, key_lines[key])
            key_lines[key] = self.line
            if self.peek() != ":":
                raise self.expected("':'")
            self.position += 1
            values[key] = self.value(depth + 1)
        return Node(values, self.source, line, key_lines)

    def entries(self, closer: str) -> Iterator[None]:
        """Pause at the start of each entry between the brackets."""
        self.position += 1
        while self.peek() != closer:
            yield
            if self.peek() == closer:
                break
            if self.peek() != ",":
                raise self.expected(f"',' or '{closer}'")
            self.position += 1
            comma_line = self.line
            if self.peek() == closer:
                message = f"invalid JSON: a comma before '{closer}'"
                raise tree.invalid(self.source, comma_line, message, "remove it")
        self.position += 1

    def string(self) -> str:
        try:
            text, self.position = _DECODER.raw_decode(self.text, self.position)
        except json.JSONDecodeError as error:
            if "escape" in error.msg:
                hint = "write a backslash as \\\\"
                raise self.error("invalid JSON: unknown escape", hint) from error
            hint = "close it on the same line, and write a line break as \\n and a tab as \\t"
            message = "invalid JSON: a string is not closed or holds a control character"
            raise self.error(message, hint) from error
        return str(text)
