"""The schemas of the report of `rules`, and of its baseline."""

from __future__ import annotations

from claude_canary.formats import schema as s
from claude_canary.reports.schemas import COST, RATE, VERDICT, report

_RULE = s.having(
    {
        "id": s.TEXT,
        "rule": s.TEXT,
        "verdict": VERDICT,
        "minPassRate": s.SHARE,
        "errors": s.COUNT,
        **RATE,
    },
    **s.nullable(baseline=s.having(RATE), ablation=s.having({**RATE, "passesAnyway": s.FLAG})),
)
REPORT = report(["rules"], {"scenarios": s.list_of(_RULE), "costUsd": COST, "afterCompact": s.FLAG})

_SAVED_RATE = s.having(
    {"id": s.TEXT, "runs": s.whole(1, 10_000), "passes": s.COUNT},
    rule=s.STRING,
    rate=s.SHARE,
    minPassRate=s.SHARE,
    ok=s.FLAG,
)
BASELINE = s.having(
    {"scenarios": s.list_of(_SAVED_RATE)},
    savedAt=s.TIME,
    **s.nullable(schemaVersion=s.VERSION, afterCompact=s.FLAG),
)
