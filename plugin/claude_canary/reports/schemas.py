"""The schema that all reports share. It allows further keys, as a later Canary may add some."""

from __future__ import annotations

from claude_canary.formats import schema as s
from claude_canary.report import SCHEMA_VERSION

MODEL = s.choice(["scripted", "live"])
VERDICT = s.choice(["pass", "fail", "error"])
COST = s.or_null(s.AMOUNT)
INTERVAL = s.or_null({**s.list_of(s.SHARE, least=2), "maxItems": 2})
CHECKS = s.list_of(s.having({"verdict": VERDICT, **s.each(s.STRING, "id expected actual")}))

_TOKENS = "inputTokens outputTokens cacheReadTokens cacheCreationTokens totalTokens"
_COUNTS = "toolCalls turns permissionPrompts permissionDenied hookFailures"
_SCRIPTED_CALL = s.having(
    {**s.each(s.COUNT, "step position"), **s.each(s.STRING, "call outcome")},
    refusedBy=s.or_null(s.TEXT),
)
METRICS = s.having(
    **s.each(s.or_null(s.AMOUNT), f"{_TOKENS} costUsd durationMs {_COUNTS}"),
    cacheReadShare=s.or_null(s.SHARE),
    uncachedTokens=s.or_null(s.COUNT),
    scriptedCalls=s.or_null(s.list_of(_SCRIPTED_CALL)),
    mcpServers=s.or_null(s.STRING_MAP),
    deferredMcpTools=s.or_null(s.COUNT),
    hookEndings=s.or_null(s.map_of(s.map_of(s.COUNT))),
    fileEdits=s.or_null(s.STRING_MAP),
    subagents=s.or_null(s.map_of(s.having(s.each(s.STRINGS, "tools models")))),
    **s.each(s.or_null(s.TEXTS), "toolNames hookEvents hookEventSequence failedHookEvents"),
)

# Keys that several reports have.
HEAD = {"schemaVersion": {"const": SCHEMA_VERSION}, "createdAt": s.TIME}
RATE = {"passes": s.COUNT, "runs": s.COUNT, "rate": s.or_null(s.SHARE), "interval": INTERVAL}
FLIP = s.nullable(lastGood=s.TEXT, firstBad=s.TEXT)
MEASURED = {
    "name": s.STRING,
    **s.nullable(file=s.STRING, release=s.STRING, model=MODEL),
    "createdAt": s.TIME,
    "checks": CHECKS,
    "metrics": METRICS,
}


def judged(required: s.Keys, /, **optional: s.Shape) -> s.Shape:
    """With a verdict, which `passed` must agree with."""
    return {
        **s.having({"verdict": VERDICT, "passed": s.FLAG, **required}, **optional),
        "if": s.having(verdict={"const": "pass"}),
        "then": s.having(passed={"const": True}),
        "else": s.having(passed={"const": False}),
    }


def results(**more: s.Shape) -> s.Shape:
    return s.list_of(judged({**MEASURED, "evidence": s.STRING_MAP, **more}))


def report(kinds: list[str], required: s.Keys, /, **optional: s.Shape) -> s.Shape:
    """A report of one of these kinds or, with none, of any."""
    kind = s.TEXT
    if kinds:
        kind = s.choice(kinds)
    usual = {"results": results(), "summaryLines": s.STRINGS, "artifactPath": s.TEXT}
    return judged({**HEAD, "kind": kind, **required}, **{**usual, **optional})


REPORT = report([], {})
ERROR = s.having(
    {
        "ok": {"const": False},
        "code": s.TEXT,
        "message": s.TEXT,
        "retryable": s.FLAG,
        "details": s.MAPPING,
    }
)
