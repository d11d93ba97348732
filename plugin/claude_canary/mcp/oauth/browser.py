"""The user's consent in a browser: the authorization code flow, with PKCE and a loopback port."""

from __future__ import annotations

import hmac
import queue
import secrets
import subprocess
import sys
import threading
import time
from base64 import urlsafe_b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from claude_canary.errors import CanaryError
from claude_canary.mcp.oauth import grants
from claude_canary.mcp.oauth.discovery import Authority
from claude_canary.mcp.oauth.grants import Client, Token
from claude_canary.mcp.oauth.refusals import login_unavailable, reason, unauthorized

_PATH = "/callback"
_TOKEN_SECONDS = 30


class Callback(ThreadingTCPServer):
    """Where the browser comes back to. A request without our `state` changes nothing."""

    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # there it would let two servers share a port

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Page)
        self.uri = f"http://127.0.0.1:{self.server_address[1]}{_PATH}"
        self.state = secrets.token_urlsafe(32)
        self.answers: queue.Queue[Mapping[str, str]] = queue.Queue()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Browsers open connections that they never use."""


class _Page(BaseHTTPRequestHandler):
    server: Callback
    timeout = 10

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        answer = dict(parse_qsl(query))
        state = answer.get("state", "").encode()
        if path != _PATH or not hmac.compare_digest(state, self.server.state.encode()):
            self._say(400, "This is not the login that Canary is waiting for.")
            return
        try:
            self._say(200, "Canary has the answer. Close this page, and see your terminal.")
        finally:
            self.server.answers.put(answer)

    def log_message(self, format: str, *args: Any) -> None:
        """The request holds the code."""

    def _say(self, status: int, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.send_header("Content-Length", str(len(text)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(text.encode())


@contextmanager
def listening(port: int) -> Iterator[Callback]:
    try:
        callback = Callback(port)
    except OSError as error:
        message = f"cannot listen on 127.0.0.1:{port}: {error.strerror}"
        hint = "choose another --port"
        raise CanaryError("CANNOT_LISTEN", message, hint=hint, unmeasured=True) from error
    with callback:
        threading.Thread(target=callback.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield callback
        finally:
            callback.shutdown()


def require_support(authority: Authority) -> None:
    if authority.authorization_endpoint is None:
        hint = "use --client-id-env and --client-secret-env with the other commands"
        raise login_unavailable(f"{authority.issuer} has no login in a browser", hint)
    if not authority.has_pkce:
        message = f"{authority.issuer} does not declare PKCE with S256, which MCP requires"
        raise login_unavailable(message)


def consent(
    authority: Authority,
    client: Client,
    scopes: Sequence[str],
    callback: Callback,
    show: Callable[[str], None],
    seconds: float,
) -> Token:
    """`show` gets the URL at which the user logs in."""
    verifier = secrets.token_urlsafe(64)
    challenge = urlsafe_b64encode(sha256(verifier.encode()).digest()).decode().rstrip("=")
    asked = {
        "response_type": "code",
        "client_id": client.id,
        "redirect_uri": callback.uri,
        "state": callback.state,
        "code_challenge": challenge,
        "code_challenge_method": "S256",
        "resource": authority.resource,
    }
    if scopes:
        asked["scope"] = " ".join(scopes)
    if "offline_access" in scopes:
        asked["prompt"] = "consent"  # without it, OpenID Connect gives no refresh token
    show(_with_query(str(authority.authorization_endpoint), asked))
    try:
        answer = callback.answers.get(timeout=seconds)
    except queue.Empty:
        message = f"the browser did not come back within {seconds:g} seconds"
        raise login_unavailable(message, "--timeout allows more") from None
    form = {
        "grant_type": "authorization_code",
        "code": _code_in(answer, authority),
        "code_verifier": verifier,
        "redirect_uri": callback.uri,
        "resource": authority.resource,
    }
    until = time.monotonic() + _TOKEN_SECONDS
    return grants.ask_for_token(authority.token_endpoint, client, form, scopes, until)


def open_page(url: str) -> None:
    """From a process of its own, so that a browser neither prints to our output nor ends with us."""

    def launch() -> None:
        subprocess.run(
            [sys.executable, "-I", "-m", "webbrowser", url],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    threading.Thread(target=launch, daemon=True).start()


def _with_query(url: str, parameters: Mapping[str, str]) -> str:
    parts = urlsplit(url)
    query = urlencode({**dict(parse_qsl(parts.query)), **parameters}, errors="replace")
    return parts._replace(query=query, fragment="").geturl()


def _code_in(answer: Mapping[str, str], authority: Authority) -> str:
    """The code of another issuer must not go to this one, so `iss` is compared to the letter."""
    if ("iss" in answer or authority.names_itself) and answer.get("iss") != authority.issuer:
        raise unauthorized(f"the browser's answer does not name {authority.issuer} as its issuer")
    if "error" in answer or "code" not in answer:
        said = reason(answer.get("error"), answer.get("error_description"), ())
        raise unauthorized(f"the login was refused: {said or 'no code was given'}")
    return answer["code"]
