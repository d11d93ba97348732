"""HTTP requests that end by a deadline, read a bounded amount and keep their headers within one origin.

Errors carry the codes INVALID_URL, INVALID_HEADER, HTTP_TIMEOUT, HTTP_UNAVAILABLE, HTTP_REDIRECT and HTTP_TOO_LARGE.
They name only a URL's origin, as its path or query may be a secret. A status such as 404 is an answer, not an error.
"""

from __future__ import annotations

import http.client
import re
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote, urljoin, urlsplit

from claude_canary import __version__
from claude_canary.errors import CanaryError
from claude_canary.system.sockets import Origin, TimedSocket, dial, proxy_for

BODY_LIMIT = 16 * 1024 * 1024
HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_HEADER_VALUE = re.compile(r"[\t\x20-\x7e]*")
_MOST_REDIRECTS = 5

# "any" is for downloads: a GET may move to another origin, without the caller's headers and never from https to http.
Redirects = Literal["none", "same-origin", "any"]


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]  # names in lower case
    body: bytes


class Response:
    """An answer whose body is still to be read."""

    def __init__(
        self, url: str, raw: http.client.HTTPResponse, timed: TimedSocket, limit: int
    ) -> None:
        self.url = url
        self.status = raw.status
        self.headers = {name.lower(): value for name, value in raw.getheaders()}
        # it joins them, as a server may send one for each scheme
        if challenges := raw.getheader("WWW-Authenticate"):
            self.headers["www-authenticate"] = challenges
        self._raw = raw
        self._timed = timed
        self._limit = limit

    def wait_until(self, deadline: float) -> None:
        """Move the deadline, a time on the monotonic clock, for a stream that carries one answer after another."""
        self._timed.deadline = deadline

    def chunks(self) -> Iterator[bytes]:
        """The body, as it arrives."""
        size = 0
        while True:
            with _translated(self.url):
                chunk = self._raw.read1(65536)
                if not chunk and self._raw.length:
                    raise http.client.HTTPException("the answer was cut off")
            if not chunk:
                return
            size += len(chunk)
            if size > self._limit:
                message = f"{origin(self.url)} sent more than the limit of {self._limit:,} bytes"
                raise CanaryError("HTTP_TOO_LARGE", message, unmeasured=True)
            yield chunk


def origin(url: str) -> Origin:
    """Refuses what is not a plain http or https URL."""
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna").decode()
        port = parts.port
    except ValueError:
        raise CanaryError("INVALID_URL", "the URL's host or port is malformed") from None
    if parts.scheme not in ("http", "https") or not re.fullmatch(r"[!-~]+", host):
        raise CanaryError(
            "INVALID_URL", "a URL must start with http:// or https:// and name a host"
        )
    if parts.username is not None:
        raise CanaryError("INVALID_URL", "a URL must not hold a user name or password")
    return Origin.of(parts.scheme, host, port)


def request(
    method: str,
    url: str,
    *,
    timeout: float,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    limit: int = BODY_LIMIT,
    redirects: Redirects = "same-origin",
) -> Reply:
    with stream(
        method, url, timeout=timeout, headers=headers, body=body, limit=limit, redirects=redirects
    ) as response:
        return Reply(response.status, response.headers, b"".join(response.chunks()))


@contextmanager
def stream(
    method: str,
    url: str,
    *,
    timeout: float,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    limit: int = BODY_LIMIT,
    redirects: Redirects = "same-origin",
) -> Iterator[Response]:
    """`timeout` covers everything: the name lookup, redirects and the last byte of the body."""
    deadline = time.monotonic() + timeout
    sent = dict(headers or {})
    check_headers(sent)
    for _ in range(_MOST_REDIRECTS + 1):
        with _exchange(method, url, sent, body, deadline) as (raw, timed):
            location = raw.getheader("Location")
            moved = raw.status in (301, 302, 307, 308) or (raw.status == 303 and method == "GET")
            if not (moved and location) or redirects == "none":
                yield Response(url, raw, timed, limit)
                return
        following = _redirected(url, location, may_leave=redirects == "any" and method == "GET")
        if origin(following) != origin(url):
            sent = {}
        url = following
    raise CanaryError(
        "HTTP_REDIRECT",
        f"{origin(url)} redirects more than {_MOST_REDIRECTS} times",
        unmeasured=True,
    )


def check_headers(headers: Mapping[str, str]) -> None:
    for name, value in headers.items():
        if not HEADER_NAME.fullmatch(name):
            raise CanaryError(
                "INVALID_HEADER", "a header's name must be one word, such as X-Api-Key"
            )
        if not _HEADER_VALUE.fullmatch(value):
            raise CanaryError(
                "INVALID_HEADER", f"the value of the header {name} must be one line of ASCII text"
            )


def _redirected(url: str, location: str, may_leave: bool) -> str:
    here = origin(url)
    try:
        following = urljoin(url, location)
        there = origin(following)
    except (ValueError, CanaryError):
        raise CanaryError(
            "HTTP_REDIRECT", f"{here} redirects to an unusable URL", unmeasured=True
        ) from None
    if there != here and (not may_leave or (here.scheme, there.scheme) == ("https", "http")):
        hint = "if you trust that address, use it directly"
        raise CanaryError(
            "HTTP_REDIRECT",
            f"{here} redirects to another origin, {there}",
            hint=hint,
            unmeasured=True,
        )
    return following


@contextmanager
def _exchange(
    method: str, url: str, headers: Mapping[str, str], body: bytes | None, deadline: float
) -> Iterator[tuple[http.client.HTTPResponse, TimedSocket]]:
    server = origin(url)
    parts = urlsplit(url)
    path = parts.path or "/"
    if parts.query:
        path += f"?{parts.query}"
    path = quote(path, safe="!#$%&'()*+,/:;=?@[]~")
    sent = {"Host": server.authority, "User-Agent": f"canary/{__version__}", "Connection": "close"}
    with _translated(url):
        proxy = proxy_for(server)
        connected = dial(server, proxy, deadline)
    if proxy and server.scheme == "http":
        path = f"{server}{path}"
        sent.update(proxy.headers)
    for name, value in headers.items():
        if name.title() in sent:
            name = name.title()  # so that it replaces ours
        sent[name] = value
    timed = TimedSocket(connected, deadline)
    with closing(connected):
        with _translated(url):
            raw = timed.ask(method, path, sent, body)
        with raw:
            yield raw, timed


@contextmanager
def _translated(url: str) -> Iterator[None]:
    try:
        yield
    except (OSError, http.client.HTTPException) as error:
        if isinstance(error, socket.timeout):
            code = "HTTP_TIMEOUT"
            message = f"{origin(url)} did not answer in time"
        else:
            code = "HTTP_UNAVAILABLE"
            message = f"no answer from {origin(url)}: {_reason(error)}"
        raise CanaryError(code, message, unmeasured=True, retryable=True) from error


def _reason(error: Exception) -> str:
    if isinstance(error, OSError):
        return error.strerror or str(error)
    if isinstance(error, http.client.BadStatusLine):
        return "it does not speak HTTP"
    if isinstance(error, http.client.IncompleteRead):
        return "the answer was cut off"
    return str(error)
