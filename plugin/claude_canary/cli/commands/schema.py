"""`canary schema`: the names of the JSON Schemas. Each feature holds its own."""

from __future__ import annotations

import argparse
import json
from typing import NamedTuple

from claude_canary.bisect import schemas as bisect
from claude_canary.cli.parsing import Parser
from claude_canary.compare import schemas as compare
from claude_canary.compare.gateway_file import MATRIX
from claude_canary.context import schemas as context
from claude_canary.doctor import schemas as doctor
from claude_canary.errors import CanaryError
from claude_canary.formats.fields import did_you_mean
from claude_canary.formats.schema import Shape, published
from claude_canary.guards import schemas as guards
from claude_canary.guards.guard_file import GUARDS
from claude_canary.lanes import schemas as lanes
from claude_canary.lanes.manifest import LANES
from claude_canary.mcp import file_schemas as mcp
from claude_canary.plugins.trust_policy import POLICY
from claude_canary.report import Report
from claude_canary.reports import schemas as reports
from claude_canary.rules import schemas as rules
from claude_canary.rules.spec import SPEC
from claude_canary.scenarios.loading import scenario_table
from claude_canary.sharing import schemas as sharing
from claude_canary.sharing.pack_file import PACK
from claude_canary.suites import schemas as suites
from claude_canary.suites.suite_file import SUITE
from claude_canary.teams import schemas as teams
from claude_canary.teams.team_file import team_table
from claude_canary.trials import schemas as trials
from claude_canary.upgrade import schemas as upgrade


class Format(NamedTuple):
    name: str
    shape: Shape
    title: str


_AUDIT = reports.report(["context-audit"], context.AUDIT_KEYS)

GROUPS = {
    "Files that you write": [
        Format("scenario", scenario_table().schema, "A scenario, *.canary.yml"),
        Format("suite", SUITE.schema, "A suite, *.suite.yml"),
        Format("rules", SPEC.schema, "Probes for the rules of a CLAUDE.md, claudemd.test.json"),
        Format("gateway-matrix", MATRIX.schema, "A suite and the gateways to run it through"),
        Format("team", team_table().schema, "An agent team, *.team.yml"),
        Format("trust-policy", POLICY.schema, "The hook events that a run must and may have"),
        Format("guards", GUARDS.schema, "What must be refused, asked or allowed, guards.yml"),
        Format("lanes", LANES.schema, "A lane manifest, .canary/lanes.yml"),
        Format("mcp-contract", mcp.CONTRACT, "An MCP contract, *.mcp.yml"),
        Format("pack", PACK.schema, "A pack's list of files, canary-pack.yml"),
        Format("config", context.CONFIG, "The context canary's settings, .canary/config.json"),
    ],
    "Files that Canary stores": [
        Format(
            "baseline", compare.BASELINE, "A scenario's known-good runs, .canary/baselines/*.json"
        ),
        Format(
            "rules-baseline", rules.BASELINE, "The saved rates of rules, .claudemd-baseline.json"
        ),
        Format("watch-state", bisect.WATCH_STATE, "What watch remembers, .canary/watch-state.json"),
        Format("mcp-snapshot", mcp.SNAPSHOT, "An MCP server's stored contract"),
        Format("manifest", sharing.MANIFEST, "A claim of compatibility, *.compat.json"),
        Format("registry", sharing.REGISTRY, "Claims gathered by compat merge"),
        Format(
            "lock", sharing.LOCK, "The release and evidence that a project relies on, canary.lock"
        ),
        Format(
            "attestation", sharing.ATTESTATION, "The hashes of a folder, canary-attestation.json"
        ),
        Format(
            "repro-bundle", sharing.REPRO_BUNDLE, "What a repro bundle holds, its manifest.json"
        ),
        Format(
            "green-run-explanation",
            lanes.GREEN_RUN_EXPLANATION,
            "Why a lane's run is green or is not",
        ),
    ],
    "What --json prints": [
        Format("report", reports.REPORT, "What the reports of all commands have in common"),
        Format("error", reports.ERROR, "What any command prints when it has to stop"),
        Format("run-result", trials.REPORT, "The report of run and replay"),
        Format("suite-result", suites.SUITE_REPORT, "The report of suite and suite combine"),
        Format("flake-result", suites.FLAKE_REPORT, "The report of flake"),
        Format("rules-result", rules.REPORT, "The report of rules"),
        Format(
            "compare-result",
            compare.REPORT,
            "The report of compare, pr-check, experiment and baseline check",
        ),
        Format("bisect-result", bisect.BISECT_REPORT, "The report of bisect"),
        Format("watch-result", bisect.WATCH_REPORT, "The report of watch"),
        Format("upgrade-check-result", upgrade.REPORT, "The report of upgrade-check"),
        Format("guard-check-result", guards.REPORT, "The report of guard-check"),
        Format("context-audit-result", _AUDIT, "The report of context audit"),
        Format("mcp-check-result", mcp.CHECK_REPORT, "The report of mcp-check and mcp-compare"),
        Format("lane-result", lanes.REPORT, "The report of lane run, also its results.json"),
        Format("team-result", teams.REPORT, "The report of team-run"),
        Format("doctor-result", doctor.REPORT, "The report of doctor"),
    ],
}

FORMATS = {one.name: one for group in GROUPS.values() for one in group}


def configure(parser: Parser) -> None:
    described = "the format, such as scenario or run-result (default: list them)"
    parser.add_argument("name", nargs="?", help=described)
    parser.runs(_schema, example="canary schema scenario > scenario.schema.json")


def schema_of(name: str) -> Shape:
    if name not in FORMATS:
        hint = did_you_mean(name, FORMATS) or "`canary schema` lists them"
        raise CanaryError("USAGE", f'there is no schema "{name}"', hint=hint)
    return published(name, FORMATS[name].title, FORMATS[name].shape)


def _schema(args: argparse.Namespace) -> Report | None:
    if args.name is not None:
        print(json.dumps(schema_of(args.name), indent=2), flush=True)
        return None
    lines = []
    for purpose, formats in GROUPS.items():
        lines.append(f"{purpose}:")
        lines += [f"  {one.name:<23}{one.title}" for one in formats]
        lines.append("")
    lines.append("`canary schema NAME` prints one.")
    listed = [{"name": one.name, "title": one.title} for one in FORMATS.values()]
    return Report("schema-list", "pass", lines, data={"schemas": listed})
