"""The connections under system/http.py: name lookup, proxies and TLS, each step within one deadline."""

from __future__ import annotations

import base64
import functools
import http.client
import io
import ipaddress
import os
import queue
import socket
import ssl
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlsplit

_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Origin:
    scheme: str
    host: str
    port: int

    @classmethod
    def of(cls, scheme: str, host: str, port: int | None) -> Origin:
        return cls(scheme, host, _PORTS[scheme] if port is None else port)

    @property
    def address(self) -> str:
        if ":" in self.host:
            return f"[{self.host}]:{self.port}"
        return f"{self.host}:{self.port}"

    @property
    def authority(self) -> str:
        return self.address.removesuffix(f":{_PORTS[self.scheme]}")

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost" or self.host.endswith(".localhost")

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


@dataclass(frozen=True)
class Proxy:
    origin: Origin
    headers: Mapping[str, str]


class TimedSocket(io.RawIOBase):
    """A socket as http.client uses it. A socket's own timeout starts anew with each byte, so a trickle never ends."""

    def __init__(self, connected: socket.socket, deadline: float) -> None:
        self._socket = connected
        self.deadline = deadline

    def ask(
        self, method: str, path: str, headers: Mapping[str, str], body: bytes | None
    ) -> http.client.HTTPResponse:
        connection = http.client.HTTPConnection("")
        connection.sock = self
        connection.request(method, path, body, headers)
        response = http.client.HTTPResponse(self, method=method)  # type: ignore[arg-type]
        try:
            response.begin()
        except BaseException:
            response.close()  # left to the collector, Python 3.13 prints a traceback for it
            raise
        return response

    def sendall(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            self._socket.settimeout(_left(self.deadline))
            rest = rest[self._socket.send(rest) :]

    def makefile(self, mode: str) -> io.BufferedReader[TimedSocket]:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._socket.settimeout(_left(self.deadline))
        return self._socket.recv_into(buffer)


def proxy_for(server: Origin) -> Proxy | None:
    """The proxy that HTTP_PROXY, HTTPS_PROXY and NO_PROXY choose. Loopback never goes through one."""
    variable = f"{server.scheme}_proxy"
    setting = os.environ.get(variable) or os.environ.get(variable.upper())
    if not setting or server.is_loopback:
        return None
    from urllib.request import proxy_bypass

    if proxy_bypass(server.address):
        return None
    try:
        parts = urlsplit(setting if "://" in setting else f"http://{setting}")
        if parts.scheme != "http" or not parts.hostname:
            raise ValueError
        origin = Origin.of("http", parts.hostname, parts.port)
    except ValueError:
        raise OSError(f"{variable.upper()} must be an http:// URL") from None
    login = base64.b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode()).decode()
    return Proxy(origin, {"Proxy-Authorization": f"Basic {login}"} if parts.username else {})


def dial(server: Origin, proxy: Proxy | None, deadline: float) -> socket.socket:
    connected = _connect(proxy.origin if proxy else server, deadline)
    if server.scheme == "http":
        return connected
    with connected:  # TLS takes the connection over, so this closes it only on failure
        if proxy:
            headers = {"Host": server.address, **proxy.headers}
            with TimedSocket(connected, deadline).ask(
                "CONNECT", server.address, headers, None
            ) as answer:
                if answer.status != 200:
                    raise OSError(f"the proxy answered HTTP {answer.status}")
        connected.settimeout(_left(deadline))
        return _tls().wrap_socket(connected, server_hostname=server.host)


@functools.cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _connect(server: Origin, deadline: float) -> socket.socket:
    addresses = _look_up(server, deadline)
    failure = OSError("the name has no address")
    for index, address in enumerate(addresses):
        # An address that swallows packets must leave time for the next.
        patience = _left(deadline) / (1 if index == len(addresses) - 1 else 2)
        try:
            connected = socket.create_connection((address, server.port), patience)
        except OSError as error:
            failure = error
        else:
            connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return connected
    raise failure


def _look_up(server: Origin, deadline: float) -> list[str]:
    """The resolver takes no timeout, so it runs in a thread that can be left behind."""
    try:
        return [str(ipaddress.ip_address(server.host))]
    except ValueError:
        answers: queue.SimpleQueue[list[str] | OSError] = queue.SimpleQueue()

    def resolve() -> None:
        try:
            found = socket.getaddrinfo(server.host, server.port, type=socket.SOCK_STREAM)
            answers.put([str(entry[4][0]) for entry in found])
        except OSError as error:
            answers.put(error)

    threading.Thread(target=resolve, daemon=True).start()
    try:
        answer = answers.get(timeout=_left(deadline))
    except queue.Empty:
        raise socket.timeout from None
    if isinstance(answer, OSError):
        raise answer
    return answer


def _left(deadline: float) -> float:
    left = deadline - time.monotonic()
    if left <= 0:
        raise socket.timeout
    return left
