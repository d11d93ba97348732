"""The stdio transport: a child process, a message a line."""

from __future__ import annotations

import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import IO

from claude_canary.mcp.targets import Local
from claude_canary.mcp.wire import (
    Json,
    Lines,
    Message,
    Messages,
    Meter,
    messages_in,
    timed_out,
    unavailable,
)
from claude_canary.system.processes import Tail, started

_PATIENCE = 0.5  # seconds for each step of the shutdown
_STDERR_KEPT = 16 * 1024


class Stdio:
    """Threads do the reading and writing, so a stuck server cannot hold us past a deadline."""

    name = "stdio"

    def __init__(self, target: Local, meter: Meter, warnings: list[str]) -> None:
        self._meter = meter
        self._warnings = warnings
        self._cleanup = ExitStack()
        environment = dict(target.env)
        if target.inherits:
            environment = {**os.environ, **environment}
        starting = started(target.argv, env=environment, cwd=target.cwd)
        self._process = self._cleanup.enter_context(starting)
        self._stderr = Tail(self._process.stderr, _STDERR_KEPT)
        self._outgoing: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._incoming: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._lines = Lines()
        self._messages: deque[Message] = deque()
        self._wrote_stray_text = False
        stdin = self._process.stdin
        self._process.stdin = None  # the writing thread alone may close it
        threading.Thread(target=self._write, args=(stdin,), daemon=True).start()
        self._reader = threading.Thread(target=self._read, args=[self._process.stdout], daemon=True)
        self._reader.start()

    def exchange(self, request: Json, headers: Mapping[str, str], until: float) -> Messages:
        self.send(request, headers, until)
        while True:
            while self._messages:
                yield self._messages.popleft()
            for line in self._lines.feed(self._next_chunk(request["method"], until)):
                self._take(line)

    def send(self, message: Json, headers: Mapping[str, str], until: float) -> None:
        self._outgoing.put(json.dumps(message).encode() + b"\n")

    def close(self) -> None:
        with self._cleanup:  # which kills whatever is left of the process group
            self._outgoing.put(b"")
            self._reader.join(_PATIENCE)
            if self._reader.is_alive() and sys.platform != "win32":
                with suppress(OSError):
                    os.killpg(self._process.pid, signal.SIGTERM)
                self._reader.join(_PATIENCE)

    def _next_chunk(self, method: str, until: float) -> bytes:
        left = until - time.monotonic()
        chunk = None
        if left > 0:
            with suppress(queue.Empty):
                chunk = self._incoming.get(timeout=left)
        if chunk is None and self._process.poll() is None:
            if self._wrote_stray_text:
                raise timed_out(method, ", and wrote text that is not MCP to stdout")
            raise timed_out(method)
        if not chunk:
            self._incoming.put(b"")  # for the next request
            ending = f"the server {self._ending()} before it answered {method}"
            raise unavailable(ending + self._last_words())
        return self._meter.counted(chunk)

    def _take(self, line: bytes) -> None:
        if b"{" in line and (messages := messages_in(line)):
            self._messages.extend(messages)
        elif line.strip() and not self._wrote_stray_text:
            self._wrote_stray_text = True
            text = line.decode(errors="replace")
            self._warnings.append(f"skipped text on stdout that is not MCP: {text}")

    def _ending(self) -> str:
        try:
            return f"exited with status {self._process.wait(_PATIENCE)}"
        except subprocess.TimeoutExpired:
            return "closed its stdout"

    def _last_words(self) -> str:
        lines = self._stderr.text().strip().splitlines()[-15:]
        if not lines:
            return ""
        return "\n  ".join(["; its stderr ends:", *lines])

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            while data := self._outgoing.get():
                pipe.write(data)
                pipe.flush()

    def _read(self, pipe: IO[bytes]) -> None:
        size = 0
        with pipe:
            while chunk := os.read(pipe.fileno(), 65536):
                if size <= self._meter.limit:
                    self._incoming.put(chunk)
                size += len(chunk)
        self._incoming.put(b"")
