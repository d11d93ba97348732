"""Every command that spends gives the same verdict on the same budget."""

import json

import pytest

from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Reply
from claude_canary.scenarios.loading import load_scenario
from claude_canary.scenarios.writing import scenario_hash
from rig.lanes import write_lanes
from rig.scenarios import gateway, write_scenario

LIVE = ".canary/live.canary.yml"
COMMANDS = {
    "run": ["run", LIVE, "-e", "CLAUDE"],
    "suite": ["suite", "-e", "CLAUDE"],
    "flake": ["flake", LIVE, "--runs", "2", "-e", "CLAUDE"],
    "lane": ["lane", "run", "smoke", "-e", "CLAUDE"],
    "compare": ["compare", LIVE, "--baseline", "CLAUDE", "--candidate", "CLAUDE"],
    "baseline": ["baseline", "update", LIVE, "-e", "CLAUDE"],
    "bisect": ["bisect", LIVE, "--commands", "CLAUDE", "CLAUDE"],
}


@pytest.fixture
def spend(canary, claude, project):
    """Runs a command against a gateway whose every reply costs more than a dollar."""

    def run(words, *more, **scenario):
        (project / ".canary").mkdir()
        write_scenario(project / LIVE, name="live", **scenario)
        write_lanes(project, smoke=[{"name": "live", "scenario": LIVE}])
        (project / ".canary" / "release.suite.yml").write_text(f"{{version: 1, name: all, include: [{LIVE}]}}")
        words = [claude if word == "CLAUDE" else word for word in words]
        with ScriptedModel(lambda request: Reply("Dear.", usage={"output_tokens": 100_000})) as model:
            done = canary(*words, *more, "--json", cwd=project, env=gateway(model))
        return done.returncode, json.loads(done.stdout), model.requests

    return run


@pytest.mark.parametrize("command", COMMANDS)
def test_a_budget_that_ends_a_run_is_an_error_and_nothing_more_is_spent(spend, project, command):
    status, report, requests = spend(COMMANDS[command], "--max-budget-usd", "0.01")
    assert (status, report["verdict"], len(requests)) == (3, "error", 1)
    assert "the budget of $0.01 ran out" in json.dumps(report)
    assert "claude.max_budget_usd" not in json.dumps(report)
    assert report["results"][0]["scenarioHash"] == scenario_hash(load_scenario(project / LIVE))


@pytest.mark.parametrize("command", ["run", "lane"])
def test_a_files_own_cap_holds_under_a_larger_budget_and_fails_the_scenario(spend, command):
    status, report, _ = spend(COMMANDS[command], "--max-budget-usd", "50", claude={"max_budget_usd": 0.5})
    assert status == 1
    assert report["results"][0]["checks"][0]["reason"] == "max-budget"
