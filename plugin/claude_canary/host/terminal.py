"""A conversation with the real Claude Code in a pseudo-terminal, held as a user would.

Each key is sent only once the one before it shows on the screen, so a slow machine changes nothing
but the time.
"""

from __future__ import annotations

import math
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host import sandbox, terminal_records, terminal_view
from claude_canary.host.requests import AGENT_TOOLS, leaves
from claude_canary.host.session import NOT_GRANTED, Event, timed_out
from claude_canary.host.stream import Call
from claude_canary.host.terminal_view import Dialog, squeezed
from claude_canary.system import pseudo_terminal
from claude_canary.system.redaction import tail

_ENTER = b"\r"
_NEW_LINE = b"\x1b\r"
_ESCAPE = b"\x1b"
_TAB = b"\t"
_UP = b"\x1b[A"
_DOWN = b"\x1b[B"
# To the line's start, to its end, and a line break on either side of the cursor.
_ERASERS = (b"\x15", b"\x0b", b"\x7f", b"\x1b[3~")
_ANY_KEY = b"z"  # one that means nothing wherever the focus is
_TYPED_AT_ONCE = 200  # characters; many more would count as a paste
_LONGEST_TYPED = 1000
_MOST_LINES_TYPED = 10
_PASTE_START = b"\x1b[200~"
_PASTE_END = b"\x1b[201~"
_PASTED = "[Pasted text"
_TYPING_ATTEMPTS = 5

_GLANCE_SECONDS = 0.02
_KEY_SECONDS = 2  # after which a key counts as lost
_ARROW_SECONDS = 0.3
_ECHO_SECONDS = 30
_STILL_SECONDS = 1  # for the few turns that end with no record
_QUESTION_SECONDS = 5
_SERVER_START_SECONDS = 10
_SHOWN = 2000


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
        self._terminal = terminal
        self._env = env
        self._transcripts = transcripts
        self._old_server_logs = old_server_logs
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._turn_timeout = turn_timeout
        self._approve = approve
        self._events: list[Event] = []
        self._view = terminal_view.read(terminal.screen)
        self._read_up_to = 0
        self._stirred = time.monotonic()
        self._worked = False
        self._begin("starting")

    @property
    def id(self) -> str:
        return self._transcripts.session_id

    @property
    def exit_code(self) -> int | None:
        return self._terminal.process.poll()

    @property
    def screen(self) -> str:
        return self.last_screen or self._terminal.screen.text

    def wait_until_ready(self) -> None:
        while self._view.typed is None:
            self._look()
            dialog = self._view.dialog
            if dialog and (choice := dialog.find("Continue")) is not None:
                # It goes on without an invalid settings file, as a headless run does.
                if self._select(dialog.text, choice):
                    self._confirm(_number_key(choice), dialog.text)
            elif dialog and self._still_for() > _QUESTION_SECONDS:
                raise self._unanswered()

    def say(self, prompt: str) -> list[Event]:
        return list(self.turn(prompt))

    def turn(self, prompt: str) -> Iterator[Event]:
        """Type a prompt or a slash command.

        Its turn lasts until the subagents that it started have ended.
        """
        self._begin("taking a prompt")
        self._type(prompt)
        self._transcripts.begin_turn()
        self._worked = False
        self._submit()
        self._begin("in a turn")
        while not self._turn_is_over():
            self._look()
            self._attend_to_dialog(opened_by_command=prompt.startswith("/"))
            yield from self._take_events()
        yield from self._take_events()
        yield self._transcripts.result()

    def wait_for_screen(self, text: str, seconds: float = 10) -> bool:
        return self._wait(lambda: squeezed(text) in squeezed(self.screen), seconds)

    def wait_for_server(self, name: str) -> Iterator[Event]:
        """Until an MCP server has connected or failed. One that leaves no log is not configured."""
        self._begin(f"waiting for the MCP server {name}")

        if self._wait(lambda: self.server_status(name) is not None, _SERVER_START_SECONDS):
            self._wait(lambda: self.server_status(name) != "pending")
            self._round_trip()
        yield from self._take_events()

    def server_status(self, name: str) -> str | None:
        logs = terminal_records.server_logs(Path(self._env["HOME"])) - self._old_server_logs
        return terminal_records.server_status(name, logs)

    def close(self) -> Iterator[Event]:
        """Quit as a user does, which runs the SessionEnd hooks and completes the transcript."""
        if self.exit_code is not None:
            return
        self._begin("quitting")
        self.last_screen = self._terminal.screen.text
        self._type("/exit")
        self._terminal.press(_ENTER)
        pressed = time.monotonic()
        while self.exit_code is None:
            self._require_time()
            self._terminal.pump(_GLANCE_SECONDS)
            if time.monotonic() - pressed > _KEY_SECONDS:
                self._terminal.press(_ENTER)  # it asks first where a background task still runs
                pressed = time.monotonic()
        self._events += self._transcripts.read()
        yield from self._take_events()
        totals = self._transcripts.totals(sandbox.state_file(self._env))
        if self.id:
            yield {**self._transcripts.result(), **totals}

    def _begin(self, doing: str) -> None:
        self._doing = doing
        self._began = time.monotonic()

    def _look(self) -> None:
        """Take in what has happened since. Raises if Claude Code has gone or the time is up."""
        screen = self._terminal.screen
        self._terminal.pump(_GLANCE_SECONDS)
        status = self.exit_code
        events = self._transcripts.read()
        self._terminal.pump(0)  # the screen must not be older than the transcripts
        view = self._view
        if screen.received != self._read_up_to:
            self._read_up_to = screen.received
            view = terminal_view.read(screen)
        if events or view._replace(spinning=False) != self._view._replace(spinning=False):
            self._stirred = time.monotonic()
        self._events += events
        self._view = view
        self._worked = self._worked or view.spinning or self._is_busy()
        if status is not None:
            raise self._stopped(status)
        if view.typed is None and view.dialog is None and self._still_for() > _STILL_SECONDS:
            self._require_no_crash()
        self._require_time()

    def _wait(self, happened: Callable[[], bool], seconds: float = math.inf) -> bool:
        end = time.monotonic() + seconds
        while not happened():
            if time.monotonic() > end:
                return False
            self._look()
        return True

    def _take_events(self) -> list[Event]:
        events = self._events
        self._events = []
        return events

    def _still_for(self) -> float:
        return time.monotonic() - self._stirred

    def _status(self) -> str | None:
        configuration = sandbox.configuration_folder(self._env)
        return terminal_records.status(configuration, self._terminal.process.pid)

    def _is_busy(self) -> bool:
        return self._status() == "busy"

    def _turn_is_over(self) -> bool:
        transcripts = self._transcripts
        status = self._status()
        if self._view.typed is None or transcripts.background_agents:
            return False
        if status == "busy" and not transcripts.closed:  # 2.1.140 stays busy for a background shell
            return False
        # A release that gives no status has no record for the end of a turn either.
        ended = transcripts.closed or (status is None and self._worked)
        if ended and transcripts.opened and not transcripts.reply_due and not self._view.spinning:
            return True
        patience = _QUESTION_SECONDS if transcripts.reply_due else _STILL_SECONDS
        if self._still_for() < patience:
            return False
        # A process that gets no CPU is still too. One that answers a key, and has nothing new, is
        # idle.
        before = self._view.conversation
        if not self._round_trip():
            return False
        unchanged = self._view.conversation == before and not self._events
        return unchanged and (transcripts.closed or not self._is_busy())

    def _round_trip(self) -> bool:
        typed = self._view.typed
        self._terminal.press(_ANY_KEY)
        answered = self._wait(lambda: self._view.typed not in (typed, None), _ECHO_SECONDS)
        self._clear()
        return answered

    def _clear(self) -> None:
        """2.1.358 puts a blocked prompt back, and an arrow that missed its dialog recalls one."""
        keys = cycle(_ERASERS)
        key = next(keys)
        while typed := self._view.typed:
            self._terminal.press(key)
            if not self._wait(lambda: self._view.typed != typed, _ARROW_SECONDS):
                key = next(keys)

    def _type(self, prompt: str) -> None:
        for _ in range(_TYPING_ATTEMPTS):
            if self._typed_whole(prompt.strip()):
                return
        message = f"Claude Code's input box does not show what is typed:\n{self._excerpt()}"
        raise CanaryError("HOST_WAITING", message, unmeasured=True)

    def _typed_whole(self, prompt: str) -> bool:
        self._wait(lambda: self._view.typed is not None)
        self._clear()
        if len(prompt) <= _LONGEST_TYPED and prompt.count("\n") < _MOST_LINES_TYPED:
            # The space closes the list of completions, from which Enter would take the first.
            return self._type_in_pieces(f"{prompt} ")
        # More would scroll the box, and a user would paste it too.
        command = re.match(r"!|/\S+\s|", prompt)
        assert command
        if command[0] and not self._type_in_pieces(command[0].replace("\n", " ")):
            return False
        return self._paste(prompt[command.end() :])

    def _type_in_pieces(self, text: str) -> bool:
        sent = ""
        for piece in re.findall(rf"\n|[^\n]{{1,{_TYPED_AT_ONCE}}}", text):
            if piece == "\n":
                self._terminal.press(_NEW_LINE)
                continue
            self._terminal.press(piece.encode())
            sent += piece
            if not self._wait_for_echo(squeezed(sent)):
                return False
        return True

    def _paste(self, text: str) -> bool:
        left = _PASTE_START + text.encode() + _PASTE_END
        while left:
            left = left[self._terminal.press(left) :]
            self._look()
        return self._wait(lambda: _PASTED in (self._view.typed or ""), _ECHO_SECONDS)

    def _wait_for_echo(self, sent: str) -> bool:
        """False: keys were lost, as they are just after the start, or something else was
        in the box.
        """

        def shows() -> bool:
            # After a slash command comes a hint at its arguments.
            return squeezed(self._view.typed or "").startswith(sent)

        while not self._wait(shows, _KEY_SECONDS):
            typed = self._view.typed
            self._terminal.press(_ANY_KEY)
            if self._wait(lambda: self._view.typed != typed, _QUESTION_SECONDS):  # noqa: B023
                return False
            if self._view.dialog:
                raise self._unanswered()
        return True

    def _submit(self) -> None:
        typed = self._view.typed

        def taken() -> bool:
            return self._view.typed != typed or self._transcripts.opened or self._worked

        self._terminal.press(_ENTER)
        self._stirred = time.monotonic()
        while not self._wait(taken, _QUESTION_SECONDS):
            self._terminal.press(_ENTER)

    def _attend_to_dialog(self, opened_by_command: bool) -> None:
        if self._view.typed is not None:
            return
        dialog = self._view.dialog
        calls = list(self._transcripts.waiting_calls.values())
        calls.sort(key=lambda call: call.id in self._transcripts.approved)
        if dialog and calls:
            call = max(calls, key=lambda call: _likeness(call, dialog))
            # The transcript is written late, so the call that is meant may not be in it yet.
            if _likeness(call, dialog).share_shown == 1 or self._still_for() > _STILL_SECONDS:
                self._answer(dialog, call)
        elif opened_by_command and not calls and self._still_for() > _STILL_SECONDS:
            self._terminal.press(_ESCAPE)
            self._wait(lambda: self._view.typed is not None, _KEY_SECONDS)
        elif (dialog or self._status() == "waiting") and self._still_for() > _QUESTION_SECONDS:
            raise self._unanswered()

    def _answer(self, dialog: Dialog, call: Call) -> None:
        """An arrow that was sent twice may still move the cursor, so no answer relies on its place."""
        if self._approve:
            choice = dialog.find("Yes$|Yes, manually") or 0
            if self._select(dialog.text, choice):
                self._transcripts.approved.add(call.id)
                self._confirm(_number_key(choice), dialog.text, call)
            return
        refusal = dialog.find("No$|No, and tell Claude what to do differently$|No, Permission")
        if not self._select(dialog.text, refusal or 0):
            return  # a hook was quicker
        if refusal is None:
            self._confirm(_ESCAPE, dialog.text, call)
        elif self._give_reason(refusal):
            self._confirm(_ENTER, dialog.text, call)

    def _give_reason(self, refusal: int) -> bool:
        """With one the model goes on, as in a headless run. A bare "No" ends the turn."""
        before = self._choices()
        if before[refusal] == "No":
            self._terminal.press(_TAB)
            self._wait(lambda: self._choices() != before, 2 * _QUESTION_SECONDS)
        if self._choices() == before and before[refusal] == "No":
            return self._stands_on(refusal)  # this dialog takes none
        if not self._stands_on(refusal):
            return False
        if NOT_GRANTED not in self._choices()[refusal]:
            self._terminal.press(NOT_GRANTED.encode())
            self._wait(
                lambda: not self._stands_on(refusal) or NOT_GRANTED in self._choices()[refusal]
            )
        return self._stands_on(refusal)

    def _stands_on(self, choice: int) -> bool:
        return self._view.dialog is not None and self._view.dialog.selected == choice

    def _choices(self) -> Sequence[str]:
        if self._view.dialog is None:
            return ()
        return self._view.dialog.choices

    def _select(self, question: str, choice: int) -> bool:
        """A new dialog ignores keys for a moment, so the cursor must be seen to move,
        also to stay.
        """
        moved = False
        patience = _ARROW_SECONDS
        while (dialog := self._view.dialog) and dialog.text == question:
            if moved and dialog.selected == choice:
                return True
            is_last = dialog.selected == len(dialog.choices) - 1
            self._terminal.press(_UP if is_last or dialog.selected > choice else _DOWN)
            moved = self._wait(lambda: self._view.dialog != dialog, patience)
            if not moved:
                patience *= 2
        return False

    def _confirm(self, key: bytes, question: str, call: Call | None = None) -> None:
        def gone() -> bool:
            dialog = self._view.dialog
            if dialog is None or dialog.text != question:
                return True
            # The next dialog can look the same.
            return call is not None and call.id not in self._transcripts.waiting_calls

        # If it was ignored, the caller comes round again. A second Enter could answer the next
        # dialog.
        self._terminal.press(key)
        self._wait(gone, _KEY_SECONDS)

    def _require_time(self) -> None:
        now = time.monotonic()
        if now > self._deadline:
            raise self._timed_out(self._timeout)
        if now - self._began > self._turn_timeout:
            raise self._timed_out(self._turn_timeout)

    def _timed_out(self, seconds: float) -> CanaryError:
        return timed_out(seconds, f" while {self._doing}. Its screen:\n{self._excerpt()}")

    def _require_no_crash(self) -> None:
        if error := terminal_view.crash(self._terminal.screen):
            message = f"Claude Code crashed while {self._doing}: {error}"
            raise CanaryError("HOST_STOPPED", message, unmeasured=True)

    def _stopped(self, status: int) -> CanaryError:
        self._require_no_crash()
        reason = (
            tail(self.stderr.text().strip(), _SHOWN) or self._excerpt() or "it printed no reason"
        )
        message = f"Claude Code stopped while {self._doing}, with exit status {status}: {reason}"
        return CanaryError("HOST_STOPPED", message, unmeasured=True)

    def _unanswered(self) -> CanaryError:
        question = (
            terminal_view.opening_question(self._terminal.screen) or "what Canary cannot answer"
        )
        message = f"Claude Code asks {question}:\n{self._excerpt()}"
        return CanaryError("HOST_WAITING", message, unmeasured=True)

    def _excerpt(self) -> str:
        text = re.sub(r"([─╌ ])\1{3,}", r"\1\1\1", self._terminal.screen.text)
        return tail(re.sub(r"\n+", "\n", text), _SHOWN)


def _number_key(choice: int) -> bytes:
    return str(choice + 1).encode()


class _Likeness(NamedTuple):
    share_shown: float
    characters_shown: int


def _likeness(call: Call, dialog: Dialog) -> _Likeness:
    """A dialog shows no id, so its call is told by how much of the input it shows."""
    if call.name in AGENT_TOOLS:
        return _Likeness(0, 0)  # it waits all through its subagent's dialogs
    shown = squeezed(dialog.text).lower()
    given = list(leaves(dict(call.input))) or [call.name.rpartition("__")[2]]
    words = [squeezed(text).lower().rpartition("/")[2] for text in given]  # paths are shortened
    found = [word for word in words if word in shown]
    return _Likeness(len(found) / len(words), sum(map(len, found)))
