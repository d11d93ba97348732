"""The changes to a tool's input or output schema."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from claude_canary.mcp.changes import Change, Class, reworded
from claude_canary.mcp.schemas.document import TooComplex
from claude_canary.mcp.schemas.gaps import Aspect, Gap, Gaps
from claude_canary.mcp.schemas.notes import changed_notes
from claude_canary.mcp.schemas.values import Values

_OBJECT = {"type": "object", "properties": {}}


class _Role(NamedTuple):
    prefix: str
    property_prefix: str
    harm: str
    benefit: str


_INPUT = _Role("argument", "argument", "no longer accepts", "now accepts")
_OUTPUT = _Role("output", "output_field", "may now return", "no longer returns")


def input_changes(path: str, old: Any, new: Any) -> list[Change]:
    """An input may come to accept more, never less."""
    return _changes(path, old, new, _INPUT)


def output_changes(path: str, old: Any, new: Any) -> list[Change]:
    """An output may come to promise more, never less."""
    return _changes(path, old, new, _OUTPUT)


def takes_only_objects(schema: Any) -> bool:
    try:
        return isinstance(schema, dict) and {branch.type for branch in Values(schema).rough((schema,))} == {"object"}
    except (TooComplex, RecursionError):
        return False


def _changes(path: str, old_schema: Any, new_schema: Any, role: _Role) -> list[Change]:
    old, new = Values(old_schema), Values(new_schema)
    try:
        if role is _INPUT:  # arguments are an object, whatever the schema says
            harms = Gaps(old, new, declared_by=old).between((old_schema, _OBJECT), (new_schema, _OBJECT))
            benefits = Gaps(new, old, declared_by=new).between((new_schema, _OBJECT), (old_schema, _OBJECT))
        else:
            harms = Gaps(new, old, declared_by=old).between((new_schema,), (old_schema,))
            benefits = Gaps(old, new, declared_by=new).between((old_schema,), (new_schema,))
        notes = [reworded(path + place, *texts) for place, *texts in changed_notes(old, new)]
    except (TooComplex, RecursionError):
        return [Change(path, "schema_undecided", "undecided", "changed, and is too large or circular to compare")]
    places: dict[str, tuple[list[Gap], list[Gap]]] = defaultdict(lambda: ([], []))
    for side, gaps in enumerate((harms, benefits)):
        for gap in gaps:
            places[gap.path][side].append(gap)
    return [change for place, found in places.items() for change in _at(path + place, *found, role)] + notes


def _at(path: str, harms: list[Gap], benefits: list[Gap], role: _Role) -> Iterator[Change]:
    if removed := _about(harms, "declared"):
        yield Change(path, f"{role.property_prefix}_removed", "breaking", f"removed{removed[0].what}")
    elif added := _about(benefits, "declared"):
        if _about(harms, "required"):
            yield Change(path, f"{role.property_prefix}_added", "breaking", "added, and required")
        elif harms:
            message = f"added, but {_sentence(role.harm, harms)}"
            yield Change(path, f"{role.property_prefix}_added", _class_of(harms), message)
        else:
            yield Change(path, f"{role.property_prefix}_added", "compatible", f"added{added[0].what}")
    else:
        benefits = [gap for gap in benefits if gap.certain or not harms]
        yield from _requirement(path, _about(harms, "required"), _about(benefits, "required"), role)
        for aspect in ("type", "values", "constraint"):
            worse, better = _about(harms, aspect), _about(benefits, aspect)
            if worse or better:
                kind = _class_of(worse)
                code = "schema_undecided" if kind == "undecided" else f"{role.prefix}_{aspect}_changed"
                sentences = (_sentence(role.harm, worse), _sentence(role.benefit, better))
                yield Change(path, code, kind, "; ".join(filter(None, sentences)))


def _requirement(path: str, harms: list[Gap], benefits: list[Gap], role: _Role) -> Iterator[Change]:
    if harms or benefits:
        state = "required" if bool(harms) == (role is _INPUT) else "optional"
        yield Change(path, f"{role.property_prefix}_now_{state}", _class_of(harms), f"is now {state}")


def _about(gaps: Sequence[Gap], aspect: Aspect) -> list[Gap]:
    return [gap for gap in gaps if gap.aspect == aspect]


def _class_of(harms: Sequence[Gap]) -> Class:
    if not harms:
        return "compatible"
    return "breaking" if any(gap.certain for gap in harms) else "undecided"


def _sentence(verb: str, gaps: Sequence[Gap]) -> str:
    certain = " or ".join(gap.what for gap in gaps if gap.certain)
    unsure = " or ".join(gap.what for gap in gaps if not gap.certain)
    parts = (certain and f"{verb} {certain}", unsure and f"cannot tell whether it {verb} {unsure}")
    return "; ".join(filter(None, parts))
