"""Locks between processes and threads, which the system frees when their holder dies."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from claude_canary.errors import CanaryError


@contextmanager
def held(path: Path, timeout: float, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Raises LOCKED after `timeout` seconds. The file stays, or two processes could each lock their own."""
    path.parent.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + timeout
    with path.open("ab") as file:
        if not _take(file.fileno()):
            on_wait()
            while not _take(file.fileno()):
                if time.monotonic() >= deadline:
                    raise CanaryError(
                        "LOCKED", f"another process holds {path}", unmeasured=True, retryable=True
                    )
                time.sleep(0.05)
        yield


def _take(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
