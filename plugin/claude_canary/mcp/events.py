"""Server-sent events."""

from __future__ import annotations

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
    for chunk in chain(chunks, [b"\n\n\n"]):  # some servers end the stream without ending its last event
        for line in lines.feed(chunk):
            name, _, value = line.removeprefix(b"\xef\xbb\xbf").partition(b":")
            if name == b"data":
                data.append(value.removeprefix(b" "))
            elif name in (b"event", b"id", b"retry"):
                fields[name] = value.decode(errors="replace").strip()
            elif not line and (data or fields):
                retry = fields.get(b"retry", "")
                seconds = float(retry) / 1000 if retry.isdecimal() else None
                yield Event(fields.get(b"event") or "message", b"\n".join(data), fields.get(b"id"), seconds)
                data, fields = [], {}
