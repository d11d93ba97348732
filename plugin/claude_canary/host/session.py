"""A headless conversation with the real Claude Code, a turn at a time."""

from __future__ import annotations

import json
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.system import processes

Event = dict[str, Any]

# Prompts go in as JSON, so that one starting with "-" is not taken for a flag.
HEADLESS = ("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose")


class Session:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self.id = ""
        self._stdin, self._stdout = process.stdin, process.stdout
        self._stderr = processes.Tail(process.stderr)

    def say(self, prompt: str) -> list[Event]:
        """Send a prompt or a slash command, and return the events up to the end of its turn."""
        with suppress(OSError):  # a dead process is reported below, with what it printed
            self._stdin.write(json.dumps({"type": "user", "message": {"role": "user", "content": prompt}}).encode())
            self._stdin.write(b"\n")
            self._stdin.flush()
        events = []
        for line in self._stdout:
            event = json.loads(line)
            events.append(event)
            if event.get("type") == "result":
                self.id = event.get("session_id", self.id)
                return events
        message = f"Claude Code stopped before the turn ended: {self._stderr.text().strip() or 'it printed no reason'}"
        raise CanaryError("HOST_STOPPED", message, unmeasured=True)

    def finish(self) -> None:
        """Let Claude Code exit by itself, which completes its transcript."""
        with suppress(OSError):
            self._stdin.close()
        with self._stdout:
            self._stdout.read()


@contextmanager
def conversation(
    executable: Path, *, cwd: Path, env: Mapping[str, str], args: Sequence[str] = (), timeout: float = 120
) -> Iterator[Session]:
    argv = [str(executable), *HEADLESS, "--include-hook-events", *args]
    with processes.started(argv, env=env, cwd=cwd) as process:
        deadline = threading.Timer(timeout, processes.kill_tree, [process])
        deadline.start()
        try:
            session = Session(process)
            yield session
            session.finish()
        finally:
            deadline.cancel()
