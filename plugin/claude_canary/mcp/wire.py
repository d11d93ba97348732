"""What every transport shares: revisions, JSON-RPC messages, lines, the size limit and the errors."""

from __future__ import annotations

import json
import math
from collections.abc import Generator, Mapping
from typing import Any, Protocol

from claude_canary.errors import CanaryError

LEGACY_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
MODERN_VERSION = "2026-07-28"
VERSIONS = (*LEGACY_VERSIONS, MODERN_VERSION)
SIZE_LIMIT = 64 * 1024 * 1024

METHOD_NOT_FOUND = -32601
HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022

Json = dict[str, Any]


class Transport(Protocol):
    """Each `until` is a time on the monotonic clock."""

    name: str

    def exchange(self, request: Json, headers: Mapping[str, str], until: float) -> Generator[Json, None, None]:
        """Send a request, and yield the messages that come back."""

    def send(self, message: Json, headers: Mapping[str, str], until: float) -> None:
        """Send a message that gets no answer."""

    def close(self) -> None: ...


def unavailable(message: str, hint: str = "", **details: Any) -> CanaryError:
    return CanaryError("TARGET_UNAVAILABLE", message, hint=hint, unmeasured=True, retryable=True, details=details)


def timed_out(method: str, aside: str = "") -> CanaryError:
    message = f"the server did not answer {method} in time{aside}"
    return CanaryError("TARGET_TIMEOUT", message, unmeasured=True, retryable=True, details={"method": method})


def messages_in(data: bytes) -> list[Json]:
    """The messages of a line, a body or an event: one, a batch, or none where it is something else."""
    try:
        value = json.loads(data.decode("utf-8-sig", errors="replace"), parse_constant=str, parse_float=_number)
    except ValueError:
        return []
    except RecursionError:
        raise unavailable("the server sent JSON that is nested too deeply") from None
    return [item for item in (value if isinstance(value, list) else [value]) if _is_message(item)]


def _number(written: str) -> float | str:
    """Infinity and NaN stay text, since a snapshot or a report that held them would not be JSON."""
    return float(written) if math.isfinite(float(written)) else written


def _is_message(value: Any) -> bool:
    """Structured log lines are JSON too, and may have a `method` or an `error` of their own."""
    if not isinstance(value, dict):
        return False
    return "jsonrpc" in value or ("id" in value and ("result" in value or "error" in value))


def mapping(value: Any) -> Json:
    """The object that a server should have sent here, or an empty one."""
    return value if isinstance(value, dict) else {}


def error_code(response: Json) -> Any:
    return mapping(response.get("error")).get("code")


def error_text(response: Json) -> str:
    error = mapping(response.get("error"))
    text = str(error.get("message") or response.get("error") or "an answer without a result")
    return text if error.get("code") is None else f"{text} (error {error['code']})"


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
        pieces = (chunk.removeprefix(b"\n") if self._after_cr else chunk).splitlines(keepends=True)
        self._after_cr = chunk.endswith(b"\r")
        lines = []
        for piece in pieces:
            self._unfinished.append(piece)
            if piece.endswith((b"\n", b"\r")):
                lines.append(b"".join(self._unfinished).rstrip(b"\r\n"))
                self._unfinished.clear()
        return lines
