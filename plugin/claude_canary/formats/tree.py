"""The tree that YAML, JSON and TOML are all read into, and its limits."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError

MAX_CHARACTERS = 8_000_000
MAX_DEPTH = 100
MAX_VALUES = 250_000
MAX_DIGITS = 400  # turning digits into a number takes quadratic time

TOO_LONG = f"over the limit of {MAX_CHARACTERS:,} characters"
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
TOO_MANY = f"over the limit of {MAX_VALUES:,} values"
TOO_MANY_DIGITS = f"a number is over the limit of {MAX_DIGITS} digits"


class Node(NamedTuple):
    """A value, and where it was written."""

    value: bool | int | float | str | list[Node] | dict[str, Node] | None
    source: str
    line: int | None = None
    key_lines: Mapping[str, int] = MappingProxyType({})
    spelling: str = ""  # of a text in YAML, with the line breaks that may be folded in its value

    def plain(self) -> Any:
        """The value as ordinary lists and dicts."""
        if isinstance(self.value, list):
            return [item.plain() for item in self.value]
        if isinstance(self.value, dict):
            return {key: item.plain() for key, item in self.value.items()}
        return self.value

    def item(self, index: int) -> Node:
        """An item of this list."""
        assert isinstance(self.value, list)
        items: list[Node] = self.value
        return items[index]

    def key(self, name: str) -> Node:
        """A key of this mapping as a text of its own, so that it can be checked as a value is."""
        return Node(name, self.source, self.key_lines.get(name, self.line))

    def error(self, message: str, hint: str = "") -> CanaryError:
        return invalid(self.source, self.line, message, hint)


class Mistake(NamedTuple):
    """What is wrong with a text, and how to put it right."""

    problem: str  # it follows the text in a sentence, as "names no tool"
    hint: str

    def error(self, node: Node, name: str) -> CanaryError:
        return node.error(f'{quoted(str(node.value))} in "{name}" {self.problem}', self.hint)


def invalid(source: str, line: int | None, message: str, hint: str = "") -> CanaryError:
    place = source
    if line is not None:
        place = f"{source}:{line}"
    details = {"file": source, "line": line}
    return CanaryError("INVALID_FILE", f"{place}: {message}", hint=hint, details=details)


def quoted(text: str) -> str:
    """A user's text, short enough for a message."""
    if len(text) > 60:
        return f'"{text[:57]}..."'
    return f'"{text}"'


def duplicate_key(source: str, line: int, key: str, first_line: int) -> CanaryError:
    hint = f"it is already set on line {first_line}"
    return invalid(source, line, f"duplicate key {quoted(key)}", hint)
