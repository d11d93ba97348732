"""The JSON Schemas of Canary's formats, by name."""

from __future__ import annotations

from typing import Any

from claude_canary.cli.schemas import reports, stored, written
from claude_canary.errors import CanaryError
from claude_canary.formats.fields import did_you_mean
from claude_canary.formats.schema import Shape
from claude_canary.scenarios.loading import scenario_table
from claude_canary.teams.team_file import team_table

_VERSION = 1

# purpose -> name -> (what it describes, shape)
GROUPS: dict[str, dict[str, tuple[str, Shape]]] = {
    "Files that you write": {
        "scenario": ("A scenario, *.canary.yml", scenario_table().schema),
        "suite": ("A suite, *.suite.yml", written.SUITE),
        "rules": ("Probes for the rules of a CLAUDE.md, claudemd.test.json", written.RULES),
        "gateway-matrix": ("A suite and the gateways to run it through", written.GATEWAY_MATRIX),
        "team": ("An agent team, *.team.yml", team_table().schema),
        "trust-policy": ("The hook events that a run must and may have", written.TRUST_POLICY),
        "lanes": ("A lane manifest, .canary/lanes.yml", written.LANES),
        "mcp-contract": ("An MCP contract, *.mcp.yml", written.MCP_CONTRACT),
        "pack": ("A pack's list of files, canary-pack.yml", written.PACK),
        "config": ("The context canary's settings, .canary/config.json", written.CONFIG),
    },
    "Files that Canary stores": {
        "baseline": ("A scenario's known-good runs, .canary/baselines/*.json", stored.BASELINE),
        "rules-baseline": ("The saved rates of rules, .claudemd-baseline.json", stored.RULES_BASELINE),
        "watch-state": ("What watch remembers, .canary/watch-state.json", stored.WATCH_STATE),
        "mcp-snapshot": ("An MCP server's stored contract", stored.MCP_SNAPSHOT),
        "manifest": ("A claim of compatibility, *.compat.json", stored.MANIFEST),
        "registry": ("Claims gathered by compat merge", stored.REGISTRY),
        "lock": ("The release and evidence that a project relies on, canary.lock", stored.LOCK),
        "attestation": ("The hashes of a folder, canary-attestation.json", stored.ATTESTATION),
        "repro-bundle": ("What a repro bundle holds, its manifest.json", stored.REPRO_BUNDLE),
        "green-run-explanation": ("Why a lane's run is green or is not", reports.GREEN_RUN_EXPLANATION),
    },
    "What --json prints": {
        "report": ("What the reports of all commands have in common", reports.REPORT),
        "error": ("What any command prints when it has to stop", reports.ERROR),
        "run-result": ("The report of run and replay", reports.RUN),
        "suite-result": ("The report of suite and suite combine", reports.SUITE),
        "flake-result": ("The report of flake", reports.FLAKE),
        "rules-result": ("The report of rules", reports.RULES),
        "compare-result": ("The report of compare, pr-check, experiment and baseline check", reports.COMPARISON),
        "bisect-result": ("The report of bisect", reports.BISECT),
        "watch-result": ("The report of watch", reports.WATCH),
        "upgrade-check-result": ("The report of upgrade-check", reports.UPGRADE_CHECK),
        "context-audit-result": ("The report of context audit", reports.CONTEXT_AUDIT),
        "mcp-check-result": ("The report of mcp-check and mcp-compare", reports.MCP_CHECK),
        "lane-result": ("The report of lane run, also its results.json", reports.LANE),
        "team-result": ("The report of team-run", reports.TEAM),
        "doctor-result": ("The report of doctor", reports.DOCTOR),
    },
}

FORMATS = {name: entry for group in GROUPS.values() for name, entry in group.items()}


def schema_of(name: str) -> dict[str, Any]:
    if name not in FORMATS:
        hint = did_you_mean(name, FORMATS) or "`canary schema` lists them"
        raise CanaryError("USAGE", f'there is no schema "{name}"', hint=hint)
    title, shape = FORMATS[name]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$id": f"urn:claude-canary:schema:{name}:v{_VERSION}",
        "title": title,
        **shape,
    }
