"""The Messages API as the scripted model speaks it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from socketserver import StreamRequestHandler
from typing import TYPE_CHECKING, Any, NamedTuple

from claude_canary.host.requests import BYTES_PER_TOKEN, Request
from claude_canary.host.script import Reply

if TYPE_CHECKING:
    from claude_canary.host.model import ScriptedModel

REQUEST_LIMIT = 64 * 1024 * 1024
# Of all requests: a Stop hook that always blocks would otherwise fill the memory.
KEPT_LIMIT = 512 * 1024 * 1024
_LINE_LIMIT = 65536
_HEADER_LIMIT = 200


class _Response(NamedTuple):
    status: int
    content_type: str
    body: str


class Handler(StreamRequestHandler):
    """Just enough HTTP for Claude Code: loading http.server would add a tenth to a whole
    scripted run.
    """

    server: ScriptedModel
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # Claude Code hangs up when it exits or is killed
            while line := self._line():
                method, _, target = line.partition(" ")
                path = re.split("[? ]", target)[0]
                response = self._respond(method, path, self._headers())
                self._write(response, with_body=method != "HEAD")
                if response.status != 200:
                    return

    def _line(self) -> str:
        return self.rfile.readline(_LINE_LIMIT).decode("latin-1").strip()

    def _headers(self) -> dict[str, str]:
        headers = {}
        for line in islice(iter(self._line, ""), _HEADER_LIMIT):
            name, _, value = line.partition(":")
            headers[name.lower()] = value.strip()
        return headers

    def _write(self, response: _Response, with_body: bool) -> None:
        body = response.body.encode()
        connection = "keep-alive" if response.status == 200 else "close"
        data = (
            f"HTTP/1.1 {response.status} Scripted\r\n"
            f"Content-Type: {response.content_type}\r\n"
            f"Content-Length: {len(body)}\r\n"
            f"Connection: {connection}\r\n\r\n"
        ).encode()
        if with_body:
            data += body
        self.wfile.write(data)

    def _respond(self, method: str, path: str, headers: Mapping[str, str]) -> _Response:
        if method != "POST":
            return _not_found()
        try:
            size = int(headers.get("content-length", "0"))
            body = self._body(size)
        except ValueError as error:
            # Unlike a 5xx, Claude Code does not retry this for a minute.
            return _refusal(400, str(error))
        if path.endswith("/v1/messages/count_tokens"):
            return _json(200, {"input_tokens": size // BYTES_PER_TOKEN})
        if not path.endswith("/v1/messages"):
            return _not_found()
        betas = re.findall(r"[^,\s]+", headers.get("anthropic-beta", ""))
        agent = headers.get("x-claude-code-agent-id")
        request = Request(body, agent, betas=tuple(sorted(betas)), size=size)
        message = _message(self.server.answer(request), request)
        if not body.get("stream"):
            return _json(200, message)
        return _Response(200, "text/event-stream", "".join(map(_sent, _events(message))))

    def _body(self, size: int) -> dict[str, Any]:
        if not 0 <= size <= REQUEST_LIMIT:
            raise ValueError(f"a request may hold {REQUEST_LIMIT} bytes")
        data = self.rfile.read(size)
        self.server.received += size
        if self.server.keep and self.server.received > KEPT_LIMIT:
            raise ValueError(f"the scripted model keeps at most {KEPT_LIMIT} bytes of requests")
        body = json.loads(data)
        if not isinstance(body, dict):
            raise ValueError("the body is not a JSON object")
        return body


def _json(status: int, value: object) -> _Response:
    return _Response(status, "application/json", json.dumps(value))


def _not_found() -> _Response:
    return _refusal(404, "the scripted model serves only /v1/messages")


def _refusal(status: int, message: str) -> _Response:
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
    return _json(status, error)


def _message(reply: Reply, request: Request) -> dict[str, Any]:
    content: list[dict[str, Any]] = []
    if reply.text or not reply.calls:
        content.append({"type": "text", "text": reply.text})
    for call in reply.calls:
        use = {"type": "tool_use", "id": _id("toolu"), "name": call.name, "input": dict(call.input)}
        content.append(use)
    usage = {
        "input_tokens": request.size // BYTES_PER_TOKEN,
        "output_tokens": len(json.dumps(content)) // BYTES_PER_TOKEN,
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": 0,
        **reply.usage,
    }
    return {
        "id": _id("msg"),
        "type": "message",
        "role": "assistant",
        "model": request.body.get("model"),
        "content": content,
        "stop_reason": "tool_use" if reply.calls else "end_turn",
        "stop_sequence": None,
        "usage": usage,
    }


def _id(prefix: str) -> str:
    return f"{prefix}_{os.urandom(12).hex()}"


def _sent(event: dict[str, Any]) -> str:
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"


def _events(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            start = {**block, "text": ""}
            delta = {"type": "text_delta", "text": block["text"]}
        else:
            start = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": message["usage"]}
    yield {"type": "message_stop"}
