"""The schemas of what `--json` prints. They allow further keys, as a later Canary may add some."""

from __future__ import annotations

from claude_canary.formats import schema as s
from claude_canary.report import SCHEMA_VERSION
from claude_canary.suites.stability import BEST_TO_WORST
from claude_canary.upgrade.differences import EFFECTS

MODEL = s.choice(["scripted", "live"])
_TOKENS = "inputTokens outputTokens cacheReadTokens cacheCreationTokens totalTokens"
METRICS = s.having(
    **s.each(s.or_null(s.AMOUNT), f"{_TOKENS} costUsd durationMs"),
    **s.each(s.or_null(s.AMOUNT), "toolCalls turns permissionPrompts permissionDenied hookFailures"),
    **s.each(s.or_null(s.TEXTS), "toolNames hookEvents hookEventSequence failedHookEvents"),
)

_VERDICT = s.choice(["pass", "fail", "error"])
_COST = s.or_null(s.AMOUNT)
_CHECKS = s.list_of(s.having({"verdict": _VERDICT, **s.each(s.STRING, "id expected actual")}))
_INTERVAL = s.or_null({**s.list_of(s.SHARE, least=2), "maxItems": 2})
_RATE = {"passes": s.COUNT, "runs": s.COUNT, "rate": s.or_null(s.SHARE), "interval": _INTERVAL}
_HEAD = {"schemaVersion": {"const": SCHEMA_VERSION}, "createdAt": s.TIME}


def _judged(required: s.Keys, /, **optional: s.Shape) -> s.Shape:
    """With a verdict, which `passed` must agree with."""
    return {
        **s.having({"verdict": _VERDICT, "passed": s.FLAG, **required}, **optional),
        "if": s.having(verdict={"const": "pass"}),
        "then": s.having(passed={"const": True}),
        "else": s.having(passed={"const": False}),
    }


_MEASURED = {
    "name": s.STRING,
    **s.nullable(file=s.STRING, release=s.STRING, model=MODEL),
    "createdAt": s.TIME,
    "checks": _CHECKS,
    "metrics": METRICS,
}
_TRIAL = {
    "scenario": s.STRING,
    "scenarioHash": s.SHA256,
    "executable": s.STRING,
    **s.nullable(modelName=s.STRING, gitCommit=s.TEXT, errorCode=s.TEXT, claudeExitCode={"type": "integer"}),
    **s.each(s.FLAG, "dirty claudeTimedOut"),
    **s.each(s.STRINGS, "changedFiles failures warnings"),
    **s.each(s.list_of(s.having({"command": s.STRING, "timedOut": s.FLAG})), "setup verification"),
}


def _results(**more: s.Shape) -> s.Shape:
    return s.list_of(_judged({**_MEASURED, "evidence": s.STRING_MAP, **more}))


def _report(kinds: str, required: s.Keys, /, **optional: s.Shape) -> s.Shape:
    """`kinds` has spaces between them, and is empty for any."""
    kind = s.choice(kinds.split()) if kinds else s.TEXT
    optional = {"results": _results(), "summaryLines": s.STRINGS, "artifactPath": s.TEXT, **optional}
    return _judged({**_HEAD, "kind": kind, **required}, **optional)


REPORT = _report("", {})

ERROR = s.having({"ok": {"const": False}, "code": s.TEXT, "message": s.TEXT, "retryable": s.FLAG, "details": s.MAPPING})

RUN = _report("run", {**_MEASURED, **_TRIAL}, results=_results(**_TRIAL))

_FINGERPRINT = s.having({"id": s.TEXT, "category": s.TEXT, "failures": s.STRINGS})
SUITE = _report(
    "suite",
    {
        **s.each(s.TEXT, "suite suitePath"),
        **s.nullable(shard=s.matching("^[0-9]+/[0-9]+$"), tag=s.TEXT, gitCommit=s.TEXT),
        **s.each(s.COUNT, "total discoveredTotal passedCount failedCount infrastructureFailedCount cacheHitCount"),
        "costUsd": _COST,
        "skipped": s.list_of(s.having(s.each(s.TEXT, "path reason"))),
        "scenarios": s.list_of(_judged({"path": s.TEXT, "cacheHit": s.FLAG}, fingerprint=_FINGERPRINT)),
        "failureClusters": s.list_of(s.having({"fingerprint": _FINGERPRINT, "count": s.COUNT, "scenarios": s.TEXTS})),
    },
    results=_results(**_TRIAL),
)

_STEADINESS = {
    **s.nullable(classification=s.choice(BEST_TO_WORST), passRate=s.SHARE),
    "runs": s.COUNT,
    "interval": _INTERVAL,
}
FLAKE = _report(
    "flake suite-flake",
    {**_STEADINESS, "costUsd": _COST, "results": _results(**_TRIAL)},
    scenarioStability=s.list_of(s.having({"path": s.TEXT, "verdict": _VERDICT, **_STEADINESS})),
)

_RULE = s.having(
    {"id": s.TEXT, "rule": s.TEXT, "verdict": _VERDICT, "minPassRate": s.SHARE, "errors": s.COUNT, **_RATE},
    **s.nullable(baseline=s.having(_RATE), ablation=s.having({**_RATE, "passesAnyway": s.FLAG})),
)
RULES = _report("rules", {"scenarios": s.list_of(_RULE), "costUsd": _COST, "afterCompact": s.FLAG})

COMPARISON = _report(
    "compare pr-check experiment baseline-check",
    {
        "scenario": s.STRING,
        **s.each(s.having({"configName": s.STRING, "runs": _results(), "aggregate": s.MAPPING}), "baseline candidate"),
        "change": s.choice(["lower", "higher", "same", "inconclusive"]),
        "inconclusive": s.FLAG,
        "regressions": s.having({"passed": s.FLAG, "failures": s.STRINGS}),
        "delta": s.MAPPING,
    },
)

_FLIP = s.nullable(lastGood=s.TEXT, firstBad=s.TEXT)
BISECT = _report(
    "bisect",
    {
        "scenario": s.STRING,
        "model": MODEL,
        **_FLIP,
        **s.nullable(exact=s.FLAG, reproduce=s.TEXT),
        "range": s.TEXTS,
        "checks": _CHECKS,
        "flips": s.list_of(s.having({**s.each(s.TEXT, "before after"), "to": _VERDICT, "confirmed": s.FLAG})),
        "tested": s.list_of(s.having({"name": s.TEXT, "verdict": _VERDICT, **_RATE})),
        "costUsd": _COST,
    },
)

_WATCH_STATUSES = "initialized no-change new-release untested compatible accepted regression failing unmeasured"
WATCH = _report(
    "watch",
    {"status": s.choice(_WATCH_STATUSES.split()), "lastKnownGood": s.or_null(s.RELEASE), "accepted": s.TEXTS},
    **s.nullable(previousObserved=s.RELEASE, firstBadRelease=s.RELEASE, firstFailingScenario=s.TEXT),
    **s.each(s.list_of(s.RELEASE), "unseen untested"),
    latest=s.RELEASE,
    failing=s.TEXTS,
)

_SUBJECT = {"kind": s.TEXT, "subject": s.STRING, "file": s.or_null(s.TEXT)}
UPGRADE_CHECK = _report(
    "upgrade-check",
    {
        **s.each(s.TEXT, "from to"),
        "probes": s.COUNT,
        "differences": s.list_of(s.having({**_SUBJECT, "effect": s.choice(EFFECTS), "message": s.TEXT, **_FLIP})),
        **s.each(s.list_of(s.having({**_SUBJECT, "reason": s.TEXT})), "dead notProbed"),
    },
    **_FLIP,
)

_TRACKED = s.having({"text": s.STRING, "status": s.choice(["kept", "reworded", "lost"]), "handedBack": s.FLAG})
_COMPACTION = s.having(
    {"number": s.whole(1), "preTokens": s.or_null(s.COUNT), "summarySeen": s.FLAG, "tracked": s.list_of(_TRACKED)}
)
CONTEXT_AUDIT = _report("context-audit", {"transcript": s.TEXT, "compactions": s.list_of(_COMPACTION)})

MCP_CHECK = _report(
    "mcp-check mcp-compare",
    {
        **s.each(s.TEXT, "target transport protocolVersion"),
        "baseline": s.or_null(s.TEXT),
        "changes": s.list_of(s.having(s.each(s.STRING, "path code class message"))),
        "warnings": s.STRINGS,
    },
)

_LANE = {
    **s.each(s.TEXT, "lane provider"),
    "counts": s.having(s.each(s.COUNT, "cases firstAttemptPasses flakes failures errors")),
}
_RETRY_OUTCOME = s.choice(["flake", "exhausted", None])
_ATTEMPT = s.having({"attempt": s.whole(1), "verdict": _VERDICT, "checks": _CHECKS, "metrics": METRICS})
LANE = _report(
    "lane",
    {**_LANE, "metrics": METRICS, "results": _results(retry_outcome=_RETRY_OUTCOME, attempts=s.list_of(_ATTEMPT))},
)
_EXPLAINED = s.having({"name": s.TEXT, "verdict": _VERDICT, "retry_outcome": _RETRY_OUTCOME, "attempts": s.COUNT})
GREEN_RUN_EXPLANATION = s.having(
    {**_HEAD, "kind": {"const": "green-run-explanation"}, **_LANE, "green": s.FLAG, "cases": s.list_of(_EXPLAINED)}
)

TEAM = _report(
    "agent-team-run",
    {**_MEASURED, "status": s.TEXT, "failures": s.STRINGS, "events": s.list_of(s.STRING_MAP)},
)

_FINDING = s.having({"level": s.choice(["ok", "note", "warning", "fail"]), **s.each(s.STRING, "name detail fix")})
DOCTOR = _report("doctor", {"ok": s.FLAG, "checks": s.list_of(_FINDING)})
