"""A request that Claude Code sent to the model: what kind it is, and what it showed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["main", "subagent", "compaction", "side"]

AGENT_TOOLS = ("Agent", "Task")  # one tool: the stream's `init` event still calls it Task


@dataclass(frozen=True)
class Request:
    body: dict[str, Any]
    agent: str | None = None  # the header that marks a subagent, from 2.1.140

    @property
    def kind(self) -> Kind:
        if self._asks_for_summary():
            return "compaction"
        if self.tools in ([], ["web_search"]):
            return "side"  # a title, a prompt hook, a classifier or the WebSearch tool
        return "subagent" if self.agent else "main"

    @property
    def text(self) -> str:
        """Everything that the model could read, but for the tool definitions."""
        return "\n".join(texts([self.body.get("system"), self.body.get("messages")]))

    @property
    def tools(self) -> list[str]:
        return [tool["name"] for tool in self.body.get("tools") or ()]

    @property
    def tool_text(self) -> str:
        """The words of the tool definitions, where some releases list agents and skills."""
        return "\n".join(leaves(self.body.get("tools")))

    @property
    def opening(self) -> str:
        """The prompt that began this conversation."""
        first = list(texts(self.body.get("messages", [])[:1]))
        return first[-1] if first else ""

    @property
    def answered_calls(self) -> set[str]:
        """The ids of the tool calls whose results it holds."""
        contents = (message.get("content") for message in self.body.get("messages", ()))
        blocks = (block for content in contents if isinstance(content, list) for block in content)
        return {block["tool_use_id"] for block in blocks if "tool_use_id" in block}

    def _asks_for_summary(self) -> bool:
        # From 2.1.154 the last message can be a system one.
        asked = [message for message in self.body.get("messages", ()) if message.get("role") == "user"]
        content = asked[-1].get("content", "") if asked else ""
        last = content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)
        return "<summary>" in last and "Your task is to create a detailed summary" in last


def texts(value: Any) -> Iterator[str]:
    """The strings in messages or content blocks, in order."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from texts(item)
    elif isinstance(value, dict):
        yield from texts([value.get("text"), value.get("content")])
        yield from leaves(value.get("input"))


def leaves(value: Any) -> Iterator[str]:
    """The strings in a JSON value, without its keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
