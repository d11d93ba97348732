"""Checking the JSON of stored results. `Fields` needs a tree with lines, which is too slow for thousands of them."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Any

Document = Mapping[str, Any]

FIGURES = ("totalTokens", "toolCalls", "durationMs", "costUsd")

_REQUIRED = object()
_NAMES = {
    str: "text",
    int: "a whole number",
    bool: "true or false",
    list: "a list",
    dict: "an object",
}


def take(document: Document, key: str, kind: type, default: Any = _REQUIRED) -> Any:
    """A null is an absent key. Like the others here, this raises ValueError."""
    value = document.get(key)
    if value is None and default is not _REQUIRED:
        return default
    if not isinstance(value, kind):
        raise ValueError(f'"{key}" must be {_NAMES[kind]}')
    return value


def objects(document: Document, key: str) -> list[Document]:
    return _items(document, key, dict)


def texts(document: Document, key: str) -> list[str]:
    return _items(document, key, str)


def metrics_of(document: Document) -> dict[str, Any]:
    metrics: dict[str, Any] = take(document, "metrics", dict, {})
    for key in FIGURES:
        value = metrics.get(key)
        if value is not None and not (
            isinstance(value, (int, float)) and 0 <= value <= sys.maxsize
        ):
            raise ValueError(f'"{key}" must be a number of at least 0, or null')
    return metrics


def time_of(document: Document) -> str:
    """`createdAt`, spelt as `report.now` does, so that times sort as text."""
    try:
        time = moment(take(document, "createdAt", str))
    except (ValueError, OverflowError):
        raise ValueError('"createdAt" must be a time such as 2026-01-31T12:00:00.000Z') from None
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def moment(text: str) -> datetime:
    time = datetime.fromisoformat(text.replace("Z", "+00:00"))
    if time.tzinfo:
        return time.astimezone(timezone.utc)
    return time.replace(tzinfo=timezone.utc)


def _items(document: Document, key: str, kind: type) -> list[Any]:
    items: list[Any] = take(document, key, list, [])
    for item in items:
        if not isinstance(item, kind):
            raise ValueError(f'"{key}[]" must be {_NAMES[kind]}')
    return items
