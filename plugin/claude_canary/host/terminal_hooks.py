"""The hooks that a transcript shows, which are those that failed or blocked, as headless events."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from claude_canary.host.requests import content_blocks, texts
from claude_canary.host.session import Event

# A hook that exits with 2 is quoted after its command, and one that answers in JSON is not.
_QUOTED = r"\[.*?\]: (?P<stderr>.*)"
_REFUSAL = re.compile(rf"(?s)(?P<name>PreToolUse:\S+) hook error: {_QUOTED}")
_FEEDBACK = re.compile(
    rf"(?s)(?P<name>\w+) (?:hook feedback|operation blocked by hook):\n{_QUOTED}"
)
_BLOCKING_ERROR = re.compile(rf"(?s){_QUOTED}")
_FAILED = "Failed with non-blocking status code: "
_SILENT = "No stderr output"


def events(record: Mapping[str, Any]) -> Iterator[Event]:
    attachment = record.get("attachment") or {}
    name = str(attachment.get("hookName"))
    if attachment.get("type") == "hook_non_blocking_error":
        stderr = str(attachment.get("stderr")).removeprefix(_FAILED)
        yield _response(name, attachment.get("exitCode"), stderr)
    elif attachment.get("type") == "hook_blocking_error" and not name.startswith("PreToolUse"):
        for found in filter(None, map(_BLOCKING_ERROR.match, _reasons(attachment))):
            yield _response(name, 2, found["stderr"])
    if record.get("type") not in ("user", "system"):
        return
    for block in content_blocks(record.get("message", record).get("content")):
        pattern = _REFUSAL if block.get("is_error") else _FEEDBACK
        for found in filter(None, map(pattern.match, texts(block))):
            stderr = found["stderr"].partition("\n\nOriginal prompt: ")[0]
            yield _response(found["name"], 2, stderr)


def _reasons(attachment: Mapping[str, Any]) -> list[str]:
    error = attachment.get("blockingError")
    if isinstance(error, dict):
        return [str(error.get("blockingError"))]
    return []


def _response(name: str, exit_code: int | None, stderr: str) -> Event:
    stderr = stderr.removeprefix(_SILENT)
    return {
        "type": "system",
        "subtype": "hook_response",
        "hook_name": name,
        "hook_event": name.partition(":")[0],
        "output": stderr,
        "stderr": stderr,
        "exit_code": exit_code,
        "outcome": "error",
    }
