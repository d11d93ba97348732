"""What one schema allows and another does not. With no gap, the second holds all of the first.

The one departure from JSON Schema: a property that only one side declares counts as added or
removed, whatever the other side says of undeclared properties, since callers use the ones that are
declared. Of an object that declares none, they may use any.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from claude_canary.mcp.schemas.branches import Branch, Span
from claude_canary.mcp.schemas.document import Shape, identity
from claude_canary.mcp.schemas.values import Values

_MOST_GAPS = 500
_MOST_SHOWN = 8
_UNITS = {"string": "characters", "array": "items", "object": "properties"}
_TYPE_NAMES = {
    "null": "null",
    "boolean": "a boolean",
    "number": "a number",
    "string": "a string",
    "array": "an array",
    "object": "an object",
}
# What lies past a bound, by whether the bound is open.
_BELOW = {False: "below", True: "up to"}
_ABOVE = {False: "above", True: "from"}

Aspect = Literal["declared", "required", "type", "values", "constraint"]
_Pair = tuple[frozenset[int], frozenset[int]]


class Gap(NamedTuple):
    aspect: Aspect
    what: str  # completes "allows ...", or for a declared property "removed" or "added"
    certain: bool = True
    path: str = ""


class Gaps:
    """`declared_by` is the side whose own properties make a gap where the other side lacks them.

    For an input, `new_input` is the new side: an object that it makes free-form loses nothing.
    """

    def __init__(
        self,
        first: Values,
        second: Values,
        declared_by: Values,
        new_input: Values | None = None,
    ) -> None:
        self._first = first
        self._second = second
        self._first_declares = declared_by is first
        self._new_input = new_input
        self._known: dict[_Pair, list[Gap]] = {}
        # The pairs being compared, each with whether recursion has assumed that it has no gap.
        self._open: dict[_Pair, bool] = {}

    def between(self, ours: Shape, theirs: Shape) -> list[Gap]:
        ours = self._first.document.direct(ours)
        theirs = self._second.document.direct(theirs)
        pair = identity(ours), identity(theirs)
        if pair in self._open:
            self._open[pair] = True
            return []
        if pair not in self._known:
            self._open[pair] = False
            known_before = len(self._known)
            distinct = dict.fromkeys(self._of_shapes(ours, theirs))
            found = sorted(distinct, key=lambda gap: not gap.certain)
            was_assumed_empty = self._open.pop(pair)
            if was_assumed_empty and found:
                for doubtful in list(self._known)[known_before:]:
                    if not self._known[doubtful]:
                        del self._known[doubtful]
            self._known[pair] = found[:_MOST_GAPS]
        return self._known[pair]

    def _of_shapes(self, ours: Shape, theirs: Shape) -> Iterator[Gap]:
        if self._second.is_anything(theirs):
            return
        objects = sum(branch.type == "object" for branch in self._first.branches(ours))
        for branch in self._first.branches(ours):
            self._first.step()
            rivals = [rival for rival in self._second.branches(theirs) if rival.type == branch.type]
            # A constraint that only our side has may already rule out what the other side refuses.
            doubtful = branch.opaque.difference(*(rival.opaque for rival in rivals))
            has_variants = max(len(rivals), objects) > 1
            for gap in self._of_branch(branch, rivals):
                if gap.aspect == "declared" and gap.path.count(".") == 1 and has_variants:
                    gap = gap._replace(what=" in one variant")
                if gap.aspect != "declared" and doubtful:
                    gap = gap._replace(certain=False)
                yield gap

    def _of_branch(self, branch: Branch, rivals: list[Branch]) -> list[Gap]:
        if not rivals:
            return [Gap("type", _type_name(branch))]
        members = branch.members()
        is_range = branch.values is None and len(rivals) == 1 and rivals[0].values is None
        if members is not None and not is_range:
            return list(_of_members(branch, members, rivals))
        ranges = [rival for rival in rivals if rival.values is None]
        if not ranges:
            allowed = _shown(rivals[0].values or ())
            return [Gap("values", f"{_type_name(branch)} other than {allowed}")]
        if len(ranges) > 1:
            ranges = [one for one in ranges if not self._first.are_apart(branch, self._second, one)]
        trials = []
        for rival in ranges:
            trials.append(list(self._against(branch, rival)))
            if not trials[-1]:
                return []
        return _of_union(branch, trials)

    def _against(self, ours: Branch, theirs: Branch) -> Iterator[Gap]:
        self._first.step()
        for rule in sorted(theirs.opaque - ours.opaque, key=lambda rule: rule.keyword):
            yield Gap("constraint", f"what its `{rule.keyword}` refuses", certain=False)
        for keyword, text in sorted(theirs.rules - ours.rules):
            certain = not (ours.rules - theirs.rules)
            written = json.dumps(text, ensure_ascii=False)
            yield Gap("constraint", f"text outside the {keyword} {written}", certain)
        if ours.type == "number":
            yield from _of_numbers(ours, theirs)
            return
        yield from _of_sizes(self._sizes(ours), theirs.span, _UNITS[ours.type])
        if ours.type == "array":
            yield from self._of_arrays(ours, theirs)
        if ours.type == "object":
            yield from self._of_objects(ours, theirs)

    def _sizes(self, branch: Branch) -> Span:
        high = branch.span.high
        if branch.type == "object" and not self._first.rough(branch.rest):
            high = min(high, len(branch.named))
        return Span(max(branch.span.low, len(branch.required)), high)

    def _of_arrays(self, ours: Branch, theirs: Branch) -> Iterator[Gap]:
        longest = min(ours.span.high, theirs.span.high)
        if theirs.unique and not ours.unique and longest > 1:
            yield Gap("constraint", "repeated items")
        leading = max(len(ours.leading), len(theirs.leading))
        for at in range(int(min(leading + 1, longest))):
            step = f"[{at}]"
            if at == leading:
                step = "[]"
            yield from self._inside(step, ours.item(at), theirs.item(at))

    def _of_objects(self, ours: Branch, theirs: Branch) -> Iterator[Gap]:
        if self._new_input is self._first and _is_freed(theirs, ours, self._first):
            yield Gap("constraint", "properties of any name, as it has become free-form")
            return
        is_freed = self._new_input is self._second and _is_freed(ours, theirs, self._second)
        for name in sorted(theirs.required - ours.required):
            yield Gap("required", "leaving it out", path=f".{name}")
        for name in sorted({*ours.named, *theirs.named}):
            if is_freed:
                yield from self._inside(f".{name}", ours.named[name], theirs.rest)
            else:
                yield from self._of_property(name, ours, theirs)
        if len(ours.required) >= ours.span.high:
            return
        if self._second.rough(theirs.rest):
            yield from self._inside(".*", ours.rest, theirs.rest)
        elif self._first.rough(ours.rest):
            yield Gap("constraint", "undeclared properties")

    def _of_property(self, name: str, ours: Branch, theirs: Branch) -> Iterator[Gap]:
        mine = ours.property_named(name)
        their = theirs.property_named(name)
        # A property that is declared as `false` is a ban, not a property.
        only_ours = name not in theirs.named and bool(self._first.rough(mine))
        only_theirs = name not in ours.named and bool(self._second.rough(their))
        if (only_ours and self._first_declares) or (only_theirs and not self._first_declares):
            yield Gap("declared", "", path=f".{name}")
            return
        if only_ours and _is_all_or_nothing(self._second, their):
            return
        is_used = ours.free_form or name in ours.required
        if only_theirs and not is_used and _is_all_or_nothing(self._first, mine):
            return
        yield from self._inside(f".{name}", mine, their)

    def _inside(self, step: str, ours: Shape, theirs: Shape) -> Iterator[Gap]:
        for gap in self.between(ours, theirs):
            yield gap._replace(path=step + gap.path)


def _is_freed(old: Branch, new: Branch, new_values: Values) -> bool:
    """Whether an object has given up its declared properties to take any.

    `properties: {}` alone does not say so: that is how SDKs spell a tool without arguments.
    """
    takes_any = bool(new_values.rough(new.rest)) and (new.free_form or new.states_rest)
    return bool(old.named) and not new.named and takes_any


def _is_all_or_nothing(values: Values, shape: Shape) -> bool:
    return values.is_anything(shape) or not values.rough(shape)


def _of_union(branch: Branch, trials: list[list[Gap]]) -> list[Gap]:
    """What to say when no variant holds all of a branch, given the gaps against each."""
    if len(trials) > 1:  # a variant that needs a property which we may lack is no help
        trials = [gaps for gaps in trials if not any(map(_is_missing_property, gaps))]
    if not trials:
        return [Gap("type", f"one variant ({_variant_name(branch)})")]
    if len(trials) == 1:
        return trials[0]
    # Several variants may hold between them what none holds alone.
    return [gap._replace(certain=False) for gap in min(trials, key=len)]


def _is_missing_property(gap: Gap) -> bool:
    return gap.aspect == "required" and gap.path.count(".") == 1


def _of_members(branch: Branch, members: frozenset[Any], rivals: list[Branch]) -> Iterator[Gap]:
    plain = [one for one in rivals if one.rules <= branch.rules and one.opaque <= branch.opaque]
    unsure = {value for value in members if not _any_has(plain, value)}
    lost = {value for value in unsure if not _any_has(rivals, value)}
    if lost:
        yield Gap("values", _shown(lost))
    if unsure - lost:
        yield Gap("values", _shown(unsure - lost), certain=False)


def _any_has(branches: list[Branch], value: Any) -> bool:
    return any(branch.has(value) for branch in branches)


def _of_numbers(ours: Branch, theirs: Branch) -> Iterator[Gap]:
    mine = ours.span
    their = theirs.span
    if their.step and not _is_on_step(mine, their.step):
        if theirs.is_integer and not ours.is_integer:
            yield Gap("type", "a fraction")
        else:
            yield Gap("constraint", f"numbers that are no multiple of {_number(their.step)}")
    if (mine.low, mine.low_open) < (their.low, their.low_open):
        yield Gap("constraint", f"numbers {_BELOW[their.low_open]} {_number(their.low)}")
    if (mine.high, not mine.high_open) > (their.high, not their.high_open):
        yield Gap("constraint", f"numbers {_ABOVE[their.high_open]} {_number(their.high)}")


def _is_on_step(span: Span, step: Fraction) -> bool:
    if span.low == span.high:
        return span.low % step == 0
    return span.step is not None and span.step % step == 0


def _of_sizes(mine: Span, their: Span, unit: str) -> Iterator[Gap]:
    if mine.low < their.low:
        yield Gap("constraint", f"fewer than {_number(their.low)} {unit}")
    if mine.high > their.high:
        yield Gap("constraint", f"more than {_number(their.high)} {unit}")


def _type_name(branch: Branch) -> str:
    if branch.is_integer:
        return "an integer"
    return _TYPE_NAMES[branch.type]


def _variant_name(branch: Branch) -> str:
    if branch.named:
        return f"an object with {', '.join(sorted(branch.named))}"
    return _type_name(branch)


def _number(number: Fraction | float) -> str:
    if number == int(number):
        return str(int(number))
    return str(float(number))


def _scalar(value: Any) -> str:
    if isinstance(value, Fraction):
        return _number(value)
    return json.dumps(value, ensure_ascii=False)


def _shown(values: Iterable[Any]) -> str:
    texts = [_scalar(value) for value in sorted(values)]
    shown = ", ".join(texts[:_MOST_SHOWN])
    if len(texts) > _MOST_SHOWN:
        shown += f" and {len(texts) - _MOST_SHOWN} more"
    return shown
