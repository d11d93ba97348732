"""What every transport shares: revisions, JSON-RPC messages, lines, the size limit and errors."""

from __future__ import annotations

import json
import math
from collections.abc import Generator, Mapping
from typing import Any, NamedTuple, Protocol

from claude_canary.errors import CanaryError

LEGACY_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
MODERN_VERSION = "2026-07-28"
VERSIONS = (*LEGACY_VERSIONS, MODERN_VERSION)
SIZE_LIMIT = 64 * 1024 * 1024

METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022

Json = dict[str, Any]


class Message(NamedTuple):
    """What a server sent, and what HTTP said about it."""

    body: Json
    refused_status: int | None = None  # of an HTTP response that holds no result
    session_expired: bool = False
    wrong_content_type: str | None = None

    @property
    def result(self) -> Any:
        return self.body.get("result")

    @property
    def error_code(self) -> Any:
        return mapping(self.body.get("error")).get("code")

    @property
    def error_data(self) -> Json:
        return mapping(mapping(self.body.get("error")).get("data"))

    @property
    def error_text(self) -> str:
        error = self.body.get("error")
        text = str(mapping(error).get("message") or error or "an answer without a result")
        if self.error_code is not None:
            text += f" (error {self.error_code})"
        if wanted := mapping(self.error_data.get("requiredCapabilities")):
            text += f"; it wants a client with {', '.join(wanted)}"
        return text


class Transport(Protocol):
    """Each `until` is a time on the monotonic clock."""

    name: str

    def exchange(self, request: Json, headers: Mapping[str, str], until: float) -> Messages:
        """Send a request, and yield the messages that come back."""

    def send(self, message: Json, headers: Mapping[str, str], until: float) -> None:
        """Send a message that gets no answer."""

    def close(self) -> None: ...


Messages = Generator[Message, None, None]


def unavailable(message: str, hint: str = "", **details: Any) -> CanaryError:
    return CanaryError(
        "TARGET_UNAVAILABLE",
        message,
        hint=hint,
        unmeasured=True,
        retryable=True,
        details=details,
    )


def timed_out(method: str, aside: str = "") -> CanaryError:
    return CanaryError(
        "TARGET_TIMEOUT",
        f"the server did not answer {method} in time{aside}",
        unmeasured=True,
        retryable=True,
        details={"method": method},
    )


def messages_in(data: bytes) -> list[Message]:
    """The messages of a line, a body or an event: one, a batch, or none if it is something else."""
    text = data.decode("utf-8-sig", errors="replace")
    try:
        value = json.loads(text, parse_constant=str, parse_float=_number)
    except ValueError:
        return []
    except RecursionError:
        raise unavailable("the server sent JSON that is nested too deeply") from None
    if not isinstance(value, list):
        value = [value]
    return [Message(item) for item in value if _is_message(item)]


def _number(written: str) -> float | str:
    """Infinity and NaN stay text, as a snapshot or a report that held them would not be JSON."""
    number = float(written)
    if math.isfinite(number):
        return number
    return written


def _is_message(value: Any) -> bool:
    """Structured log lines are JSON too, and may have a `method` or an `error` of their own."""
    if not isinstance(value, dict):
        return False
    return "jsonrpc" in value or ("id" in value and ("result" in value or "error" in value))


def mapping(value: Any) -> Json:
    """The object that a server should have sent here, or an empty one."""
    if isinstance(value, dict):
        return value
    return {}


def sequence(value: Any) -> list[Any]:
    """The list that a server should have sent here, or an empty one."""
    if isinstance(value, list):
        return value
    return []


class Meter:
    """Counts what a server has sent over one connection, and ends it at the limit."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._seen = 0

    def counted(self, chunk: bytes) -> bytes:
        self._seen += len(chunk)
        if self._seen > self.limit:
            raise unavailable(f"the server sent more than the limit of {self.limit:,} bytes")
        return chunk


class Lines:
    """Cuts arriving bytes at LF, CRLF or CR."""

    def __init__(self) -> None:
        self._unfinished: list[bytes] = []
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[bytes]:
        if self._after_cr:
            chunk = chunk.removeprefix(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        lines = []
        for piece in chunk.splitlines(keepends=True):
            self._unfinished.append(piece)
            if piece.endswith((b"\n", b"\r")):
                lines.append(b"".join(self._unfinished).rstrip(b"\r\n"))
                self._unfinished.clear()
        return lines
