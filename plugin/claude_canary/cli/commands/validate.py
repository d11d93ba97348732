"""`canary validate`."""

from __future__ import annotations

import argparse
import importlib
import json
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.cli.parsing import Parser
from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.formats.tree import MAX_CHARACTERS, invalid
from claude_canary.report import Report
from claude_canary.scenarios.scenario import DEFAULT_PATH
from claude_canary.system import files


class Kind(NamedTuple):
    name: str
    loader: str  # module:function below claude_canary; it takes the path and raises CanaryError
    files: str  # globs for its usual names, with spaces between them
    keys: str  # likewise, globs for the keys that tell it; "a+b" needs both, and "scenarios.a" lies one level down


_SCENARIO = Kind("scenario", "scenarios.loading:load_scenario", "*.canary.* canary.*ml", "prompt prompts script")
_RESULT_KEYS = "verdict passed+createdAt unseen versionResults incompatible experimental fingerprintCounts candidate"
_CONFIG_KEYS = "enabled canaryCount *Threshold reinjectOnCompact autoWireStatusline noticeTokens warningTokens restore*"

# The first that fits is taken.
KINDS = (
    Kind("result", "reports.stored:load_report", "", _RESULT_KEYS),
    Kind("baseline", "compare.baselines:load_baseline", "", "sourceScenario scenarioSchemaVersion"),
    Kind("rules baseline", "rules.baselines:load_rule_baseline", ".claudemd-baseline.json", "savedAt"),
    Kind("watch state", "bisect.watch_state:load_state", "watch-state.json", "lastObserved lastKnownGood"),
    Kind("MCP snapshot", "mcp.snapshots:load", "", "protocolVersion resourceTemplates"),
    Kind("lock", "sharing.compat.locks:load_lock", "canary.lock", "suites"),
    Kind("registry", "sharing.compat.manifests:load_manifests", "", "manifests"),
    Kind("manifest", "sharing.compat.manifests:load_manifests", "*.compat.json", "evidenceHash component"),
    Kind("attestation", "sharing.attestations:load_attestation", "canary-attestation.json", "manifestHash algorithm"),
    Kind("repro bundle", "cli.commands.validate:_load_bundle", "", "leftOut"),
    Kind("MCP contract", "mcp.contracts:load_contract", "*.mcp.* mcp.*ml", "server"),
    Kind("team", "teams.team_file:load_team", "*.team.* team.*ml", "*teammates* *_tasks_* *_spawns *_sent *_stop_*"),
    _SCENARIO,
    Kind("gateway matrix", "compare.gateway_file:load_matrix", "", "variants suite"),
    Kind("lane manifest", "cli.commands.validate:_load_lanes", "lanes.* *.lanes.*", "lanes"),
    Kind("pack", "sharing.packs:load_pack", "canary-pack.yml", "schemaVersion+name+files"),
    Kind("rules spec", "rules.spec:load_spec", "*claudemd.test.json", "scenarios.assert runsPerScenario"),
    Kind("suite", "suites.suite_file:load_suite", "*.suite.* suite.*ml", "include scenarios+name"),
    Kind("trust policy", "plugins.trust_policy:load_policy", "*.trust.*", "*_events max_occurrences deny_unexpected"),
    Kind("configuration", "cli.commands.validate:_load_config", "config.json .hallucinating-canary.json", _CONFIG_KEYS),
)


def validate(parser: Parser) -> None:
    described = f"any of: {', '.join(sorted((kind.name for kind in KINDS), key=str.lower))} (default: {DEFAULT_PATH})"
    parser.add_argument("files", nargs="*", type=Path, default=[DEFAULT_PATH], metavar="FILE", help=described)
    parser.runs(_validate, example="canary validate .canary/*.yml")


def _validate(args: argparse.Namespace) -> Report:
    found, errors = [], []
    for path in args.files:
        try:
            found.append(check(path))
        except CanaryError as error:
            errors.append(error)
    if errors:
        raise _joined(errors)
    lines = []
    for one in found:
        lines += [f"{one['file']}: valid {one['kind']}", *(f"  warning: {text}" for text in one["warnings"])]
    return Report("validate", "pass", lines, data={"files": found})


def check(path: Path) -> dict[str, Any]:
    kind = _kind_of(path)
    module, function = kind.loader.split(":")
    loaded = getattr(importlib.import_module(f"claude_canary.{module}"), function)(path)
    return {"file": path.as_posix(), "kind": kind.name, "warnings": list(getattr(loaded, "warnings", ()))}


def _joined(errors: Sequence[CanaryError]) -> CanaryError:
    if len(errors) == 1:
        return errors[0]
    message = "\n  ".join([f"{len(errors)} files are not valid:", *map(str, errors)])
    return CanaryError("INVALID_FILE", message, details={**errors[0].details, "count": len(errors)})


def _kind_of(path: Path) -> Kind:
    """By name, except for JSON: users name their results freely, as suite.json, so there the keys come first."""
    name = path.name.lower()
    named = next((kind for kind in KINDS if any(fnmatchcase(name, glob) for glob in kind.files.split())), None)
    if named and not name.endswith(".json"):
        return named
    keys = _keys(_content(path))
    if "mcpServers" in keys:
        raise invalid(str(path), None, "this is Claude Code's file, not Canary's", "`canary doctor` checks it")
    told = next((kind for kind in KINDS if _tells(kind, keys)), named)
    if told is None and keys and not keys & {"version", "name"}:
        raise invalid(str(path), None, "not a kind of file that Canary reads", "see `canary validate --help`")
    return told or _SCENARIO


def _content(path: Path) -> Any:
    if path.suffix.lower() != ".json":
        return documents.load(path).plain()
    if path.is_file() and path.stat().st_size > MAX_CHARACTERS:  # only a result or a snapshot is so large
        from claude_canary.reports.stored import load_json

        return load_json(path)
    try:
        return json.loads(files.read_text(path, MAX_CHARACTERS))
    except (ValueError, RecursionError):
        return None  # the loader says where the mistake is


def _keys(content: Any) -> set[str]:
    if not isinstance(content, dict):
        return set()
    listed = content.get("scenarios")
    inner = {"expect": content.get("expect"), "scenarios": listed[0] if isinstance(listed, list) and listed else None}
    return {*content, *(f"{outer}.{key}" for outer, one in inner.items() if isinstance(one, dict) for key in one)}


def _tells(kind: Kind, keys: set[str]) -> bool:
    def present(glob: str) -> bool:
        return glob in keys or ("*" in glob and any(fnmatchcase(key, glob) for key in keys))

    return any(all(map(present, together.split("+"))) for together in kind.keys.split())


def _load_lanes(path: Path) -> None:
    from claude_canary.lanes.manifest import ScenarioFile, load_manifest
    from claude_canary.scenarios.loading import load_scenario

    for lane in load_manifest(path).lanes.values():
        for case in lane.cases:
            if isinstance(case.work, ScenarioFile):
                load_scenario(case.work.path)


def _load_bundle(path: Path) -> None:
    from claude_canary.sharing.bundles.layout import MANIFEST, load_setting

    if path.name != MANIFEST:
        raise invalid(str(path), None, f"a bundle's list of files must be named {MANIFEST}")
    load_setting(path.parent)


def _load_config(path: Path) -> None:
    """The hooks go on with the default where a value is wrong. Here it is an error."""
    from claude_canary.context import config

    if problems := config.read([str(path)]).problems:
        raise CanaryError("INVALID_FILE", "\n  ".join(problems), details={"file": str(path), "line": None})
