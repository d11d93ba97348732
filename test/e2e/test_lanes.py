import json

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
    assert (good["metrics"]["costUsd"], good["metrics"]["modelCalls"]) == (0, None)
    assert "Hello, [redacted]" in kept_text(report)
    assert SECRET not in done.stdout + kept_text(report)
