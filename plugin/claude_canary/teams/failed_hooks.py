"""The hooks that failed in a team's run. Only Claude Code's debug log has those of team events."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from claude_canary.host import hook_crashes

LOG = "team-debug.log"
_ENTRY = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z \[[A-Z]+\] ")
_ENTRY_READ = 100_000
# 2.1.140 gives no status, so there a hook that fails in words of its own looks like one that blocks.
_ERROR = re.compile(
    r"(?s)Hook (?P<name>\S+) \(\w+\) error:(?: status code (?P<status>\d+))?(?P<output>.*)"
)
_OF_A_TEAM = ("TaskCreated", "TaskCompleted", "TeammateIdle")
_CANNOT_START = re.compile(r"(?:\d+|sh): ([^:]+): (?:not found|No such file|Permission denied)")


class Failure(NamedTuple):
    text: str
    is_dead_gate: bool  # the project's own script for a team event did not start


def failures(log: Path, is_own: hook_crashes.IsOwn) -> list[Failure]:
    """Without what a hook said in its own words, as that may quote a task or a message."""
    found = {}
    for error in filter(None, map(_ERROR.match, _entries(log))):
        output = error["output"].rpartition("\nstderr:\n")[2]
        complaint = hook_crashes.complaint(output, is_own)
        status = error["status"]
        if complaint or status not in (None, "2") or hook_crashes.crashed(output, is_own):
            reasons = [status and f"exit status {status}", complaint]
            reason = ": ".join(filter(None, reasons)) or "it crashed"
            is_dead = error["name"] in _OF_A_TEAM and _lacks_its_script(status, complaint, is_own)
            text = f"hook {error['name']} (failed, {reason})"
            found[error["name"], status, is_dead] = Failure(text, is_dead)
    return list(found.values())


def _lacks_its_script(status: str | None, complaint: str, is_own: hook_crashes.IsOwn) -> bool:
    """A program, such as one that notifies, may be missing only on this machine."""
    script = _CANNOT_START.search(complaint)
    return bool(
        script and status in (None, "126", "127") and "/" in script[1] and is_own(script[1])
    )


def _entries(log: Path) -> Iterator[str]:
    entry = ""
    with suppress(OSError), log.open(encoding="utf-8", errors="replace", newline="\n") as file:
        for line in file:
            if start := _ENTRY.match(line):
                yield _unquoted(entry)
                entry = line[start.end() :]
            elif len(entry) < _ENTRY_READ:
                entry += line
    yield _unquoted(entry)


def _unquoted(entry: str) -> str:
    if entry.startswith('"Hook '):
        with suppress(ValueError):
            return str(json.loads(entry))
    return entry
