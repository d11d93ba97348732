"""The schemas of the reports of `suite` and `flake`."""

from __future__ import annotations

from claude_canary.formats import schema as s
from claude_canary.reports.schemas import COST, INTERVAL, VERDICT, judged, report, results
from claude_canary.suites.stability import BEST_TO_WORST
from claude_canary.trials.schemas import TRIAL

_FINGERPRINT = s.having({"id": s.TEXT, "category": s.TEXT, "failures": s.STRINGS})
SUITE_REPORT = report(
    ["suite"],
    {
        **s.each(s.TEXT, "suite suitePath"),
        **s.nullable(shard=s.matching("^[0-9]+/[0-9]+$"), tag=s.TEXT, gitCommit=s.TEXT),
        **s.each(
            s.COUNT,
            "total discoveredTotal passedCount failedCount infrastructureFailedCount cacheHitCount",
        ),
        "costUsd": COST,
        "skipped": s.list_of(s.having(s.each(s.TEXT, "path reason"))),
        "scenarios": s.list_of(
            judged({"path": s.TEXT, "cacheHit": s.FLAG}, fingerprint=_FINGERPRINT)
        ),
        "failureClusters": s.list_of(
            s.having({"fingerprint": _FINGERPRINT, "count": s.COUNT, "scenarios": s.TEXTS})
        ),
    },
    results=results(**TRIAL),
)

_STEADINESS = {
    **s.nullable(classification=s.choice(BEST_TO_WORST), passRate=s.SHARE),
    "runs": s.COUNT,
    "interval": INTERVAL,
}
FLAKE_REPORT = report(
    ["flake", "suite-flake"],
    {**_STEADINESS, "costUsd": COST, "results": results(**TRIAL)},
    scenarioStability=s.list_of(s.having({"path": s.TEXT, "verdict": VERDICT, **_STEADINESS})),
)
