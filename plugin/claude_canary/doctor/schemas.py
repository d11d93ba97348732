"""The schema of the report of `doctor`."""

from __future__ import annotations

from claude_canary.formats import schema as s
from claude_canary.reports.schemas import report

_FINDING = s.having(
    {"level": s.choice(["ok", "note", "warning", "fail"]), **s.each(s.STRING, "name detail fix")}
)
REPORT = report(["doctor"], {"ok": s.FLAG, "checks": s.list_of(_FINDING)})
