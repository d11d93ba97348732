"""The Messages API as the scripted model speaks it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from socketserver import StreamRequestHandler
from typing import TYPE_CHECKING, Any

from claude_canary.host.requests import Request
from claude_canary.host.script import Reply

if TYPE_CHECKING:
    from claude_canary.host.model import ScriptedModel

REQUEST_LIMIT = 64 * 1024 * 1024
KEPT_LIMIT = 512 * 1024 * 1024  # of all requests: a Stop hook that always blocks would otherwise fill the memory
_LINE_LIMIT = 65536
_HEADER_LIMIT = 200
_BYTES_PER_TOKEN = 4

_Response = tuple[int, str, str]  # status, content type, body


class Handler(StreamRequestHandler):
    """Just enough HTTP for Claude Code: loading http.server would add a tenth to a whole scripted run."""

    server: ScriptedModel
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # Claude Code hangs up when it exits or is killed
            while line := self._line():
                method, _, target = line.partition(" ")
                fields = (header.partition(":") for header in islice(iter(self._line, ""), _HEADER_LIMIT))
                headers = {name.lower(): value.strip() for name, _, value in fields}
                status, content_type, text = self._respond(method, re.split("[? ]", target)[0], headers)
                data, ending = text.encode(), "keep-alive" if status == 200 else "close"
                head = f"HTTP/1.1 {status} Scripted\r\nContent-Type: {content_type}\r\nContent-Length: {len(data)}\r\n"
                self.wfile.write(f"{head}Connection: {ending}\r\n\r\n".encode() + (b"" if method == "HEAD" else data))
                if status != 200:
                    return

    def _line(self) -> str:
        return self.rfile.readline(_LINE_LIMIT).decode("latin-1").strip()

    def _respond(self, method: str, path: str, headers: Mapping[str, str]) -> _Response:
        try:
            size = int(headers.get("content-length", "0"))
            body = self._body(size) if method == "POST" else {}
        except ValueError as error:
            return _refusal(400, str(error))  # unlike a 5xx, Claude Code does not retry this for a minute
        if method == "POST" and path.endswith("/v1/messages/count_tokens"):
            return 200, "application/json", json.dumps({"input_tokens": size // _BYTES_PER_TOKEN})
        if method != "POST" or not path.endswith("/v1/messages"):
            return _refusal(404, "the scripted model serves only /v1/messages")
        reply = self.server.answer(Request(body, headers.get("x-claude-code-agent-id")))
        message = _message(reply, body.get("model"), size)
        if not body.get("stream"):
            return 200, "application/json", json.dumps(message)
        events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in _events(message))
        return 200, "text/event-stream", "".join(events)

    def _body(self, size: int) -> dict[str, Any]:
        if not 0 <= size <= REQUEST_LIMIT:
            raise ValueError(f"a request may hold {REQUEST_LIMIT} bytes")
        data = self.rfile.read(size)
        self.server.received += size
        if self.server.received > KEPT_LIMIT:
            raise ValueError(f"the scripted model keeps at most {KEPT_LIMIT} bytes of requests")
        body = json.loads(data)
        if not isinstance(body, dict):
            raise ValueError("the body is not a JSON object")
        return body


def _refusal(status: int, message: str) -> _Response:
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
    return status, "application/json", json.dumps(error)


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
    return f"{prefix}_{os.urandom(12).hex()}"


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
