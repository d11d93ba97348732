"""The schema of the report of `guard-check`."""

from __future__ import annotations

from claude_canary.formats import schema as s
from claude_canary.guards.calls import DECISIONS, WAYS
from claude_canary.reports.schemas import report

_RULE = s.having({"kind": s.choice(["deny", "ask"]), "rule": s.TEXT})
_CALL = s.having(
    {
        **s.each(s.TEXT, "subject call tool by"),
        "way": s.choice(WAYS),
        "decision": s.choice(DECISIONS),
        "byKind": s.choice(["rule", "hook", "mode"]),
        "leaked": s.or_null(s.FLAG),
        "closedBy": s.or_null(_RULE),
        **s.each(s.FLAG, "accepted informational"),
    }
)
_HOOK = s.having(
    {
        **s.each(s.TEXT, "subject file"),
        **s.each(s.COUNT, "seen refused asked allowed"),
        "faults": s.list_of(s.TEXT),
    }
)
_REMARK = s.having({**s.each(s.TEXT, "subject reason"), "file": s.or_null(s.TEXT)})

REPORT = report(
    ["guard-check"],
    {
        **s.each(s.or_null(s.TEXT), "release permissionMode"),
        "calls": s.list_of(_CALL),
        "undecided": s.list_of(s.having(s.each(s.TEXT, "subject call reason"))),
        "hooks": s.list_of(_HOOK),
        "advice": s.list_of(_RULE),
        "notTried": s.list_of(_REMARK),
    },
    warnings=s.list_of(_REMARK),
)
