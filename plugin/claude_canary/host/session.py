"""A headless conversation with the real Claude Code, a turn at a time."""

from __future__ import annotations

import json
import math
import os
import re
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from claude_canary.errors import CanaryError
from claude_canary.host import applied_settings
from claude_canary.system import processes
from claude_canary.system.files import MIB
from claude_canary.system.redaction import head, tail

if TYPE_CHECKING:
    from claude_canary.host.held_prompts import HeldPrompts

Event = dict[str, Any]

# Prompts go in as JSON, so that one starting with "-" is not taken for a flag.
HEADLESS = ("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
# With these, a permission prompt arrives as an event and waits for our answer.
SHOW_PROMPTS = ("--permission-prompt-tool", "stdio")
# Releases before this one refuse the flag, and report next to no hook.
SHOW_HOOKS = "--include-hook-events"
HOOKS_SHOWN_SINCE = "2.1.89"
NOT_GRANTED = "Permission was asked for and not granted."

EVENT_LIMIT = 16 * MIB
STREAM_LIMIT = 512 * MIB
KEPT_TURN_LIMIT = 64 * MIB
_STDERR_SHOWN = 2000
_SERVER_POLL_SECONDS = 0.05


class Session:
    def __init__(
        self,
        process: subprocess.Popen[bytes],
        expired: threading.Event,
        timeout: float,
        approve: bool,
    ) -> None:
        assert process.stdin and process.stdout
        self.id = ""
        self.turn_timeout = math.inf
        self.holds_prompts = (
            False  # if set, a permission prompt waits until the caller uses `answer`
        )
        self.stderr = processes.Tail(process.stderr)
        self.settings: applied_settings.Applied | None = None  # see `ask_about_settings`
        self._process = process
        self._stdin = process.stdin
        self._stdout = process.stdout
        self._expired = expired
        self._timeout = timeout
        self._approve = approve
        self._held: HeldPrompts | None = None
        self._received = 0
        self._servers: list[Event] = []
        self._agents: set[str] = set()
        self._ended_agents: set[str] = set()  # of those, as their notification may still come
        self._other_tasks: set[str] = set()  # such as a shell, which may never end
        self._delegated = False  # in this turn
        self._reports_state = False

    def say(self, prompt: str) -> list[Event]:
        """Send a prompt or a slash command, and return the events up to the end of its turn."""
        start = self._received
        events = []
        for event in self.turn(prompt):
            if self._received - start > KEPT_TURN_LIMIT:
                raise _broken(f"one turn printed more than {KEPT_TURN_LIMIT // MIB} MiB")
            events.append(event)
        return events

    def turn(self, prompt: str) -> Iterator[Event]:
        """As `say`, but keeping nothing.

        A turn lasts until the subagents that it started have ended too.
        """
        if self.turn_timeout == math.inf:
            yield from self._turn(prompt)
            return
        with processes.deadline(self._process, self.turn_timeout) as expired:
            try:
                yield from self._turn(prompt)
            except CanaryError as error:
                if expired.is_set():
                    raise timed_out(self.turn_timeout, " in a turn") from error
                raise

    def _turn(self, prompt: str) -> Iterator[Event]:
        name = _new_uuid()
        self._send({"type": "user", "uuid": name, "message": {"role": "user", "content": prompt}})
        self._delegated = False
        taken_up = False
        answered = False
        for event in self._events():
            is_result = event.get("type") == "result"
            if event.get("command_uuid") == name and event.get("state") == "started":
                taken_up = True
            if is_result and not answered and taken_up:
                event.pop("origin", None)  # the prompt may have joined a turn that was under way
            yield event
            if is_result:
                self.id = event.get("session_id", self.id)
                # From 2.1.206 a background agent's end starts a turn of its own, and says so.
                answered = answered or "task-notification" not in str(event.get("origin"))
                if event.get("is_error"):
                    return
            if answered and not self._agents and self._ends_the_turn(event):
                return
        raise self._stopped()

    def _ends_the_turn(self, event: Event) -> bool:
        """An agent that has ended may still have its own turn to come, which only `idle` rules out."""
        is_idle = event.get("subtype") == "session_state_changed" and event.get("state") == "idle"
        if self._delegated and self._reports_state and not self._other_tasks:
            return is_idle
        return is_idle or event.get("type") == "result"

    def let_hooks_answer_first(self) -> None:
        from claude_canary.host.held_prompts import HeldPrompts

        self._held = HeldPrompts(lambda prompt: self.answer(prompt, self._approve))

    def answer(self, prompt: Event, approve: bool) -> None:
        self._send({"type": "control_response", "response": _response_to(prompt, approve)})

    def wait_for_server(self, name: str) -> Iterator[Event]:
        """Until an MCP server has connected or failed, with the events that come meanwhile."""
        while True:
            yield from self._ask_about_servers(f" while waiting for the MCP server {name}")
            if self.server_status(name) != "pending":
                return
            time.sleep(_SERVER_POLL_SECONDS)

    def server_statuses(self) -> list[Event]:
        """What Claude Code says of each MCP server now.

        Other events that come meanwhile are dropped.
        """
        for _ in self._ask_about_servers(""):
            pass
        return self._servers

    def server_status(self, name: str) -> str | None:
        """As last heard. None: there is no such server, or the release is too old to say."""
        for server in self._servers:
            if server_key(server["name"]) == server_key(name):
                return str(server["status"])
        return None

    def server_tools(self) -> dict[str, list[str]]:
        """As last heard, by each connected server's key. Those that a rule denies are among them."""
        return {
            server_key(server["name"]): [server_key(tool["name"]) for tool in server["tools"]]
            for server in self._servers
            if server.get("status") == "connected" and server.get("tools")
        }

    def ask_about_settings(self) -> None:
        """Nothing waits for the answer, which is no event. It is in `settings` after `close`."""
        name = applied_settings.REQUEST
        self._send({"type": "control_request", "request_id": name, "request": {"subtype": name}})

    def _ask_about_servers(self, occasion: str) -> Iterator[Event]:
        request = {"subtype": "mcp_status"}
        self._send({"type": "control_request", "request_id": "servers", "request": request})
        for event in self._events():
            if event.get("type") == "control_response":
                answer = event["response"].get("response") or {}
                self._servers = answer.get("mcpServers", [])
                return
            yield event
        raise self._stopped(occasion)

    def close(self) -> Iterator[Event]:
        """Let Claude Code exit by itself, which completes its transcript, and give what
        it still prints.
        """
        with suppress(OSError):
            self._stdin.close()
        yield from self._events()
        self._process.wait()
        if self._expired.is_set():
            raise self._stopped()

    def finish(self) -> None:
        for _ in self.close():
            pass

    @property
    def exit_code(self) -> int | None:
        if self._expired.is_set():
            return None
        return self._process.returncode

    def _send(self, message: Event) -> None:
        # a dead process is reported by the reader, with what it printed
        with suppress(OSError, ValueError):
            self._stdin.write(json.dumps(message).encode() + b"\n")
            self._stdin.flush()

    def _events(self) -> Iterator[Event]:
        while not self._expired.is_set() and (line := self._stdout.readline(EVENT_LIMIT + 1)):
            self._received += len(line)
            if len(line) > EVENT_LIMIT:
                raise _broken(f"one event is over the limit of {EVENT_LIMIT // MIB} MiB")
            if self._received > STREAM_LIMIT:
                raise _broken(f"it is over the limit of {STREAM_LIMIT // MIB} MiB")
            if not line.isspace() and not self._expired.is_set():
                event = _parse(line)
                if _is_about_settings(event):
                    self.settings = applied_settings.read(event["response"].get("response") or {})
                    continue
                self._attend_to(event)
                yield event

    def _attend_to(self, event: Event) -> None:
        subtype = event.get("subtype")
        if self._held:
            self._held.note(event)
        if self._held and is_prompt(event):
            self._held.hold(event)
        elif subtype == "task_started" and event.get("task_type") == "local_agent":
            self._agents.add(str(event.get("task_id")))
            self._ended_agents.discard(str(event.get("task_id")))  # it may have been resumed
            self._delegated = True
        elif subtype == "task_started":
            self._other_tasks.add(str(event.get("task_id")))
        elif subtype == "session_state_changed":
            self._reports_state = True
            # 2.1.179 sends no notification for a background agent that ends within the turn.
            if event.get("state") == "idle":
                self._agents -= self._ended_agents
                self._ended_agents.clear()
        elif subtype == "task_updated" and (event.get("patch") or {}).get("end_time"):
            self._ended_agents.add(str(event.get("task_id")))
        elif subtype == "task_notification":
            self._agents.discard(str(event.get("task_id")))
            self._other_tasks.discard(str(event.get("task_id")))
        elif event.get("type") == "control_request" and not (
            self.holds_prompts and is_prompt(event)
        ):
            self.answer(event, self._approve)

    def _stopped(self, occasion: str = "") -> CanaryError:
        if self._expired.is_set():
            return timed_out(self._timeout, occasion)
        status = self._process.wait()
        reason = tail(self.stderr.text().strip(), _STDERR_SHOWN) or "it printed no reason"
        message = f"Claude Code stopped before the turn ended, with exit status {status}: {reason}"
        return CanaryError("HOST_STOPPED", message, unmeasured=True)


def is_prompt(event: Event) -> bool:
    """Whether Claude Code asks for permission."""
    request = event.get("request")
    return isinstance(request, dict) and request.get("subtype") == "can_use_tool"


def _is_about_settings(event: Event) -> bool:
    response = event.get("response")
    return isinstance(response, dict) and response.get("request_id") == applied_settings.REQUEST


def _response_to(event: Event, approve: bool) -> Event:
    about = {"request_id": event.get("request_id")}
    if not is_prompt(event):
        return {**about, "subtype": "error", "error": "Canary answers only permission prompts"}
    answer = {"behavior": "deny", "message": NOT_GRANTED}
    if approve:
        answer = {"behavior": "allow", "updatedInput": event["request"].get("input", {})}
    return {**about, "subtype": "success", "response": answer}


def timed_out(seconds: float, occasion: str) -> CanaryError:
    message = f"Claude Code timed out after {seconds:g} s{occasion}"
    return CanaryError("HOST_TIMEOUT", message, unmeasured=True)


def server_key(name: str) -> str:
    """An MCP server's name as it stands in the names of its tools."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def _new_uuid() -> str:
    """Loading the uuid module would cost each run a few milliseconds."""
    digits = os.urandom(15).hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[12:15]}-8{digits[15:18]}-{digits[18:]}"


def _parse(line: bytes) -> Event:
    with suppress(ValueError, RecursionError):
        event = json.loads(line.decode(errors="replace"))
        if isinstance(event, dict):
            return event
    raise _broken(
        f"this line is not a JSON event: {head(line.decode(errors='replace').strip(), 200)}"
    )


def _broken(reason: str) -> CanaryError:
    return CanaryError(
        "BROKEN_STREAM", f"Claude Code's event stream is broken: {reason}", unmeasured=True
    )


def _end_leftovers(process: subprocess.Popen[bytes]) -> None:
    """One that inherited the pipe would keep the stream open after Claude Code has gone."""
    process.wait()
    processes.kill_tree(process)


@contextmanager
def conversation(
    executable: Path,
    *,
    cwd: Path,
    env: Mapping[str, str],
    args: Sequence[str] = (),
    timeout: float = 120,
    approve: bool = False,
    show_hooks: bool = True,
    turn_timeout: float = math.inf,
) -> Iterator[Session]:
    """With SHOW_PROMPTS among the arguments, each permission prompt is refused, unless
    `approve` is set.
    """
    argv = [str(executable), *HEADLESS]
    if show_hooks:
        argv.append(SHOW_HOOKS)
    argv += args
    env = {**env, "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS": "1"}
    with (
        processes.started(argv, env=env, cwd=cwd) as process,
        processes.deadline(process, timeout) as expired,
    ):
        assert process.stdout
        threading.Thread(target=_end_leftovers, args=[process], daemon=True).start()
        with process.stdout:
            session = Session(process, expired, timeout, approve)
            session.turn_timeout = turn_timeout
            yield session
            session.finish()
