"""The schemas of the files that Canary writes and reads again."""

from __future__ import annotations

from claude_canary.cli.schemas.reports import METRICS, MODEL
from claude_canary.formats import schema as s
from claude_canary.mcp.lists import KINDS
from claude_canary.sharing import signatures
from claude_canary.sharing.compat.manifests import MODELS, OUTCOMES

BASELINE = s.having(
    {
        "schemaVersion": s.VERSION,
        **s.each(s.TEXT, "scenario sourceScenario scenarioHash createdAt"),
        "metrics": METRICS,
    },
    **s.nullable(gitCommit=s.TEXT, executable=s.TEXT, release=s.TEXT, model=MODEL, dirty=s.FLAG),
    **s.nullable(scenarioSchemaVersion=s.VERSION, durationMs=s.AMOUNT, furtherRuns=s.list_of(METRICS)),
)

_RATE = s.having(
    {"id": s.TEXT, "runs": s.whole(1, 10_000), "passes": s.COUNT},
    rule=s.STRING,
    rate=s.SHARE,
    minPassRate=s.SHARE,
    ok=s.FLAG,
)
RULES_BASELINE = s.having(
    {"scenarios": s.list_of(_RATE)}, savedAt=s.TIME, **s.nullable(schemaVersion=s.VERSION, afterCompact=s.FLAG)
)

_WATCHED = s.only(
    {"hash": s.TEXT, "release": s.RELEASE, "outcome": s.choice(["pass", "fail", "accepted"])},
    **s.nullable(lastGood=s.RELEASE, firstBad=s.RELEASE, checks=s.TEXTS),
)
WATCH_STATE = s.only(
    {"version": s.VERSION},
    **s.nullable(lastObserved=s.RELEASE, lastKnownGood=s.RELEASE, lastResult=s.TEXT, scenarios=s.map_of(_WATCHED)),
    updatedAt=s.TIME,
)

_EVIDENCE = {"component": s.TEXT, **s.each(s.SHA256, "suiteHash evidenceHash")}
_SETTING = {"schemaVersion": s.VERSION, "claudeCode": s.RELEASE, "platform": s.TEXT}
MANIFEST = s.only(
    {**_SETTING, **_EVIDENCE, "result": s.choice(OUTCOMES), **s.each(s.TEXT, "canaryVersion createdAt")},
    **s.nullable(componentVersion=s.TEXT, failureFingerprints=s.TEXTS, metadata=s.STRING_MAP),
)
REGISTRY = s.only({"schemaVersion": s.VERSION, "manifests": s.list_of(MANIFEST)}, name=s.TEXT, generatedAt=s.TIME)

_PIN = s.only(_EVIDENCE, **s.nullable(componentVersion=s.TEXT, model=s.choice(MODELS)))
LOCK = s.only({**_SETTING, "suites": s.list_of(_PIN, least=1)}, canaryVersion=s.TEXT, generatedAt=s.TIME)

_FILES = s.list_of(s.only({"path": s.TEXT, "sha256": s.SHA256, "bytes": s.COUNT}))
_ALGORITHM = s.choice(["sha256", signatures.SSH, signatures.PEM])
ATTESTATION = s.only(
    {"schemaVersion": s.VERSION, "algorithm": _ALGORITHM, "files": _FILES, "manifestHash": s.SHA256},
    **s.nullable(excluded=s.TEXTS, publicKeyFingerprint=s.TEXT, signature=s.TEXT),
    createdAt=s.TIME,
)

REPRO_BUNDLE = s.having(
    {"schemaVersion": s.VERSION, "kind": {"const": "repro-bundle"}, "git": s.FLAG, "executable": s.TEXTS},
    **s.each(s.TEXT, "canaryVersion platform scenario"),
    **s.nullable(release=s.TEXT, model=MODEL, plugin=s.TEXT, gitCommit=s.TEXT),
    **s.each(s.STRINGS, "redacted warnings"),
    createdAt=s.TIME,
    files=_FILES,
    leftOut=s.list_of(s.having(s.each(s.TEXT, "path reason"))),
    leftOutCounts=s.map_of(s.COUNT),
)

MCP_SNAPSHOT = s.having(
    {
        "schemaVersion": s.VERSION,
        "protocolVersion": s.STRING,
        **{kind.field: s.list_of(s.having({kind.key: s.STRING})) for kind in KINDS},
    },
    kind={"const": "mcp-snapshot"},
    requestedProtocolVersion=s.STRING,
    instructions=s.or_null(s.STRING),
    **s.each(s.MAPPING, "serverInfo capabilities clientCapabilities"),
)
