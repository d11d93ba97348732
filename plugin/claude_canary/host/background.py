"""How commands and agents ended that ran in the background. Their calls return at the start."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property

from claude_canary.host.requests import AGENT_TOOLS, LAUNCHED_AGENT
from claude_canary.host.stream import Call, Stream, blocks
from claude_canary.system import lazy
from claude_canary.system.files import MIB

_LAUNCHED_COMMAND = lazy.pattern(
    r"(?m)^Command (?:running in|.* moved to the) background (?:with |\()ID: (\w+)\)?\."
    r"(?: Output is being written to: (.*?\.output))?"
)
_KILLS = lazy.pattern(r"\b(?:p?kill|killall|fuser -k)\b")
_BY_A_SIGNAL = lazy.pattern(r"exit code (?:130|137|143|144)$")
_OUTPUT_READ = MIB


class Background:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    def settled(self, call: Call) -> Call:
        """As if it had run in the foreground, so with its answer or output, and its failure."""
        task = _task_of(call)
        if task is None:
            return call
        if call.name in AGENT_TOOLS:
            result = self._answers.get(call.id) or self._answers.get(f"agent-{task}", "")
        else:
            result = _output(call)
        failed = self._statuses.get(task) == "failed"
        return call._replace(result=f"{call.result}\n{result}", failed=failed)

    def is_unfinished(self, call: Call) -> bool:
        """Whether it is a command that was stopped, or still ran when Claude Code quit."""
        task = _task_of(call)
        if task is None or call.name in AGENT_TOOLS:
            return False
        return self._statuses.get(task) not in ("completed", "failed")

    @cached_property
    def _statuses(self) -> dict[str, str]:
        """A server has to be killed, which Claude Code calls a failure. 2.1.113 gives no summary."""
        found = {}
        kills: list[bool] = []  # for each call so far
        for event in self._stream.events():
            if event.get("type") == "assistant":
                calls = blocks(event, "tool_use")
                kills += [bool(_KILLS.search(str(call.get("input")))) for call in calls]
            status = event.get("status") or (event.get("patch") or {}).get("status")
            if not status or event.get("subtype") not in ("task_updated", "task_notification"):
                continue
            was_killed = any(kills[-1:])
            if summary := event.get("summary"):
                was_killed = any(kills) and bool(_BY_A_SIGNAL.search(str(summary)))
            if status == "failed" and was_killed:
                status = "completed"
            found[str(event.get("task_id"))] = status
        return found

    @cached_property
    def _answers(self) -> dict[str, str]:
        """Each subagent's last words."""
        found = {}
        for event in self._stream.events():
            if event.get("type") == "assistant" and event.get("parent_tool_use_id"):
                for block in blocks(event, "text"):
                    found[event["parent_tool_use_id"]] = str(block.get("text"))
        return found


def _task_of(call: Call) -> str | None:
    if call.failed or not call.result:
        return None
    launched = None
    if call.name in AGENT_TOOLS:
        launched = LAUNCHED_AGENT.match(call.result)
    elif call.name == "Bash":
        launched = _LAUNCHED_COMMAND.search(call.result)
    return launched[1] if launched else None


def _output(call: Call) -> str:
    """Its end, where a summary stands."""
    launched = _LAUNCHED_COMMAND.search(str(call.result))
    if launched and launched[2] and os.path.isfile(launched[2]):
        with suppress(OSError), open(launched[2], "rb") as file:
            file.seek(max(0, os.path.getsize(launched[2]) - _OUTPUT_READ))
            return file.read(_OUTPUT_READ).decode(errors="replace")
    return ""
