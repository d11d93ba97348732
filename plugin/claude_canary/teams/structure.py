"""A team's structure, from its events: names, task states and counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timezone
from typing import Any

from claude_canary.reports.json_fields import moment
from claude_canary.teams.session import Record

_KINDS = (
    *("teammate_spawned", "teammate_idle", "message_sent", "stop_failure"),
    *("task_created", "task_updated", "task_completed"),
)
_NAMES = ("teammate", "askedName", "agentType", "model", "taskId", "state", "recipient", "error")


def events_of(records: Sequence[Record]) -> list[Record]:
    """The records that a result keeps."""
    return [
        {
            "kind": record["kind"],
            "at": _spelt(record["time"]),
            **{key: record[key] for key in _NAMES if key in record},
        }
        for record in records
        if record["kind"] in _KINDS
    ]


def measure(events: Sequence[Record]) -> dict[str, Any]:
    spawns = _having(events, "teammate_spawned", "teammate")
    idle = {event["teammate"] for event in _having(events, "teammate_idle", "teammate")}
    members = {
        **{name: {"name": name} for name in idle},
        **{event["teammate"]: _member(event) for event in spawns},
    }
    # a second "a" is named "a-2"
    asked = Counter(event.get("askedName", event["teammate"]) for event in spawns)
    created = dict.fromkeys(
        (event["taskId"] for event in _having(events, "task_created", "taskId")), "pending"
    )
    states = {
        **created,
        **{
            event["taskId"]: event["state"]
            for event in events
            if {"taskId", "state"} <= event.keys()
        },
    }
    completed = [task for task, state in states.items() if state == "completed"]
    kinds = Counter(event["kind"] for event in events)
    times = [moment(event["at"]) for event in events]
    return {
        "teammateCount": len(members),
        "teammates": [members[name] for name in sorted(members)],
        "duplicateTeammates": sorted(name for name, count in asked.items() if count > 1),
        "idleTeammates": sorted(idle),
        "orphanedTeammates": sorted(members.keys() - idle),
        "tasks": [{"id": task, "state": state} for task, state in states.items()],
        "tasksCreated": len(created),
        "tasksCompleted": len(completed),
        "incompleteTaskIds": [
            task for task, state in states.items() if state not in ("completed", "deleted")
        ],
        "completedWithoutCreateIds": [task for task in completed if task not in created],
        "messagesSent": kinds["message_sent"],
        "stopFailures": kinds["stop_failure"],
        "coordinationDurationMs": round((max(times) - min(times)).total_seconds() * 1000)
        if times
        else None,
    }


def _having(events: Sequence[Record], kind: str, key: str) -> list[Record]:
    return [event for event in events if event["kind"] == kind and key in event]


def _member(spawn: Record) -> dict[str, str]:
    return {
        "name": spawn["teammate"],
        **{key: spawn[key] for key in ("agentType", "model") if key in spawn},
    }


def _spelt(seconds: float) -> str:
    return (
        datetime.fromtimestamp(seconds, timezone.utc)
        .isoformat(timespec="milliseconds")
        .replace("+00:00", "Z")
    )
