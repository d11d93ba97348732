"""Serving the API: the bearer token, routing, limits and errors."""

from __future__ import annotations

import hmac
import json
import re
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl, unquote

from claude_canary.errors import CanaryError
from claude_canary.formats.tree import quoted
from claude_canary.mcp.wire import Json
from claude_canary.monitors.api import PUBLIC_ROUTES, ROUTES, Call, Route, Service
from claude_canary.system.sockets import Origin

BODY_LIMIT = 1024 * 1024
MOST_CONNECTIONS = 200
_IDLE_SECONDS = 10
_LINGER_SECONDS = 2
_STATUS_OF_CODE = {
    "UNAUTHORIZED": 401,
    "ENV_NOT_ALLOWED": 403,
    "LOGIN_NOT_ALLOWED": 403,
    "COMMAND_NOT_ALLOWED": 403,
    "NOT_FOUND": 404,
    "METHOD_NOT_ALLOWED": 405,
    "LENGTH_REQUIRED": 411,
    "BODY_TOO_LARGE": 413,
    "INTERNAL": 500,
    "DATABASE_ERROR": 500,
    "UNHEALTHY": 503,
}
_PUBLIC = {route.path: route for route in PUBLIC_ROUTES}


@contextmanager
def listening(address: Origin, service: Service) -> Iterator[Origin]:
    """Serves in the background, and yields the address with the port that was chosen."""
    try:
        server = _Server(address, service)
    except (OSError, TypeError) as error:  # TypeError: a host name that cannot be encoded
        message = f"cannot listen on {address.address}: {error}"
        hint = "choose another --host or --port"
        raise CanaryError("CANNOT_LISTEN", message, hint=hint, unmeasured=True) from error
    with server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield Origin("http", address.host, server.server_address[1])
        finally:
            server.shutdown()


class _Server(ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # there it would let two servers share a port
    request_queue_size = MOST_CONNECTIONS

    def __init__(self, address: Origin, service: Service) -> None:
        if ":" in address.host:
            self.address_family = socket.AF_INET6
        self.service = service
        self._places = threading.Semaphore(MOST_CONNECTIONS)
        super().__init__((address.host, address.port), _Handler)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._places.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            with suppress(OSError):  # the client hung up or fell silent
                super().finish_request(request, client_address)
                _linger(request)
        finally:
            self._places.release()


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    timeout = _IDLE_SECONDS
    disable_nagle_algorithm = True

    def _respond(self) -> None:
        try:
            answer = self._answer()
        except CanaryError as error:
            self._send(_STATUS_OF_CODE.get(error.code, 400), error.to_json())
            return
        if isinstance(answer, dict) and answer.get("created"):
            self._send(201, answer)
        else:
            self._send(200, answer)

    do_GET = do_HEAD = do_PUT = do_POST = do_PATCH = do_DELETE = do_OPTIONS = _respond

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        """What is not even a request that we know gets JSON too."""
        self._send(code, CanaryError("BAD_REQUEST", self.responses[code][0]).to_json())

    def log_message(self, format: str, *args: Any) -> None:
        """No access log."""

    def _authorize(self) -> None:
        scheme, _, token = self.headers.get("Authorization", "").partition(" ")
        matches = hmac.compare_digest(token.strip().encode(), self.server.service.token.encode())
        if not (matches and scheme.lower() == "bearer"):
            hint = "send Authorization: Bearer TOKEN"
            raise CanaryError("UNAUTHORIZED", "the token is missing or wrong", hint=hint)

    def _body(self) -> str:
        length = self.headers.get("Content-Length", "0").strip()
        if "Transfer-Encoding" in self.headers or not re.fullmatch("[0-9]{1,18}", length):
            raise CanaryError("LENGTH_REQUIRED", "a request with a body needs a Content-Length")
        if int(length) > BODY_LIMIT:
            message = f"the body is over the limit of {BODY_LIMIT:,} bytes"
            raise CanaryError("BODY_TOO_LARGE", message)
        try:
            return self.rfile.read(int(length)).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise CanaryError("INVALID_ARGUMENT", "the body is not UTF-8") from None

    def _answer(self) -> Json | str:
        service = self.server.service
        path, _, query = self.path.partition("?")
        if path in _PUBLIC and self.command in ("GET", "HEAD"):
            return _PUBLIC[path].operation(Call(service, "", {}, self._body()))
        self._authorize()
        body = self._body()
        route, name_or_id = _route(self.command, path)
        call = Call(service, name_or_id, _parameters(route, query), body)
        try:
            return route.operation(call)
        except CanaryError as error:
            if error.code == "INVALID_FILE":
                raise CanaryError("INVALID_ARGUMENT", error.message, hint=error.hint) from error
            raise
        except Exception as error:
            service.complain(error)
            hint = "the server's log has the reason"
            raise CanaryError("INTERNAL", "Canary failed", hint=hint) from error

    def _send(self, status: int, answer: Json | str) -> None:
        self.send_response(status)
        if isinstance(answer, str):
            body = answer.encode()
            self.send_header("Content-Type", "text/plain; charset=utf-8")
        else:
            body = json.dumps(answer).encode() + b"\n"
            self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        if status == 401:
            self.send_header("WWW-Authenticate", "Bearer")
        if status == 405 and isinstance(answer, dict):
            self.send_header("Allow", ", ".join(answer["details"]["allowed"]))
        if status >= 400:  # the request's body may be unread
            self.send_header("Connection", "close")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)


def _linger(connection: socket.socket) -> None:
    """Closing on unread bytes resets the connection, and a client still sending misses its refusal."""
    connection.shutdown(socket.SHUT_WR)
    connection.settimeout(_LINGER_SECONDS)
    deadline = time.monotonic() + _LINGER_SECONDS
    while connection.recv(65536) and time.monotonic() < deadline:
        pass


def _route(method: str, path: str) -> tuple[Route, str]:
    allowed = []
    for route in (*ROUTES, *PUBLIC_ROUTES):
        pattern = "([^/]+)".join(map(re.escape, route.path.split("{id}")))
        if match := re.fullmatch(pattern, path):
            if route.method == method:
                return route, unquote("".join(match.groups()), errors="surrogateescape")
            allowed.append(route.method)
    if allowed:
        message = f"this path takes {', '.join(allowed)}"
        raise CanaryError("METHOD_NOT_ALLOWED", message, details={"allowed": allowed})
    raise CanaryError("NOT_FOUND", f"there is no route {quoted(path)}", hint="see /openapi.json")


def _parameters(route: Route, query: str) -> dict[str, str]:
    parameters = dict(parse_qsl(query, keep_blank_values=True))
    for name in parameters:
        if name not in route.query:
            hint = f"this route takes {', '.join(route.query) or 'none'}"
            raise CanaryError("INVALID_ARGUMENT", f"unknown parameter {quoted(name)}", hint=hint)
    return parameters
