"""Checks, results and the Report that every command returns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from typing import Any, Literal

SCHEMA_VERSION = 1

Verdict = Literal["pass", "fail", "error"]

# Why a check ended as it did, where code has to know. `actual` says the same for people, and may be reworded.
Reason = Literal[
    "max-turns",  # the scenario's own cap on turns ended the run
    "max-budget",  # the cap on cost that Claude Code was given ended the run
    "inconclusive",  # chance could explain the outcome
]


def now() -> str:
    """The time as every stored format spells it."""
    return datetime.now(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def overall(verdicts: Iterable[Verdict]) -> Verdict:
    """A seen failure outranks what could not be measured, and nothing judged is no pass."""
    seen = set(verdicts)
    if "fail" in seen:
        return "fail"
    return "pass" if seen == {"pass"} else "error"


@dataclass(frozen=True)
class Check:
    id: str
    verdict: Verdict
    expected: str
    actual: str
    reason: Reason | None = None

    @property
    def sentence(self) -> str:
        """The check in one piece of text, as lists of failures give it."""
        return f"{self.id}: expected {self.expected}; actual: {self.actual}"

    def to_json(self) -> dict[str, Any]:
        fields = {
            "id": self.id,
            "verdict": self.verdict,
            "expected": self.expected,
            "actual": self.actual,
        }
        if self.reason:
            fields["reason"] = self.reason
        return fields


def failures(checks: Iterable[Check]) -> list[str]:
    return [check.sentence for check in checks if check.verdict != "pass"]


@dataclass(frozen=True)
class Result:
    """One judged thing: a trial, or for commands without trials a rule, a contract or a finding."""

    name: str
    verdict: Verdict
    checks: Sequence[Check] = ()
    # camelCase keys; unknown is None, never 0
    metrics: Mapping[str, Any] = field(default_factory=dict)
    evidence: Mapping[str, str] = field(default_factory=dict)  # already redacted and bounded
    file: str | None = None  # where the user wrote the thing that was judged
    release: str | None = None
    model: Literal["scripted", "live"] | None = None
    created_at: str = field(default_factory=now)
    # further JSON fields of this kind of result
    data: Mapping[str, Any] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def to_json(self) -> dict[str, Any]:
        return {
            **self.data,
            "name": self.name,
            "verdict": self.verdict,
            "passed": self.passed,
            "file": self.file,
            "release": self.release,
            "model": self.model,
            "createdAt": self.created_at,
            "checks": [check.to_json() for check in self.checks],
            "metrics": dict(self.metrics),
            "evidence": dict(self.evidence),
        }


@dataclass(frozen=True)
class Report:
    """The only input of the renderers and of the exit status."""

    kind: str
    verdict: Verdict
    summary: Sequence[str] = ()  # lines for people, shown after the results
    results: Sequence[Result] = ()
    # further top-level JSON fields of this kind of report
    data: Mapping[str, Any] = field(default_factory=dict)
    list_results: bool = (
        True  # off where the summary already tells people all that the results would
    )
    created_at: str = field(default_factory=now)

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def with_lines(self, *lines: str) -> Report:
        return replace(self, summary=[*self.summary, *lines])

    def with_data(self, fields: Mapping[str, Any]) -> Report:
        return replace(self, data={**self.data, **fields})

    def to_json(self) -> dict[str, Any]:
        head = {
            "schemaVersion": SCHEMA_VERSION,
            "kind": self.kind,
            "verdict": self.verdict,
            "passed": self.passed,
            "createdAt": self.created_at,
        }
        document = {**head, **self.data, **head}  # the head comes first, and no field replaces it
        if self.results:
            document["summaryLines"] = list(self.summary)  # a stored report must explain itself
            document["results"] = [result.to_json() for result in self.results]
        return document
