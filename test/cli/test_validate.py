"""The files that users write. Those that Canary stores are in test/e2e/test_schemas.py, which makes real ones."""

import json
import subprocess
import sys

import pytest

from claude_canary.formats import yaml
from claude_canary.validation.kinds import KINDS
from rig import ROOT
from rig.formats import SAMPLES, SCHEMA_OF_KIND, lay_out_what_samples_name
from rig.reports import in_process, report_of, run, save_json

USUAL_NAMES = {
    "scenario": "a.canary.yml",
    "suite": "release.suite.yml",
    "rules spec": "claudemd.test.json",
    "gateway matrix": "gateways.yml",
    "team": "team.team.yml",
    "trust policy": "hooks.trust.yml",
    "list of guards": "guards.yml",
    "lane manifest": "lanes.yml",
    "MCP contract": "server.mcp.yml",
    "pack": "canary-pack.yml",
    "configuration": "config.json",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lay_out_what_samples_name(tmp_path)


def validate(name, document):
    """Saved as on Windows."""
    text = json.dumps(document, indent=2) if name.endswith(".json") else yaml.dump(document)
    with open(name, "w", encoding="utf-8-sig", newline="\r\n") as file:
        file.write(text)
    return in_process("validate", name)


def test_every_kind_has_a_schema():
    assert {kind.name for kind in KINDS} == set(SCHEMA_OF_KIND)


@pytest.mark.parametrize("kind", USUAL_NAMES)
def test_each_kind_is_told_by_its_name_or_by_its_keys(kind):
    for sample in SAMPLES[SCHEMA_OF_KIND[kind]]:
        for name in (USUAL_NAMES[kind], "any name.json"):
            assert validate(name, sample).stdout.startswith(f"{name}: valid {kind}\n")


@pytest.mark.parametrize("kind", USUAL_NAMES)
def test_each_kind_refuses_a_newer_version(kind):
    sample = SAMPLES[SCHEMA_OF_KIND[kind]][0]
    done = validate(USUAL_NAMES[kind], {**sample, "schemaVersion" if "schemaVersion" in sample else "version": 2})
    assert done.returncode == 2
    assert done.stderr.startswith(f"canary: {USUAL_NAMES[kind]}:")
    assert "this Canary reads" in done.stderr


@pytest.mark.parametrize(
    ("name", "document", "said"),
    [
        ("config.json", {"enabled": True, "canaryCount": 0}, "config.json:3: canaryCount must be a whole number"),
        ("config.json", {"warningThreshold": 1, "criticalThreshold": 2}, "criticalThreshold is above"),
        ("config.json", {"enabld": True}, 'config.json:2: unknown key "enabld"'),
        ("a.yml", {"version": 1, "name": "a", "promt": "Go."}, 'a.yml:3: unknown key "promt"; did you mean "prompt"?'),
        ("a.yml", {"version": 1, "name": "a", "prompt": "Go.", "include": ["a"]}, 'unknown key "include"'),
        ("a.suite.yml", {"version": 1, "name": "a", "include": ["absent.yml"]}, "matches no file"),
        ("lanes.yml", {"version": 1, "lanes": {"a": {"cases": [{"name": "a", "scenario": "b"}]}}}, "b: No such file"),
        ("a.yml", {"jobs": {}}, "not a kind of file that Canary reads"),
        (".mcp.json", {"mcpServers": {}}, "Claude Code's file"),
        ("a.json", [], "must be a mapping"),
    ],
)
def test_a_mistake_is_named(name, document, said):
    done = validate(name, document)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr


@pytest.mark.parametrize("name", ["watch-state.json", "config.json", "canary.lock", "a.yml", "fixture"])
def test_a_missing_or_damaged_file_is_not_valid(name, tmp_path):
    assert in_process("validate", name).returncode == 2
    if name != "fixture":
        (tmp_path / name).write_text('{"version": 1,\n"a": [}')
        done = in_process("validate", name)
        assert done.returncode == 2
        assert f"{name}:2" in done.stderr or "line 2" in done.stderr


def test_a_key_that_rules_would_ignore_is_a_warning():
    done = validate("claudemd.test.json", {"maxTurn": 3, **SAMPLES["rules"][1]})
    assert done.returncode == 0
    assert 'warning: ignored: claudemd.test.json:2: unknown key "maxTurn"' in done.stdout


def test_every_invalid_file_is_named():
    done = in_process("validate", "a.yml", "all.suite.yml", "b.yml")
    assert done.returncode == 2
    assert [line.split(":")[0] for line in done.stderr.splitlines()] == ["canary", "  a.yml", "  b.yml"]


def test_a_result_may_be_larger_than_a_document_and_have_another_kinds_name(tmp_path):
    save_json(tmp_path / "a.suite.json", {**report_of(run()).to_json(), "padding": "x" * 8_000_000})
    assert in_process("validate", "a.suite.json").stdout == "a.suite.json: valid result\n"


def test_a_scenario_loads_no_other_kinds_code():
    code = "import sys; sys.path.insert(0, sys.argv[1]); from claude_canary.cli.main import main; "
    code += "main(['validate', 'text']); print(*sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", code, ROOT / "plugin"], text=True).split()
    assert said[:3] == ["text:", "valid", "scenario"]
    folders = {name.split(".")[1] for name in said if name.startswith("claude_canary.")}
    assert folders <= {"cli", "errors", "formats", "report", "reports", "scenarios", "system", "validation"}
