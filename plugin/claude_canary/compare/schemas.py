"""The schemas of a comparison's report, and of a baseline."""

from __future__ import annotations

from claude_canary.formats import schema as s
from claude_canary.reports.schemas import METRICS, MODEL, report, results

REPORT = report(
    ["compare", "pr-check", "experiment", "baseline-check"],
    {
        "scenario": s.STRING,
        **s.each(
            s.having({"configName": s.STRING, "runs": results(), "aggregate": s.MAPPING}),
            "baseline candidate",
        ),
        "change": s.choice(["lower", "higher", "same", "inconclusive"]),
        "inconclusive": s.FLAG,
        "regressions": s.having({"passed": s.FLAG, "failures": s.STRINGS}),
        "delta": s.MAPPING,
    },
    differences=s.list_of(s.having(s.each(s.STRING, "subject baseline candidate verdict"))),
)

BASELINE = s.having(
    {
        "schemaVersion": s.VERSION,
        **s.each(s.TEXT, "scenario sourceScenario scenarioHash createdAt"),
        "metrics": METRICS,
    },
    **s.nullable(gitCommit=s.TEXT, executable=s.TEXT, release=s.TEXT, model=MODEL, dirty=s.FLAG),
    **s.nullable(
        scenarioSchemaVersion=s.VERSION, durationMs=s.AMOUNT, furtherRuns=s.list_of(METRICS)
    ),
)
