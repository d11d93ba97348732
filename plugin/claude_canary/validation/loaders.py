"""The loader of each kind of file. Each imports its feature only when it is called.

A loader raises CanaryError for a file that is not valid, and may return warnings.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.formats.tree import invalid


def scenario(path: Path) -> Sequence[str]:
    from claude_canary.scenarios import weaknesses
    from claude_canary.scenarios.loading import load_scenario

    loaded = load_scenario(path)
    warnings = weaknesses.warnings(loaded)
    if weaknesses.has_no_check(loaded):
        warnings.append(weaknesses.NO_CHECK)
    return warnings


def rules_spec(path: Path) -> Sequence[str]:
    from claude_canary.rules.spec import load_spec

    return load_spec(path).warnings


def guards(path: Path) -> None:
    from claude_canary.guards.guard_file import GUARDS

    GUARDS.load(path)


def lane_manifest(path: Path) -> Sequence[str]:
    from claude_canary.lanes.manifest import ScenarioFile, load_manifest

    warnings = []
    for lane in load_manifest(path).lanes.values():
        for case in lane.cases:
            found: Sequence[str] = case.warnings
            if isinstance(case.work, ScenarioFile):
                found = scenario(case.work.path)
            warnings += [f"{case.name}: {text}" for text in found]
    return warnings


def repro_bundle(path: Path) -> None:
    from claude_canary.sharing.bundles.layout import MANIFEST, load_setting

    if path.name != MANIFEST:
        raise invalid(str(path), None, f"a bundle's list of files must be named {MANIFEST}")
    load_setting(path.parent)


def configuration(path: Path) -> None:
    """The hooks go on with the default where a value is wrong. Here it is an error."""
    from claude_canary.context import config

    if problems := config.read([str(path)]).problems:
        details = {"file": str(path), "line": None}
        raise CanaryError("INVALID_FILE", "\n  ".join(problems), details=details)


def result(path: Path) -> None:
    from claude_canary.reports.stored import load_report

    load_report(path)


def baseline(path: Path) -> None:
    from claude_canary.compare.baselines import load_baseline

    load_baseline(path)


def rules_baseline(path: Path) -> None:
    from claude_canary.rules.baselines import load_rule_baseline

    load_rule_baseline(path)


def watch_state(path: Path) -> None:
    from claude_canary.bisect.watch_state import load_state

    load_state(path)


def mcp_snapshot(path: Path) -> None:
    from claude_canary.mcp.snapshots import load

    load(path)


def lock(path: Path) -> None:
    from claude_canary.sharing.compat.locks import load_lock

    load_lock(path)


def manifests(path: Path) -> None:
    from claude_canary.sharing.compat.manifests import load_manifests

    load_manifests(path)


def attestation(path: Path) -> None:
    from claude_canary.sharing.attestations import load_attestation

    load_attestation(path)


def mcp_contract(path: Path) -> None:
    from claude_canary.mcp.contracts import load_contract

    load_contract(path)


def team(path: Path) -> None:
    from claude_canary.teams.team_file import load_team

    load_team(path)


def gateway_matrix(path: Path) -> None:
    from claude_canary.compare.gateway_file import load_matrix

    load_matrix(path)


def pack(path: Path) -> None:
    from claude_canary.sharing.pack_file import load_pack

    load_pack(path)


def suite(path: Path) -> Sequence[str]:
    from claude_canary.suites.suite_file import load_suite

    return load_suite(path).warnings


def trust_policy(path: Path) -> None:
    from claude_canary.plugins.trust_policy import load_policy

    load_policy(path)
