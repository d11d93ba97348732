"""What the commands really print and store fits the schemas, and `validate` knows each stored file."""

import json
from pathlib import Path

import pytest

from claude_canary.cli.commands.schema import GROUPS
from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Reply
from rig import LATEST
from rig.formats import SCHEMA_OF_KIND, check_output, validator
from rig.reports import in_process, load, peer, save_json
from rig.scenarios import gateway, write_scenario
from rig.tasks import task, write_files, write_spec
from rig.teams import write_team
from rig.transcripts import Chat


@pytest.fixture(autouse=True)
def scenarios(project, releases, claude, monkeypatch):
    monkeypatch.chdir(project)
    monkeypatch.setenv("CANARY_RELEASES", str(releases))
    monkeypatch.setenv("PATH", str(claude.parent), prepend=":")
    write_scenario(project / ".canary/basic.canary.yml", script=[], expect={"claude_output_contains": ["Done"]})
    write_scenario(project / ".canary/bad.canary.yml", name="bad", script=[], expect={"files_exist": ["absent"]})
    save_json(project / ".canary/release.suite.yml", {"version": 1, "name": "s", "include": [".canary/bad.*"]})


def printed(name, *args):
    """The command's JSON, which fits the schema of that name, and does not once it is damaged."""
    value = json.loads(in_process(*args, "--json").stdout)
    assert check_output(value) == name, value
    if name != "error":
        damages = [{"passed": not value["passed"]}, {"verdict": "green"}, {"schemaVersion": 2}, {"results": [{}]}]
        assert not any(validator(name).is_valid({**value, **damage}) for damage in damages)
    if name.endswith("-result"):
        validator("report").validate(value)
        assert not validator(name).is_valid({key: value[key] for key in validator("report").schema["required"]})
    return value


def stored(kind, path):
    """The file is valid as that kind. Neither the schema nor the loader takes it without a key that it needs."""
    assert in_process("validate", path).stdout == f"{path}: valid {kind}\n"
    schema, value = validator(SCHEMA_OF_KIND[kind]), load(path)
    schema.validate(value)
    damages = [{**value, "version" if "version" in value else "schemaVersion": 2}]
    needed = set(schema.schema["required"]) - {"passed", "verdict"}  # either is enough for the loader
    damages += [{key: value[key] for key in value if key != missing} for missing in needed]
    for damaged in damages:
        save_json(Path(path), damaged)
        assert (schema.is_valid(damaged), in_process("validate", path).returncode) == (False, 2), damaged.keys()
    save_json(Path(path), value)


def test_a_run_and_the_evidence_made_from_it():
    result = printed("run-result", "run")
    assert result["verdict"] == "pass"
    assert not validator("run-result").is_valid({**result, "metrics": {"totalTokens": "many"}})
    stored("result", result["artifactPath"])
    printed("report", "compat", "manifest", result["artifactPath"], "--component", "a", "--component-version", "1")
    printed("report", "compat", "merge", "a.compat.json", "-o", "all.json")
    printed("report", "lock", "create", "a.compat.json")
    printed("report", "attest", "create", ".canary", "--exclude", "*.tmp")
    stored("manifest", "a.compat.json")
    stored("registry", "all.json")
    stored("lock", "canary.lock")
    stored("attestation", ".canary/canary-attestation.json")


def test_the_files_of_claude_code_canary(tools, project):
    write_scenario(project / "live.yml")
    peer(tools, "run", "live.yml", "-e", "absent", cwd=project)
    (result,) = Path(".canary/results").glob("*.json")
    assert in_process("validate", result).stdout.endswith("valid result\n")
    claim = ("--component", "a", "--claude", LATEST, "--platform", "linux-x64", "--result", "pass")
    peer(tools, "compat", "manifest", result, *claim, cwd=project)
    peer(tools, "lock", "create", "a.compat.json", cwd=project)
    stored("manifest", "a.compat.json")
    stored("lock", "canary.lock")


def test_a_failing_suite_its_bundle_and_a_watch():
    suite = printed("suite-result", "suite")
    assert suite["verdict"] == "fail"
    printed("report", "repro", suite["artifactPath"], "-o", "../bundle")
    stored("repro bundle", "../bundle/manifest.json")
    assert printed("watch-result", "watch", "--suite", ".canary/release.suite.yml")["status"] == "failing"
    stored("watch state", ".canary/watch-state.json")


def test_a_baseline_and_a_comparison_with_it():
    stored("baseline", printed("report", "baseline", "update", "--runs", 1)["baselinePath"])
    assert printed("compare-result", "baseline", "check", "--runs", 1)["verdict"] == "pass"


def test_rules(project, monkeypatch):
    write_spec(project, task())
    write_files(project, {"CLAUDE.md": "Never use npm."})
    with ScriptedModel(lambda request: Reply("Done.")) as model:
        for name, value in gateway(model).items():
            monkeypatch.setenv(name, value)
        assert printed("rules-result", "rules", "--runs", 1, "--save-baseline")["verdict"] == "pass"
    stored("rules baseline", ".claudemd-baseline.json")


@pytest.mark.long
def test_an_upgrade_check(project):
    skill = "---\nname: greet\ndescription: Greets the user.\n---\nSay hello.\n"
    write_files(project, {".claude/skills/greet/SKILL.md": skill})
    args = ("--from", "2.1.140", "--to", "2.1.141", "--shard", "2/9")  # the conversation with the skill
    assert printed("upgrade-check-result", "upgrade-check", *args)["differences"]


def test_a_guard_check():
    assert printed("guard-check-result", "guard-check", "--exact", "--command", "rm -rf build")["calls"]


def test_what_could_not_be_measured(project):
    absent = ("-e", project / "absent")
    write_team(project / ".canary/team.team.yml")
    for name, *line in (
        ("run-result", "run", *absent),
        ("suite-result", "suite", *absent),
        ("flake-result", "flake", "--runs", 2, *absent),
        ("flake-result", "flake", "--suite", ".canary/release.suite.yml", "--runs", 2, *absent),
        ("bisect-result", "bisect", "--commands", "true", "false"),
        ("compare-result", "compare", "--baseline", "true", "--candidate", "false"),
        ("team-result", "team-run", *absent),
    ):
        assert printed(name, *line)["verdict"] == "error"
    assert printed("doctor-result", "doctor", *absent)["verdict"] == "fail"
    assert not validator("error").is_valid({**printed("error", "run", "absent.yml"), "ok": True})


def test_an_mcp_server():
    printed("report", "mcp-fixture", "annotations", "-o", "server")
    printed("report", "mcp-snapshot", "server/server.mcp.yml", "-o", "server.mcp.json")
    stored("MCP snapshot", "server.mcp.json")
    save_json(Path("server.mcp.json"), {**load("server.mcp.json"), "tools": []})
    assert printed("mcp-check-result", "mcp-check", "server/server.mcp.yml", "--baseline", "server.mcp.json")["changes"]


def test_a_lane(project):
    cases = [{"name": "good", "command": "true"}, {"name": "bad", "command": "false"}]
    save_json(project / ".canary/lanes.yml", {"version": 1, "lanes": {"smoke": {"cases": cases}}})
    folder = Path(printed("lane-result", "lane", "run", "smoke")["artifactsDirectory"])
    validator("lane-result").validate(load(folder / "results.json"))
    explanation = load(folder / "green-run-explanation.json")
    validator("green-run-explanation").validate(explanation)
    assert not validator("green-run-explanation").is_valid({**explanation, "counts": {}})


def test_an_audit(tmp_path):
    chat = Chat(tmp_path)
    chat.turn("Never touch billing/.")
    chat.boundary("Nothing.")
    (compaction,) = printed("context-audit-result", "context", "audit", chat.path, "--track", "billing")["compactions"]
    assert compaction["tracked"]


def test_every_schema_of_an_output_is_tried_here():
    source = Path(__file__).read_text()
    assert [one.name for one in GROUPS["What --json prints"] if f'"{one.name}"' not in source] == []
