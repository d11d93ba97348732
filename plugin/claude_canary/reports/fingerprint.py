"""Telling that two results failed the same way."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from claude_canary.report import Result

_INCIDENTAL = {
    "<time>": r"\d{4}-\d\d-\d\d(?:[T ]\d\d[:-]\d\d[\d:.,-]*(?:Z|\+[\d:]+)?)?|\b\d\d?:\d\d:\d\d(?:[.,]\d+)?"
    r"|\b1\d{9}(?:\d{3}){0,3}(?:\.\d+)?\b",
    "<duration>": r"\b(?:\d+m)?\d[\d,.]* ?(?:[nµum]?s|secs?|seconds?|milliseconds?|min|minutes?)\b",
    "<path>": r"(?<![\w.*}/\\-])(?:[A-Za-z]:\\|~?/)[\w.@~+-][^\s'\"`:,;()]*",
    "<id>": r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?:0x)?[0-9a-f]{12,}\b|\btoolu_\w+",
    "<port>": r"(?:(?<=127\.0\.0\.1:)|(?<=localhost:))\d+",
}
# How far over its limit a run went differs from run to run.
_MEASURED = "limits."


class Fingerprint(NamedTuple):
    id: str
    category: str  # timeout, claude-exit or assertion
    failures: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return {"version": 1, **self._asdict()}


def fingerprint(result: Result) -> Fingerprint:
    """Of the checks that did not pass, whatever the scenario's name, absolute paths, times and ids."""
    failures = {
        _general(check.id if check.id.startswith(_MEASURED) else f"{check.id}: {check.expected}: {check.actual}")
        for check in result.checks
        if check.verdict != "pass"
    }
    code = result.data.get("errorCode")
    category = "timeout" if code == "HOST_TIMEOUT" else "claude-exit" if code else "assertion"
    ordered = tuple(sorted(failures))
    return Fingerprint(hashlib.sha256(json.dumps([category, ordered]).encode()).hexdigest()[:16], category, ordered)


def grouped(results: Iterable[Result]) -> dict[Fingerprint, list[Result]]:
    """Those that did not pass, the largest group first."""
    groups: dict[Fingerprint, list[Result]] = {}
    for result in results:
        if result.verdict != "pass":
            groups.setdefault(fingerprint(result), []).append(result)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def _general(text: str) -> str:
    for name, pattern in _INCIDENTAL.items():
        text = re.sub(pattern, name, text)
    return " ".join(text.split())
