"""Results that the real claude-code-canary wrote, of the real Claude Code."""

import json

import pytest

from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Reply
from claude_canary.reports import stored
from rig import LATEST
from rig.reports import in_process, load, peer, save_json
from rig.scenarios import gateway, write_scenario


@pytest.mark.long
def test_its_results_load_and_each_run_counts_once(claude, project, tools, tmp_path, monkeypatch):
    monkeypatch.chdir(project)
    cached = tmp_path / "versions" / LATEST / "linux-x64" / "claude"
    cached.parent.mkdir(parents=True)
    cached.symlink_to(claude)
    write_scenario(project / ".canary/good.canary.yml", name="good")
    write_scenario(project / ".canary/bad.canary.yml", name="bad", expect={"files_exist": ["f"]})
    save_json(project / "s.suite.yml", {"version": 1, "name": "s", "include": [".canary/*.canary.yml"]})
    (tmp_path / "empty").mkdir()
    sides = ("--baseline-config", tmp_path / "empty", "--candidate-config", tmp_path / "empty")
    with ScriptedModel(lambda request: Reply("Done.")) as model:
        peer(tools, "suite", "s.suite.yml", "-e", cached, cwd=project, env=gateway(model))
    absent = ("-e", tmp_path / "absent")
    peer(tools, "flake", ".canary/good.canary.yml", "--runs", 2, *absent, cwd=project)
    peer(tools, "experiment", ".canary/good.canary.yml", "--runs", 1, *sides, *absent, cwd=project)

    folder = project / ".canary" / "results"
    found = stored.find_reports([folder])
    assert ({report.kind for report in found.reports}, found.unreadable) == (
        {"run", "suite", "flake", "experiment"},
        [],
    )
    trend = json.loads(in_process("trend", "--json").stdout)
    assert (trend["points"], trend["errors"], trend["passRate"]) == (6, 4, 0.5)
    assert [(one["release"], one["model"], one["runs"]) for one in trend["releases"]] == [(LATEST, "live", 2)]
    assert 'tests="6" failures="1" errors="4"' in in_process("report", "--format", "junit").stdout

    suite = next(folder.glob("*-suite.json"))
    line = ("compat", "manifest", suite, "--component", "p", "--claude", LATEST, "--platform", "linux-x64")
    peer(tools, *line, "--output", "theirs.json", cwd=project)
    in_process(*line)
    for key in ("result", "suiteHash", "evidenceHash"):
        assert load("p.compat.json")[key] == load("theirs.json")[key]
    done = in_process("repro", next(folder.glob("*-bad*.json")), "-o", tmp_path / "bundle")
    assert done.returncode == 0, done.stderr
    assert load(tmp_path / "bundle" / "manifest.json")["scenario"] == "bad"
