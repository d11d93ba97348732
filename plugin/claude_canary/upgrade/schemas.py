"""The schema of the report of `upgrade-check`."""

from __future__ import annotations

from claude_canary.formats import schema as s
from claude_canary.reports.schemas import FLIP, report
from claude_canary.upgrade.differences import CATEGORIES, EFFECTS

_SUBJECT = {"kind": s.TEXT, "subject": s.STRING, "file": s.or_null(s.TEXT)}
_ENTRY = {**_SUBJECT, "effect": s.choice(EFFECTS), "message": s.TEXT}
_MORE = {
    "category": s.choice(CATEGORIES),
    "touches": s.list_of(s.having(_SUBJECT)),
    "details": s.STRINGS,
}
_NOTES = s.list_of(s.having({**_SUBJECT, "reason": s.TEXT}))
REPORT = report(
    ["upgrade-check"],
    {
        **s.each(s.TEXT, "from to"),
        "probes": s.COUNT,
        "differences": s.list_of(s.having({**_ENTRY, **FLIP}, **_MORE)),
        **s.each(_NOTES, "dead notProbed"),
    },
    **s.each(s.list_of(s.having(_ENTRY, **_MORE)), "changes unconfirmed"),
    **s.each(s.COUNT, "conversations conversationsReused"),
    leaks=_NOTES,
    **FLIP,
)
