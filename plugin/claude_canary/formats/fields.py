"""Checking a document's mappings, key by key, with no coercion.

Files that users write are read through the tables of `keys`, which build on this. Those that
Canary stores are read with it directly:

    with Fields(documents.load(path)) as fields:
        name = fields.text("name")  # required
        tags = fields.strings("tags", ())  # optional, as it has a default

Leaving the block refuses every key that nothing asked for, in nested mappings too.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from typing import Any, TypeVar

from claude_canary.errors import NEWER_VERSION, CanaryError
from claude_canary.formats.tree import Node, invalid, quoted

T = TypeVar("T")
Default = TypeVar("Default")
Option = TypeVar("Option", bound=str)


class _Absent(Enum):
    REQUIRED = "the key has no default"


_REQUIRED = _Absent.REQUIRED


class Fields:
    """One mapping. A getter that is given no default requires its key.

    `name` is the mapping's path in messages. With `skip_nulls`, a null is an absent key.
    """

    def __init__(self, node: Node, name: str = "", *, skip_nulls: bool = False) -> None:
        if not isinstance(node.value, dict):
            raise _wrong(node, name, "a mapping of keys to values")
        self.node = node
        self.name = name
        self._skip_nulls = skip_nulls
        self._values: dict[str, Node] = node.value
        self._asked: set[str] = set()
        self._nested: dict[str, Fields] = {}

    def __enter__(self) -> Fields:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None:
            self.refuse_unknown()

    def __contains__(self, key: str) -> bool:
        return key in self._values and not (self._skip_nulls and self._values[key].value is None)

    def keys(self) -> list[str]:
        """For a mapping whose keys the user chooses."""
        return [key for key in self._values if key in self]

    def get(self, key: str) -> Node | None:
        """The unchecked value, for a key that takes several shapes."""
        self._asked.add(key)
        if key not in self:
            return None
        return self._values[key]

    def ignore(self, *keys: str) -> None:
        """Accept these keys whatever they hold."""
        self._asked.update(keys)

    def read(
        self, key: str, check: Callable[[Node, str], T], default: Default | _Absent = _REQUIRED
    ) -> T | Default:
        """The value as `check(node, name)` returns it."""
        node = self.get(key)
        if node is not None:
            return check(node, self._path(key))
        if isinstance(default, _Absent):
            raise self.error(f'missing key "{self._path(key)}"')
        return default

    def raw(self, key: str, default: Default | _Absent = _REQUIRED) -> Any:
        """Any value, as ordinary lists and dicts."""
        return self.read(key, lambda node, _: node.plain(), default)

    def text(
        self, key: str, default: Default | _Absent = _REQUIRED, *, empty: bool = False
    ) -> str | Default:
        return self.read(key, lambda node, name: as_text(node, name, empty=empty), default)

    def boolean(self, key: str, default: Default | _Absent = _REQUIRED) -> bool | Default:
        return self.read(key, as_boolean, default)

    def integer(
        self,
        key: str,
        default: Default | _Absent = _REQUIRED,
        *,
        least: int | None = None,
        most: int | None = None,
    ) -> int | Default:
        return self.read(key, lambda node, name: as_integer(node, name, least, most), default)

    def number(
        self,
        key: str,
        default: Default | _Absent = _REQUIRED,
        *,
        least: float | None = None,
        most: float | None = None,
        above: float | None = None,
    ) -> float | Default:
        return self.read(key, lambda node, name: as_number(node, name, least, most, above), default)

    def choice(
        self, key: str, options: Sequence[Option], default: Default | _Absent = _REQUIRED
    ) -> Option | Default:
        return self.read(key, lambda node, name: as_choice(node, name, options), default)

    def each(
        self, key: str, check: Callable[[Node, str], T], default: Default | _Absent = _REQUIRED
    ) -> tuple[T, ...] | Default:
        """A list, with each item as `check(node, name)` returns it."""
        return self.read(key, lambda node, name: as_list(node, name, check), default)

    def strings(
        self, key: str, default: Default | _Absent = _REQUIRED, *, empty: bool = False
    ) -> tuple[str, ...] | Default:
        """A list of texts, of which none may be `empty` unless that is set."""
        return self.each(key, lambda node, name: as_text(node, name, empty=empty), default)

    def string_map(self, key: str) -> dict[str, str]:
        """Texts under keys that the user chooses; empty if the key is absent."""
        inner = self.mapping(key)
        return {name: inner.text(name, empty=True) for name in inner.keys()}  # noqa: SIM118

    def mapping(self, key: str, *, required: bool = False) -> Fields:
        """A nested mapping. An absent one reads as empty, so its own defaults apply."""
        if required or key in self:
            return self.read(key, self.nested)
        self.ignore(key)
        return Fields(Node({}, self.node.source, self.node.line), self._path(key))

    def mappings(self, key: str, *, required: bool = False) -> tuple[Fields, ...]:
        """A list of mappings."""
        if required:
            return self.each(key, self.nested)
        return self.each(key, self.nested, ())

    def nested(self, node: Node, name: str) -> Fields:
        """A mapping further down, whose unknown keys are refused along with this one's."""
        if name not in self._nested or self._nested[name].node is not node:
            self._nested[name] = Fields(node, name, skip_nulls=self._skip_nulls)
        return self._nested[name]

    def version(
        self, key: str = "version", newest: int = 1, default: int | _Absent = _REQUIRED
    ) -> int:
        """The format's version; a newer one is refused by name."""
        return self.read(key, lambda node, name: as_version(node, name, newest), default)

    def error(self, message: str, *, key: str | None = None, hint: str = "") -> CanaryError:
        """An error at the line of `key`, or about the mapping as a whole.

        The latter mostly means that a key is missing, so a misspelling of one is named instead.
        """
        if key is not None and key in self._values:
            line = self.node.key_lines.get(key, self._values[key].line)
            return invalid(self.node.source, line, message, hint)
        absent = self._asked - self._values.keys()
        for unread in self._unread():
            if suggestion := did_you_mean(unread, absent, closeness=0.75):
                return self._unknown(unread, suggestion)
        return self.node.error(message, hint)

    def refuse_unknown(self) -> None:
        """What leaving the `with` block does."""
        if unread := self._unread():
            raise self._unknown(unread[0], self._hint_for(unread[0]))
        for nested in self._nested.values():
            nested.refuse_unknown()

    def unknown_keys(self) -> dict[str, CanaryError]:
        """An error for each key of this mapping that nothing asked for."""
        return {key: self._unknown(key, self._hint_for(key)) for key in self._unread()}

    def _hint_for(self, unknown: str) -> str:
        if not self._asked:
            return "remove it"
        known = ", ".join(sorted(self._asked))
        return did_you_mean(unknown, self._asked) or f"the keys here are {known}"

    def _unread(self) -> list[str]:
        return [key for key in self._values if key not in self._asked]

    def _unknown(self, key: str, hint: str) -> CanaryError:
        message = f"unknown key {quoted(key)}"
        if self.name:
            message += f' in "{self.name}"'
        return self.error(message, key=key, hint=hint)

    def _path(self, key: str) -> str:
        if not self.name:
            return key
        return f"{self.name}.{key}"


def as_text(node: Node, name: str, *, empty: bool = False) -> str:
    if isinstance(node.value, dict):
        raise _wrong(node, name, "text", 'if it holds ": " or starts with "{", put it in quotes')
    if isinstance(node.value, list):
        raise _wrong(node, name, "text", 'if it starts with "[" or "- ", put it in quotes')
    if not isinstance(node.value, str):
        raise _wrong(node, name, "text", "put it in quotes")
    if not empty and not node.value.strip():
        raise node.error(f'"{name}" must not be empty')
    return node.value


def as_boolean(node: Node, name: str) -> bool:
    if node.value in ("true", "false"):
        raise _wrong(node, name, "true or false", "remove the quotes")
    if not isinstance(node.value, bool):
        raise _wrong(node, name, "true or false")
    return node.value


def as_integer(node: Node, name: str, least: int | None = None, most: int | None = None) -> int:
    wanted = "a whole number" + _range(least, most)
    value = _within(node, name, wanted, least, most)
    if value != int(value):
        raise _wrong(node, name, wanted)
    return int(value)


def as_number(
    node: Node,
    name: str,
    least: float | None = None,
    most: float | None = None,
    above: float | None = None,
) -> float:
    wanted = "a number"
    if above is not None:
        wanted += f" above {above}"
    wanted += _range(least, most)
    value = _within(node, name, wanted, least, most)
    if above is not None and value <= above:
        raise _wrong(node, name, wanted)
    return value


def as_version(node: Node, name: str, newest: int) -> int:
    version = as_integer(node, name, least=1)
    if version > newest:
        message = f"{name} {version} is newer than this Canary reads (up to {newest})"
        error = node.error(message, "update Canary")
        error.details[NEWER_VERSION] = version
        raise error
    return version


def as_choice(node: Node, name: str, options: Sequence[Option]) -> Option:
    for option in options:
        if node.value == option:
            return option
    hint = ""
    if isinstance(node.value, str):
        hint = did_you_mean(node.value, options)
    raise _wrong(node, name, f"one of {', '.join(options)}", hint)


def as_list(node: Node, name: str, check: Callable[[Node, str], T]) -> tuple[T, ...]:
    if not isinstance(node.value, list):
        raise _wrong(node, name, "a list", "put it in [brackets]")
    return tuple(check(item, f"{name}[{index}]") for index, item in enumerate(node.value))


def did_you_mean(word: str, known: Iterable[str], closeness: float = 0.6) -> str:
    """A hint that names the nearest known word, or "" if none is near."""
    from difflib import get_close_matches

    spellings = {name.lower(): name for name in sorted(known)}
    matches = get_close_matches(word[:100].lower(), spellings, 1, closeness)
    if not matches:
        return ""
    return f'did you mean "{spellings[matches[0]]}"?'


def _within(node: Node, name: str, wanted: str, least: float | None, most: float | None) -> float:
    value = node.value
    if isinstance(value, str):
        raise _wrong(node, name, wanted, "write it in digits, with no quotes, units or separators")
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        raise _wrong(node, name, wanted)
    if not abs(value) <= sys.float_info.max:  # nor does NaN pass
        raise _wrong(node, name, wanted)
    if (least is not None and value < least) or (most is not None and value > most):
        raise _wrong(node, name, wanted)
    return value


def _range(least: float | None, most: float | None) -> str:
    if least is not None and most is not None:
        return f" from {least} to {most}"
    if least is not None:
        return f" of at least {least}"
    if most is not None:
        return f" up to {most}"
    return ""


def _wrong(node: Node, name: str, wanted: str, hint: str = "") -> CanaryError:
    demand = f"the document must be {wanted}"
    if name:
        demand = f'"{name}" must be {wanted}'
    if node.value is not None:
        return node.error(f"{demand}, not {_described(node)}", hint)
    if name:
        return node.error(f"{demand}, but is empty", "give it a value or remove it")
    return node.error(f"{demand}, but is empty")


def _described(node: Node) -> str:
    if isinstance(node.value, dict):
        return "a mapping"
    if isinstance(node.value, list):
        return "a list"
    if isinstance(node.value, str):
        return f"the text {quoted(node.value)}"
    return json.dumps(node.value)
