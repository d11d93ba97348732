import json
import shutil

import pytest

from rig import ROOT, git
from rig.lanes import SECRET, by_name, kept_text, write_lanes
from rig.scenarios import write_scenario


def test_a_lane_runs_scenarios_on_the_real_claude_code(canary, project, claude):
    for name, wanted in (("good", "Hello"), ("bad", "Goodbye")):
        script, expect = [{"text": f"Hello, {SECRET}"}], {"claude_output_contains": [wanted]}
        write_scenario(project / f"{name}.canary.yml", script=script, expect=expect)
    cases = [{"name": name, "scenario": f"{name}.canary.yml"} for name in ("good", "bad")]
    write_lanes(project, replay={"required_env": ["LOGIN"], "retries": 0, "cases": cases})
    done = canary("lane", "run", "replay", "-e", claude, "--json", cwd=project, env={"LOGIN": SECRET})
    report = json.loads(done.stdout)
    good, bad = by_name(report).values()
    assert (done.returncode, good["verdict"], bad["verdict"], good["model"]) == (1, "pass", "fail", "scripted")
    assert good["metrics"]["totalTokens"] > 0
    assert (good["metrics"]["costUsd"], good["metrics"]["modelCalls"]) == (0, 1)
    assert "Hello, [redacted]" in kept_text(report)
    assert SECRET not in done.stdout + kept_text(report)
    assert (good["evidence"], bad["evidence"]["reply"]) == ({}, "Hello, [redacted]")
    bundle = json.loads(canary("repro", report["artifactPath"], "--json", cwd=project).stdout)
    assert (bundle["gitCommit"], bundle["warnings"]) == (report["gitCommit"], [])


@pytest.mark.long
def test_the_upgrade_lane_passes_our_formats_and_catches_a_broken_one(canary, project, releases):
    for folder in ("bin", "hooks", "plugin", "test/upgrade"):
        shutil.copytree(ROOT / folder, project / folder, ignore=shutil.ignore_patterns("__pycache__"))
    git(project, "add", ".")
    git(project, "commit", "-qm", "The previous Canary")
    database = project / "plugin/claude_canary/monitors/database.py"
    database.write_text(database.read_text().replace('"001_monitors"', '"001_renamed"'))
    git(project, "commit", "-qam", "Rename a released migration")

    def verdicts(*more):
        words = ["lane", "run", "upgrade", "--manifest", ROOT / ".canary/lanes.yml", "--json", *more]
        report = json.loads(canary(*words, cwd=project, env={"CANARY_RELEASES": releases}).stdout)
        return {name: (case["verdict"], case["checks"]) for name, case in by_name(report).items()}

    found = verdicts()
    assert found.pop("monitors")[0] == "fail"
    assert {verdict for verdict, _ in found.values()} == {"pass"}, found
    assert verdicts("--cases", "monitors", "--current-ref", "HEAD~1")["monitors"][0] == "pass"
