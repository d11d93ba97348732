"""The problems of a connected server: its greeting, its pages of tools, and the tools in them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from claude_canary.errors import CanaryError
from claude_canary.formats.schema import Shape
from claude_canary.mcp.lint import shapes
from claude_canary.mcp.lint.problems import Problem
from claude_canary.mcp.lint.tools import instruction_problems, tool_problems
from claude_canary.mcp.schemas.validation import first_mismatch
from claude_canary.mcp.wire import MODERN_VERSION, Message, mapping, sequence

if TYPE_CHECKING:
    from claude_canary.mcp.client import Client

_MOST_PAGES = 20
_MODERN_FIELDS = ("resultType", "ttlMs", "cacheScope")


def server_problems(client: Client, server: str) -> list[Problem]:
    """`server` is its name in Claude Code. The messages may repeat a secret."""
    is_modern = client.greeting.version == MODERN_VERSION
    problems = [
        *tool_problems(client.tools(), server, is_modern),
        *instruction_problems(client.greeting.instructions),
        *_page_problems(client.tool_pages(), is_modern),
        *_unread_tools(client.tool_pages()),
    ]
    for name, fault in client.left_out.items():
        problems.append(Problem("header_mark_invalid", name, fault))
    if client.tools() and client.greeting.capabilities.get("tools") is None:
        message = "the server does not declare the tools capability"
        problems.append(Problem("tools_undeclared", None, message))
    return [*problems, *_greeting_problems(client, is_modern)]


def _greeting_problems(client: Client, is_modern: bool) -> Iterator[Problem]:
    method = "initialize"
    shape = shapes.INITIALIZE_RESULT
    if is_modern:
        method = "server/discover"
        shape = shapes.DISCOVER_RESULT
        if lack := _lack_of_handshake(client):
            yield Problem("handshake_missing", None, lack)
    if fault := _fault(client.greeting.answer, shape):
        yield Problem("handshake_malformed", None, f"in the answer to {method}, {fault}")


def _lack_of_handshake(client: Client) -> str | None:
    try:
        greeting = client.legacy_greeting()
    except CanaryError as error:
        client.warn(f"cannot tell if it takes initialize, as older clients need: {error.message}")
        return None
    if greeting is None:
        return "the server refuses the initialize handshake"
    if fault := _fault(greeting.answer, shapes.INITIALIZE_RESULT):
        return f"in the answer to initialize, {fault}"
    return None


def _page_problems(pages: list[Message], is_modern: bool) -> Iterator[Problem]:
    shape = shapes.PAGE
    if is_modern:
        shape = shapes.MODERN_PAGE
    results = [page for page in pages if isinstance(page.result, dict)]
    faults = [_fault(page, shape) for page in results]
    if fault := next(filter(None, faults), None):
        yield Problem("list_malformed", None, f"in the answer to tools/list, {fault}")
    if is_modern and results:
        yield from _incomplete(results[0])
    if any(page.result.get("nextCursor", "") is None for page in results):
        yield Problem("cursor_null", None, "the last page of tools/list has nextCursor: null")


def _incomplete(page: Message) -> Iterator[Problem]:
    """Claude Code 2.1.358 fills these fields in."""
    if missing := [field for field in _MODERN_FIELDS if field not in page.result]:
        fields = ", ".join(missing)
        message = f"the answer to tools/list lacks {fields}, so strict clients refuse it"
        yield Problem("list_incomplete", None, message)


def _unread_tools(pages: list[Message]) -> Iterator[Problem]:
    seen = set()
    reason = None
    for number, page in enumerate(pages, start=1):
        result = mapping(page.result)
        for tool in sequence(result.get("tools")):
            if reason and tool["name"] not in seen:
                yield Problem("page_not_read", tool["name"], reason)
            seen.add(tool["name"])
        if result.get("nextCursor") == "":
            reason = 'it comes after the cursor "", which passes for the end of the list'
        elif number == _MOST_PAGES:
            reason = f"it comes after page {_MOST_PAGES} of the list"


def _fault(answer: Message, shape: Shape) -> str | None:
    if answer.wrong_content_type:
        return f"the Content-Type is {answer.wrong_content_type}, not application/json"
    mismatch = first_mismatch(shapes.ENVELOPE, answer.body) or first_mismatch(shape, answer.result)
    if mismatch is None:
        return None
    return mismatch.sentence("the result")
