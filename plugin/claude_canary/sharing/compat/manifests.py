"""Manifests and registries, in the format that claude-code-canary also reads."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from claude_canary.formats import documents
from claude_canary.formats.fields import Fields
from claude_canary.host.releases.names import is_version, order
from claude_canary.report import now

Outcome = Literal["pass", "fail", "unsupported"]

OUTCOMES: Sequence[Outcome] = ("pass", "fail", "unsupported")
MODELS = ("scripted", "live", "mixed", "unknown")


class Manifest(NamedTuple):
    component: str
    component_version: str | None
    release: str
    platform: str
    result: Outcome
    model: str  # one of MODELS
    suite_hash: str
    evidence_hash: str
    fingerprints: Sequence[str]
    canary_version: str
    created_at: str
    metadata: Mapping[str, str]

    @property
    def title(self) -> str:
        if self.component_version:
            return f"{self.component}@{self.component_version}"
        return self.component

    def __str__(self) -> str:
        setting = f"Claude Code {self.release}, {self.platform}, {self.model} model"
        return f"{self.title}: {self.result} on {setting}, evidence {self.evidence_hash[:12]}"

    def to_json(self) -> dict[str, Any]:
        return {
            "schemaVersion": 1,
            "canaryVersion": self.canary_version,
            "claudeCode": self.release,
            "component": self.component,
            **({"componentVersion": self.component_version} if self.component_version else {}),
            "platform": self.platform,
            "suiteHash": self.suite_hash,
            "result": self.result,
            "createdAt": self.created_at,
            "evidenceHash": self.evidence_hash,
            "failureFingerprints": list(self.fingerprints),
            "metadata": {
                **self.metadata,
                "model": self.model,
            },  # the one place where that format takes a new key
        }


def load_manifests(path: Path) -> list[Manifest]:
    """Those of a registry, or the one of a manifest file."""
    with Fields(documents.load(path), skip_nulls=True) as fields:
        if "manifests" not in fields:
            if "evidenceHash" not in fields and "component" not in fields:
                raise fields.error(
                    "not a manifest or a registry", hint="make one with `canary compat manifest`"
                )
            return [_manifest(fields)]
        fields.version("schemaVersion")
        fields.ignore("name", "generatedAt")
        return [_manifest(one) for one in fields.mappings("manifests")]


def load_all(paths: Iterable[Path]) -> list[Manifest]:
    """Each claim once. One piece of evidence may back several, as a matrix does one for each release."""
    claims = {
        (one.title, one.release, one.platform, one.result, one.evidence_hash): one
        for path in paths
        for one in load_manifests(path)
    }
    return sorted(
        claims.values(), key=lambda one: (one.component, order(one.release), one.created_at)
    )


def registry(name: str, manifests: Iterable[Manifest]) -> dict[str, Any]:
    return {
        "schemaVersion": 1,
        "name": name,
        "generatedAt": now(),
        "manifests": [one.to_json() for one in manifests],
    }


def read_release(fields: Fields) -> str:
    release = fields.text("claudeCode")
    if not is_version(release):
        raise fields.error('"claudeCode" must be a version such as 2.1.179', key="claudeCode")
    return release


def read_hash(fields: Fields, key: str) -> str:
    digest = fields.text(key)
    if not re.fullmatch("[0-9a-f]{64}", digest):
        raise fields.error(
            f'"{key}" must be a SHA-256: 64 hexadecimal digits in lower case', key=key
        )
    return digest


def _manifest(fields: Fields) -> Manifest:
    fields.version("schemaVersion")
    metadata = fields.string_map("metadata")
    return Manifest(
        component=fields.text("component"),
        component_version=fields.text("componentVersion", None),
        release=read_release(fields),
        platform=fields.text("platform"),
        result=fields.choice("result", OUTCOMES),
        model=metadata["model"] if metadata.get("model") in MODELS else "unknown",
        suite_hash=read_hash(fields, "suiteHash"),
        evidence_hash=read_hash(fields, "evidenceHash"),
        fingerprints=fields.strings("failureFingerprints", ()),
        canary_version=fields.text("canaryVersion"),
        created_at=fields.text("createdAt"),
        metadata=metadata,
    )
