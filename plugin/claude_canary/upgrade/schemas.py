"""The schema of the report of `upgrade-check`."""

from __future__ import annotations

from claude_canary.formats import schema as s
from claude_canary.reports.schemas import FLIP, report
from claude_canary.upgrade.differences import EFFECTS

_SUBJECT = {"kind": s.TEXT, "subject": s.STRING, "file": s.or_null(s.TEXT)}
REPORT = report(
    ["upgrade-check"],
    {
        **s.each(s.TEXT, "from to"),
        "probes": s.COUNT,
        "differences": s.list_of(s.having({**_SUBJECT, "effect": s.choice(EFFECTS), "message": s.TEXT, **FLIP})),
        **s.each(s.list_of(s.having({**_SUBJECT, "reason": s.TEXT})), "dead notProbed"),
    },
    **FLIP,
)
