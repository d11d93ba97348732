"""What one schema allows and another does not. No gap means that the second holds every value of the first.

The one departure from JSON Schema: a property that only one side declares counts as added or removed, whatever the
other side says of undeclared properties, since callers use the ones that are declared. Of an object that declares
none, they may use any.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from claude_canary.mcp.schemas.branches import Branch, Span
from claude_canary.mcp.schemas.document import Shape, identity
from claude_canary.mcp.schemas.values import Values

_MOST_GAPS = 500
_MOST_SHOWN = 8
_UNITS = {"string": "characters", "array": "items", "object": "properties"}

Aspect = Literal["declared", "required", "type", "values", "constraint"]
_Pair = tuple[frozenset[int], frozenset[int]]


class Gap(NamedTuple):
    aspect: Aspect
    what: str  # completes "allows ...", or for a declared property "removed" or "added"
    certain: bool = True
    path: str = ""


class Gaps:
    """`declared_by` is the side whose own properties make a gap where the other side lacks them."""

    def __init__(self, first: Values, second: Values, declared_by: Values) -> None:
        self._first = first
        self._second = second
        self._first_declares = declared_by is first
        self._known: dict[_Pair, list[Gap]] = {}
        self._open: dict[_Pair, bool] = {}  # being compared -> whether recursion has assumed that it has no gap

    def between(self, ours: Shape, theirs: Shape) -> list[Gap]:
        ours, theirs = self._first.document.direct(ours), self._second.document.direct(theirs)
        pair = identity(ours), identity(theirs)
        if pair in self._open:
            self._open[pair] = True
            return []
        if pair not in self._known:
            self._open[pair], known_before = False, len(self._known)
            found = sorted(dict.fromkeys(self._of_shapes(ours, theirs)), key=lambda gap: not gap.certain)
            if self._open.pop(pair) and found:
                for doubtful in [key for key in list(self._known)[known_before:] if not self._known[key]]:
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
            for gap in self._of_branch(branch, rivals):
                if gap.aspect == "declared" and gap.path.count(".") == 1 and max(len(rivals), objects) > 1:
                    gap = gap._replace(what=" in one variant")
                yield gap._replace(certain=False) if doubtful and gap.aspect != "declared" else gap

    def _of_branch(self, branch: Branch, rivals: list[Branch]) -> list[Gap]:
        if not rivals:
            return [Gap("type", _type_name(branch))]
        members = branch.members()
        if members is not None and (branch.values is not None or len(rivals) > 1 or rivals[0].values is not None):
            return list(_of_members(branch, members, rivals))
        ranges = [rival for rival in rivals if rival.values is None]
        if not ranges:
            return [Gap("values", f"{_type_name(branch)} other than {_shown(rivals[0].values or ())}")]
        if len(ranges) > 1:
            ranges = [rival for rival in ranges if not self._first.are_apart(branch, self._second, rival)]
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
            yield Gap("constraint", f"text outside the {keyword} {json.dumps(text, ensure_ascii=False)}", certain)
        if ours.type == "number":
            yield from _of_numbers(ours, theirs)
            return
        yield from _of_sizes(self._sizes(ours), theirs.span, _UNITS[ours.type])
        if ours.type == "array":
            yield from self._of_arrays(ours, theirs)
        if ours.type == "object":
            yield from self._of_objects(ours, theirs)

    def _sizes(self, branch: Branch) -> Span:
        is_closed = branch.type == "object" and not self._first.rough(branch.rest)
        high = min(branch.span.high, len(branch.named) if is_closed else math.inf)
        return Span(max(branch.span.low, len(branch.required)), high)

    def _of_arrays(self, ours: Branch, theirs: Branch) -> Iterator[Gap]:
        longest = min(ours.span.high, theirs.span.high)
        if theirs.unique and not ours.unique and longest > 1:
            yield Gap("constraint", "repeated items")
        leading = max(len(ours.leading), len(theirs.leading))
        for at in range(int(min(leading + 1, longest))):
            yield from self._inside("[]" if at == leading else f"[{at}]", ours.item(at), theirs.item(at))

    def _of_objects(self, ours: Branch, theirs: Branch) -> Iterator[Gap]:
        for name in sorted(theirs.required - ours.required):
            yield Gap("required", "leaving it out", path=f".{name}")
        for name in sorted({*ours.named, *theirs.named}):
            yield from self._of_property(name, ours, theirs)
        if len(ours.required) >= ours.span.high:
            return
        if self._second.rough(theirs.rest):
            yield from self._inside(".*", ours.rest, theirs.rest)
        elif self._first.rough(ours.rest):
            yield Gap("constraint", "undeclared properties")

    def _of_property(self, name: str, ours: Branch, theirs: Branch) -> Iterator[Gap]:
        mine, their = ours.named.get(name, ours.rest), theirs.named.get(name, theirs.rest)
        if (name in ours.named) != (name in theirs.named):
            sides = [(self._first, mine), (self._second, their)]
            (owner, declared), (other, rest) = sides if name in ours.named else sides[::-1]
            if owner.rough(declared):  # a property that is declared as `false` is a ban, not a property
                if (name in ours.named) == self._first_declares:
                    yield Gap("declared", "", path=f".{name}")
                    return
                is_used = name in theirs.named and (ours.free_form or name in ours.required)
                if not is_used and (other.is_anything(rest) or not other.rough(rest)):
                    return
        yield from self._inside(f".{name}", mine, their)

    def _inside(self, step: str, ours: Shape, theirs: Shape) -> Iterator[Gap]:
        for gap in self.between(ours, theirs):
            yield gap._replace(path=step + gap.path)


def _of_union(branch: Branch, trials: list[list[Gap]]) -> list[Gap]:
    """What to say when no variant holds all of a branch, given the gaps against each."""
    if len(trials) > 1:  # a variant that needs a property which we may lack is no help
        trials = [gaps for gaps in trials if not any(_is_missing_property(gap) for gap in gaps)]
    if not trials:
        return [Gap("type", f"one variant ({_variant_name(branch)})")]
    # Several variants may hold between them what none holds alone.
    return [gap if len(trials) == 1 else gap._replace(certain=False) for gap in min(trials, key=len)]


def _is_missing_property(gap: Gap) -> bool:
    return gap.aspect == "required" and gap.path.count(".") == 1


def _of_members(branch: Branch, members: frozenset[Any], rivals: list[Branch]) -> Iterator[Gap]:
    plain = [rival for rival in rivals if rival.rules <= branch.rules and rival.opaque <= branch.opaque]
    unsure = {value for value in members if not any(rival.has(value) for rival in plain)}
    lost = {value for value in unsure if not any(rival.has(value) for rival in rivals)}
    if lost:
        yield Gap("values", _shown(lost))
    if unsure - lost:
        yield Gap("values", _shown(unsure - lost), certain=False)


def _of_numbers(ours: Branch, theirs: Branch) -> Iterator[Gap]:
    mine, their = ours.span, theirs.span
    if their.step and (mine.low % their.step if mine.low == mine.high else not mine.step or mine.step % their.step):
        if theirs.is_integer and not ours.is_integer:
            yield Gap("type", "a fraction")
        else:
            yield Gap("constraint", f"numbers that are no multiple of {_number(their.step)}")
    if (mine.low, mine.low_open) < (their.low, their.low_open):
        yield Gap("constraint", f"numbers {'up to' if their.low_open else 'below'} {_number(their.low)}")
    if (mine.high, not mine.high_open) > (their.high, not their.high_open):
        yield Gap("constraint", f"numbers {'from' if their.high_open else 'above'} {_number(their.high)}")


def _of_sizes(mine: Span, their: Span, unit: str) -> Iterator[Gap]:
    if mine.low < their.low:
        yield Gap("constraint", f"fewer than {_number(their.low)} {unit}")
    if mine.high > their.high:
        yield Gap("constraint", f"more than {_number(their.high)} {unit}")


def _type_name(branch: Branch) -> str:
    name = "integer" if branch.is_integer else branch.type
    return name if name == "null" else f"{'an' if name[0] in 'aio' else 'a'} {name}"


def _variant_name(branch: Branch) -> str:
    return f"an object with {', '.join(sorted(branch.named))}" if branch.named else _type_name(branch)


def _number(number: Fraction | float) -> str:
    return str(int(number) if number == int(number) else float(number))


def _shown(values: Iterable[Any]) -> str:
    texts = [
        _number(one) if isinstance(one, Fraction) else json.dumps(one, ensure_ascii=False) for one in sorted(values)
    ]
    more = f" and {len(texts) - _MOST_SHOWN} more" if len(texts) > _MOST_SHOWN else ""
    return ", ".join(texts[:_MOST_SHOWN]) + more
