"""The schemas of a lane's report, and of the explanation beside it."""

from __future__ import annotations

from claude_canary.formats import schema as s
from claude_canary.reports.schemas import CHECKS, HEAD, METRICS, VERDICT, report, results

_LANE = {
    **s.each(s.TEXT, "lane provider"),
    "counts": s.having(s.each(s.COUNT, "cases firstAttemptPasses flakes failures errors")),
}
_RETRY_OUTCOME = s.choice(["flake", "exhausted", None])
_ATTEMPT = s.having(
    {"attempt": s.whole(1), "verdict": VERDICT, "checks": CHECKS, "metrics": METRICS}
)
REPORT = report(
    ["lane"],
    {
        **_LANE,
        "metrics": METRICS,
        "results": results(retry_outcome=_RETRY_OUTCOME, attempts=s.list_of(_ATTEMPT)),
    },
)
_EXPLAINED = s.having(
    {"name": s.TEXT, "verdict": VERDICT, "retry_outcome": _RETRY_OUTCOME, "attempts": s.COUNT}
)
GREEN_RUN_EXPLANATION = s.having(
    {
        **HEAD,
        "kind": {"const": "green-run-explanation"},
        **_LANE,
        "green": s.FLAG,
        "cases": s.list_of(_EXPLAINED),
    }
)
