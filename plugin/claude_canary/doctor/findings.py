"""What the doctor found, and the report of it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from claude_canary.report import Check, Report, Result, Verdict, overall
from claude_canary.system.redaction import MASK, redact

Level = Literal["ok", "note", "warning", "fail"]  # a note says what is so, and judges nothing

_VERDICTS: Mapping[Level, Verdict] = {"ok": "pass", "fail": "fail"}
_LABELS = {"ok": "ok", "note": "note", "warning": "WARN", "fail": "FAIL"}
_URL = re.compile(r"\b\w{1,20}://\S+")


class Finding(NamedTuple):
    level: Level
    name: str
    detail: str
    fix: str = ""
    file: str | None = None


class Section(NamedTuple):
    findings: Sequence[Finding]
    data: Mapping[str, Any] = {}  # its top-level JSON fields


def report_of(sections: Sequence[Section], secrets: Sequence[str]) -> Report:
    found = [Finding(one.level, *_scrubbed(one[1:], secrets)) for section in sections for one in section.findings]
    found = list(dict.fromkeys(found))
    results = [_result(one) for one in found if one.level in _VERDICTS]
    verdict, counts = overall(result.verdict for result in results), Counter(one.level for one in found)
    data = {
        "ok": verdict == "pass",
        **{key: _scrubbed(value, secrets) for section in sections for key, value in section.data.items()},
        "checks": [{**one._asdict(), "ok": one.level != "fail"} for one in found],
        "warnings": [
            {"code": one.name, "message": one.detail, "fix": one.fix} for one in found if one.level == "warning"
        ],
    }
    total = f"Problems: {counts['fail']}, warnings: {counts['warning']}. No hook or server of yours was run."
    return Report(
        "doctor", verdict, [*(line for one in found for line in _lines(one)), "", total], results, data, False
    )


def _result(finding: Finding) -> Result:
    verdict = _VERDICTS[finding.level]
    actual = f"{finding.detail}; {finding.fix}" if finding.fix else finding.detail
    return Result(
        finding.name, verdict, [Check(finding.name, verdict, "nothing is missing", actual)], file=finding.file
    )


def _lines(finding: Finding) -> list[str]:
    lines = [f"{_LABELS[finding.level]:<5}{finding.name}: {finding.detail}"]
    if finding.file and finding.level != "ok":
        lines.append(f"       in: {finding.file}")
    return [*lines, f"       fix: {finding.fix}"] if finding.fix else lines


def _scrubbed(value: Any, secrets: Sequence[str]) -> Any:
    """No finding quotes a value on purpose. This is for one that was pasted where a name belongs."""
    if isinstance(value, str):
        return _URL.sub(MASK, redact(value, secrets))
    if isinstance(value, dict):
        return {key: _scrubbed(item, secrets) for key, item in value.items()}
    return [_scrubbed(item, secrets) for item in value] if isinstance(value, (list, tuple)) else value
