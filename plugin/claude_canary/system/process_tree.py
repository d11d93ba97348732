"""Finding and ending all that a program started, also what left its process group or outlived its parent.

The watchdog runs this file as a script, so it imports nothing else of Canary.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# An orphan has no parent that says whose it is, but it still has the environment that it inherited.
MARK_VARIABLE = "CANARY_PROCESS_TREE"
_SWEEPS = 20  # a process can fork between being found and being killed


class _Entry(NamedTuple):
    pid: int
    parent: int
    marked: bool


def birth(pid: int) -> int:
    """When a process began, in clock ticks; 0 where there is no /proc."""
    status = _status(pid)
    if not status:
        return 0
    return int(status[19])


def end_all(root: int | None, mark: str, born: int) -> None:
    for _ in range(_SWEEPS):
        living = members(root, mark, born)
        if not living:
            return
        if root not in living:
            root = None  # its number may be given to another process
        for pid in living:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.002)


def members(root: int | None, mark: str, born: int) -> set[int]:
    """The living processes that are `root`, carry `mark`, or descend from one of those."""
    children = defaultdict(list)
    waiting = []
    for entry in _from_proc(mark, born) if sys.platform == "linux" else _from_ps(mark):
        children[entry.parent].append(entry.pid)
        if entry.marked or entry.pid == root:
            waiting.append(entry.pid)
    found = set()
    while waiting:
        pid = waiting.pop()
        found.add(pid)
        waiting += children.pop(pid, [])
    return found


def _from_proc(mark: str, born: int) -> Iterator[_Entry]:
    parents = {}
    for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))):
        status = _status(pid)
        if status and status[0] != b"Z" and int(status[19]) >= born:
            parents[pid] = int(status[1])
    for pid, parent in parents.items():
        # An orphan is adopted by an older process, so only the children of those need a look.
        yield _Entry(pid, parent, parent not in parents and _carries(pid, mark))


def _status(pid: int) -> list[bytes]:
    """The fields of /proc/PID/stat from the third on."""
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            return file.read(1024).rpartition(b")")[2].split()
    except OSError:
        return []


def _carries(pid: int, mark: str) -> bool:
    try:
        return mark.encode() in Path(f"/proc/{pid}/environ").read_bytes()
    except OSError:
        return False


def _from_ps(mark: str) -> Iterator[_Entry]:
    with suppress(OSError):
        listing = subprocess.run(
            ["ps", "-xEww", "-o", "pid=,ppid=,command="], capture_output=True
        ).stdout
        for line in listing.splitlines():
            words = line.split(None, 2)
            if len(words) == 3 and words[0].isdigit() and words[1].isdigit():
                yield _Entry(int(words[0]), int(words[1]), mark.encode() in words[2])


if __name__ == "__main__":
    end_all(None, mark=sys.argv[1], born=int(sys.argv[2]))
