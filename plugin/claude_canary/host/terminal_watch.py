"""Watching a terminal session's screen and transcripts, until its time is up."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Callable, Mapping

from claude_canary.errors import CanaryError
from claude_canary.host import sandbox, terminal_records, terminal_view
from claude_canary.host.session import Event, timed_out
from claude_canary.system import pseudo_terminal
from claude_canary.system.redaction import tail

ENTER = b"\r"
GLANCE_SECONDS = 0.02
KEY_SECONDS = 2  # after which a key counts as lost
ARROW_SECONDS = 0.3
STILL_SECONDS = 1  # for the few turns that end with no record
QUESTION_SECONDS = 5
_SHOWN = 2000


class Watch:
    def __init__(
        self,
        terminal: pseudo_terminal.Terminal,
        env: Mapping[str, str],
        transcripts: terminal_records.Transcripts,
        timeout: float,
        turn_timeout: float,
    ) -> None:
        self.terminal = terminal
        self.transcripts = transcripts
        self.events: list[Event] = []  # that nobody has taken yet
        self.view = terminal_view.read(terminal.screen)
        self.stirred = time.monotonic()
        self.worked = False  # in this turn
        self._env = env
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._turn_timeout = turn_timeout
        self._read_up_to = 0
        self.begin("starting")

    def begin(self, doing: str) -> None:
        self._doing = doing
        self._began = time.monotonic()

    def look(self) -> None:
        """Take in what has happened since. Raises if Claude Code has gone or the time is up."""
        screen = self.terminal.screen
        self.terminal.pump(GLANCE_SECONDS)
        status = self.terminal.process.poll()
        events = self.transcripts.read()
        self.terminal.pump(0)  # the screen must not be older than the transcripts
        view = self.view
        if screen.received != self._read_up_to:
            self._read_up_to = screen.received
            view = terminal_view.read(screen)
        if events or view._replace(spinning=False) != self.view._replace(spinning=False):
            self.stirred = time.monotonic()
        self.events += events
        self.view = view
        self.worked = self.worked or view.spinning or self.is_busy()
        if status is not None:
            raise self._stopped(status)
        if view.typed is None and view.dialog is None and self.still_for() > STILL_SECONDS:
            self._require_no_crash()
        self.require_time()

    def wait(self, happened: Callable[[], bool], seconds: float = math.inf) -> bool:
        end = time.monotonic() + seconds
        while not happened():
            if time.monotonic() > end:
                return False
            self.look()
        return True

    def take_events(self) -> list[Event]:
        events = self.events
        self.events = []
        return events

    def still_for(self) -> float:
        return time.monotonic() - self.stirred

    def status(self) -> str | None:
        configuration = sandbox.configuration_folder(self._env)
        return terminal_records.status(configuration, self.terminal.process.pid)

    def is_busy(self) -> bool:
        return self.status() == "busy"

    def require_time(self) -> None:
        now = time.monotonic()
        if now > self._deadline:
            raise self._timed_out(self._timeout)
        if now - self._began > self._turn_timeout:
            raise self._timed_out(self._turn_timeout)

    def _timed_out(self, seconds: float) -> CanaryError:
        return timed_out(seconds, f" while {self._doing}. Its screen:\n{self.excerpt()}")

    def _require_no_crash(self) -> None:
        if error := terminal_view.crash(self.terminal.screen):
            message = f"Claude Code crashed while {self._doing}: {error}"
            raise CanaryError("HOST_STOPPED", message, unmeasured=True)

    def _stopped(self, status: int) -> CanaryError:
        self._require_no_crash()
        reason = (
            tail(self.terminal.stderr.text().strip(), _SHOWN)
            or self.excerpt()
            or "it printed no reason"
        )
        message = f"Claude Code stopped while {self._doing}, with exit status {status}: {reason}"
        return CanaryError("HOST_STOPPED", message, unmeasured=True)

    def unanswered(self) -> CanaryError:
        question = (
            terminal_view.opening_question(self.terminal.screen) or "what Canary cannot answer"
        )
        message = f"Claude Code asks {question}:\n{self.excerpt()}"
        return CanaryError("HOST_WAITING", message, unmeasured=True)

    def excerpt(self) -> str:
        text = re.sub(r"([─╌ ])\1{3,}", r"\1\1\1", self.terminal.screen.text)
        return tail(re.sub(r"\n+", "\n", text), _SHOWN)
