"""The schemas of the files that are made to be shared."""

from __future__ import annotations

from claude_canary.formats import schema as s
from claude_canary.reports.schemas import MODEL
from claude_canary.sharing import signatures
from claude_canary.sharing.compat.manifests import MODELS, OUTCOMES

_EVIDENCE = {"component": s.TEXT, **s.each(s.SHA256, "suiteHash evidenceHash")}
_SETTING = {"schemaVersion": s.VERSION, "claudeCode": s.RELEASE, "platform": s.TEXT}
MANIFEST = s.only(
    {
        **_SETTING,
        **_EVIDENCE,
        "result": s.choice(OUTCOMES),
        **s.each(s.TEXT, "canaryVersion createdAt"),
    },
    **s.nullable(componentVersion=s.TEXT, failureFingerprints=s.TEXTS, metadata=s.STRING_MAP),
)
REGISTRY = s.only(
    {"schemaVersion": s.VERSION, "manifests": s.list_of(MANIFEST)}, name=s.TEXT, generatedAt=s.TIME
)

_PIN = s.only(_EVIDENCE, **s.nullable(componentVersion=s.TEXT, model=s.choice(MODELS)))
LOCK = s.only(
    {**_SETTING, "suites": s.list_of(_PIN, least=1)}, canaryVersion=s.TEXT, generatedAt=s.TIME
)

_FILES = s.list_of(s.only({"path": s.TEXT, "sha256": s.SHA256, "bytes": s.COUNT}))
_ALGORITHM = s.choice(["sha256", signatures.SSH, signatures.PEM])
ATTESTATION = s.only(
    {
        "schemaVersion": s.VERSION,
        "algorithm": _ALGORITHM,
        "files": _FILES,
        "manifestHash": s.SHA256,
    },
    **s.nullable(excluded=s.TEXTS, publicKeyFingerprint=s.TEXT, signature=s.TEXT),
    createdAt=s.TIME,
)

REPRO_BUNDLE = s.having(
    {
        "schemaVersion": s.VERSION,
        "kind": {"const": "repro-bundle"},
        "git": s.FLAG,
        "executable": s.TEXTS,
    },
    **s.each(s.TEXT, "canaryVersion platform scenario"),
    **s.nullable(release=s.TEXT, model=MODEL, plugin=s.TEXT, gitCommit=s.TEXT),
    **s.each(s.STRINGS, "redacted warnings"),
    createdAt=s.TIME,
    files=_FILES,
    leftOut=s.list_of(s.having(s.each(s.TEXT, "path reason"))),
    leftOutCounts=s.map_of(s.COUNT),
)
