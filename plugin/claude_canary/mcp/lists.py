"""A server's four lists, read to their end or not at all."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import NamedTuple

from claude_canary.mcp.wire import METHOD_NOT_FOUND, Json, error_code, error_text, mapping, unavailable

PAGE_LIMIT = 1000


class Kind(NamedTuple):
    field: str  # in a list's result, and in a snapshot
    method: str
    capability: str
    key: str  # the field that tells items apart
    noun: str

    @property
    def signal(self) -> str:
        return f"notifications/{self.capability}/list_changed"


TOOLS = Kind("tools", "tools/list", "tools", "name", "tool")
PROMPTS = Kind("prompts", "prompts/list", "prompts", "name", "prompt")
RESOURCES = Kind("resources", "resources/list", "resources", "uri", "resource")
TEMPLATES = Kind("resourceTemplates", "resources/templates/list", "resources", "uriTemplate", "resource template")
KINDS = (TOOLS, PROMPTS, RESOURCES, TEMPLATES)


def read_list(kind: Kind, ask: Callable[[Json], Json], declared: bool, warnings: list[str]) -> list[Json]:
    """Every item once, in the server's order. `ask` sends the list request with the given parameters."""
    response = ask({})
    # Many servers declare `resources` and have no method for templates.
    absent = error_code(response) == METHOD_NOT_FOUND and kind is not TOOLS
    if absent or not (declared or kind.field in mapping(response.get("result"))):
        return []
    items: dict[str, Json] = {}
    cursor, previous = None, None
    for _ in range(PAGE_LIMIT):
        page, following = _page(kind, response)
        # "" is a real cursor to some servers and the end to others, which then start again from the top.
        if cursor == "" and page and page.keys() <= items.keys():
            return list(items.values())
        items.update(page)
        if following is None:
            return list(items.values())
        if following == cursor and (page == previous or (cursor == "" and not page)):
            if cursor:
                warnings.append(f"{kind.method} repeats its last page and cursor, which was taken as the end")
            return list(items.values())
        cursor, previous = following, page
        response = ask({"cursor": cursor})
        if cursor == "" and error_code(response) == -32602:
            return list(items.values())
    raise unavailable(f"{kind.method} did not end within the limit of {PAGE_LIMIT:,} pages")


def _page(kind: Kind, response: Json) -> tuple[dict[str, Json], object]:
    result = response.get("result")
    if not isinstance(result, dict):
        raise unavailable(f"{kind.method} failed: {error_text(response)}")
    items = result.get(kind.field, False)
    if items is None:  # how Go spells an empty list
        items = []
    if not isinstance(items, list) or result.get("resultType", "complete") != "complete":
        raise unavailable(f'the answer to {kind.method} holds no complete list "{kind.field}"')
    if not all(isinstance(mapping(item).get(kind.key), str) for item in items):
        raise unavailable(f'{kind.method} holds a {kind.noun} without a "{kind.key}"')
    return {json.dumps(item, sort_keys=True): item for item in items}, result.get("nextCursor")
