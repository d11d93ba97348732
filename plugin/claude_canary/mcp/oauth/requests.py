"""Requests for OAuth's JSON documents, which go only where they cannot be overheard."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.mcp.oauth.refusals import login_unavailable
from claude_canary.mcp.wire import Json, mapping
from claude_canary.system import http

_SIZE_LIMIT = 1024 * 1024


class Answer(NamedTuple):
    status: int
    document: Json  # empty if the body is no JSON object

    def text(self, key: str) -> str | None:
        value = self.document.get(key)
        if value and isinstance(value, str):
            return value
        return None


def get(url: str, until: float) -> Answer:
    return _ask("GET", url, {}, None, until, "same-origin")


def post(url: str, headers: Mapping[str, str], body: str, until: float) -> Answer:
    """No redirect is followed, as the body holds a secret."""
    return _ask("POST", url, headers, body.encode(), until, "none")


def secure(url: str, what: str, server_url: str) -> str:
    """Only a server on this machine may send us to an address on this machine."""
    try:
        origin = http.origin(url)
    except CanaryError:
        raise login_unavailable(f"{what} is not an http or https URL") from None
    if origin.is_loopback and not http.origin(server_url).is_loopback:
        raise login_unavailable(f"{what} is on this machine, {origin}, and the server is not")
    if origin.scheme != "https" and not origin.is_loopback:
        raise login_unavailable(f"{what} is at {origin}, and OAuth needs https beyond loopback")
    return url


def _ask(
    method: str,
    url: str,
    headers: Mapping[str, str],
    body: bytes | None,
    until: float,
    redirects: http.Redirects,
) -> Answer:
    try:
        reply = http.request(
            method,
            url,
            timeout=until - time.monotonic(),
            headers={"Accept": "application/json", **headers},
            body=body,
            limit=_SIZE_LIMIT,
            redirects=redirects,
        )
    except CanaryError as error:
        raise login_unavailable(f"no token could be had: {error.message}") from error
    if reply.status == 429 or reply.status >= 500:
        trouble = f"{http.origin(url)} answered HTTP {reply.status}"
        raise login_unavailable(f"no token could be had: {trouble}")
    try:
        return Answer(reply.status, mapping(json.loads(reply.body)))
    except (ValueError, RecursionError):
        return Answer(reply.status, {})
