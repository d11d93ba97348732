"""A server's four lists, read to their end or not at all."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import NamedTuple

from claude_canary.mcp.wire import (
    INVALID_PARAMS,
    METHOD_NOT_FOUND,
    Json,
    Message,
    mapping,
    unavailable,
)

PAGE_LIMIT = 1000


class Kind(NamedTuple):
    field: str  # in a list's result, and in a snapshot
    method: str
    capability: str
    key: str  # the field that tells items apart
    noun: str

    @property
    def code(self) -> str:
        """How the codes of its changes start."""
        return self.noun.replace(" ", "_")

    @property
    def section(self) -> str:
        """Its key in a contract file."""
        return f"{self.code}s"

    @property
    def signal(self) -> str:
        return f"notifications/{self.capability}/list_changed"


TOOLS = Kind("tools", "tools/list", "tools", "name", "tool")
PROMPTS = Kind("prompts", "prompts/list", "prompts", "name", "prompt")
RESOURCES = Kind("resources", "resources/list", "resources", "uri", "resource")
TEMPLATES = Kind(
    "resourceTemplates",
    "resources/templates/list",
    "resources",
    "uriTemplate",
    "resource template",
)
KINDS = (TOOLS, PROMPTS, RESOURCES, TEMPLATES)


class _Page(NamedTuple):
    items: dict[str, Json]  # by their whole text
    next_cursor: object


def read_list(
    kind: Kind,
    ask: Callable[[Json], Message],
    declared: bool,
    warnings: list[str],
) -> list[Json]:
    """Every item once, in the server's order. `ask` sends the list request with these params."""
    answer = ask({})
    # Many servers declare `resources` and have no method for templates.
    if answer.error_code == METHOD_NOT_FOUND and kind is not TOOLS:
        return []
    if not declared and kind.field not in mapping(answer.result):
        return []
    items: dict[str, Json] = {}
    cursor = None
    previous = None
    for _ in range(PAGE_LIMIT):
        page = _page(kind, answer)
        # "" is a real cursor to some servers. To others it is the end, and they start again.
        if cursor == "" and page.items and page.items.keys() <= items.keys():
            break
        items.update(page.items)
        if page.next_cursor is None:
            break
        if page.next_cursor == cursor == "" and not page.items:
            break
        if page == previous:
            warnings.append(f"{kind.method} repeats its last page and cursor: taken as the end")
            break
        cursor = page.next_cursor
        previous = page
        answer = ask({"cursor": cursor})
        if cursor == "" and answer.error_code == INVALID_PARAMS:
            break
    else:
        raise unavailable(f"{kind.method} did not end within the limit of {PAGE_LIMIT:,} pages")
    return list(items.values())


def _page(kind: Kind, answer: Message) -> _Page:
    result = answer.result
    if not isinstance(result, dict):
        raise unavailable(f"{kind.method} failed: {answer.error_text}")
    items = result.get(kind.field, False)
    if items is None:  # how Go spells an empty list
        items = []
    if not isinstance(items, list) or result.get("resultType", "complete") != "complete":
        raise unavailable(f'the answer to {kind.method} holds no complete list "{kind.field}"')
    if not all(isinstance(mapping(item).get(kind.key), str) for item in items):
        raise unavailable(f'{kind.method} holds a {kind.noun} without a "{kind.key}"')
    by_text = {json.dumps(item, sort_keys=True): item for item in items}
    return _Page(by_text, result.get("nextCursor"))
