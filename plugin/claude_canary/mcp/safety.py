"""A tool's safety hints, with the protocol's defaults applied. They are the server's claims."""

from __future__ import annotations

from typing import Literal

from claude_canary.mcp.wire import Json, mapping

# Each hint's default is also its less safe value.
HINT_DEFAULTS = {
    "readOnlyHint": False,
    "destructiveHint": True,
    "idempotentHint": False,
    "openWorldHint": True,
}


def hints(tool: Json) -> dict[str, bool]:
    given = mapping(tool.get("annotations"))
    found = dict(HINT_DEFAULTS)
    for name in HINT_DEFAULTS:
        if isinstance(given.get(name), bool):
            found[name] = given[name]
    if found["readOnlyHint"]:
        found.update(destructiveHint=False, idempotentHint=True)
    return found


def safety_class(tool: Json) -> Literal["read-only", "write", "destructive"]:
    found = hints(tool)
    if found["readOnlyHint"]:
        return "read-only"
    if found["destructiveHint"]:
        return "destructive"
    return "write"


def is_destructive_by_default(tool: Json) -> bool:
    """Whether the tool counts as destructive only because it does not say otherwise."""
    admits_it = mapping(tool.get("annotations")).get("destructiveHint") is True
    return safety_class(tool) == "destructive" and not admits_it
