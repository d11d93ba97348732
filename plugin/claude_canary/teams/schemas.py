"""The schema of the report of `team-run`."""

from __future__ import annotations

from claude_canary.formats import schema as s
from claude_canary.reports.schemas import MEASURED, report

REPORT = report(
    ["agent-team-run"],
    {**MEASURED, "status": s.TEXT, "failures": s.STRINGS, "events": s.list_of(s.STRING_MAP)},
)
