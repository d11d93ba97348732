"""The hooks that failed in a team's run. Only Claude Code's debug log has those of team events."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from claude_canary.host import hook_crashes

LOG = "team-debug.log"
_ENTRY = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z \[[A-Z]+\] ")
_ENTRY_READ = 100_000
# 2.1.140 gives no status, so there a hook that fails in words of its own looks like one that blocks.
_ERROR = re.compile(
    r"(?s)Hook (?P<name>\S+) \(\w+\) error:(?: status code (?P<status>\d+))?(?P<output>.*)"
)


def warnings(log: Path, is_own: hook_crashes.IsOwn) -> list[str]:
    """Without what a hook said in its own words, as that may quote a task or a message."""
    found = {}
    for error in filter(None, map(_ERROR.match, _entries(log))):
        output = error["output"].rpartition("\nstderr:\n")[2]
        complaint = hook_crashes.complaint(output, is_own)
        status = error["status"]
        if complaint or status not in (None, "2") or hook_crashes.crashed(output, is_own):
            reasons = [status and f"exit status {status}", complaint]
            reason = ": ".join(filter(None, reasons)) or "it crashed"
            found[error["name"], status] = f"hook {error['name']} (failed, {reason})"
    return list(found.values())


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
