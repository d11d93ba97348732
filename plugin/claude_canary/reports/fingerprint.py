"""Telling that two results failed the same way."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from claude_canary.report import Check, Result
from claude_canary.reports.many_runs import AnyResult
from claude_canary.reports.runs import RunResult, as_run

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
# Here `actual` lists the offending files, calls or output. Elsewhere it shows whatever else was there.
_NAME_THE_FAULT = (
    "changed_files.allow",
    "changed_files.deny",
    "policy.",
    "verify",
    "hooks.max_",
    "permissions.",
)
_AGAINST_A_BASELINE = "regressions."


class Fingerprint(NamedTuple):
    id: str
    category: str  # timeout, claude-exit or assertion
    failures: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return {"version": 1, **self._asdict()}


def fingerprint(result: Result) -> Fingerprint:
    """Of the checks that did not pass, whatever the scenario's name, absolute paths, times and ids."""
    failures = {
        _general(
            check.id
            if check.id.startswith(_MEASURED)
            else f"{check.id}: {check.expected}: {check.actual}"
        )
        for check in result.checks
        if check.verdict != "pass"
    }
    category = _category(as_run(result))
    ordered = tuple(sorted(failures))
    return Fingerprint(
        hashlib.sha256(json.dumps([category, ordered]).encode()).hexdigest()[:16], category, ordered
    )


def mark_of(check: Check) -> str:
    """What stays the same for as long as a check fails for the same reason, on whichever release."""
    text = f"{check.id}: {check.expected}"
    if check.id.startswith(_NAME_THE_FAULT):
        text += f": {check.actual}"
    elif check.id.startswith(_AGAINST_A_BASELINE):
        text = check.id
    return hashlib.sha256(_general(text).encode(errors="backslashreplace")).hexdigest()[:16]


def grouped(results: Iterable[AnyResult]) -> dict[Fingerprint, list[AnyResult]]:
    """Those that did not pass, the largest group first."""
    groups: dict[Fingerprint, list[AnyResult]] = {}
    for result in results:
        if result.verdict != "pass":
            groups.setdefault(fingerprint(result), []).append(result)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def _category(run: RunResult) -> str:
    if run.timed_out:
        return "timeout"
    if run.error_code:
        return "claude-exit"
    return "assertion"


def _general(text: str) -> str:
    for name, pattern in _INCIDENTAL.items():
        text = re.sub(pattern, name, text)
    return " ".join(text.split())
