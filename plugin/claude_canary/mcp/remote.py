"""The two transports over HTTP: Streamable HTTP, and the older HTTP+SSE."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from urllib.parse import urljoin

from claude_canary.errors import CanaryError
from claude_canary.mcp.events import Event, events_in
from claude_canary.mcp.oauth import refusals
from claude_canary.mcp.oauth.refusals import Challenge
from claude_canary.mcp.targets import Remote, secrets_of
from claude_canary.mcp.wire import (
    Json,
    Message,
    Messages,
    Meter,
    messages_in,
    timed_out,
    unavailable,
)
from claude_canary.system import http

_POSTED = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
_LISTENING = {"Accept": "text/event-stream"}
_GOODBYE_SECONDS = 1
_WAYS_IN = "log in with `canary mcp-login TARGET`, or give --client-id-env or --bearer-env"

Headers = Mapping[str, str]
_Request = AbstractContextManager[http.Response]


class Streamable:
    """A POST for each message. A refusal comes back as an error with a `refused_status`."""

    name = "http"

    def __init__(self, target: Remote, meter: Meter, deadline: float) -> None:
        self._target = target
        self._meter = meter
        self._deadline = deadline
        self._session: dict[str, str] = {}
        self._opened: dict[str, Headers] = {}  # each session, and the headers last used with it

    def exchange(self, request: Json, headers: Headers, until: float) -> Messages:
        if request["method"] == "initialize":
            self._session = {}
        with _translated(request["method"]), ExitStack() as streams:
            response = streams.enter_context(self._post(request, headers, until))
            self._note_session(response, request, headers)
            if response.status == 200 and _is_stream(response):
                yield from self._resuming(response, streams, headers, until)
            else:
                yield from self._whole_body(response, request)

    def send(self, message: Json, headers: Headers, until: float) -> None:
        method = message.get("method", "a reply")
        with _translated(method), self._post(message, headers, until) as response:
            _refuse_outage(response)

    def close(self) -> None:
        until = min(self._deadline, time.monotonic() + _GOODBYE_SECONDS)
        for session, headers in self._opened.items():
            sent = {**headers, "Mcp-Session-Id": session}
            with suppress(CanaryError), self._open("DELETE", sent, until):
                pass

    def _note_session(self, response: http.Response, request: Json, headers: Headers) -> None:
        given = response.headers.get("mcp-session-id")
        if given and request["method"] == "initialize":
            self._session = {"Mcp-Session-Id": given}
        if self._session:
            self._opened[self._session["Mcp-Session-Id"]] = headers
        elif given:  # the Python SDK opens a session even for a request that it refuses
            self._opened[given] = {}

    def _whole_body(self, response: http.Response, request: Json) -> list[Message]:
        _refuse_outage(response)
        messages = messages_in(b"".join(map(self._meter.counted, response.chunks())))
        errors = [message.body["error"] for message in messages if message.body.get("error")]
        if response.status == 200 and messages and not errors:
            content_type = response.headers.get("content-type", "none")
            if "application/json" in content_type.lower():
                return messages
            return [message._replace(wrong_content_type=content_type) for message in messages]
        errors.append({"message": f"HTTP {response.status} without an MCP message"})
        expired = response.status == 404 and bool(self._session)
        return [Message({"id": request["id"], "error": errors[0]}, response.status, expired)]

    def _resuming(
        self,
        response: http.Response,
        streams: ExitStack,
        headers: Headers,
        until: float,
    ) -> Messages:
        """A legacy server may end a stream early, for us to come back with the last event's id."""
        last_id = None
        pause = 1.0
        while response.status == 200 and _is_stream(response):
            for event in _until_dropped(response, self._meter):
                last_id = event.id or last_id
                pause = event.retry_seconds or pause
                yield from messages_in(event.data)
            streams.close()
            if last_id is None or "Mcp-Method" in headers:
                return
            time.sleep(max(0, min(pause, until - time.monotonic())))
            resumed = {**headers, **_LISTENING, "Last-Event-ID": last_id}
            response = streams.enter_context(self._open("GET", resumed, until))

    def _post(self, message: Json, headers: Headers, until: float) -> _Request:
        return self._open("POST", {**headers, **_POSTED}, until, json.dumps(message).encode())

    def _open(
        self,
        method: str,
        headers: Headers,
        until: float,
        body: bytes | None = None,
    ) -> _Request:
        sent = {**self._session, **headers}
        return _request(self._target, method, self._target.url, sent, until, self._meter, body)


class Sse:
    """One GET stream carries every answer, and names the endpoint that takes our messages."""

    name = "sse"

    def __init__(self, target: Remote, meter: Meter, until: float) -> None:
        self._target = target
        self._meter = meter
        with _translated("the request for its event stream"), ExitStack() as stream:
            opening = _request(target, "GET", target.url, _LISTENING, until, meter)
            self._response = stream.enter_context(opening)
            _refuse_outage(self._response)
            status = self._response.status
            if status != 200 or not _is_stream(self._response):
                message = f"the URL opens no event stream (HTTP {status})"
                raise unavailable(message, httpStatus=status)
            self._events = _until_dropped(self._response, meter)
            self._endpoint = self._read_endpoint()
            self._stream = stream.pop_all()

    def exchange(self, request: Json, headers: Headers, until: float) -> Messages:
        self.send(request, headers, until)
        self._response.wait_until(until)
        with _translated(request["method"]):
            for event in self._events:
                yield from messages_in(event.data)
        method = request["method"]
        raise unavailable(f"the server closed its event stream before it answered {method}")

    def send(self, message: Json, headers: Headers, until: float) -> None:
        method = message.get("method", "a reply")
        sent = {**headers, **_POSTED}
        body = json.dumps(message).encode()
        posting = _request(self._target, "POST", self._endpoint, sent, until, self._meter, body)
        with _translated(method), posting as reply:
            _refuse_outage(reply)
            if reply.status >= 300:
                refusal = f"the server refused {method} with HTTP {reply.status}"
                raise unavailable(refusal, httpStatus=reply.status)

    def close(self) -> None:
        self._stream.close()

    def _read_endpoint(self) -> str:
        for event in self._events:
            if event.name == "endpoint":
                written = event.data.decode(errors="replace").strip()
                with suppress(ValueError, CanaryError):
                    endpoint = urljoin(self._response.url, written)
                    if http.origin(endpoint) == http.origin(self._target.url):
                        return endpoint
                raise unavailable(
                    "Canary refuses the server's endpoint, which is on another origin"
                )
        raise unavailable("the server's event stream named no endpoint")


@contextmanager
def _request(
    target: Remote,
    method: str,
    url: str,
    headers: Headers,
    until: float,
    meter: Meter,
    body: bytes | None = None,
) -> Iterator[http.Response]:
    """Every request to a server is made here, with the target's own headers and its token.

    A refused request has not run, so it is sent again with a new token: once after a 401, and once
    after a 403.
    """
    renewed_after: set[int] = set()
    while True:
        sent = {**target.headers, **_authorization(target, until), **headers}
        with http.stream(
            method,
            url,
            timeout=until - time.monotonic(),
            headers=sent,
            body=body,
            limit=2 * meter.limit,
        ) as response:
            if response.status not in refusals.STATUSES or method == "DELETE":
                yield response
                return
            header = response.headers.get("www-authenticate", "")
        challenge = refusals.challenge_in(response.status, header)
        if challenge.status in renewed_after or not _renewed(target, challenge, until):
            raise refusals.refused(challenge, _advice(target, challenge), secrets_of(target))
        renewed_after.add(challenge.status)


def _authorization(target: Remote, until: float) -> Headers:
    if target.tokens and (token := target.tokens.token(until)):
        return {"Authorization": f"Bearer {token}"}
    return {}


def _renewed(target: Remote, challenge: Challenge, until: float) -> bool:
    if target.tokens is None:
        return False
    try:
        return target.tokens.renew(challenge, until)
    except CanaryError as error:
        if error.code != refusals.UNAUTHORIZED:
            raise
        refusal = refusals.refused(challenge, _advice(target, challenge), secrets_of(target))
        refusal.message += f"; {error.message}"
        refusal.hint = error.hint or refusal.hint
        refusal.details.update(error.details)
        raise refusal from error


def _advice(target: Remote, challenge: Challenge) -> str:
    if target.tokens:
        return target.tokens.advice(challenge)
    if "authorization" in map(str.lower, target.headers):
        return "check the token that is given, or leave it out and use `canary mcp-login TARGET`"
    return _WAYS_IN


def _is_stream(response: http.Response) -> bool:
    return response.headers.get("content-type", "").lower().startswith("text/event-stream")


def _until_dropped(response: http.Response, meter: Meter) -> Iterator[Event]:
    try:
        yield from events_in(map(meter.counted, response.chunks()))
    except CanaryError as error:
        if error.code != "HTTP_UNAVAILABLE":
            raise


def _refuse_outage(response: http.Response) -> None:
    """These come from a limit or a fault, and say nothing of what the server speaks."""
    status = response.status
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
