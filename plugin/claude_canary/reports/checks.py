"""How checks are put."""

from __future__ import annotations

from collections.abc import Iterable

from claude_canary.report import Check

_LISTED = 20


def check(name: str, holds: bool, expected: str, actual: str) -> Check:
    return Check(name, "pass" if holds else "fail", expected, actual)


def listing(items: Iterable[str]) -> str:
    names = list(items)
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more or "none"
