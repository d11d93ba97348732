"""Starting other programs, with bounded time and output, and ending them."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from claude_canary.errors import CanaryError

OUTPUT_LIMIT = 1024 * 1024


@dataclass(frozen=True)
class Finished:
    code: int | None  # None: it ran out of time
    stdout: str
    stderr: str
    truncated: bool
    duration_ms: int


class Tail:
    """Drains a pipe in the background and keeps its last bytes."""

    def __init__(self, pipe: IO[bytes] | None, limit: int = OUTPUT_LIMIT) -> None:
        self.truncated = False
        self._kept = bytearray()
        self._reader = threading.Thread(target=self._drain, args=(pipe, limit), daemon=True)
        self._reader.start()

    def _drain(self, pipe: IO[bytes], limit: int) -> None:
        with pipe:
            while chunk := os.read(pipe.fileno(), 65536):
                self._kept += chunk
                if len(self._kept) > limit:
                    del self._kept[:-limit]
                    self.truncated = True

    def text(self) -> str:
        """What was kept; call it after the process has ended."""
        self._reader.join(1)
        return self._kept.decode(errors="replace")


@contextmanager
def started(
    argv: Sequence[str], *, env: Mapping[str, str] | None = None, cwd: Path | None = None, stdin: bool = True
) -> Iterator[subprocess.Popen[bytes]]:
    """A child on pipes, which is ended with its process group on the way out."""
    try:
        process = subprocess.Popen(
            argv,
            env=env,
            cwd=cwd,
            stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise CanaryError("CANNOT_START", f"cannot start {argv[0]}: {error.strerror}", unmeasured=True) from error
    try:
        yield process
    finally:
        kill_tree(process)


def kill_tree(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    if process.stdin:
        with suppress(OSError):
            process.stdin.close()


def run(
    argv: Sequence[str],
    *,
    timeout: float,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    limit: int = OUTPUT_LIMIT,
) -> Finished:
    """Run a program with no input, keeping the last `limit` bytes of each output."""
    began = time.monotonic()
    code = None
    with started(argv, env=env, cwd=cwd, stdin=False) as process:
        stdout, stderr = Tail(process.stdout, limit), Tail(process.stderr, limit)
        with suppress(subprocess.TimeoutExpired):
            code = process.wait(timeout)
    duration_ms = round((time.monotonic() - began) * 1000)
    return Finished(code, stdout.text(), stderr.text(), stdout.truncated or stderr.truncated, duration_ms)
