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
from claude_canary.system.screen import Screen

_UNSEEN_SIZE = os.terminal_size((160, 50))
_GOODBYE_SECONDS = 5
# 2.1.113 can go on turning a spinner there when all work is done.
_TITLE = re.compile(rb"\x1b\][^\x07]*\x07")
_INPUT = 0
_DISPLAY = 2  # stdout stays free for the report
_READS_AT_ONCE = 64
# The leader of a new session that opens a terminal by name makes it its controlling one.
_ON_TERMINAL = 'line=$1; shift; exec "$@" <>"$line" >&0'


class Terminal:
    def __init__(
        self,
        process: subprocess.Popen[bytes],
        master: int,
        size: os.terminal_size,
        joined: bool,
    ) -> None:
        self.process = process
        self.joined = joined
        self.stderr = processes.Tail(process.stderr)
        self.screen = Screen(size.columns, size.lines)
        self._master = master

    def pump(self, seconds: float) -> bool:
        """Wait for output or a key, and pass it on.

        Says whether a key came or anything was drawn.
        """
        sources = [self._master]
        if self.joined:
            sources.append(_INPUT)
        ready = select.select(sources, [], [], seconds)[0]
        if _INPUT in ready:
            self.press(os.read(_INPUT, 1024))
        output = self._read()
        if self.joined:
            sys.stderr.buffer.write(output)
            sys.stderr.buffer.flush()
        else:
            self.screen.draw(output)
        return _INPUT in ready or bool(_TITLE.sub(b"", output))

    def press(self, keys: bytes) -> int:
        """Gives the number of bytes that the terminal took: it holds only a few thousand."""
        with suppress(OSError):  # the program has stopped reading
            return os.write(self._master, keys)
        return 0

    def _read(self) -> bytes:
        """All that waits, as one frame can take several reads."""
        output = b""
        with suppress(OSError):  # nothing more, or the program has hung up
            for _ in range(_READS_AT_ONCE):
                output += os.read(self._master, 65536)
        return output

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
def started(
    argv: Sequence[str], *, env: Mapping[str, str], cwd: Path, joined: bool = False
) -> Iterator[Terminal]:
    """The program reads and draws on the terminal, and its stderr is kept apart.

    It is ended on the way out.
    """
    if reason := why_unavailable():
        raise CanaryError("UNSUPPORTED", reason, hint="use Linux, macOS or WSL", unmeasured=True)
    import termios
    import tty

    with ExitStack() as stack:
        master, slave = os.openpty()
        stack.callback(os.close, master)
        stack.callback(os.close, slave)
        os.set_blocking(master, False)
        size = _UNSEEN_SIZE
        if joined:
            size = os.get_terminal_size(_DISPLAY)
            stack.callback(termios.tcsetattr, _INPUT, termios.TCSAFLUSH, termios.tcgetattr(_INPUT))
            tty.setraw(_INPUT)
        _resize(slave, size)
        drawing = ["/bin/sh", "-c", _ON_TERMINAL, "sh", os.ttyname(slave), *argv]
        process = stack.enter_context(processes.started(drawing, env=env, cwd=cwd, stdin=False))
        assert process.stdout
        process.stdout.close()
        terminal = Terminal(process, master, size, joined)
        if joined:
            stack.callback(terminal.hand_back)
        yield terminal


def _resize(terminal: int, size: os.terminal_size) -> None:
    import fcntl
    import struct
    import termios

    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", size.lines, size.columns, 0, 0))
