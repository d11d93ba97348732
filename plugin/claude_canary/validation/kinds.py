"""The kinds of file that Canary reads, and how each is told by its name or its keys."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from claude_canary.formats import documents
from claude_canary.formats.tree import MAX_CHARACTERS, invalid
from claude_canary.system import files
from claude_canary.validation import loaders


class Kind(NamedTuple):
    name: str
    load: Callable[[Path], Sequence[str] | None]
    files: Sequence[str] = ()  # globs for its usual names
    # Globs for the keys that tell it. "a+b" needs both, and "scenarios.a" lies one level down.
    keys: Sequence[str] = ()


_SCENARIO = Kind(
    "scenario",
    loaders.scenario,
    files=["*.canary.*", "canary.*ml"],
    keys=["prompt", "prompts", "script"],
)

# The first that fits is taken.
KINDS = (
    Kind(
        "result",
        loaders.result,
        keys=[
            "verdict",
            "passed+createdAt",
            "unseen",
            "versionResults",
            "incompatible",
            "experimental",
            "fingerprintCounts",
            "candidate",
        ],
    ),
    Kind("baseline", loaders.baseline, keys=["sourceScenario", "scenarioSchemaVersion"]),
    Kind("rules baseline", loaders.rules_baseline, [".claudemd-baseline.json"], ["savedAt"]),
    Kind(
        "watch state", loaders.watch_state, ["watch-state.json"], ["lastObserved", "lastKnownGood"]
    ),
    Kind("MCP snapshot", loaders.mcp_snapshot, keys=["protocolVersion", "resourceTemplates"]),
    Kind("lock", loaders.lock, ["canary.lock"], ["suites"]),
    Kind("registry", loaders.manifests, keys=["manifests"]),
    Kind("manifest", loaders.manifests, ["*.compat.json"], ["evidenceHash", "component"]),
    Kind(
        "attestation",
        loaders.attestation,
        files=["canary-attestation.json"],
        keys=["manifestHash", "algorithm"],
    ),
    Kind("repro bundle", loaders.repro_bundle, keys=["leftOut"]),
    Kind("MCP contract", loaders.mcp_contract, ["*.mcp.*", "mcp.*ml"], ["server"]),
    Kind(
        "team",
        loaders.team,
        files=["*.team.*", "team.*ml"],
        keys=["*teammates*", "*_tasks_*", "*_spawns", "*_sent", "*_stop_*"],
    ),
    _SCENARIO,
    Kind("gateway matrix", loaders.gateway_matrix, keys=["variants", "suite"]),
    Kind("lane manifest", loaders.lane_manifest, ["lanes.*", "*.lanes.*"], ["lanes"]),
    Kind(
        "list of guards",
        loaders.guards,
        files=["guards.*", "*.guards.*"],
        keys=["refused", "asked", "allowed", "accepted"],
    ),
    Kind("pack", loaders.pack, ["canary-pack.yml"], ["schemaVersion+name+files"]),
    Kind(
        "rules spec",
        loaders.rules_spec,
        files=["*claudemd.test.json"],
        keys=["scenarios.assert", "runsPerScenario"],
    ),
    Kind("suite", loaders.suite, ["*.suite.*", "suite.*ml"], ["include", "scenarios+name"]),
    Kind(
        "trust policy",
        loaders.trust_policy,
        files=["*.trust.*"],
        keys=["*_events", "max_occurrences", "deny_unexpected"],
    ),
    Kind(
        "configuration",
        loaders.configuration,
        files=["config.json", ".hallucinating-canary.json"],
        keys=[
            "enabled",
            "canaryCount",
            "*Threshold",
            "reinjectOnCompact",
            "autoWireStatusline",
            "noticeTokens",
            "warningTokens",
            "restore*",
            "subagentPins",
            "*AfterUpdate",
        ],
    ),
)


def kind_of(path: Path) -> Kind:
    """By name, except for JSON: users name results freely, so there the keys come first."""
    named = _by_name(path.name.lower())
    if named and path.suffix.lower() != ".json":
        return named
    keys = _keys(_content(path))
    if "mcpServers" in keys:
        message = "this is Claude Code's file, not Canary's"
        raise invalid(str(path), None, message, "`canary doctor` checks it")
    told = _by_keys(keys) or named
    if told is None and keys and not keys & {"version", "name"}:
        message = "not a kind of file that Canary reads"
        raise invalid(str(path), None, message, "see `canary validate --help`")
    return told or _SCENARIO


def _by_name(name: str) -> Kind | None:
    for kind in KINDS:
        if any(fnmatchcase(name, glob) for glob in kind.files):
            return kind
    return None


def _by_keys(keys: set[str]) -> Kind | None:
    def present(glob: str) -> bool:
        return glob in keys or ("*" in glob and any(fnmatchcase(key, glob) for key in keys))

    for kind in KINDS:
        for together in kind.keys:
            if all(map(present, together.split("+"))):
                return kind
    return None


def _content(path: Path) -> object:
    if path.suffix.lower() != ".json":
        return documents.load(path).plain()
    if path.is_file() and path.stat().st_size > MAX_CHARACTERS:  # a result or a snapshot
        from claude_canary.reports.stored import load_json

        return load_json(path)
    try:
        return json.loads(files.read_text(path, MAX_CHARACTERS))
    except (ValueError, RecursionError):
        return None  # the loader says where the mistake is


def _keys(content: object) -> set[str]:
    if not isinstance(content, dict):
        return set()
    keys = set(content)
    expect = content.get("expect")
    if isinstance(expect, dict):
        keys.update(f"expect.{key}" for key in expect)
    scenarios = content.get("scenarios")
    if isinstance(scenarios, list) and scenarios and isinstance(scenarios[0], dict):
        keys.update(f"scenarios.{key}" for key in scenarios[0])
    return keys
