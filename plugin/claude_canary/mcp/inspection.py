"""The report of `inspect`: each tool's safety class and size."""

from __future__ import annotations

import json
from collections import Counter

from claude_canary.mcp.lists import KINDS
from claude_canary.mcp.readings import Reading
from claude_canary.mcp.safety import hints, is_destructive_by_default, safety_class
from claude_canary.mcp.wire import Json
from claude_canary.report import Report

_BYTES_PER_TOKEN = 4
_WIDEST_NAME = 60


def inspect(reading: Reading) -> Report:
    tools = [_described(tool) for tool in reading.snapshot["tools"]]
    size = sum(tool["bytes"] for tool in tools)
    data = {
        **reading.to_json(),
        "instructions": reading.snapshot["instructions"],
        "capabilities": reading.snapshot["capabilities"],
        **{kind.field: reading.snapshot[kind.field] for kind in KINDS},
        "tools": tools,
        "bytes": size,
        "estimatedTokens": _tokens(size),
    }
    return Report("mcp-inspect", "pass", [heading(reading), *_table(tools, size), *remarks(reading)], data=data)


def heading(reading: Reading) -> str:
    counts = [(len(reading.snapshot[kind.field]), kind.noun) for kind in KINDS]
    offered = [f"{count} {noun}{'s' * (count != 1)}" for count, noun in counts if count or noun == "tool"]
    setting = f"{reading.transport}, {reading.snapshot['protocolVersion']}"
    return f"{reading.name} ({setting}): {', '.join(offered)}"


def remarks(reading: Reading) -> list[str]:
    signals = [f"note: the server sent {signal} while it was read" for signal in reading.signals]
    return [*signals, *(f"warning: {one_line(warning)}" for warning in reading.warnings)]


def one_line(text: str) -> str:
    """A server's text must not pass for a line of ours."""
    return text.replace("\n", "\\n")


def _described(tool: Json) -> Json:
    shown = {field: tool[field] for field in ("name", "description", "inputSchema") if field in tool}
    size = len(json.dumps(shown, separators=(",", ":"), ensure_ascii=False).encode(errors="replace"))
    return {
        **tool,
        "safety": safety_class(tool),
        "safetyDeclared": not is_destructive_by_default(tool),
        "hints": hints(tool),
        "bytes": size,
        "estimatedTokens": _tokens(size),
    }


def _tokens(size: int) -> int:
    return -(-size // _BYTES_PER_TOKEN)


def _table(tools: list[Json], size: int) -> list[str]:
    if not tools:
        return []
    width = min(_WIDEST_NAME, max(len("TOOL"), *(len(tool["name"]) for tool in tools)))
    lines = ["", f"{'TOOL':<{width}}  {'SAFETY':<12}  {'BYTES':>7}  {'~TOKENS':>7}"]
    for tool in tools:
        safety = tool["safety"] + ("" if tool["safetyDeclared"] else "*")
        name = one_line(tool["name"])
        lines.append(f"{name:<{width}}  {safety:<12}  {tool['bytes']:>7,}  {tool['estimatedTokens']:>7,}")
    classes = ", ".join(f"{count} {name}" for name, count in Counter(tool["safety"] for tool in tools).most_common())
    lines += ["", f"{classes}; {size:,} bytes, about {_tokens(size):,} tokens. Safety is what the server claims."]
    if not all(tool["safetyDeclared"] for tool in tools):
        lines.append("* The protocol's default for a tool whose hints do not say otherwise.")
    return lines
