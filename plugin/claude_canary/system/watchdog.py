"""Ending what Canary started when Canary itself is killed outright, as a live Claude Code would go on spending."""

from __future__ import annotations

import atexit
import os
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from claude_canary.system import process_tree

# It waits on a pipe that only this process holds. We send a line when we end well, and nothing when we are killed.
_WAIT_THEN_SWEEP = 'read -r _ || exec "$@"'
_KILL_ON_JOB_CLOSE = 0x2000
_EXTENDED_LIMIT_INFORMATION = 9

MARK = os.urandom(12).hex()  # in the environment of all that this process starts

_starting = threading.Lock()
_guard: Any = None  # the watching process, or on Windows the job's handle


def before_start() -> None:
    """Call it before starting a child that carries MARK."""
    global _guard
    with _starting, suppress(OSError):  # without a guard, work still goes on
        if _guard is None:
            _guard = _job() if sys.platform == "win32" else _watcher()


def after_start(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32" and _guard:
        import ctypes

        handle = ctypes.c_void_p(int(process._handle))  # type: ignore[attr-defined, unused-ignore]
        ctypes.WinDLL("kernel32").AssignProcessToJobObject(_guard, handle)


def _watcher() -> subprocess.Popen[bytes]:
    sweep = [
        sys.executable,
        "-I",
        "-S",
        process_tree.__file__,
        MARK,
        str(process_tree.birth(os.getpid())),
    ]
    watcher = subprocess.Popen(
        ["/bin/sh", "-c", _WAIT_THEN_SWEEP, "canary-watchdog", *sweep],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        # with no mark, so that a Canary further out does not end it too early
        env={"PATH": os.defpath},
        start_new_session=True,
    )
    atexit.register(_dismiss, watcher, os.getpid())
    return watcher


def _dismiss(watcher: subprocess.Popen[bytes], owner: int) -> None:
    if os.getpid() == owner:  # and not a fork of it
        with suppress(OSError):
            watcher.communicate(b"\n")


def _job() -> Any:
    """Windows ends a job's processes when its last handle is closed, which it is when its holder dies."""
    if sys.platform != "win32":
        return None
    import ctypes

    class Limits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are set."""

        _fields_ = (
            ("times", ctypes.c_int64 * 2),
            ("flags", ctypes.c_uint32),
            ("working_set", ctypes.c_size_t * 2),
            ("most_processes", ctypes.c_uint32),
            ("affinity", ctypes.c_size_t),
            ("classes", ctypes.c_uint32 * 2),
            ("counters", ctypes.c_uint64 * 6),
            ("memory", ctypes.c_size_t * 4),
        )

    kernel = ctypes.WinDLL("kernel32")
    kernel.CreateJobObjectW.restype = ctypes.c_void_p
    job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
    limits = Limits(flags=_KILL_ON_JOB_CLOSE)
    kernel.SetInformationJobObject(
        job, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
    )
    return job
