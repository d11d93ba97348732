"""What a schema tells the model without constraining a value: descriptions, defaults and such."""

from __future__ import annotations

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from claude_canary.mcp.schemas.document import identity
from claude_canary.mcp.schemas.keywords import COMBINATORS, CONSTRAINING, STRUCTURAL, listed
from claude_canary.mcp.schemas.values import Values
from claude_canary.mcp.wire import Json, mapping

_SAME_PLACE = (*COMBINATORS, "if", "then", "else", "not")


class ChangedNote(NamedTuple):
    path: str
    keyword: str
    old: str
    new: str


def changed_notes(old: Values, new: Values) -> Iterator[ChangedNote]:
    """For the places that both schemas have."""
    pending = deque([("", [old.document.root], [new.document.root])])
    seen = set()
    while pending:
        path, old_nodes, new_nodes = pending.popleft()
        before = _gathered(old, old_nodes)
        after = _gathered(new, new_nodes)
        pair = identity(tuple(before)), identity(tuple(after))
        if pair in seen:
            continue
        seen.add(pair)
        old_notes = _notes(before, path)
        new_notes = _notes(after, path)
        for keyword in sorted({*old_notes, *new_notes}):
            was = old_notes.get(keyword, "")
            now = new_notes.get(keyword, "")
            if was != now:
                yield ChangedNote(path, keyword, was, now)
        old_places = _places(before)
        new_places = _places(after)
        for step in sorted(old_places.keys() & new_places.keys()):
            pending.append((path + step, old_places[step], new_places[step]))


def _gathered(values: Values, nodes: list[Any]) -> list[Json]:
    """Every schema that speaks of one place."""
    found: dict[int, Json] = {}
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, dict) and id(node) not in found:
            values.step()
            found[id(node)] = node
            pending.append(values.document.resolve(node.get("$ref")))
            for keyword in _SAME_PLACE:
                pending += listed(node.get(keyword))
    return list(found.values())


def _places(nodes: list[Json]) -> dict[str, list[Any]]:
    places = defaultdict(list)
    for node in nodes:
        for name, schema in mapping(node.get("properties")).items():
            places[f".{name}"].append(schema)
        places[".*"].append(node.get("additionalProperties"))
        places[".*"] += mapping(node.get("patternProperties")).values()
        for keyword in ("items", "prefixItems", "additionalItems", "contains"):
            places["[]"] += listed(node.get(keyword))
    return places


def _notes(nodes: list[Json], path: str) -> dict[str, str]:
    texts = defaultdict(set)
    for node in nodes:
        noted = node.keys() - CONSTRAINING - STRUCTURAL
        if node.get("type") in ("integer", "number"):
            noted.add("format")  # no validator checks one such as int32
        for keyword in noted:
            value = node.get(keyword)
            if value is None or (keyword == "title" and _is_generated(str(value), path)):
                continue
            is_prose = keyword in ("description", "title") and isinstance(value, str)
            if not is_prose:
                value = json.dumps(value, sort_keys=True, ensure_ascii=False)
            texts[keyword].add(value)
    return {keyword: "\n".join(sorted(found)) for keyword, found in texts.items() if any(found)}


def _is_generated(title: str, path: str) -> bool:
    """Pydantic gives everything a title, made of a class's or a property's name."""
    return title.isidentifier() or _letters(title) == _letters(path.rpartition(".")[2])


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()
