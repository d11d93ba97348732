"""The scripted model: a small Messages API on loopback that keeps every request."""

from __future__ import annotations

import socket
import threading
from socketserver import ThreadingTCPServer

from claude_canary.host.messages_api import Handler
from claude_canary.host.requests import AGENT_TOOLS, Request
from claude_canary.host.script import Reply, Responder


class ScriptedModel(ThreadingTCPServer):
    """Serves from `with` to its end, at `url`."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, responder: Responder) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests: list[Request] = []
        self.received = 0
        self._responder = responder
        self._delegated: set[str] = set()
        self._turn = threading.Lock()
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
            if not request.agent and request.opening in self._delegated:
                request = Request(request.body, "unnamed")  # before 2.1.140 only its prompt marks a subagent
            self.requests.append(request)
            reply = self._responder(request)
            self._delegated.update(str(call.input.get("prompt")) for call in reply.calls if call.name in AGENT_TOOLS)
            if not request.agent:
                self._delegated.discard(request.opening)
            return reply
