"""What a scripted run showed the model, part by part, with what differs between any two runs evened out."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from claude_canary.host.requests import Request, texts
from claude_canary.system.redaction import redact, secret_values
from claude_canary.trials.observation import Observation

_SETTINGS = (
    "model",
    "max_tokens",
    "temperature",
    "thinking",
    "output_config",
    "context_management",
)
_VARYING = {
    r"(?m)^x-anthropic-billing-header:.*\n?": "",  # it names the release and holds a checksum of the request
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?:toolu|msg)_\w+": "{{id}}",
    r"\b(?=[a-f]{0,63}\d)(?=\d{0,63}[a-f])[0-9a-f]{7,64}\b": "{{id}}",
    r"\b\d{4}[-/]\d\d[-/]\d\d(?:T[\d:.]+Z?)?": "{{date}}",
    r"\b\d\d:\d\d:\d\d\b": "{{time}}",
    r"(?<=127\.0\.0\.1:)\d+": "{{port}}",
    r"(?m)^[0-9a-f]{7,12}(?= )": "{{id}}",  # a short commit hash may have no letter, or no digit
}


class RequestParts(NamedTuple):
    parts: Mapping[str, str]  # text by the part's name
    tools: Mapping[str, str]  # the definitions in the first request, by name
    by_name_only: Sequence[str]  # tools whose definition the model must first ask for


def request_parts(seen: Observation) -> RequestParts:
    even = _evener(seen)
    requests = seen.conversation.requests
    main = [request for request in requests if request.kind == "main"]
    # Subagents that run side by side ask in any order.
    subagents = sorted(
        (one for one in requests if one.kind == "subagent"),
        key=lambda one: (one.opening, _length(one)),
    )
    compactions = [request for request in requests if request.kind == "compaction"]
    first = main[0].body if main else {}
    later = []
    # When a subagent or a background command reports back, and so what follows, is a matter of timing.
    if not subagents and not _in_background(seen):
        later = sorted(map(even, _later(main)))
    parts = {
        "system prompt": _joined(first.get("system")),
        "opening messages": _joined(first.get("messages")),
        "later messages": "\n".join(later),
        "subagent's system prompt": _joined(
            [request.body.get("system") for request in subagents[:1]]
        ),
        "subagent's opening messages": _joined(
            [request.body.get("messages") for request in subagents[:1]]
        ),
        "compaction prompt": "\n".join(map(_last_asked, compactions[:1])),
        "settings": "\n".join(
            f"{key}: {json.dumps(first[key], sort_keys=True)}" for key in _SETTINGS if key in first
        ),
    }
    tools = {tool["name"]: even(_definition(tool)) for tool in first.get("tools") or ()}
    known = set(seen.stream.init.get("tools", ()))
    if "Task" in known and "Task" not in tools:
        known = (known - {"Task"}) | {"Agent"}  # the stream keeps the older name
    return RequestParts(
        {name: even(text) for name, text in parts.items()}, tools, sorted(known - tools.keys())
    )


def _evener(seen: Observation) -> Callable[[str], str]:
    workspace = seen.workspace
    release = seen.stream.init.get("claude_code_version")
    places = {
        workspace.root: "{{workspace}}",
        workspace.home: "{{home}}",
        workspace.scratch: "{{scratch}}",
    }
    names = {str(place): name for place, name in places.items()}
    names.update({re.sub("[^A-Za-z0-9]", "-", str(place)): name for place, name in places.items()})
    if release:
        names[str(release)] = "{{release}}"
    secrets = secret_values({**os.environ, **seen.trial.scenario.claude.env})

    def even(text: str) -> str:
        for spelling, name in names.items():
            text = text.replace(spelling, name)
        text = redact(text, secrets)
        for pattern, name in _VARYING.items():
            text = re.sub(pattern, name, text)
        return text

    return even


def _in_background(seen: Observation) -> bool:
    uses = (use for step in seen.trial.scenario.script or () for use in step.tools)
    return any(use.tool == "Monitor" or use.input.get("run_in_background") for use in uses)


def _joined(value: Any) -> str:
    return "\n".join(texts(value))


def _length(request: Request) -> int:
    return len(request.body.get("messages", ()))


def _definition(tool: Mapping[str, Any]) -> str:
    rest = {
        key: value
        for key, value in tool.items()
        if key not in ("name", "description", "cache_control")
    }
    return f"{tool.get('description', '')}\n{json.dumps(rest, indent=0, sort_keys=True, ensure_ascii=False)}"


def _last_asked(request: Request) -> str:
    asked = [message for message in request.body["messages"] if message.get("role") == "user"]
    return list(texts(asked[-1]))[-1]


def _later(main: Sequence[Request]) -> set[str]:
    """Reminders, hooks' context and tools' results, but no command's output, which is not Claude Code's doing."""
    opening = {text for request in main[:1] for text in _told(request)}
    return {text for request in main[1:] for text in _told(request)} - opening


def _told(request: Request) -> Iterator[str]:
    commands = set()
    for message in request.body.get("messages", ()):
        content = message.get("content")
        for block in content if isinstance(content, list) else [{"text": content}]:
            if block.get("name") == "Bash":
                commands.add(block.get("id"))
            elif message.get("role") != "assistant" and block.get("tool_use_id") not in commands:
                yield from texts(block)
