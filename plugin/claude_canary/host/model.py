"""The scripted model: a small Messages API on loopback that keeps every request."""

from __future__ import annotations

import json
import socket
import threading
import uuid
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from claude_canary.host.requests import AGENT_TOOLS, Request
from claude_canary.host.script import Reply, Responder

REQUEST_LIMIT = 64 * 1024 * 1024
KEPT_LIMIT = 512 * 1024 * 1024  # of all requests: a Stop hook that always blocks would otherwise fill the memory
_BYTES_PER_TOKEN = 4


class ScriptedModel(ThreadingTCPServer):
    """Serves from `with` to its end, at `url`."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, responder: Responder) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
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
        socket.create_connection(("127.0.0.1", self.server_address[1])).close()  # wakes the listener at once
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


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:  # Claude Code hangs up when it exits or is killed
            return

    def do_POST(self) -> None:
        path = self.path.partition("?")[0]
        try:
            size = int(self.headers.get("Content-Length", ""))
            if not 0 <= size <= REQUEST_LIMIT:
                raise ValueError(f"a request may hold {REQUEST_LIMIT} bytes")
            self.server.received += size
            if self.server.received > KEPT_LIMIT:
                raise ValueError(f"the scripted model keeps at most {KEPT_LIMIT} bytes of requests")
            body = json.loads(self.rfile.read(size))
            if not isinstance(body, dict):
                raise ValueError("the body is not a JSON object")
        except ValueError as error:
            return self._refuse(400, str(error))  # unlike a 5xx, Claude Code does not retry this for a minute
        if path.endswith("/v1/messages/count_tokens"):
            return self._send(200, "application/json", json.dumps({"input_tokens": size // _BYTES_PER_TOKEN}))
        if not path.endswith("/v1/messages"):
            return self.do_GET()
        reply = self.server.answer(Request(body, self.headers.get("x-claude-code-agent-id")))
        message = _message(reply, body.get("model"), size)
        if not body.get("stream"):
            return self._send(200, "application/json", json.dumps(message))
        events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in _events(message))
        return self._send(200, "text/event-stream", "".join(events))

    def do_GET(self) -> None:
        self._refuse(404, "the scripted model serves only /v1/messages")

    def do_HEAD(self) -> None:
        self._send(404, "text/plain", "")

    def log_message(self, format: str, *args: Any) -> None:
        """Stay off the user's terminal."""

    def _refuse(self, status: int, message: str) -> None:
        self.close_connection = True
        error = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
        self._send(status, "application/json", json.dumps(error))

    def _send(self, status: int, content_type: str, text: str) -> None:
        data = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


def _message(reply: Reply, model: object, request_size: int) -> dict[str, Any]:
    content: list[dict[str, Any]] = [{"type": "text", "text": reply.text}] if reply.text or not reply.calls else []
    for call in reply.calls:
        content.append({"type": "tool_use", "id": _id("toolu"), "name": call.name, "input": dict(call.input)})
    usage = {
        "input_tokens": request_size // _BYTES_PER_TOKEN,
        "output_tokens": len(json.dumps(content)) // _BYTES_PER_TOKEN,
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": 0,
        **reply.usage,
    }
    return {
        "id": _id("msg"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": "tool_use" if reply.calls else "end_turn",
        "stop_sequence": None,
        "usage": usage,
    }


def _id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def _events(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            start, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            start = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": message["usage"]}
    yield {"type": "message_stop"}
