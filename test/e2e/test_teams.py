"""Real agent teams, in a pseudo-terminal."""

import json
import os
import shlex
from pathlib import Path

import pytest

from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Reply, Script, ToolCall
from claude_canary.teams.script import TeamScript
from rig import LATEST, ROOT, git
from rig.scenarios import gateway, hooks
from rig.teams import LEAD, REVIEWER, SECRET, not_passed, write_team
from rig.terminal import terminal

EXPECT = {
    "expected_teammates": ["reviewer"],
    "deny_unexpected_teammates": True,
    "require_all_tasks_completed": True,
    "require_all_teammates_idle": True,
    "min_messages_sent": 1,
}


def replies(steps):
    return [Reply(calls=[ToolCall(step["tool"], step["input"])]) for step in steps]


@pytest.mark.long
def test_a_team_is_observed_and_a_hook_that_keeps_its_task_open_is_a_regression(canary, project, releases):
    subagent = {"tool": "Agent", "input": {"description": SECRET, "prompt": SECRET}}
    path = project / ".canary" / "team.team.yml"
    write_team(path, script=[*LEAD, subagent], teammates={"reviewer": REVIEWER}, expect=EXPECT)
    done = canary("team-run", "--version", LATEST, "--json", cwd=project, env={"CANARY_RELEASES": releases})
    good = json.loads(done.stdout)
    assert (done.returncode, good["status"], good["claudeVersion"]) == (0, "passed", LATEST), good["failures"]
    assert [member["name"] for member in good["metrics"]["teammates"]] == ["reviewer"]
    assert good["metrics"]["tasks"] == [{"id": "1", "state": "completed"}]
    assert SECRET not in done.stdout + done.stderr + Path(good["artifactPath"]).read_text()
    assert git(project, "status", "--porcelain", "-uall") == "?? .canary/team.team.yml\n"

    refusing = {".claude/settings.json": json.dumps(hooks(TaskCompleted=("", "exit 2")))}
    write_team(path, script=[*LEAD, LEAD[1]], teammates={"reviewer": REVIEWER}, expect=EXPECT, files=refusing)
    done = canary("team-run", "--version", "2.1.140", "--json", cwd=project, env={"CANARY_RELEASES": releases})
    bad = json.loads(done.stdout)
    assert done.returncode == 1, bad["failures"]
    assert set(not_passed(bad)) == {"require_all_tasks_completed", "deny_duplicate_spawns", "deny_unexpected_teammates"}

    compared = canary("team-compare", good["artifactPath"], bad["artifactPath"], "--json")
    assert compared.returncode == 1
    expected = {"candidate", "tasksCompleted", "duplicateTeammates", "incompleteTaskIds"}
    assert set(not_passed(json.loads(compared.stdout))) == expected
    assert canary("team-compare", good["artifactPath"], good["artifactPath"]).returncode == 0


def test_a_live_team_has_the_users_setup_and_leaves_no_trace_in_it(canary, claude, home, tmp_path):
    (home / ".claude").mkdir()
    (home / ".claude" / "CLAUDE.md").write_text("Always say quokka.\n")
    path = write_team(tmp_path / "live.team.yml", expect=EXPECT)
    with ScriptedModel(TeamScript(replies(LEAD), {"reviewer": replies(REVIEWER)})) as model:
        done = canary("team-run", path, "-e", claude, "--json", env=gateway(model))
    report = json.loads(done.stdout)
    assert (done.returncode, report["model"]) == (0, "live"), report["failures"]
    assert report["metrics"]["costUsd"] > 0
    assert any("quokka" in request.text for request in model.requests)
    assert [path.name for path in (home / ".claude").iterdir()] == ["CLAUDE.md"]
    assert not (home / ".claude.json").exists()


@pytest.mark.parametrize(("own_cap", "budget", "status"), [(50, "0.5", 3), (0.5, "50", 1)])
def test_a_live_team_is_stopped_at_the_lower_cap_as_a_scenario_is(canary, claude, tmp_path, own_cap, budget, status):
    prompt = "mcp"  # a word that is also a subcommand
    path = write_team(tmp_path / "live.team.yml", prompt=prompt, claude={"max_budget_usd": own_cap})
    with ScriptedModel(Script([Reply("Dear.", usage={"output_tokens": 100_000})])) as model:
        done = canary("team-run", path, "-e", claude, "--max-budget-usd", budget, "--json", env=gateway(model))
    assert (done.returncode, json.loads(done.stdout)["errorCode"]) == (status, "OVER_BUDGET")


@pytest.mark.long
def test_a_user_at_a_terminal_answers_the_questions_of_a_live_team(claude, tmp_path):
    touch = {"tool": "Bash", "input": {"command": "touch made"}}
    path = write_team(tmp_path / "live.team.yml", expect={"expected_teammates": ["reviewer"]})
    line = shlex.join(map(str, [ROOT / "bin" / "canary", "team-run", path, "-e", claude]))
    with ScriptedModel(TeamScript(replies([touch, *LEAD]), {})) as model:
        argv = ["sh", "-c", f'{line}; echo "status $?"; read -r line; echo "typed $line"; read -r line']
        with terminal(argv, tmp_path, {**os.environ, **gateway(model)}) as window:
            window.wait_for("Do you want to proceed")
            window.press("Left", "Enter")
            window.wait_for("status 0")
            window.type("back")
            window.wait_for("typed back")


def test_a_bad_flag_is_explained(canary, claude, tmp_path):
    path = write_team(tmp_path / "a.team.yml", script=LEAD, claude={"args": ["--nonsense"]})
    done = canary("team-run", path, "-e", claude)
    assert done.returncode == 3
    assert "unknown option '--nonsense'" in done.stdout


@pytest.mark.long
def test_a_team_with_the_right_counts_does_not_hide_its_broken_parts(canary, claude, tmp_path):
    spawn = {"tool": "Agent", "input": {**LEAD[1]["input"], "subagent_type": "no-such-agent"}}
    denied = {"tool": "Write", "input": {"file_path": "{{workspace}}/review.md", "content": SECRET}}
    broken = hooks(TaskCompleted=("", "./gone.sh"), TaskCreated=("", "cat >&2; exit 1"))
    path = write_team(
        tmp_path / "broken.team.yml",
        script=[LEAD[0], spawn],
        teammates={"reviewer": [denied, *REVIEWER]},
        expect=EXPECT,
        files={".claude/settings.json": json.dumps({**broken, "permissions": {"deny": ["Edit(**)"]}})},
    )
    done = canary("team-run", path, "-e", claude, "--json")
    report = json.loads(done.stdout)
    assert not_passed(report) == {"subagent_type": "error", "hooks": "fail"}
    created, call = report["warnings"]
    assert created == "hook TaskCreated (failed, exit status 1)"
    assert "hook TaskCompleted (failed, exit status 127" in str(report["failures"])
    assert "Write call of reviewer" in call
    assert SECRET not in done.stdout
