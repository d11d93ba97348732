"""Server-sent events."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from claude_canary.mcp.wire import Lines


class Event(NamedTuple):
    name: str
    data: bytes
    id: str | None
    retry_seconds: float | None


def events_in(chunks: Iterable[bytes]) -> Iterator[Event]:
    lines = Lines()
    data: list[bytes] = []
    fields: dict[bytes, str] = {}
    # Some servers end the stream without ending its last event.
    for chunk in chain(chunks, [b"\n\n\n"]):
        for line in lines.feed(chunk):
            name, _, value = line.removeprefix(BOM_UTF8).partition(b":")
            if name == b"data":
                data.append(value.removeprefix(b" "))
            elif name in (b"event", b"id", b"retry"):
                fields[name] = value.decode(errors="replace").strip()
            elif not line and (data or fields):
                yield _event(data, fields)
                data = []
                fields = {}


def _event(data: list[bytes], fields: dict[bytes, str]) -> Event:
    retry_seconds = None
    if fields.get(b"retry", "").isdecimal():
        retry_seconds = float(fields[b"retry"]) / 1000
    name = fields.get(b"event") or "message"
    return Event(name, b"\n".join(data), fields.get(b"id"), retry_seconds)
