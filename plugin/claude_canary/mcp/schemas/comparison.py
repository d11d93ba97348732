"""The changes to a tool's input or output schema."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from claude_canary.mcp.changes import Change, Class, reworded
from claude_canary.mcp.schemas.document import Shape, TooComplex
from claude_canary.mcp.schemas.gaps import Aspect, Gap, Gaps
from claude_canary.mcp.schemas.notes import changed_notes
from claude_canary.mcp.schemas.values import Values

_ANY_OBJECT = {"type": "object"}
_NO_ARGUMENTS = {"type": "object", "properties": {}}


class _Role(NamedTuple):
    """The codes and the words for an input, or for an output."""

    prefix: str
    property_prefix: str
    harm: str
    benefit: str
    possible_benefit: str


_INPUT = _Role("argument", "argument", "no longer accepts", "now accepts", "may now accept")
_OUTPUT = _Role(
    "output",
    "output_field",
    "may now return",
    "no longer returns",
    "may no longer return",
)


def input_changes(path: str, old: Any, new: Any) -> list[Change]:
    """An input may come to accept more, never less."""
    return _changes(path, Values(old), Values(new), _INPUT)


def output_changes(path: str, old: Any, new: Any) -> list[Change]:
    """An output may come to promise more, never less."""
    return _changes(path, Values(old), Values(new), _OUTPUT)


def _changes(path: str, old: Values, new: Values, role: _Role) -> list[Change]:
    try:
        if role is _INPUT:
            harms, benefits = _input_gaps(old, new)
        else:
            harms, benefits = _output_gaps(old, new)
        notes = list(changed_notes(old, new))
    except (TooComplex, RecursionError):
        message = "changed, and is too large or circular to compare"
        return [Change(path, "schema_undecided", "undecided", message)]
    harms_at = _by_path(harms)
    benefits_at = _by_path(benefits)
    changes: list[Change] = []
    for place in dict.fromkeys([*harms_at, *benefits_at]):
        changes += _at(path + place, harms_at[place], benefits_at[place], role)
    for note in notes:
        changes.append(reworded(path + note.path, note.keyword, note.old, note.new))
    return changes


def _input_gaps(old: Values, new: Values) -> tuple[list[Gap], list[Gap]]:
    """Arguments are an object, whatever the schema says.

    A bare one stands for no arguments, except after a closed one: then the server has opened it.
    """
    before = (old.document.root, _NO_ARGUMENTS)
    after: Shape = (new.document.root, _NO_ARGUMENTS)
    if not any(old.rough(branch.rest) for branch in old.rough(before)):
        after = (new.document.root, _ANY_OBJECT)
    harms = Gaps(old, new, declared_by=old, new_input=new).between(before, after)
    benefits = Gaps(new, old, declared_by=new, new_input=new).between(after, before)
    return harms, benefits


def _output_gaps(old: Values, new: Values) -> tuple[list[Gap], list[Gap]]:
    before = (old.document.root,)
    after = (new.document.root,)
    harms = Gaps(new, old, declared_by=old).between(after, before)
    benefits = Gaps(old, new, declared_by=new).between(before, after)
    return harms, benefits


def _by_path(gaps: Sequence[Gap]) -> defaultdict[str, list[Gap]]:
    groups = defaultdict(list)
    for gap in gaps:
        groups[gap.path].append(gap)
    return groups


def _at(path: str, harms: list[Gap], benefits: list[Gap], role: _Role) -> Iterator[Change]:
    if removed := _about(harms, "declared"):
        code = f"{role.property_prefix}_removed"
        yield Change(path, code, "breaking", f"removed{removed[0].what}")
        return
    if added := _about(benefits, "declared"):
        yield _addition(path, added[0], harms, role)
        return
    if harms:
        benefits = [gap for gap in benefits if gap.certain]
    yield from _requirement(path, _about(harms, "required"), _about(benefits, "required"), role)
    for aspect in ("type", "values", "constraint"):
        worse = _about(harms, aspect)
        better = _about(benefits, aspect)
        if not (worse or better):
            continue
        kind = _class_of(worse)
        code = f"{role.prefix}_{aspect}_changed"
        if kind == "undecided":
            code = "schema_undecided"
        clauses = [*_harm_clauses(worse, role), *_benefit_clauses(better, role)]
        yield Change(path, code, kind, "; ".join(clauses))


def _addition(path: str, added: Gap, harms: list[Gap], role: _Role) -> Change:
    code = f"{role.property_prefix}_added"
    if _about(harms, "required"):
        return Change(path, code, "breaking", "added, and required")
    if harms:
        message = f"added, but {'; '.join(_harm_clauses(harms, role))}"
        return Change(path, code, _class_of(harms), message)
    return Change(path, code, "compatible", f"added{added.what}")


def _requirement(path: str, harms: list[Gap], benefits: list[Gap], role: _Role) -> Iterator[Change]:
    if not (harms or benefits):
        return
    state = "optional"
    if bool(harms) == (role is _INPUT):
        state = "required"
    yield Change(path, f"{role.property_prefix}_now_{state}", _class_of(harms), f"is now {state}")


def _about(gaps: Sequence[Gap], aspect: Aspect) -> list[Gap]:
    return [gap for gap in gaps if gap.aspect == aspect]


def _class_of(harms: Sequence[Gap]) -> Class:
    if not harms:
        return "compatible"
    if any(gap.certain for gap in harms):
        return "breaking"
    return "undecided"


def _harm_clauses(harms: Sequence[Gap], role: _Role) -> Iterator[str]:
    return _clauses(harms, role.harm, f"cannot tell whether it {role.harm}")


def _benefit_clauses(benefits: Sequence[Gap], role: _Role) -> Iterator[str]:
    """A doubt about a benefit is no doubt about the class."""
    return _clauses(benefits, role.benefit, f"loses nothing, and {role.possible_benefit}")


def _clauses(gaps: Sequence[Gap], certain_verb: str, unsure_verb: str) -> Iterator[str]:
    if certain := [gap.what for gap in gaps if gap.certain]:
        yield f"{certain_verb} {' or '.join(certain)}"
    if unsure := [gap.what for gap in gaps if not gap.certain]:
        yield f"{unsure_verb} {' or '.join(unsure)}"
