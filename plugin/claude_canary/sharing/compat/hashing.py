"""The hash of a JSON value, as claude-code-canary computes it, so that its locks fit manifests made here."""

from __future__ import annotations

import hashlib
import json
import re
from decimal import Decimal
from typing import Any

# How JavaScript's localeCompare ranks ASCII, apart from case.
_RANKS = {
    character: rank
    for rank, character in enumerate(
        "\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz"
    )
}
_INDEX = re.compile("0|[1-9][0-9]{0,8}")


def json_hash(value: Any) -> str:
    """SHA-256 of the compact JSON with its keys in order: indentation, line ends and a BOM do not change it."""
    return hashlib.sha256(_compact(value).encode(errors="backslashreplace")).hexdigest()


def _compact(value: Any) -> str:
    if isinstance(value, dict):
        return (
            "{"
            + ",".join(
                f"{_compact(key)}:{_compact(value[key])}" for key in sorted(value, key=_order)
            )
            + "}"
        )
    if isinstance(value, list):
        return "[" + ",".join(map(_compact, value)) + "]"
    if isinstance(value, float):
        return _number(value)
    return json.dumps(value, ensure_ascii=False)


def _order(key: str) -> tuple[object, ...]:
    if _INDEX.fullmatch(key):  # a JavaScript object lists these first
        return 0, int(key)
    return (
        1,
        [_RANKS.get(character, 128 + ord(character)) for character in key.lower()],
        key.swapcase(),
        key,
    )


def _number(value: float) -> str:
    if value == 0 or 1e-6 <= abs(value) < 1e21:
        return format(Decimal(repr(value + 0.0)), "f").removesuffix(".0")
    return repr(value).replace("e-0", "e-")
