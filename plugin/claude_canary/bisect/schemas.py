"""The schemas of the reports of `bisect` and `watch`, and of what `watch` remembers."""

from __future__ import annotations

from claude_canary.formats import schema as s
from claude_canary.reports.schemas import CHECKS, COST, FLIP, MODEL, RATE, VERDICT, report

BISECT_REPORT = report(
    ["bisect"],
    {
        "scenario": s.STRING,
        "model": MODEL,
        **FLIP,
        **s.nullable(exact=s.FLAG, reproduce=s.TEXT),
        "range": s.TEXTS,
        "checks": CHECKS,
        "flips": s.list_of(
            s.having({**s.each(s.TEXT, "before after"), "to": VERDICT, "confirmed": s.FLAG})
        ),
        "tested": s.list_of(s.having({"name": s.TEXT, "verdict": VERDICT, **RATE})),
        "costUsd": COST,
    },
)

_WATCH_STATUSES = (
    "initialized no-change new-release untested compatible accepted regression failing unmeasured"
)
WATCH_REPORT = report(
    ["watch"],
    {
        "status": s.choice(_WATCH_STATUSES.split()),
        "lastKnownGood": s.or_null(s.RELEASE),
        "accepted": s.TEXTS,
    },
    **s.nullable(
        previousObserved=s.RELEASE, firstBadRelease=s.RELEASE, firstFailingScenario=s.TEXT
    ),
    **s.each(s.list_of(s.RELEASE), "unseen untested"),
    latest=s.RELEASE,
    failing=s.TEXTS,
)

_WATCHED = s.only(
    {"hash": s.TEXT, "release": s.RELEASE, "outcome": s.choice(["pass", "fail", "accepted"])},
    **s.nullable(lastGood=s.RELEASE, firstBad=s.RELEASE, checks=s.TEXTS, marks=s.TEXTS),
)
WATCH_STATE = s.only(
    {"version": s.VERSION},
    **s.nullable(
        lastObserved=s.RELEASE,
        lastKnownGood=s.RELEASE,
        lastResult=s.TEXT,
        setup=s.TEXT,
        scenarios=s.map_of(_WATCHED),
    ),
    updatedAt=s.TIME,
)
