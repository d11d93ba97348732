"""A conversation with the real Claude Code in a pseudo-terminal, held as a user would."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from claude_canary.host import (
    applied_settings,
    sandbox,
    terminal_dialogs,
    terminal_records,
    terminal_typing,
)
from claude_canary.host.session import Event
from claude_canary.host.terminal_view import shows_only_in_the_banner, squeezed
from claude_canary.host.terminal_watch import (
    ENTER,
    GLANCE_SECONDS,
    KEY_SECONDS,
    QUESTION_SECONDS,
    STILL_SECONDS,
    Watch,
)
from claude_canary.system import pseudo_terminal

_SERVER_START_SECONDS = 10
_REDRAW_SECONDS = 3  # for a status line that says what the banner does


class TerminalSession:
    def __init__(
        self,
        terminal: pseudo_terminal.Terminal,
        env: Mapping[str, str],
        transcripts: terminal_records.Transcripts,
        old_server_logs: set[Path],
        timeout: float,
        turn_timeout: float,
        approve: bool,
    ) -> None:
        self.stderr = terminal.stderr
        self.last_screen = ""  # as it was before quitting
        self.settings: applied_settings.Applied | None = None
        self._watch = Watch(terminal, env, transcripts, timeout, turn_timeout)
        self._env = env
        self._old_server_logs = old_server_logs
        self._approve = approve

    @property
    def id(self) -> str:
        return self._watch.transcripts.session_id

    @property
    def exit_code(self) -> int | None:
        return self._watch.terminal.process.poll()

    @property
    def screen(self) -> str:
        return self.last_screen or self._watch.terminal.screen.text

    def wait_until_ready(self) -> None:
        for text in terminal_dialogs.pass_those_at_the_start(self._watch):
            self.settings = applied_settings.of_dialog(text) or self.settings

    def say(self, prompt: str) -> list[Event]:
        return list(self.turn(prompt))

    def turn(self, prompt: str) -> Iterator[Event]:
        """Type a prompt or a slash command.

        Its turn lasts until the subagents that it started have ended.
        """
        watch = self._watch
        watch.begin("taking a prompt")
        terminal_typing.type_in(watch, prompt)
        watch.transcripts.begin_turn()
        watch.worked = False
        terminal_typing.submit(watch)
        watch.begin("in a turn")
        while not self._turn_is_over():
            watch.look()
            terminal_dialogs.attend(watch, self._approve, opened_by_command=prompt.startswith("/"))
            yield from watch.take_events()
        yield from watch.take_events()
        yield watch.transcripts.result()

    def wait_for_screen(self, text: str, seconds: float = 10) -> bool:
        self._watch.wait(lambda: not shows_only_in_the_banner(self.screen, text), _REDRAW_SECONDS)
        return self._watch.wait(lambda: squeezed(text) in squeezed(self.screen), seconds)

    def wait_for_server(self, name: str) -> Iterator[Event]:
        """Until an MCP server has connected or failed. One that leaves no log is not configured."""
        self._watch.begin(f"waiting for the MCP server {name}")

        if self._watch.wait(lambda: self.server_status(name) is not None, _SERVER_START_SECONDS):
            self._watch.wait(lambda: self.server_status(name) != "pending")
            terminal_typing.round_trip(self._watch)
        yield from self._watch.take_events()

    def server_status(self, name: str) -> str | None:
        logs = terminal_records.server_logs(Path(self._env["HOME"])) - self._old_server_logs
        return terminal_records.server_status(name, logs)

    def close(self) -> Iterator[Event]:
        """Quit as a user does, which runs the SessionEnd hooks and completes the transcript."""
        watch = self._watch
        if self.exit_code is not None:
            return
        watch.begin("quitting")
        self.last_screen = watch.terminal.screen.text
        terminal_typing.type_in(watch, "/exit")
        watch.terminal.press(ENTER)
        pressed = time.monotonic()
        while self.exit_code is None:
            watch.require_time()
            watch.terminal.pump(GLANCE_SECONDS)
            if time.monotonic() - pressed > KEY_SECONDS:
                # It asks first where a background task still runs.
                watch.terminal.press(ENTER)
                pressed = time.monotonic()
        watch.events += watch.transcripts.read()
        yield from watch.take_events()
        totals = watch.transcripts.totals(sandbox.state_file(self._env))
        if self.id:
            yield {**watch.transcripts.result(), **totals}

    def _turn_is_over(self) -> bool:
        watch = self._watch
        transcripts = watch.transcripts
        status = watch.status()
        if watch.view.typed is None or transcripts.background_agents:
            return False
        if status == "busy" and not transcripts.closed:  # 2.1.140 stays busy for a background shell
            return False
        # A release that gives no status has no record for the end of a turn either.
        ended = transcripts.closed or (status is None and watch.worked)
        if ended and transcripts.opened and not transcripts.reply_due and not watch.view.spinning:
            return True
        patience = QUESTION_SECONDS if transcripts.reply_due else STILL_SECONDS
        if watch.still_for() < patience:
            return False
        # A process that gets no CPU is still too. One that answers a key, and has nothing new, is
        # idle.
        before = watch.view.conversation
        if not terminal_typing.round_trip(watch):
            return False
        unchanged = watch.view.conversation == before and not watch.events
        return unchanged and (transcripts.closed or not watch.is_busy())
