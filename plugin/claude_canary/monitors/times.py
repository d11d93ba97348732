"""Durations as users write them, and moments as stored formats spell them."""

from __future__ import annotations

import re
from datetime import datetime, timezone

from claude_canary.errors import CanaryError
from claude_canary.formats.tree import quoted

DAY = 86400
_UNITS = {"d": DAY, "h": 3600, "m": 60, "s": 1}


def seconds_in(duration: str) -> int:
    match = re.fullmatch(r"([0-9]{1,9})([dhms]?)", duration.strip())
    if not match:
        message = f"{quoted(duration)} is not a duration"
        raise CanaryError("INVALID_ARGUMENT", message, hint="write 90, 30s, 15m or 1h")
    return int(match[1]) * _UNITS[match[2] or "s"]


def spelled(seconds: int) -> str:
    """In the largest unit that leaves no remainder."""
    unit = next(unit for unit, size in _UNITS.items() if seconds % size == 0)
    return f"{seconds // _UNITS[unit]}{unit}"


def stamp(unix_seconds: float) -> str:
    moment = datetime.fromtimestamp(unix_seconds, timezone.utc)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
