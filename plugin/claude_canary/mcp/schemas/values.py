"""The sets of values within one schema: which are empty, hold anything, or cannot overlap."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, product
from typing import Any

from claude_canary.mcp.schemas.branches import Branch, branches_of
from claude_canary.mcp.schemas.document import (
    Alternative,
    Document,
    Opaque,
    Shape,
    TooComplex,
    identity,
)

STEP_LIMIT = 200_000
_LOOK_AHEAD = 3  # levels searched for a difference that tells two objects apart


class Values:
    def __init__(self, schema: Any) -> None:
        self.document = Document(schema)
        self._rough: dict[frozenset[int], list[Branch]] = {}
        self._exact: dict[frozenset[int], list[Branch]] = {}
        self._steps = 0

    def step(self) -> None:
        self._steps += 1
        if self._steps > STEP_LIMIT:
            raise TooComplex

    def branches(self, shape: Shape) -> list[Branch]:
        key = identity(shape)
        if key not in self._exact:
            tightened = [self._tightened(branch) for branch in self.rough(shape)]
            self._exact[key] = list(self._with_overlaps([branch for branch in tightened if branch]))
        return self._exact[key]

    def rough(self, shape: Shape) -> list[Branch]:
        """Branches that hold at least the shape's values, found without looking inside them."""
        key = identity(shape)
        if key not in self._rough:
            self._rough[key] = []
            for alternative in self.document.alternatives(shape):
                self.step()
                self._rough[key] += branches_of(alternative)
        return self._rough[key]

    def is_anything(self, shape: Shape) -> bool:
        return Alternative() in self.document.alternatives(shape)

    def are_apart(
        self,
        one: Branch,
        theirs: Values,
        other: Branch,
        depth: int = _LOOK_AHEAD,
    ) -> bool:
        """Whether it is certain that no value is in both our branch and theirs."""
        self.step()
        if one.type != other.type:
            return True
        if one.span.ends_before(other.span) or other.span.ends_before(one.span):
            return True
        for few, many in ((one, other), (other, one)):
            if (members := few.members()) is not None:
                return not any(map(many.has, members))
        if depth == 0:
            return False
        required = sorted(one.required | other.required)
        pairs = [(one.property_named(name), other.property_named(name)) for name in required]
        if one.type == "array" and max(one.span.low, other.span.low) > 0:
            pairs.append((one.item(0), other.item(0)))
        for mine, their in pairs:
            insides = product(self.rough(mine), theirs.rough(their))
            if all(self.are_apart(left, theirs, right, depth - 1) for left, right in insides):
                return True
        return False

    def _tightened(self, branch: Branch) -> Branch | None:
        """Without what the branch's insides rule out."""
        if any(not self.rough(branch.property_named(name)) for name in branch.required):
            return None
        if branch.type == "object" and len(branch.required) > branch.span.high:
            return None
        if branch.type != "array":
            return branch
        blocked = [at for at in range(len(branch.leading) + 1) if not self.rough(branch.item(at))]
        span = branch.span._replace(high=min([branch.span.high, *blocked]))
        if span.low > span.high:
            return None
        return branch._replace(span=span)

    def _with_overlaps(self, branches: list[Branch]) -> Iterator[Branch]:
        """`oneOf` is a plain union, except where a value may match two of its options."""
        doubts: list[set[Opaque]] = [set() for _ in branches]
        chosen = [index for index, branch in enumerate(branches) if branch.choices]
        for first, second in combinations(chosen, 2):
            shared = _chosen_differently(branches[first], branches[second])
            if shared and not self.are_apart(branches[first], self, branches[second]):
                doubts[first] |= shared
                doubts[second] |= shared
        for branch, rules in zip(branches, doubts):
            yield branch._replace(opaque=branch.opaque | rules)


def _chosen_differently(one: Branch, other: Branch) -> set[Opaque]:
    """Each `oneOf` in which the two branches took different options."""
    rules = set()
    for (rule, option), (other_rule, other_option) in product(one.choices, other.choices):
        if rule == other_rule and option != other_option:
            rules.add(rule)
    return rules
