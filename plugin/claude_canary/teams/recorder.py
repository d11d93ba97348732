"""The hook and status line of a team run. It is run as a script, and appends a line to the file that it is given.

Prompts, messages and the text of tasks end here: only the fields named below are ever written.
"""

from __future__ import annotations

import json
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LONGEST = 200
_PLAIN = {
    "SessionStart": "started",
    "UserPromptSubmit": "lead_working",
    "Stop": "lead_stopped",
    "SubagentStart": "agent_working",
    "SubagentStop": "agent_stopped",
}
_QUESTIONS = (
    "permission_prompt",
    "worker_permission_prompt",
    "elicitation_dialog",
    "agent_needs_input",
)

# hook event -> matcher
HOOKS = {
    **dict.fromkeys([*_PLAIN, "StopFailure", "TeammateIdle", "PermissionRequest"], ""),
    "Notification": "|".join(_QUESTIONS),
    "PostToolUse": "Agent|Task|SendMessage|TaskCreate|TaskUpdate",
}


def structure(given: dict[str, Any]) -> dict[str, Any]:
    event = given.get("hook_event_name", "Status")
    if event == "Status":
        return {"kind": "cost", "usd": _part(given, "cost").get("total_cost_usd")}
    if event == "PostToolUse":
        return _of_call(
            given.get("tool_name"), _part(given, "tool_input"), _part(given, "tool_response")
        )
    if event == "TeammateIdle":
        return {"kind": "teammate_idle", "teammate": given.get("teammate_name")}
    if event == "StopFailure":
        error = str(given.get("error"))
        return {
            "kind": "stop_failure",
            "agent": given.get("agent_id"),
            "error": error if error.isidentifier() else None,
        }
    if event == "PermissionRequest":
        return {"kind": "permission", "tool": given.get("tool_name")}
    if event == "Notification":
        return {"kind": "question", "about": given.get("notification_type")}
    return {"kind": _PLAIN.get(event), "agent": given.get("agent_id")}


def _of_call(tool: object, asked: dict[str, Any], answer: dict[str, Any]) -> dict[str, Any]:
    """Only the answer says what happened: a named agent can be a plain subagent, and a hook can keep a task open."""
    if answer.get("status") == "teammate_spawned":
        member = {"agentType": answer.get("agent_type"), "model": answer.get("model")}
        return {
            "kind": "teammate_spawned",
            "teammate": answer.get("name"),
            "askedName": asked.get("name"),
            **member,
        }
    if tool == "TaskCreate":
        return {"kind": "task_created", "taskId": _part(answer, "task").get("id")}
    state = _part(answer, "statusChange").get("to")
    if tool == "TaskUpdate" and answer.get("success") and state:
        kind = "task_completed" if state == "completed" else "task_updated"
        return {"kind": kind, "taskId": answer.get("taskId"), "state": state}
    if tool == "SendMessage" and answer.get("success"):
        return {"kind": "message_sent", "recipient": asked.get("to") or asked.get("recipient")}
    return {}


def _part(value: dict[str, Any], key: str) -> dict[str, Any]:
    part = value.get(key)
    if isinstance(part, dict):
        return part
    return {}


def main(log: str) -> None:
    record = structure(json.load(sys.stdin.buffer))
    kept = {key: value[:_LONGEST] for key, value in record.items() if isinstance(value, str)}
    figures = {key: value for key, value in record.items() if isinstance(value, (int, float))}
    if kept:
        with open(log, "ab", buffering=0) as file:  # one write, as several hooks append at once
            file.write(json.dumps({**kept, **figures, "time": time.time()}).encode() + b"\n")


if __name__ == "__main__":
    main(sys.argv[1])
