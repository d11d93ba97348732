"""What a schema accepts, as a union of branches that each hold values of one type."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, Union

from claude_canary.mcp.schemas.document import Alternative, Opaque, Shape
from claude_canary.mcp.schemas.keywords import TYPES, ArrayLayout, array_layout, is_number, listed
from claude_canary.mcp.wire import Json

_SAFE_INTEGER = 2**53 - 1  # zod 4 writes this bound on every integer
_MOST_COUNTED = 256
_SIZE_WORD = {"string": "Length", "array": "Items", "object": "Properties"}
_ALL_VALUES: dict[str, frozenset[Any]] = {
    "null": frozenset({None}),
    "boolean": frozenset({False, True}),
}

_Bound = tuple[Union[Fraction, float], bool]  # with whether it is open


class Span(NamedTuple):
    """A range of numbers, or of sizes. With a step, its ends are closed and lie on the step."""

    low: Fraction | float = -math.inf
    high: Fraction | float = math.inf
    low_open: bool = False
    high_open: bool = False
    step: Fraction | None = None

    def holds(self, number: Fraction | int) -> bool:
        above = number > self.low or (number == self.low and not self.low_open)
        below = number < self.high or (number == self.high and not self.high_open)
        return above and below and (self.step is None or number % self.step == 0)

    def ends_before(self, other: Span) -> bool:
        if self.high == other.low:
            return self.high_open or other.low_open
        return self.high < other.low

    def numbers(self) -> frozenset[Any] | None:
        """All that it holds, if they are few."""
        if self.low == self.high:
            return frozenset({self.low})
        if not (self.step and isinstance(self.low, Fraction) and isinstance(self.high, Fraction)):
            return None
        steps = (self.high - self.low) // self.step
        if steps >= _MOST_COUNTED:
            return None
        return frozenset(self.low + index * self.step for index in range(steps + 1))


class Branch(NamedTuple):
    type: str
    span: Span  # of a number's value; of the length of anything else
    values: frozenset[Any] | None = None  # scalars only, and numbers as fractions
    rules: frozenset[tuple[str, str]] = frozenset()  # patterns and formats
    opaque: frozenset[Opaque] = frozenset()
    choices: frozenset[tuple[Opaque, int]] = frozenset()
    named: Mapping[str, Shape] = {}  # an object's properties
    leading: Sequence[Shape] = ()  # an array's first items
    rest: Shape = ()  # the other properties or items
    required: frozenset[str] = frozenset()
    unique: bool = False
    free_form: bool = False  # an object without a `properties` keyword
    states_rest: bool = False  # an object with `additionalProperties`

    @property
    def is_integer(self) -> bool:
        step = self.span.step
        return self.type == "number" and step is not None and step.denominator == 1

    def item(self, index: int) -> Shape:
        shape: Shape = ArrayLayout(self.leading, self.rest).item(index)
        return shape

    def property_named(self, name: str) -> Shape:
        return self.named.get(name, self.rest)

    def has(self, scalar: Any) -> bool:
        """Whether the value is in the branch, if its rules and opaque constraints let it be."""
        if self.values is not None:
            return scalar in self.values
        if self.type == "string":
            return self.span.holds(len(scalar))
        return self.span.holds(scalar)

    def members(self) -> frozenset[Any] | None:
        """All of the branch's values, if they are scalars and few."""
        if self.values is not None or self.type not in ("number", "string"):
            return self.values
        if self.type == "number":
            return self.span.numbers()
        if self.span.high == 0:
            return frozenset({""})
        return None


def branches_of(alternative: Alternative) -> Iterator[Branch]:
    parts = alternative.parts
    for kind in TYPES:
        if not all(_admits(part, kind) for part in parts):
            continue
        if kind == "number":
            span = _numbers(parts)
        else:
            span = _sizes(parts, _SIZE_WORD.get(kind, ""))
        if span.ends_before(span):
            continue
        opaque = frozenset(rule for rule in alternative.opaque if rule.type in (None, kind))
        branch = Branch(kind, span, opaque=opaque, choices=alternative.choices)
        if kind == "array":
            branch = _as_array(branch, parts)
        elif kind == "object":
            branch = _as_object(branch, parts)
        else:
            branch = _as_scalar(branch, parts)
        if branch.values != frozenset():
            yield branch


def _admits(part: Json, kind: str) -> bool:
    if "enum" in part and kind in ("array", "object"):
        return False
    names = listed(part.get("type", kind))
    return kind in names or (kind == "number" and "integer" in names)


def _exact(number: float) -> Fraction:
    return Fraction(str(number))  # 0.1 as it was written, not as a float holds it


def _sizes(parts: Sequence[Json], word: str) -> Span:
    low = max((part.get(f"min{word}", 0) for part in parts), default=0)
    high = min((part.get(f"max{word}", math.inf) for part in parts), default=math.inf)
    return Span(low, high)


def _numbers(parts: Sequence[Json]) -> Span:
    step = None
    for part in parts:
        steps = []
        if "multipleOf" in part:
            steps.append(_exact(part["multipleOf"]))
        if "number" not in listed(part.get("type", "number")):
            steps.append(Fraction(1))
        for found in steps:
            step = _common_multiple(step or found, found)
    low, low_open = max(_bounds(parts, "minimum", "exclusiveMinimum", 1))
    negated, high_open = max(_bounds(parts, "maximum", "exclusiveMaximum", -1))
    if step is None:
        return Span(low, -negated, low_open, high_open)
    return Span(_on_step(low, low_open, step), -_on_step(negated, high_open, step), step=step)


def _bounds(parts: Sequence[Json], closed: str, opened: str, sign: int) -> Iterator[_Bound]:
    """Lower bounds. Upper bounds are turned into lower ones by their sign."""
    yield -math.inf, False
    for part in parts:
        if closed in part and sign * part[closed] != -_SAFE_INTEGER:
            yield sign * _exact(part[closed]), part.get(opened) is True
        if is_number(part.get(opened)):
            yield sign * _exact(part[opened]), True


def _on_step(low: Fraction | float, is_open: bool, step: Fraction) -> Fraction | float:
    if not isinstance(low, Fraction):
        return low
    if is_open:
        return step * (math.floor(low / step) + 1)
    return step * math.ceil(low / step)


def _common_multiple(one: Fraction, other: Fraction) -> Fraction:
    numerator = math.lcm(one.numerator, other.numerator)
    return Fraction(numerator, math.gcd(one.denominator, other.denominator))


def _as_scalar(branch: Branch, parts: Sequence[Json]) -> Branch:
    values = _ALL_VALUES.get(branch.type)
    rules: set[tuple[str, str]] = set()
    for part in parts:
        if "enum" in part:
            allowed = _of_type(part["enum"], branch.type)
            if values is None:
                values = frozenset(filter(branch.has, allowed))
            else:
                values = values.intersection(allowed)
        if branch.type == "string":
            rules.update((key, part[key]) for key in ("pattern", "format") if part.get(key))
    return branch._replace(values=values, rules=frozenset(rules))


def _of_type(values: list[Any], kind: str) -> list[Any]:
    if kind == "number":
        return [_exact(value) for value in values if is_number(value)]
    wanted = {"null": type(None), "boolean": bool, "string": str}[kind]
    return [value for value in values if isinstance(value, wanted)]


def _as_array(branch: Branch, parts: Sequence[Json]) -> Branch:
    layouts = [array_layout(part) for part in parts]
    length = max((len(layout.leading) for layout in layouts), default=0)
    leading = []
    for index in range(length):
        leading.append(_shape([layout.item(index) for layout in layouts]))
    return branch._replace(
        leading=leading,
        rest=_shape([layout.rest for layout in layouts]),
        unique=any(part.get("uniqueItems") for part in parts),
    )


def _as_object(branch: Branch, parts: Sequence[Json]) -> Branch:
    names: set[str] = set()
    required: set[str] = set()
    for part in parts:
        names.update(part.get("properties", ()))
        required.update(part.get("required", ()))
    named = {}
    for name in sorted(names):
        named[name] = _shape([part.get("properties", {}).get(name, _rest(part)) for part in parts])
    return branch._replace(
        named=named,
        rest=_shape([_rest(part) for part in parts]),
        required=frozenset(required),
        free_form=not any("properties" in part for part in parts),
        states_rest=any("additionalProperties" in part for part in parts),
    )


def _rest(part: Json) -> Any:
    return part.get("additionalProperties", True)


def _shape(schemas: list[Any]) -> Shape:
    return tuple({id(schema): schema for schema in schemas if schema is not True}.values())
