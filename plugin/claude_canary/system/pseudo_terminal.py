"""Running a program in a pseudo-terminal, unseen or joined to the user's own."""

from __future__ import annotations

import os
import re
import select
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.system import processes

_KEPT = 16 * 1024
_GOODBYE_SECONDS = 5
_TITLE = re.compile(rb"\x1b\][^\x07]*\x07")  # 2.1.113 can go on turning a spinner there when all work is done
_INPUT, _DISPLAY = 0, 2  # stdout stays free for the report


class Terminal:
    def __init__(self, process: subprocess.Popen[bytes], master: int, joined: bool) -> None:
        self.process = process
        self.joined = joined
        self.stderr = processes.Tail(process.stderr)
        self.drawn = b""  # the last of the output, with its escape sequences
        self._master = master

    def pump(self, seconds: float) -> bool:
        """Wait for output or a key, and pass it on. Says whether a key came or the screen changed."""
        sources = [self._master, _INPUT] if self.joined else [self._master]
        ready = select.select(sources, [], [], seconds)[0]
        if _INPUT in ready:
            with suppress(BlockingIOError):  # the program has stopped reading
                os.write(self._master, os.read(_INPUT, 1024))
        output = os.read(self._master, 65536) if self._master in ready else b""
        self.drawn = (self.drawn + output)[-_KEPT:]
        if self.joined:
            sys.stderr.buffer.write(output)
            sys.stderr.buffer.flush()
        return _INPUT in ready or bool(_TITLE.sub(b"", output))

    def hand_back(self) -> None:
        """A program that is only killed would leave the user's terminal in its modes."""
        self.process.terminate()
        deadline = time.monotonic() + _GOODBYE_SECONDS
        while (self.pump(0.05) or self.process.poll() is None) and time.monotonic() < deadline:
            pass


def why_unavailable() -> str | None:
    """None where a pseudo-terminal can be had."""
    if not hasattr(os, "openpty"):
        return "this system has no pseudo-terminals"
    try:
        for end in os.openpty():
            os.close(end)
    except OSError as error:
        return f"no pseudo-terminal can be opened ({error.strerror})"
    return None


def user_is_present() -> bool:
    """Whether there is a terminal to join, with Canary in its foreground."""
    try:
        return os.isatty(_DISPLAY) and os.tcgetpgrp(_INPUT) == os.getpgrp()
    except (OSError, AttributeError):  # AttributeError: Windows
        return False


@contextmanager
def started(argv: Sequence[str], *, env: Mapping[str, str], cwd: Path, joined: bool = False) -> Iterator[Terminal]:
    """The program reads and draws on the terminal, and its stderr is kept apart. It is ended on the way out."""
    if reason := why_unavailable():
        raise CanaryError("UNSUPPORTED", reason, hint="use Linux, macOS or WSL", unmeasured=True)
    import termios
    import tty

    with ExitStack() as stack:
        master, slave = os.openpty()
        stack.callback(os.close, master)
        line = stack.enter_context(open(slave, "r+b", buffering=0))
        os.set_blocking(master, False)
        _resize(slave, os.get_terminal_size(_DISPLAY) if joined else os.terminal_size((160, 50)))
        if joined:
            stack.callback(termios.tcsetattr, _INPUT, termios.TCSAFLUSH, termios.tcgetattr(_INPUT))
            tty.setraw(_INPUT)
        drawing = ["/bin/sh", "-c", 'exec "$@" >&0', "sh", *argv]
        process = stack.enter_context(processes.started(drawing, env=env, cwd=cwd, stdin=line))
        assert process.stdout
        process.stdout.close()
        terminal = Terminal(process, master, joined)
        if joined:
            stack.callback(terminal.hand_back)
        yield terminal


def _resize(terminal: int, size: os.terminal_size) -> None:
    import fcntl
    import struct
    import termios

    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", size.lines, size.columns, 0, 0))
