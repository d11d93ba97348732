"""Whether a value conforms to a JSON Schema, of draft 4 to 2020-12.

`format` and `unevaluated*` are not checked, and neither is a reference that leaves the schema.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from claude_canary.mcp.schemas import keywords
from claude_canary.mcp.schemas.document import Document
from claude_canary.mcp.schemas.keywords import are_equal, is_number, listed
from claude_canary.mcp.wire import Json, mapping, sequence
from claude_canary.system.redaction import head

STEP_LIMIT = 1_000_000
_LONGEST_SHOWN = 80
_CLASSES = {"null": type(None), "boolean": bool, "string": str, "array": list, "object": dict}


class Mismatch(NamedTuple):
    path: str  # such as `.items[0].name`
    message: str  # such as `is missing`

    def sentence(self, subject: str) -> str:
        """`subject` names the whole value."""
        return f"{self.path.removeprefix('.') or subject} {self.message}"


class TooManySteps(Exception):
    """The schema and the value together are past the limit."""


def first_mismatch(schema: Any, value: Any) -> Mismatch | None:
    """Raises TooManySteps or RecursionError, and CanaryError for a pattern that is too slow."""
    return next(_Validation(schema, value).mismatches(schema, value, ""), None)


def shown(value: Any) -> str:
    return head(json.dumps(value, ensure_ascii=False), _LONGEST_SHOWN)


class _Validation:
    def __init__(self, root: Any, value: Any) -> None:
        self._document = Document(root)
        self._value = value
        self._understood: dict[int, Json] = {}
        self._matching: dict[str, set[str] | None] = {}
        self._steps = 0

    def mismatches(self, schema: Any, value: Any, path: str) -> Iterator[Mismatch]:
        self._steps += 1
        if self._steps > STEP_LIMIT:
            raise TooManySteps
        if schema is False:
            yield Mismatch(path, "is not allowed")
        if not isinstance(schema, dict) or (value is None and schema.get("nullable") is True):
            return
        if id(schema) not in self._understood:
            self._understood[id(schema)] = keywords.understood(schema)
        rules = self._understood[id(schema)]
        for message in self._own_faults(rules, value):
            yield Mismatch(path, message)
        if len(schema) == 1 and "type" in schema:  # as most leaves are
            return
        if isinstance(value, dict):
            yield from self._of_object(schema, rules, value, path)
        if isinstance(value, list):
            yield from self._of_array(schema, rules, value, path)
        yield from self._of_combinators(schema, value, path)

    def _accepts(self, schema: Any, value: Any) -> bool:
        return next(self.mismatches(schema, value, ""), None) is None

    def _own_faults(self, rules: Json, value: Any) -> Iterator[str]:
        types = listed(rules.get("type", []))
        if types and not any(has_type(value, name) for name in types):
            yield f"must be of type {' or '.join(types)}, not {shown(value)}"
        if "const" in rules and not are_equal(rules["const"], value):
            yield f"must be {shown(rules['const'])}, not {shown(value)}"
        if "enum" in rules and not any(are_equal(option, value) for option in rules["enum"]):
            yield f"must be one of {shown(rules['enum'])}, not {shown(value)}"
        if is_number(value):
            yield from _number_faults(rules, value)
        if isinstance(value, str):
            yield from _size_faults(rules, "Length", len(value), "characters")
            if "pattern" in rules and self._matches(rules["pattern"], value) is False:
                yield f"must match {shown(rules['pattern'])}, not be {shown(value)}"
        if isinstance(value, list):
            yield from _size_faults(rules, "Items", len(value), "items")
        if isinstance(value, dict):
            yield from _size_faults(rules, "Properties", len(value), "properties")

    def _of_object(self, schema: Json, rules: Json, value: Json, path: str) -> Iterator[Mismatch]:
        required = list(rules.get("required", ()))
        for keyword in ("dependencies", "dependentRequired", "dependentSchemas"):
            for name, demand in mapping(schema.get(keyword)).items():
                if name in value:
                    required += map(str, sequence(demand))
                    yield from self.mismatches(demand, value, path)
        for name in required:
            if name not in value:
                yield Mismatch(f"{path}.{name}", "is missing")
        for name, item in value.items():
            if "propertyNames" in schema and not self._accepts(schema["propertyNames"], name):
                yield Mismatch(f"{path}.{name}", "has a name that is not allowed")
            for inner in self._schemas_of_property(schema, name):
                yield from self.mismatches(inner, item, f"{path}.{name}")

    def _schemas_of_property(self, schema: Json, name: str) -> list[Any]:
        found = []
        if name in mapping(schema.get("properties")):
            found.append(schema["properties"][name])
        for pattern, inner in mapping(schema.get("patternProperties")).items():
            matches = self._matches(pattern, name)
            if matches:
                found.append(inner)
            elif matches is None:  # so it may not be an additional one
                found.append(True)
        if not found and "additionalProperties" in schema:
            found.append(schema["additionalProperties"])
        return found

    def _of_array(
        self,
        schema: Json,
        rules: Json,
        value: list[Any],
        path: str,
    ) -> Iterator[Mismatch]:
        layout = keywords.array_layout(rules)
        for index, item in enumerate(value):
            yield from self.mismatches(layout.item(index), item, f"{path}[{index}]")
        if rules.get("uniqueItems") and len(set(map(_hashable, value))) < len(value):
            yield Mismatch(path, "must not repeat an item")
        if "contains" in schema:
            count = sum(self._accepts(schema["contains"], item) for item in value)
            bounds = {"minContains": 1, **schema}
            for message in _size_faults(bounds, "Contains", count, "items that `contains` accepts"):
                yield Mismatch(path, message)

    def _of_combinators(self, schema: Json, value: Any, path: str) -> Iterator[Mismatch]:
        if "$ref" in schema:
            yield from self.mismatches(self._document.resolve(schema["$ref"]), value, path)
        for part in sequence(schema.get("allOf")):
            yield from self.mismatches(part, value, path)
        for keyword in ("anyOf", "oneOf"):
            if options := sequence(schema.get(keyword)):
                yield from self._of_union(keyword, options, value, path)
        if keywords.is_schema(schema.get("not")) and self._accepts(schema["not"], value):
            yield Mismatch(path, "is ruled out by `not`")
        if keywords.is_schema(schema.get("if")):
            if self._accepts(schema["if"], value):
                yield from self.mismatches(schema.get("then"), value, path)
            else:
                yield from self.mismatches(schema.get("else"), value, path)

    def _of_union(
        self,
        keyword: str,
        options: list[Any],
        value: Any,
        path: str,
    ) -> Iterator[Mismatch]:
        refusals = []
        for option in options:
            if refusal := next(self.mismatches(option, value, path), None):
                refusals.append(refusal)
            elif keyword == "anyOf":
                return
        if len(refusals) == len(options):
            nearest = max(refusals, key=lambda refusal: len(refusal.path))
            yield nearest._replace(message=f"{nearest.message}, and no other option fits")
        elif len(options) - len(refusals) > 1:
            yield Mismatch(path, "fits more than one option of `oneOf`")

    def _matches(self, pattern: str, text: str) -> bool | None:
        """None for a pattern that Canary cannot read."""
        if pattern not in self._matching:
            self._matching[pattern] = _texts_that_match(pattern, self._value)
        matching = self._matching[pattern]
        if matching is None:
            return None
        return text in matching


def has_type(value: Any, name: str) -> bool:
    if name == "number":
        return is_number(value)
    if name == "integer":
        return is_number(value) and value == int(value)
    return isinstance(value, _CLASSES[name])


def _number_faults(rules: Json, value: float) -> Iterator[str]:
    ends = (("minimum", "exclusiveMinimum", 1), ("maximum", "exclusiveMaximum", -1))
    for closed, exclusive, sign in ends:
        if closed in rules and sign * value < sign * rules[closed]:
            yield f"is {shown(value)}, past its {closed} of {rules[closed]}"
        bound = rules.get(exclusive)
        if bound is True:  # draft 4 has a flag here
            bound = rules.get(closed)
        if bound is not None and is_number(bound) and sign * value <= sign * bound:
            yield f"is {shown(value)}, not within its {exclusive} of {bound}"
    if "multipleOf" in rules and Fraction(str(value)) % Fraction(str(rules["multipleOf"])):
        yield f"must be a multiple of {rules['multipleOf']}, not {shown(value)}"


def _size_faults(rules: Json, word: str, size: int, unit: str) -> Iterator[str]:
    least = rules.get(f"min{word}", 0)
    most = rules.get(f"max{word}", size)
    if is_number(least) and size < least:
        yield f"must have at least {least} {unit}, not {size}"
    if is_number(most) and size > most:
        yield f"must have at most {most} {unit}, not {size}"


def _hashable(value: Any) -> Any:
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    if isinstance(value, list):
        return ("array", *map(_hashable, value))
    return (isinstance(value, bool), value)


def _texts_that_match(pattern: str, value: Any) -> set[str] | None:
    """All at once, as a server's pattern runs in a process of its own."""
    from claude_canary.formats import javascript_patterns
    from claude_canary.system import patterns

    try:
        translated = javascript_patterns.translate(pattern, "u")
    except (ValueError, OverflowError, re.error):
        return None
    texts = list({text for _, text in keywords.texts_in(value)})
    return {texts[index] for index in patterns.search(translated, texts)}
