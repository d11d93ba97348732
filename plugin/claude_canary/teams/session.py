"""Watching an interactive Claude Code until its team is at rest, as such a session never ends by itself."""

from __future__ import annotations

import json
import shlex
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host import terminal_view
from claude_canary.host.terminal_start import ENVIRONMENT as TERMINAL_ENVIRONMENT
from claude_canary.system.pseudo_terminal import Terminal
from claude_canary.system.redaction import tail
from claude_canary.teams import recorder as team_recorder

Record = dict[str, Any]

ENVIRONMENT = {
    "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1",
    "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",
    **TERMINAL_ENVIRONMENT,
}
RECORD_LIMIT = 100_000
START_SECONDS = 60
# The screen moves while anyone works, and an idle member looks for mail once a second.
QUIET_SECONDS = 2.5
PATIENT_SECONDS = 10


class Limits(NamedTuple):
    seconds: float
    dollars: float | None = None


@dataclass
class Activity:
    """What the recorder has written so far."""

    records: list[Record] = field(default_factory=list)
    cost_usd: float | None = None
    prompted: bool = False
    lead_stop: Record | None = None  # how the lead's latest turn ended
    working: set[str] = field(default_factory=set)  # the ids of teammates and subagents
    question: str = ""
    asked_tool: str = "a tool"

    def add(self, record: Record) -> None:
        kind = record["kind"]
        agent = record.get("agent")
        if kind == "cost":
            self.cost_usd = record.get("usd")
            return
        self.records.append(record)
        if kind == "lead_working":
            self.prompted = True
            self.lead_stop = None
        elif kind == "agent_working":
            self.working.add(str(agent))
        elif kind in ("lead_stopped", "agent_stopped", "stop_failure"):
            self.working.discard(str(agent))
            if not agent:
                self.lead_stop = record
        elif kind == "permission":
            self.asked_tool = record.get("tool", "a tool")
        elif kind == "question":
            self.question = record.get("about", "")


def recording_settings(log: Path, with_cost: bool) -> dict[str, Any]:
    """For --settings. In a terminal only the status line is told what the session has cost."""
    command = {
        "type": "command",
        "command": shlex.join([sys.executable, "-I", "-S", team_recorder.__file__, str(log)]),
    }
    hooks = {
        event: [{"matcher": matcher, "hooks": [command]}]
        for event, matcher in team_recorder.HOOKS.items()
    }
    settings: dict[str, Any] = {"hooks": hooks}
    if with_cost:
        settings["statusLine"] = {**command, "refreshInterval": 1}
    return settings


def watch(
    terminal: Terminal,
    log: Path,
    activity: Activity,
    limits: Limits,
    more_is_due: Callable[[], bool],
) -> None:
    """Fill `activity`, and return once the team is at rest. Raises CanaryError if it does not come to that."""
    began = stirred = time.monotonic()
    with log.open("rb") as file:
        rest = b""
        while True:
            drew = terminal.pump(0.1)
            status = terminal.process.poll()
            known = len(activity.records)
            *lines, rest = (rest + file.read()).split(b"\n")
            for line in lines:
                activity.add(json.loads(line))
            now = time.monotonic()
            if drew or len(activity.records) > known:
                stirred = now
            if status is not None:
                _require_clean_exit(terminal, activity, status)
                break
            _require_limits(activity, limits, now - began)
            if not terminal.joined:
                _require_no_question(terminal, activity, now - began, now - stirred)
            patience = PATIENT_SECONDS if more_is_due() else QUIET_SECONDS
            if (
                activity.lead_stop
                and not activity.working
                and now - stirred > patience
                and not _asking(activity)
            ):
                break
    if activity.lead_stop and activity.lead_stop["kind"] == "stop_failure":
        reason = activity.lead_stop.get("error", "unknown")
        raise _unmeasured("HOST_FAILED", f"the lead's request to the model failed ({reason})")


def _asking(activity: Activity) -> bool:
    """A dialog stands still, as the screen of a team at rest does."""
    return activity.records[-1]["kind"] in ("permission", "question")


def _require_clean_exit(terminal: Terminal, activity: Activity, status: int) -> None:
    if status or not activity.lead_stop or activity.working:
        message = f"Claude Code stopped before the team had finished, with exit status {status}"
        reason = tail(terminal.stderr.text().strip(), 2000)
        if reason and not activity.prompted:
            message += f": {reason}"
        raise _unmeasured("HOST_STOPPED", message)


def _require_limits(activity: Activity, limits: Limits, elapsed: float) -> None:
    if elapsed > limits.seconds:
        raise _unmeasured("HOST_TIMEOUT", f"the team was not at rest after {limits.seconds:g} s")
    if len(activity.records) > RECORD_LIMIT:
        raise _unmeasured("BROKEN_STREAM", f"the team is over the limit of {RECORD_LIMIT:,} events")
    if limits.dollars is None:
        return
    if activity.cost_usd is not None and activity.cost_usd > limits.dollars:
        raise _unmeasured(
            "OVER_BUDGET", f"it was stopped at ${activity.cost_usd:.2f}, by claude.max_budget_usd"
        )
    if (
        activity.cost_usd is None
        and activity.prompted
        and time.time() - activity.records[0]["time"] > START_SECONDS
    ):
        raise _unmeasured(
            "NO_COST", "Claude Code reports no cost, so claude.max_budget_usd cannot be kept"
        )


def _require_no_question(
    terminal: Terminal, activity: Activity, elapsed: float, quiet: float
) -> None:
    if activity.question.endswith("permission_prompt"):
        hint = "allow it in the project's settings, or set claude.permission_mode"
        raise _unmeasured(
            "HOST_WAITING", f"Claude Code waits for permission to use {activity.asked_tool}", hint
        )
    if activity.question:
        hint = "if it is about auto mode, choose another claude.permission_mode"
        raise _unmeasured(
            "HOST_WAITING", f"Claude Code waits for an answer ({activity.question})", hint
        )
    if activity.prompted:
        return
    if quiet > QUIET_SECONDS and (question := terminal_view.opening_question(terminal.screen)):
        hint = "start `claude` here to settle it"
        raise _unmeasured("HOST_WAITING", f"Claude Code asks {question}", hint)
    if elapsed > START_SECONDS:
        hint = "it may be asking a question, or hooks may be turned off; see `canary doctor`"
        raise _unmeasured(
            "HOST_WAITING", f"no hook reported the prompt within {START_SECONDS} s", hint
        )


def _unmeasured(code: str, message: str, hint: str = "") -> CanaryError:
    return CanaryError(code, message, hint=hint, unmeasured=True)
