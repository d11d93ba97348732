"""What the doctor found, and the report of it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from claude_canary.report import Check, Report, Result, Verdict, overall
from claude_canary.system.redaction import MASK, redact

Level = Literal["ok", "note", "warning", "fail"]  # a note says what is so, and judges nothing

_VERDICTS: Mapping[Level, Verdict] = {"ok": "pass", "fail": "fail"}
_LABELS = {"ok": "ok", "note": "note", "warning": "WARN", "fail": "FAIL"}
_URL = re.compile(r"\b\w{1,20}://\S+")


class Remark(NamedTuple):
    level: Level
    name: str
    detail: str
    fix: str = ""
    file: str | None = None


class Lack(NamedTuple):
    """A remark whose subject and file are yet to be named."""

    level: Level  # a note: it could not be checked
    detail: str
    fix: str = ""


class Section(NamedTuple):
    findings: Sequence[Remark]
    data: Mapping[str, Any] = {}  # its top-level JSON fields


def remarks(name: str, lacks: Iterable[Lack], path: Path, otherwise: str) -> list[Remark]:
    """With no lack, one that says `otherwise`."""
    found = [Remark(lack.level, name, lack.detail, lack.fix, str(path)) for lack in lacks]
    return found or [Remark("ok", name, otherwise, file=str(path))]


def report_of(sections: Sequence[Section], secrets: Sequence[str]) -> Report:
    found = []
    fields = {}
    for section in sections:
        found += [Remark(one.level, *_scrubbed(one[1:], secrets)) for one in section.findings]
        fields.update(_scrubbed(dict(section.data), secrets))
    found = list(dict.fromkeys(found))
    results = [_result(one) for one in found if one.level in _VERDICTS]
    verdict = overall(result.verdict for result in results)
    counts = Counter(one.level for one in found)
    data = {
        "ok": verdict == "pass",
        **fields,
        "checks": [{**one._asdict(), "ok": one.level != "fail"} for one in found],
        "warnings": [
            {"code": one.name, "message": one.detail, "fix": one.fix}
            for one in found
            if one.level == "warning"
        ],
    }
    total = f"Problems: {counts['fail']}, warnings: {counts['warning']}. No hook or server of yours was run."
    lines = [line for one in found for line in _lines(one)]
    return Report("doctor", verdict, [*lines, "", total], results, data, list_results=False)


def _result(finding: Remark) -> Result:
    verdict = _VERDICTS[finding.level]
    actual = "; ".join(filter(None, [finding.detail, finding.fix]))
    return Result(
        finding.name,
        verdict,
        [Check(finding.name, verdict, "nothing is missing", actual)],
        file=finding.file,
    )


def _lines(finding: Remark) -> list[str]:
    lines = [f"{_LABELS[finding.level]:<5}{finding.name}: {finding.detail}"]
    if finding.file and finding.level != "ok":
        lines.append(f"       in: {finding.file}")
    if finding.fix:
        lines.append(f"       fix: {finding.fix}")
    return lines


def _scrubbed(value: Any, secrets: Sequence[str]) -> Any:
    """No finding quotes a value on purpose. This is for one that was pasted where a name belongs."""
    if isinstance(value, str):
        return _URL.sub(MASK, redact(value, secrets))
    if isinstance(value, dict):
        return {key: _scrubbed(item, secrets) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_scrubbed(item, secrets) for item in value]
    return value
