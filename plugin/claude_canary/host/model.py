"""The scripted model: a small Messages API on loopback that keeps every request."""

from __future__ import annotations

import json
import socket
import threading
from collections.abc import Callable
from socketserver import ThreadingTCPServer
from typing import Any

from claude_canary.host.messages_api import Handler
from claude_canary.host.requests import AGENT_TOOLS, UNNAMED_AGENT, Request, texts
from claude_canary.host.script import Reply, Responder

_DEFAULT_AGENT = "general-purpose"
_REPEATED = ("tools", "system", "messages")
PATIENCE_SECONDS = 60


class ScriptedModel(ThreadingTCPServer):
    """Serves from `with` to its end, at `url`."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(
        self,
        responder: Responder,
        keep: bool = True,
        is_due: Callable[[Request], bool] = lambda _: True,
    ) -> None:
        """Without `keep`, only the responder sees the requests, and memory does not grow.

        A request that is not due waits a while for others to be answered.
        """
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests: list[Request] = []
        self.keep = keep
        self.received = 0
        self._responder = responder
        self._delegations = _Delegations()
        self._parts = _Parts()
        self._is_due = is_due
        self._turn = threading.Condition()
        self._open = True
        self._listener = threading.Thread(target=self._listen, daemon=True)

    def __enter__(self) -> ScriptedModel:
        self._listener.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._open = False
        with socket.socket() as knock:  # wakes the listener at once
            knock.connect(self.server_address)
        self._listener.join()
        self.server_close()

    def _listen(self) -> None:
        while self._open:
            self.handle_request()

    def answer(self, request: Request) -> Reply:
        with self._turn:
            request = self._delegations.attributed(request)
            self._turn.wait_for(lambda: self._is_due(request), PATIENCE_SECONDS)
            if self.keep:
                request = request._replace(body=self._parts.shared(request.body))
                self.requests.append(request)
            reply = self._responder(request)
            self._delegations.note(request, reply)
            self._turn.notify_all()
            return reply


class _Parts:
    """Each request repeats the conversation. Equal parts are kept once, or memory would grow with its square."""

    def __init__(self) -> None:
        # `==` would not see the order of keys, as the prompt cache does
        self._by_text: dict[str, Any] = {}

    def shared(self, body: dict[str, Any]) -> dict[str, Any]:
        lists = {key: body[key] for key in _REPEATED if isinstance(body.get(key), list)}
        return {**body, **{key: list(map(self._known, parts)) for key, parts in lists.items()}}

    def _known(self, part: Any) -> Any:
        return self._by_text.setdefault(json.dumps(part), part)


class _Delegations:
    """Tells which Agent call a subagent's request comes from. Only the prompt links the two."""

    def __init__(self) -> None:
        self._types_by_prompt: dict[str, set[str]] = {}
        self._types_by_agent: dict[str, str | None] = {}

    def note(self, request: Request, reply: Reply) -> None:
        started: dict[str, set[str]] = {}
        for call in reply.calls:
            if call.name in AGENT_TOOLS:
                agent_type = str(call.input.get("subagent_type") or _DEFAULT_AGENT)
                started.setdefault(str(call.input.get("prompt")), set()).add(agent_type)
        self._types_by_prompt.update(started)
        if not request.agent:
            self._types_by_prompt.pop(request.opening, None)

    def attributed(self, request: Request) -> Request:
        if request.agent:
            if request.agent not in self._types_by_agent:
                self._types_by_agent[request.agent] = self._type_of(request)
            return request._replace(agent_type=self._types_by_agent[request.agent])
        if request.opening in self._types_by_prompt:
            return request._replace(agent=UNNAMED_AGENT, agent_type=self._type_of(request))
        return request

    def _type_of(self, request: Request) -> str | None:
        """None also where one reply gave the same prompt to agents of two types."""
        types: set[str] = set()
        for text in texts(request.messages[:1]):
            types |= self._types_by_prompt.get(text.removesuffix("\n"), set())
            types |= self._types_by_prompt.get(text, set())
        if len(types) == 1:
            return types.pop()
        return None
