"""Tables of keys. One table gives both the loader of a file and its JSON Schema.

    class Server(NamedTuple):
        name: str
        port: int = 80

    SERVER = keys.record(
        Server,
        [
            keys.version(),
            Key("name", keys.TEXT, required=True),
            Key("port", keys.whole(least=1)),
        ],
    )

`SERVER.load(path)` is a Server, and `SERVER.schema` describes the file. A record is itself a
Value, so tables nest. A key that the file leaves out takes its field's default.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from claude_canary.errors import CanaryError
from claude_canary.formats import documents, fields, schema
from claude_canary.formats.fields import Fields
from claude_canary.formats.schema import Shape
from claude_canary.formats.tree import Node, quoted

T = TypeVar("T")
U = TypeVar("U")
Option = TypeVar("Option", bound=str)

_JSON_COMMENTS = ("$schema", "$comment", "//")


class Value(Generic[T]):
    """What a key holds. `read` takes the node and the key's name for messages."""

    def __init__(self, read: Callable[[Node, str], T], schema: Shape) -> None:
        self.read = read
        self.schema = schema

    def load(self, path: Path) -> T:
        return self.read(documents.load(path), "")

    def then(self, convert: Callable[[T, Node, str], U], **more_schema: object) -> Value[U]:
        """This value, checked further or converted by `convert(value, node, name)`."""

        def read(node: Node, name: str) -> U:
            return convert(self.read(node, name), node, name)

        return Value(read, {**self.schema, **more_schema})

    def with_schema(self, **more: object) -> Value[T]:
        """For a demand that the table around this value checks."""
        return Value(self.read, {**self.schema, **more})


class Key(NamedTuple):
    name: str
    value: Value[Any]
    required: bool = False
    field: str | None = None  # the record's field, where it is not named as the key is
    kept: bool = True  # False: it is checked, and has no field


class Given(Mapping[str, Any]):
    """The keys that one mapping of a file sets, each with its value as read."""

    def __init__(self, written: Fields, values: Mapping[str, Any]) -> None:
        self.name = written.name
        self.node = written.node
        self._written = written
        self._values = values

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def error(self, message: str, *, key: str | None = None, hint: str = "") -> CanaryError:
        """An error at the line of `key`, or about the mapping as a whole."""
        return self._written.error(message, key=key, hint=hint)

    def node_of(self, key: str) -> Node:
        """The value as it was written, for an error about a part of it."""
        return self._written.read(key, lambda node, name: node)

    def unknown_keys(self) -> dict[str, CanaryError]:
        """What a lenient table let pass."""
        return self._written.unknown_keys()


def table(
    keys: Sequence[Key],
    build: Callable[[Given], T],
    *,
    also: Shape = schema.ANYTHING,
    lenient: bool = False,
) -> Value[T]:
    """A mapping with these keys, which `build` turns into a value.

    `also` says in JSON Schema what `build` demands of several keys together. A `lenient` table
    takes unknown keys, and reads a null as an absent key.
    """

    def read(node: Node, name: str) -> T:
        written = Fields(node, name, skip_nulls=lenient)
        written.ignore(*(key.name for key in keys))
        values = {}
        for key in keys:
            if key.required or key.name in written:
                values[key.name] = written.read(key.name, key.value.read)
        if lenient:
            written.ignore(*_JSON_COMMENTS)
        else:
            written.refuse_unknown()
        return build(Given(written, values))

    required = {key.name: key.value.schema for key in keys if key.required}
    optional = {key.name: key.value.schema for key in keys if not key.required}
    if lenient:
        shape = schema.having(required, **schema.nullable(**optional))
    else:
        shape = schema.only(required, **optional)
    return Value(read, {**shape, **also})


def record(
    make: Callable[..., T],
    keys: Sequence[Key],
    *,
    check: Callable[[T, Given], None] | None = None,
    also: Shape = schema.ANYTHING,
) -> Value[T]:
    """A table whose keys are the fields of a record. `check` refuses what does not go together."""

    def build(given: Given) -> T:
        made = make(**arguments(keys, given))
        if check:
            check(made, given)
        return made

    return table(keys, build, also=also)


def tagged(tag: str, tables: Mapping[str, Value[T]]) -> Value[T]:
    """One of several tables, chosen by the value of the key `tag`, which each of them has."""

    def read(node: Node, name: str) -> T:
        chosen = Fields(node, name).choice(tag, list(tables))
        return tables[chosen].read(node, name)

    return Value(read, {"oneOf": [one.schema for one in tables.values()]})


def arguments(keys: Sequence[Key], given: Given) -> dict[str, Any]:
    """The values of these keys, by the names of their fields."""
    kept = [key for key in keys if key.kept and key.name in given]
    return {key.field or key.name: given[key.name] for key in kept}


def version(name: str = "version", *, required: bool = True) -> Key:
    """A format's version. Put it first, so that a newer file is refused as that."""

    def read(node: Node, name: str) -> int:
        return fields.as_version(node, name, newest=1)

    return Key(name, Value(read, schema.VERSION), required=required, kept=False)


def whole(least: int = 0, most: int | None = None) -> Value[int]:
    return Value(partial(fields.as_integer, least=least, most=most), schema.whole(least, most))


def number(
    *, least: float | None = None, most: float | None = None, above: float | None = None
) -> Value[float]:
    bounds = {"minimum": least, "maximum": most, "exclusiveMinimum": above}
    shape = {keyword: bound for keyword, bound in bounds.items() if bound is not None}
    read = partial(fields.as_number, least=least, most=most, above=above)
    return Value(read, {"type": "number", **shape})


def choice(options: Sequence[Option]) -> Value[Option]:
    def read(node: Node, name: str) -> Option:
        return fields.as_choice(node, name, options)

    return Value(read, schema.choice(options))


def list_of(item: Value[T], *, empty: bool = True) -> Value[tuple[T, ...]]:
    def read(node: Node, name: str) -> tuple[T, ...]:
        items = fields.as_list(node, name, item.read)
        if not items and not empty:
            raise node.error(f'"{name}" must not be empty')
        return items

    return Value(read, schema.list_of(item.schema, least=int(not empty)))


def named_list(item: Value[T], key: str, name_of: Callable[[T], str]) -> Value[tuple[T, ...]]:
    """A list of one or more mappings, of which no two have the same name under `key`."""

    def distinct(items: tuple[T, ...], node: Node, name: str) -> tuple[T, ...]:
        taken = set()
        for index, one in enumerate(items):
            if name_of(one) in taken:
                place = node.item(index).key(key)
                raise place.error(f"the {key} {quoted(name_of(one))} is used twice")
            taken.add(name_of(one))
        return items

    return list_of(item, empty=False).then(distinct)


def map_of(value: Value[T], *, names: Value[str] | None = None) -> Value[dict[str, T]]:
    """A mapping whose keys the user chooses. `names` checks those keys."""

    def read(node: Node, name: str) -> dict[str, T]:
        written = Fields(node, name)
        found = {}
        for key in written.keys():  # noqa: SIM118
            if names:
                names.read(node.key(key), name)
            found[key] = written.read(key, value.read)
        return found

    shape = schema.map_of(value.schema)
    if names:
        shape = {**shape, "propertyNames": names.schema}
    return Value(read, shape)


def or_null(value: Value[T]) -> Value[T | None]:
    def read(node: Node, name: str) -> T | None:
        if node.value is None:
            return None
        return value.read(node, name)

    return Value(read, schema.or_null(value.schema))


def _any_mapping(node: Node, name: str) -> dict[str, Any]:
    plain: dict[str, Any] = Fields(node, name).node.plain()
    return plain


TEXT = Value(fields.as_text, schema.TEXT)
TEXTS = list_of(TEXT)
STRING = Value(partial(fields.as_text, empty=True), schema.STRING)  # a text that may be empty
STRINGS = list_of(STRING)
STRING_MAP = map_of(STRING)
FLAG = Value(fields.as_boolean, schema.FLAG)
COUNT = whole()
AMOUNT = number(least=0)
POSITIVE = number(above=0)
SHARE = number(least=0, most=1)
MAPPING = Value(_any_mapping, schema.MAPPING)  # with any keys and values
