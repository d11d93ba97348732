"""One schema, with its references followed and its combinators multiplied out."""

from __future__ import annotations

import json
from functools import partial
from itertools import chain, product
from typing import Any, NamedTuple
from urllib.parse import unquote

from claude_canary.mcp.schemas import keywords
from claude_canary.mcp.wire import Json, mapping

ALTERNATIVE_LIMIT = 2000
_BY_NAME = (
    "properties",
    "patternProperties",
    "dependentSchemas",
    "dependencies",
    "dependentRequired",
)
_UNORDERED = (*keywords.COMBINATORS, "enum", "required", "type")

Shape = tuple[Any, ...]  # schemas that a value must all satisfy; () accepts anything


class TooComplex(Exception):
    """A limit was reached, so nothing can be said."""


class Opaque(NamedTuple):
    """A constraint that can only be told to be the same or not."""

    keyword: str
    type: str | None
    spelling: str


class Alternative(NamedTuple):
    """One way to satisfy a shape."""

    parts: tuple[Json, ...] = ()  # understood keywords only
    opaque: frozenset[Opaque] = frozenset()
    choices: frozenset[tuple[Opaque, int]] = frozenset()  # each `oneOf`, and the option taken

    def joined(self, other: Alternative) -> Alternative:
        return Alternative(
            self.parts + other.parts,
            self.opaque | other.opaque,
            self.choices | other.choices,
        )


def identity(shape: Shape) -> frozenset[int]:
    return frozenset(map(id, shape))


class Document:
    def __init__(self, root: Any) -> None:
        self.root = root
        # Each entry holds its node, so that no other object can get that id.
        self._expanded: dict[int, tuple[Any, list[Alternative]]] = {}

    def alternatives(self, shape: Shape) -> list[Alternative]:
        return _product([self._expand(node) for node in shape])

    def direct(self, shape: Shape) -> Shape:
        """With bare references followed, so that recursion is seen when it first comes round."""
        return tuple(map(self._followed, shape))

    def resolve(self, reference: Any) -> Any:
        """What a pointer into this document names, or None. Nothing is ever fetched."""
        if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
            return None
        node = self.root
        for token in unquote(reference).split("/")[1:]:
            if isinstance(node, list):
                node = {str(index): item for index, item in enumerate(node)}
            node = mapping(node).get(token.replace("~1", "/").replace("~0", "~"))
        if keywords.is_schema(node):
            return node
        return None

    def _followed(self, node: Any) -> Any:
        if _is_bare_reference(node):
            return self.resolve(node["$ref"]) or node
        return node

    def _expand(self, node: Any) -> list[Alternative]:
        if node is True:
            return [Alternative()]
        if node is False:
            return []
        if id(node) not in self._expanded:
            found = []
            if node.get("not") not in ({}, True):
                found = _product(self._factors(node))
            if node.get("nullable") is True:
                found.append(Alternative(({"type": "null"},)))
            self._expanded[id(node)] = node, found
        return self._expanded[id(node)][1]

    def _factors(self, node: Json) -> list[list[Alternative]]:
        own = keywords.understood(node)
        opaque = {self._opaque(*found) for found in keywords.opaque(node)}
        factors = [self._expand(item) for item in keywords.combined(node, "allOf") or ()]
        if "$ref" in node:
            target = self.resolve(node["$ref"])
            if target is None:
                opaque.add(self._opaque("$ref", None, {"$ref": node["$ref"]}))
            else:
                factors.append(self._expand(target))
        if (options := keywords.combined(node, "anyOf")) is not None:
            factors.append(list(chain.from_iterable(map(self._expand, options))))
        if (options := keywords.combined(node, "oneOf")) is not None:
            factors.append(self._one_of(options, exclusive="discriminator" in node))
        if "const" in own or "enum" in own:
            factors += self._constants(own)
        plain = Alternative(opaque=frozenset(opaque))
        if own:
            plain = plain._replace(parts=(own,))
        return [[plain], *factors]

    def _one_of(self, options: list[Any], exclusive: bool) -> list[Alternative]:
        rule = self._opaque("oneOf", None, {"oneOf": options})
        alternatives = []
        for index, option in enumerate(options):
            choice = Alternative()
            if not exclusive:
                choice = Alternative(choices=frozenset({(rule, index)}))
            alternatives += [found.joined(choice) for found in self._expand(option)]
        return alternatives

    def _constants(self, own: Json) -> list[list[Alternative]]:
        """Takes `const` and `enum` out of `own`, leaving only scalars to tell apart by value."""
        lists = []
        if "const" in own:
            lists.append([own.pop("const")])
        if "enum" in own:
            lists.append(own.pop("enum"))
        factors = []
        for values in lists:
            scalars = [value for value in values if not isinstance(value, (list, dict))]
            others = [_only(value) for value in values if isinstance(value, (list, dict))]
            factors.append([Alternative((part,)) for part in ({"enum": scalars}, *others)])
        return factors

    def _opaque(self, keyword: str, kind: str | None, spelling: Json) -> Opaque:
        return Opaque(keyword, kind, json.dumps(self._spelled(spelling, {}), sort_keys=True))

    def _spelled(self, node: Any, met: dict[int, int]) -> Any:
        """The constraints alone, with each reference written out where it is first met."""
        if isinstance(node, list):
            return [self._spelled(item, met) for item in node]
        if not isinstance(node, dict):
            return node
        spelled: Json = {}
        for key in sorted(node.keys() & keywords.CONSTRAINING):
            value = node[key]
            if key in ("$ref", "$dynamicRef", "$recursiveRef"):
                spelled[key] = self._spelled_reference(value, met, static=key == "$ref")
            elif key in _BY_NAME and isinstance(value, dict):
                spelled[key] = {name: self._spelled(value[name], met) for name in sorted(value)}
            elif key in ("const", "enum"):
                spelled[key] = value
            else:
                spelled[key] = self._spelled(value, met)
            if key in _UNORDERED and isinstance(value, list):
                spelled[key] = sorted(spelled[key], key=partial(json.dumps, sort_keys=True))
        if spelled.keys() == {"$ref"}:
            return spelled["$ref"]
        return spelled

    def _spelled_reference(self, reference: Any, met: dict[int, int], static: bool) -> Any:
        target = self.resolve(reference)
        if target is None or not static:
            if "://" in str(reference) and '"$id"' not in json.dumps(self.root):
                return [reference]
            # An anchor or an `$id` may lie anywhere, so any edit may have changed what it names.
            return [reference, self.root]
        if id(target) in met:
            return met[id(target)]
        met[id(target)] = len(met)
        return self._spelled(target, met)


def _is_bare_reference(node: Any) -> bool:
    return isinstance(node, dict) and node.keys() & keywords.CONSTRAINING == {"$ref"}


def _only(value: list[Any] | Json) -> Json:
    """The schema that accepts just this array or object."""
    if isinstance(value, list):
        items = [{"const": item} for item in value]
        return {
            "type": "array",
            "prefixItems": items,
            "minItems": len(value),
            "maxItems": len(value),
        }
    properties = {name: {"const": item} for name, item in value.items()}
    return {
        "type": "object",
        "properties": properties,
        "required": list(value),
        "maxProperties": len(value),
    }


def _product(factors: list[list[Alternative]]) -> list[Alternative]:
    found = [Alternative()]
    for factor in factors:
        if len(found) * len(factor) > ALTERNATIVE_LIMIT:
            raise TooComplex
        found = [left.joined(right) for left, right in product(found, factor)]
        if any(len(alternative.parts) > ALTERNATIVE_LIMIT for alternative in found):
            raise TooComplex
    return found
