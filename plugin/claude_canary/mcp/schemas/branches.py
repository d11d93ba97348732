"""What a schema accepts, as a union of branches that each hold values of one type."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from claude_canary.mcp.schemas.document import Alternative, Opaque, Shape
from claude_canary.mcp.schemas.keywords import TYPES, is_number, listed
from claude_canary.mcp.wire import Json

_SAFE_INTEGER = 2**53 - 1  # zod 4 writes this bound on every integer
_MOST_COUNTED = 256
_SIZE_WORD = {"string": "Length", "array": "Items", "object": "Properties"}


class Span(NamedTuple):
    """A range of numbers, or of sizes. With a step, its ends are closed and lie on the step."""

    low: Fraction | float = -math.inf
    high: Fraction | float = math.inf
    low_open: bool = False
    high_open: bool = False
    step: Fraction | None = None

    def holds(self, number: Fraction | int) -> bool:
        above = number > self.low if self.low_open else number >= self.low
        below = number < self.high if self.high_open else number <= self.high
        return above and below and (self.step is None or number % self.step == 0)

    def ends_before(self, other: Span) -> bool:
        return self.high < other.low or (self.high == other.low and (self.high_open or other.low_open))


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

    @property
    def is_integer(self) -> bool:
        return self.type == "number" and self.span.step is not None and self.span.step.denominator == 1

    def item(self, index: int) -> Shape:
        return self.leading[index] if index < len(self.leading) else self.rest

    def has(self, scalar: Any) -> bool:
        """Whether the value is in the branch, as far as its rules and opaque constraints let it be."""
        if self.values is not None:
            return scalar in self.values
        return self.span.holds(len(scalar) if self.type == "string" else scalar)

    def members(self) -> frozenset[Any] | None:
        """All of the branch's values, if they are scalars and few."""
        low, high, step = self.span.low, self.span.high, self.span.step
        if self.values is not None or self.type not in ("number", "string"):
            return self.values
        if self.type == "string":
            return frozenset({""}) if high == 0 else None
        if low == high:
            return frozenset({low})
        if step and isinstance(low, Fraction) and isinstance(high, Fraction) and (high - low) / step < _MOST_COUNTED:
            return frozenset(low + index * step for index in range((high - low) // step + 1))
        return None


def branches_of(alternative: Alternative) -> Iterator[Branch]:
    parts = alternative.parts
    for kind in TYPES:
        if not all(_admits(part, kind) for part in parts):
            continue
        span = _numbers(parts) if kind == "number" else _sizes(parts, _SIZE_WORD.get(kind, ""))
        if span.ends_before(span):
            continue
        opaque = frozenset(rule for rule in alternative.opaque if rule.type in (None, kind))
        branch = Branch(kind, span, opaque=opaque, choices=alternative.choices)
        branch = {"array": _as_array, "object": _as_object}.get(kind, _as_scalar)(branch, parts)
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
        steps = [_exact(part["multipleOf"])] if "multipleOf" in part else []
        if "number" not in listed(part.get("type", "number")):
            steps.append(Fraction(1))
        for found in steps:
            step = _common_multiple(step or found, found)
    low, low_open = max(_bounds(parts, "minimum", "exclusiveMinimum", 1))
    negated, high_open = max(_bounds(parts, "maximum", "exclusiveMaximum", -1))
    if step is None:
        return Span(low, -negated, low_open, high_open)
    return Span(_on_step(low, low_open, step), -_on_step(negated, high_open, step), step=step)


def _bounds(parts: Sequence[Json], closed: str, opened: str, sign: int) -> Iterator[tuple[Fraction | float, bool]]:
    """Lower bounds, each with whether it is open. Upper bounds are turned into lower ones by their sign."""
    yield -math.inf, False
    for part in parts:
        if closed in part and sign * part[closed] != -_SAFE_INTEGER:
            yield sign * _exact(part[closed]), part.get(opened) is True
        if is_number(part.get(opened)):
            yield sign * _exact(part[opened]), True


def _on_step(low: Fraction | float, is_open: bool, step: Fraction) -> Fraction | float:
    if not isinstance(low, Fraction):
        return low
    return step * (math.floor(low / step) + 1 if is_open else math.ceil(low / step))


def _common_multiple(one: Fraction, other: Fraction) -> Fraction:
    return Fraction(math.lcm(one.numerator, other.numerator), math.gcd(one.denominator, other.denominator))


def _as_scalar(branch: Branch, parts: Sequence[Json]) -> Branch:
    values: frozenset[Any] | None = {"null": frozenset({None}), "boolean": frozenset({False, True})}.get(branch.type)
    for part in parts:
        if "enum" in part:
            listing = _of_type(part["enum"], branch.type)
            values = frozenset(filter(branch.has, listing) if values is None else values.intersection(listing))
    keys = ("pattern", "format") if branch.type == "string" else ()
    rules = frozenset((key, part[key]) for part in parts for key in keys if part.get(key))
    return branch._replace(values=values, rules=rules)


def _of_type(values: list[Any], kind: str) -> list[Any]:
    if kind == "number":
        return [_exact(value) for value in values if is_number(value)]
    wanted = {"null": type(None), "boolean": bool, "string": str}[kind]
    return [value for value in values if isinstance(value, wanted)]


def _as_array(branch: Branch, parts: Sequence[Json]) -> Branch:
    layouts = [_layout(part) for part in parts]
    length = max((len(first) for first, _ in layouts), default=0)
    leading = [_shape([first[at] if at < len(first) else rest for first, rest in layouts]) for at in range(length)]
    unique = any(part.get("uniqueItems") for part in parts)
    return branch._replace(leading=leading, rest=_shape([rest for _, rest in layouts]), unique=unique)


def _layout(part: Json) -> tuple[list[Any], Any]:
    """An array's leading items and the rest, in the spelling of draft 7 or of 2020-12."""
    if isinstance(part.get("items"), list):
        return part["items"], part.get("additionalItems", True)
    return part.get("prefixItems", []), part.get("items", True)


def _as_object(branch: Branch, parts: Sequence[Json]) -> Branch:
    layouts = [(part.get("properties", {}), part.get("additionalProperties", True)) for part in parts]
    names = sorted({name for declared, _ in layouts for name in declared})
    named = {name: _shape([declared.get(name, rest) for declared, rest in layouts]) for name in names}
    required = frozenset(name for part in parts for name in part.get("required", ()))
    rest, free_form = _shape([rest for _, rest in layouts]), not any("properties" in part for part in parts)
    return branch._replace(named=named, rest=rest, required=required, free_form=free_form)


def _shape(schemas: list[Any]) -> Shape:
    return tuple({id(schema): schema for schema in schemas if schema is not True}.values())
