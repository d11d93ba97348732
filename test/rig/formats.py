"""Checking JSON against Canary's schemas, and sample files of each kind."""

import json
from functools import cache

from jsonschema import Draft202012Validator

from claude_canary.cli.commands.schema import FORMATS, schema_of
from claude_canary.formats import documents
from rig import ROOT
from rig.scenarios import write_scenario

# The schema of each kind of file that `canary validate` names.
SCHEMA_OF_KIND = {
    "scenario": "scenario",
    "suite": "suite",
    "rules spec": "rules",
    "gateway matrix": "gateway-matrix",
    "team": "team",
    "trust policy": "trust-policy",
    "list of guards": "guards",
    "lane manifest": "lanes",
    "MCP contract": "mcp-contract",
    "pack": "pack",
    "configuration": "config",
    "baseline": "baseline",
    "rules baseline": "rules-baseline",
    "watch state": "watch-state",
    "MCP snapshot": "mcp-snapshot",
    "manifest": "manifest",
    "registry": "registry",
    "lock": "lock",
    "attestation": "attestation",
    "repro bundle": "repro-bundle",
    "result": "report",
}
SCHEMA_OF_REPORT = {
    kind: name
    for name, (_, shape, _) in FORMATS.items()
    if name.endswith("-result")
    for kind in shape["properties"]["kind"]["enum"]
}
SAMPLES = documents.load(ROOT / "test" / "formats" / "schema_samples.yml").plain()


@cache
def validator(name):
    return Draft202012Validator(json.loads(json.dumps(schema_of(name))))


def check_output(value):
    """Raises unless what `--json` printed fits its schema, whose name it returns."""
    name = SCHEMA_OF_REPORT.get(value["kind"], "report") if "kind" in value else "error"
    validator(name).validate(value)
    return name


def lay_out_what_samples_name(folder):
    (folder / "fixture").mkdir()
    write_scenario(folder / "text")
    (folder / "all.suite.yml").write_text("{version: 1, name: all, include: [text]}")
