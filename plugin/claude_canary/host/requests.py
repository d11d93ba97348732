"""A request that Claude Code sent to the model: what kind it is, and what it showed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

Kind = Literal["main", "subagent", "compaction", "side"]

AGENT_TOOLS = ("Agent", "Task")  # one tool: the stream's `init` event still calls it Task
UNKNOWN_AGENT = "subagent"
UNNAMED_AGENT = "unnamed"  # before 2.1.140 no header marks a subagent
BYTES_PER_TOKEN = 4  # the scripted model has no tokenizer

LAUNCHED_AGENT = re.compile(r"Async agent launched.*\nagentId: (\w+)")
_DEFERRED = re.compile(
    r"The following deferred tools are now available.*\n((?:[\w-]+(?:: .*)?(?:\n|$))+)"
)
_NOT_PARAMETERS = ("model", "messages", "system", "tools", "metadata", "stream")


class Request(NamedTuple):
    body: dict[str, Any]
    agent: str | None = None  # the header that marks a subagent, from 2.1.140
    agent_type: str | None = None  # as the Agent call that started the subagent named it
    betas: tuple[str, ...] = ()
    size: int = 0  # in bytes

    @property
    def kind(self) -> Kind:
        if self._asks_for_summary():
            return "compaction"
        if self.tools in ([], ["web_search"]):
            return "side"  # a title, a prompt hook, a classifier or the WebSearch tool
        if self.agent:
            return "subagent"
        return "main"

    @property
    def agent_name(self) -> str:
        """Who asks: a subagent by its type, such as "Explore", and any other by its kind."""
        if self.kind == "subagent":
            return self.agent_type or UNKNOWN_AGENT
        return self.kind

    @property
    def model(self) -> str:
        return str(self.body.get("model", ""))

    @property
    def parameters(self) -> dict[str, Any]:
        """What steers the reply, such as `max_tokens` and `thinking`."""
        return {key: value for key, value in self.body.items() if key not in _NOT_PARAMETERS}

    @property
    def messages(self) -> list[dict[str, Any]]:
        return self.body.get("messages") or []

    @property
    def roles(self) -> tuple[str, ...]:
        return tuple(str(message.get("role")) for message in self.messages)

    @property
    def text(self) -> str:
        """Everything that the model could read, but for the tool definitions."""
        return "\n".join(texts([self.body.get("system"), self.body.get("messages")]))

    @property
    def tools(self) -> list[str]:
        return [tool["name"] for tool in self.body.get("tools") or ()]

    @property
    def offered_tools(self) -> list[str]:
        """With those that it offers by name only, for ToolSearch to load."""
        names = self.tools
        for listed in _DEFERRED.findall(self.text):
            names += re.findall(r"(?m)^[\w-]+", listed)
        return list(dict.fromkeys(names))

    @property
    def tool_text(self) -> str:
        """The words of the tool definitions, where some releases list agents and skills."""
        return "\n".join(leaves(self.body.get("tools")))

    @property
    def tool_definitions(self) -> dict[str, dict[str, Any]]:
        return {tool["name"]: tool for tool in self.body.get("tools") or ()}

    @property
    def opening(self) -> str:
        """The prompt that began this conversation."""
        first = list(texts(self.messages[:1]))
        if not first:
            return ""
        return first[-1]

    @property
    def answered_calls(self) -> set[str]:
        """The ids of the tool calls whose results it holds."""
        found = set()
        for message in self.messages:
            for block in content_blocks(message.get("content")):
                if "tool_use_id" in block:
                    found.add(block["tool_use_id"])
        return found

    @property
    def is_of_a_forked_skill(self) -> bool:
        """One that the user typed as a slash command. No header marks it as a subagent."""
        opening = "\n".join(texts(self.messages[:1]))
        return "Base directory for this skill:" in opening and "<command-name>" not in opening

    @property
    def asks_for_title(self) -> bool:
        """A terminal session names itself on the side, at a moment of its own choosing."""
        wanted = self.body.get("output_config", {}).get("format", {})
        return list(wanted.get("schema", {}).get("properties", ())) == ["title"]

    def _asks_for_summary(self) -> bool:
        # From 2.1.154 the last message can be a system one.
        asked = [message for message in self.messages if message.get("role") == "user"]
        if not asked:
            return False
        blocks = content_blocks(asked[-1].get("content"))
        last = "\n".join(block.get("text", "") for block in blocks)
        return "<summary>" in last and "Your task is to create a detailed summary" in last


def content_blocks(content: object) -> list[dict[str, Any]]:
    """The API reads a bare string as one block of text."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    if isinstance(content, list):
        return [block for block in content if isinstance(block, dict)]
    return []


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
    elif isinstance(value, dict):
        yield from leaves(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item)
