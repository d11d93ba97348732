"""The one loop that holds a conversation, headless or in a terminal, and keeps its events
in a Stream.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host import session
from claude_canary.host.applied_settings import Applied
from claude_canary.host.stream import Stream
from claude_canary.system.processes import Tail

if TYPE_CHECKING:
    from claude_canary.host.terminal import TerminalSession


class Start(NamedTuple):
    executable: Path
    cwd: Path
    env: Mapping[str, str]
    args: Sequence[str] = ()
    timeout: float = 120  # from each start of Claude Code
    approve: bool = False  # the answer to each permission prompt
    terminal: bool = False  # needs a throwaway home
    show_hooks: bool = True
    turn_timeout: float = math.inf
    any_mode: bool = False  # a terminal may start in the release's own mode, even if that is auto
    hooks_answer_first: bool = False  # it may have PermissionRequest hooks


class Driver:
    """A crash raises CanaryError with the code HOST_STOPPED, and a hang with HOST_TIMEOUT."""

    def __init__(self, start: Start, stream: Stream) -> None:
        self._start = start
        self._stream = stream
        self._process = ExitStack()
        self._resumed = ""  # a resumed session names itself only in its first turn
        self._stderr: list[Tail] = []
        self._file: IO[str] | None = None
        self._session: session.Session | TerminalSession | None = None

    @property
    def session_id(self) -> str:
        return self._running.id or self._resumed

    @property
    def screen(self) -> str:
        """As it is drawn, or was before quitting. A headless run has none."""
        if self._session is None or isinstance(self._session, session.Session):
            return ""
        return self._session.screen

    @property
    def started(self) -> bool:
        return self._session is not None

    @property
    def exit_code(self) -> int | None:
        return self._running.exit_code

    @property
    def stderr(self) -> str:
        """Of all its processes. Read it when the last has ended."""
        return "".join(tail.text() for tail in self._stderr)

    @property
    def settings(self) -> Applied | None:
        """Read it when Claude Code has ended."""
        return self._running.settings

    @property
    def server_tools(self) -> dict[str, list[str]]:
        """Of the servers that had connected when one was last waited for."""
        if isinstance(self._session, session.Session):
            return self._session.server_tools()
        return {}

    def ask_about_settings(self) -> None:
        if isinstance(self._session, session.Session):
            self._session.ask_about_settings()

    def say(self, prompt: str) -> None:
        """Returns when the turn has ended, and the subagents that it started."""
        self._keep(self._running.turn(prompt))

    def wait_for_server(self, name: str) -> str | None:
        """The status that an MCP server settles in; None if there is no such server.

        `name` may be spelt as in the names of its tools.
        """
        self._keep(self._running.wait_for_server(name))
        return self._running.server_status(name)

    def wait_for_screen(self, text: str) -> bool:
        running = self._running
        return not isinstance(running, session.Session) and running.wait_for_screen(text)

    def resume(self) -> None:
        """Quit, and go on with the same conversation in a new process."""
        self._keep(self._running.close())
        if self.exit_code:
            reason = self.stderr.strip() or "it printed no reason"
            message = f"Claude Code quit with exit status {self.exit_code}: {reason}"
            raise CanaryError("HOST_STOPPED", message, unmeasured=True)
        self._resumed = self.session_id
        if not self._stream.model_replies:
            message = "there is no conversation to resume, as no prompt has reached the model"
            raise CanaryError("HOST_FAILED", message, unmeasured=True)
        self._process.close()
        self._stream.restart()
        try:
            self._open([*self._start.args, "--resume", self._resumed])
        except CanaryError as error:
            raise CanaryError(error.code, f"on resume, {error.message}", unmeasured=True) from error

    @contextmanager
    def running(self) -> Iterator[Driver]:
        with self._stream.path.open("w", encoding="ascii") as self._file, self._process:
            self._open(self._start.args)
            yield self
            self._keep(self._running.close())

    @property
    def _running(self) -> session.Session | TerminalSession:
        assert self._session
        return self._session

    def _open(self, args: Sequence[str]) -> None:
        start = self._start
        if start.terminal:
            from claude_canary.host import terminal_start  # a headless run does not pay for it

            typed = terminal_start.conversation(
                start.executable,
                cwd=start.cwd,
                env=start.env,
                args=args,
                timeout=start.timeout,
                turn_timeout=start.turn_timeout,
                approve=start.approve,
                any_mode=start.any_mode,
            )
            self._session = self._process.enter_context(typed)
            self._stderr.append(self._session.stderr)
            return
        headless = session.conversation(
            start.executable,
            cwd=start.cwd,
            env=start.env,
            args=args,
            timeout=start.timeout,
            approve=start.approve,
            show_hooks=start.show_hooks,
            turn_timeout=start.turn_timeout,
        )
        self._session = self._process.enter_context(headless)
        if start.hooks_answer_first:
            self._session.let_hooks_answer_first()
        self._stderr.append(self._session.stderr)

    def _keep(self, events: Iterable[session.Event]) -> None:
        assert self._file
        for event in events:
            self._stream.add(event, self._file)
        self._file.flush()


@contextmanager
def driven(start: Start, stream: Stream) -> Iterator[Driver]:
    with Driver(start, stream).running() as driver:
        yield driver
