"""The two transports over HTTP: Streamable HTTP, and the older HTTP+SSE."""

from __future__ import annotations

import json
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urljoin

from claude_canary.errors import CanaryError
from claude_canary.mcp.events import Event, events_in
from claude_canary.mcp.targets import Remote
from claude_canary.mcp.wire import Json, Meter, messages_in, timed_out, unavailable
from claude_canary.system import http

_POSTED = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
_LISTENING = {"Accept": "text/event-stream"}
_GOODBYE_SECONDS = 1


class Streamable:
    """A POST for each message. A refusal comes back as an error message that also has `httpStatus`."""

    name = "http"

    def __init__(self, target: Remote, meter: Meter, deadline: float) -> None:
        self._target = target
        self._meter = meter
        self._deadline = deadline
        self._session: dict[str, str] = {}
        self._opened: dict[str, Mapping[str, str]] = {}  # session id -> the headers that it was last used with

    def exchange(self, request: Json, headers: Mapping[str, str], until: float) -> Generator[Json, None, None]:
        if request["method"] == "initialize":
            self._session = {}
        with _translated(request["method"]), ExitStack() as streams:
            response = streams.enter_context(self._post(request, headers, until))
            self._note_session(response, request, headers)
            if response.status == 200 and _is_stream(response):
                yield from self._resuming(response, streams, headers, until)
            else:
                yield from self._whole_body(response, request)

    def send(self, message: Json, headers: Mapping[str, str], until: float) -> None:
        with _translated(message.get("method", "a reply")), self._post(message, headers, until) as response:
            _refuse_outage(response)

    def close(self) -> None:
        until = min(self._deadline, time.monotonic() + _GOODBYE_SECONDS)
        for session, headers in self._opened.items():
            with suppress(CanaryError), self._open("DELETE", {**headers, "Mcp-Session-Id": session}, until):
                pass

    def _note_session(self, response: http.Response, request: Json, headers: Mapping[str, str]) -> None:
        given = response.headers.get("mcp-session-id")
        if given and request["method"] == "initialize":
            self._session = {"Mcp-Session-Id": given}
        # The Python SDK opens a session even for a request that it refuses, and keeps it until told otherwise.
        if session := self._session.get("Mcp-Session-Id") or given:
            self._opened[session] = headers if self._session else {}

    def _whole_body(self, response: http.Response, request: Json) -> list[Json]:
        _refuse_outage(response)
        messages = messages_in(b"".join(map(self._meter.counted, response.chunks())))
        errors = [message["error"] for message in messages if message.get("error")]
        if response.status == 200 and messages and not errors:
            return messages
        error = errors[0] if errors else {"message": f"HTTP {response.status} without an MCP message"}
        expired = response.status == 404 and bool(self._session)
        return [{"id": request["id"], "error": error, "httpStatus": response.status, "sessionExpired": expired}]

    def _resuming(
        self, response: http.Response, streams: ExitStack, headers: Mapping[str, str], until: float
    ) -> Iterator[Json]:
        """A legacy server may end a stream early, for the client to come back with the last event's id."""
        last_id, pause = None, 1.0
        while response.status == 200 and _is_stream(response):
            for event in _until_dropped(response, self._meter):
                last_id, pause = event.id or last_id, event.retry_seconds or pause
                yield from messages_in(event.data)
            streams.close()
            if last_id is None or "Mcp-Method" in headers:
                return
            time.sleep(max(0, min(pause, until - time.monotonic())))
            resumed = {**headers, **_LISTENING, "Last-Event-ID": last_id}
            response = streams.enter_context(self._open("GET", resumed, until))

    @contextmanager
    def _post(self, message: Json, headers: Mapping[str, str], until: float) -> Iterator[http.Response]:
        with self._open("POST", {**headers, **_POSTED}, until, json.dumps(message).encode()) as response:
            yield response

    @contextmanager
    def _open(
        self, method: str, headers: Mapping[str, str], until: float, body: bytes | None = None
    ) -> Iterator[http.Response]:
        sent = {**self._target.headers, **self._session, **headers}
        left, limit = until - time.monotonic(), 2 * self._meter.limit
        with http.stream(method, self._target.url, timeout=left, headers=sent, body=body, limit=limit) as response:
            yield response


class Sse:
    """One GET stream carries every answer, and names the endpoint that takes our messages."""

    name = "sse"

    def __init__(self, target: Remote, meter: Meter, until: float) -> None:
        self._target = target
        headers, left = {**target.headers, **_LISTENING}, until - time.monotonic()
        with _translated("the request for its event stream"), ExitStack() as stream:
            opening = http.stream("GET", target.url, timeout=left, headers=headers, limit=2 * meter.limit)
            self._response = stream.enter_context(opening)
            _refuse_outage(self._response)
            if self._response.status != 200 or not _is_stream(self._response):
                status = self._response.status
                raise unavailable(f"the URL opens no event stream (HTTP {status})", httpStatus=status)
            self._events = _until_dropped(self._response, meter)
            self._endpoint = self._read_endpoint()
            self._stream = stream.pop_all()

    def exchange(self, request: Json, headers: Mapping[str, str], until: float) -> Generator[Json, None, None]:
        self.send(request, headers, until)
        self._response.wait_until(until)
        with _translated(request["method"]):
            for event in self._events:
                yield from messages_in(event.data)
        raise unavailable(f"the server closed its event stream before it answered {request['method']}")

    def send(self, message: Json, headers: Mapping[str, str], until: float) -> None:
        method, sent = message.get("method", "a reply"), {**self._target.headers, **headers, **_POSTED}
        left, body = until - time.monotonic(), json.dumps(message).encode()
        with _translated(method), http.stream("POST", self._endpoint, timeout=left, headers=sent, body=body) as reply:
            _refuse_outage(reply)
            if reply.status >= 300:
                raise unavailable(f"the server refused {method} with HTTP {reply.status}", httpStatus=reply.status)

    def close(self) -> None:
        self._stream.close()

    def _read_endpoint(self) -> str:
        for event in self._events:
            if event.name == "endpoint":
                with suppress(ValueError, CanaryError):
                    endpoint = urljoin(self._response.url, event.data.decode(errors="replace").strip())
                    if http.origin(endpoint) == http.origin(self._target.url):
                        return endpoint
                raise unavailable("the server wants its messages sent to another origin, which Canary refuses")
        raise unavailable("the server's event stream named no endpoint")


def _is_stream(response: http.Response) -> bool:
    return response.headers.get("content-type", "").lower().startswith("text/event-stream")


def _until_dropped(response: http.Response, meter: Meter) -> Iterator[Event]:
    try:
        yield from events_in(map(meter.counted, response.chunks()))
    except CanaryError as error:
        if error.code != "HTTP_UNAVAILABLE":
            raise


def _refuse_outage(response: http.Response) -> None:
    """These say nothing about the revision or transport that the server speaks, so no other is tried."""
    status = response.status
    if status in (401, 403):
        hint = "give a token with --bearer-env VAR or --header-env Name=VAR, or check the one given"
        raise unavailable(f"the server refused access with HTTP {status}", hint, httpStatus=status)
    if status == 429 or status >= 500:
        raise unavailable(f"the server answered HTTP {status}", httpStatus=status)


@contextmanager
def _translated(method: str) -> Iterator[None]:
    try:
        yield
    except CanaryError as error:
        if error.code == "HTTP_TIMEOUT":
            raise timed_out(method) from error
        if error.code.startswith("TARGET_"):
            raise
        raise unavailable(error.message, error.hint) from error
