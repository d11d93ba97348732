"""The short id of a record, by which `--show` fetches it."""

from __future__ import annotations

import zlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_canary.context.transcript import Record


def of_record(record: Record) -> str:
    """From its uuid, which a fork keeps. A queued message has none, and goes by time and text."""
    name = record.get("uuid") or f"{record.get('timestamp')} {record.get('content')}"
    return of_uuid(str(name).encode(errors="replace"))


def of_uuid(uuid: bytes) -> str:
    return f"{zlib.crc32(uuid):08x}"
