"""What a tool's definition costs."""

from __future__ import annotations

import json

from claude_canary.mcp.wire import Json

_BYTES_PER_TOKEN = 4
_SENT = ("name", "description", "inputSchema", "input_schema")


def in_bytes(tool: Json) -> int:
    """Of a tool as a server lists it, or as the model is sent it."""
    sent = {field: tool[field] for field in _SENT if field in tool}
    return len(json.dumps(sent, separators=(",", ":"), ensure_ascii=False).encode(errors="replace"))


def in_tokens(size: int) -> int:
    """An estimate."""
    return -(-size // _BYTES_PER_TOKEN)
