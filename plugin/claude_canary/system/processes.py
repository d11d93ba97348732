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
from pathlib import Path
from typing import IO, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.system import process_tree, watchdog

OUTPUT_LIMIT = 1024 * 1024


class Finished(NamedTuple):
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


class _Tree:
    """A child and all that it started."""

    def __init__(self, process: subprocess.Popen[bytes], mark: str) -> None:
        self.interrupted = False
        self._process = process
        self._mark = mark
        self._born = process_tree.birth(process.pid)
        self._ended = False
        self._sweeping = threading.Lock()

    def kill(self) -> None:
        with self._sweeping:
            if self._ended:
                return
            root = self._process.pid if self._process.returncode is None else None
            process_tree.end_all(root, self._mark, self._born)
            self._ended = True


_running: dict[subprocess.Popen[bytes], _Tree] = {}
_interrupting = threading.Event()


@contextmanager
def started(
    argv: Sequence[str] | str,
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    stdin: bool | IO[bytes] = True,
) -> Iterator[subprocess.Popen[bytes]]:
    """A child on pipes, which is ended on the way out with all that it started. `stdin` may be a file to read.

    `argv` is one text only on Windows, for a command line that must reach its program as it is.
    """
    mark = os.urandom(12).hex()
    # a Canary further out keeps its hold
    outer_marks = os.environ.get(process_tree.MARK_VARIABLE, "")
    marks = outer_marks + watchdog.MARK + mark
    watchdog.before_start()
    try:
        process = subprocess.Popen(
            argv,
            env={**(os.environ if env is None else env), process_tree.MARK_VARIABLE: marks},
            cwd=cwd,
            stdin=_input(stdin),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except (
        OSError,
        ValueError,
    ) as error:  # ValueError: a NUL in an argument, or "=" in a variable's name
        reason = error.strerror if isinstance(error, OSError) else error
        program = argv if isinstance(argv, str) else argv[0]
        raise CanaryError(
            "CANNOT_START", f"cannot start {program}: {reason}", unmeasured=True
        ) from error
    try:
        tree = _running[process] = _Tree(process, mark)
        watchdog.after_start(process)
        if _interrupting.is_set():
            raise KeyboardInterrupt
        yield process
    finally:
        kill_tree(process)
        _running.pop(process, None)
        if process.stdin:
            with suppress(OSError):
                process.stdin.close()
    if tree.interrupted:
        raise KeyboardInterrupt


def _input(stdin: bool | IO[bytes]) -> int | IO[bytes]:
    if stdin is True:
        return subprocess.PIPE
    if stdin is False:
        return subprocess.DEVNULL
    return stdin


def kill_tree(process: subprocess.Popen[bytes]) -> None:
    """End a child of `started` and all that it started. Any thread may call this, and more than once."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        if tree := _running.get(process):
            tree.kill()
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def interrupting() -> Iterator[None]:
    """Pass Ctrl-C on to other threads: their children end, and `started` raises KeyboardInterrupt there."""
    _interrupting.set()
    try:
        for process, tree in _running.copy().items():
            tree.interrupted = True
            kill_tree(process)
        yield
    finally:
        _interrupting.clear()


@contextmanager
def deadline(process: subprocess.Popen[bytes], seconds: float) -> Iterator[threading.Event]:
    """End the tree if the block takes longer; the event says whether it did. Unlike `wait(timeout)`, it never polls."""
    expired = threading.Event()

    def expire() -> None:
        expired.set()
        kill_tree(process)

    timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), expire)
    timer.daemon = True
    timer.start()
    try:
        yield expired
    finally:
        timer.cancel()


def run(
    argv: Sequence[str] | str,
    *,
    timeout: float,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    limit: int = OUTPUT_LIMIT,
    stdin: IO[bytes] | None = None,
) -> Finished:
    """Run a program with no input, or that of a file, keeping the last `limit` bytes of each output."""
    began = time.monotonic()
    with started(argv, env=env, cwd=cwd, stdin=stdin or False) as process:
        stdout = Tail(process.stdout, limit)
        stderr = Tail(process.stderr, limit)
        with deadline(process, timeout) as expired:
            process.wait()
    code = None if expired.is_set() else process.returncode
    duration_ms = round((time.monotonic() - began) * 1000)
    return Finished(
        code, stdout.text(), stderr.text(), stdout.truncated or stderr.truncated, duration_ms
    )
