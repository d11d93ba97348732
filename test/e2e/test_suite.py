"""Suites, repeats and recordings on the real Claude Code. A live run has the scripted model as its gateway."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Reply, ToolCall, summary
from claude_canary.scenarios.loading import load_scenario
from claude_canary.system import files
from rig import git
from rig.scenarios import bash, gateway, write_scenario
from rig.suites import write_suite

WRITES = {"expect": {"files_exist": ["src/a.txt"]}}
SECRET = "hunter2-hunter2"


def respond(request):
    """Writes src/a.txt, and has a subagent help if it is asked to."""
    said = json.dumps(request.body["messages"])
    if request.kind == "compaction":
        return summary("A file was written.")
    if "tool_result" in said or "A file was written." in said:
        return Reply("All done.")
    if request.kind == "subagent":
        return Reply(calls=[ToolCall("Bash", {"command": "touch helped"})])
    workspace = re.search(r"/\S+/canary-\w+/workspace", request.text)[0]
    calls = [ToolCall("Write", {"file_path": f"{workspace}/src/a.txt", "content": f"one\n{SECRET}\n"})]
    if "Delegate." in said:
        calls.append(ToolCall("Agent", {"description": "Help", "prompt": "Help.", "subagent_type": "general-purpose"}))
    return Reply("On it.", calls)


@pytest.fixture
def live(canary, claude, project):
    with ScriptedModel(respond) as model:

        def run(*args):
            done = canary(*args, "-e", claude, "--json", cwd=project, env={**gateway(model), "MY_TOKEN": SECRET})
            return done.returncode, json.loads(done.stdout)

        run.requests = model.requests
        yield run


@pytest.mark.long
def test_a_pass_is_reused_until_the_users_settings_change(live, project, home):
    scripted = {"script": [bash("touch b")], "claude": {"args": ["--allowedTools", "Bash"]}}
    write_suite(project, {"a": {**WRITES, "claude": {"permission_mode": "acceptEdits"}}, "b": scripted})
    assert live("suite", "--reuse-results")[0] == 0
    asked = len(live.requests)
    code, report = live("suite", "--reuse-results")
    assert (code, report["cacheHitCount"], report["costUsd"], len(live.requests)) == (0, 2, 0, asked)
    files.write_json(home / ".claude/settings.json", {"permissions": {"deny": ["Write"]}})
    code, report = live("suite", "--reuse-results")
    assert (code, [entry["cacheHit"] for entry in report["scenarios"]]) == (1, [False, True])


def test_a_budget_that_ends_a_run_is_no_failure_of_the_scenario(live, project):
    write_suite(project, {"a": WRITES, "b": WRITES})
    code, report = live("suite", "--max-budget-usd", "0.001")
    assert (code, [result["errorCode"] for result in report["results"]]) == (3, ["OVER_BUDGET"] * 2)
    assert len(live.requests) == 1


@pytest.mark.parametrize(("mode", "code", "classification"), [("acceptEdits", 0, "stable"), ("dontAsk", 1, "failing")])
def test_flake(live, project, mode, code, classification):
    write_scenario(project / "a.yml", **WRITES, claude={"permission_mode": mode})
    status, report = live("flake", "a.yml", "--runs", "2")
    assert (status, report["classification"], report["passRate"]) == (code, classification, 1 - code)
    assert report["interval"] == ([0, 0.6576] if code else [0.3424, 1])


def test_the_warning_about_ignored_allow_rules_gives_a_cure_that_works(live, project, monkeypatch):
    files.write_json(project / ".claude/settings.json", {"permissions": {"allow": ["Edit(/src/**)"]}})
    write_scenario(project / "a.yml", **WRITES)
    code, report = live("run", "a.yml", "--dirty")
    assert (code, "CANARY_TRUST_PROJECT=1" in report["warnings"][0]) == (3, True)
    monkeypatch.setenv("CANARY_TRUST_PROJECT", "1")
    code, report = live("run", "a.yml", "--dirty")
    assert (code, report["warnings"]) == (0, [])


@pytest.mark.long
def test_a_saved_script_holds_subagents_and_compactions_but_no_secret(live, project):
    claude = {"args": ["--allowedTools", "Bash,Write"], "env": {"OTHER_TOKEN": SECRET, "MODE": "test"}}
    expect = {"files_exist": ["src/a.txt", "helped"], "claude_output_contains": ["All done."]}
    write_scenario(project / "a.yml", prompts=["Delegate.", "/compact", "Go on."], claude=claude, expect=expect)
    code, report = live("run", "a.yml", "--save-script")
    assert (code, [result["model"] for result in report["results"]]) == (0, ["live", "scripted"])
    path = project / report["savedScript"]
    saved = load_scenario(path)
    assert saved.script[0].tools[0].input == {"file_path": "{{workspace}}/src/a.txt", "content": "one\n[redacted]\n"}
    assert [step.summary for step in saved.script if step.summary] == ["A file was written."]
    assert saved.expect.permissions.max_denied == 0
    assert {use.outcome for step in saved.script for use in step.tools} == {"succeeded"}
    assert (saved.claude.env, SECRET in path.read_text()) == ({"MODE": "test"}, False)
    asked = len(live.requests)
    assert (live("run", "a.yml", "--save-script")[1]["code"], len(live.requests)) == ("FILE_EXISTS", asked)


def test_only_a_pass_is_saved_and_only_a_script_that_replays_is_a_pass(live, project, home):
    write_scenario(project / "a.yml", **WRITES)
    assert (live("run", "a.yml", "--save-script", "b.yml")[0], (project / "b.yml").exists()) == (1, False)
    files.write_json(home / ".claude/settings.json", {"permissions": {"allow": ["Write"]}})
    assert (live("run", "a.yml", "--save-script", "b.yml")[0], (project / "b.yml").exists()) == (3, True)


@pytest.mark.parametrize("recorder", ["ours", "theirs"])
def test_a_recorded_task_replays_at_its_starting_commit(live, canary, project, tools, recorder):
    start = git(project, "rev-parse", "HEAD").strip()
    words = ["record", "task", "--prompt", "Write it.", "--verify", "grep one src/a.txt"]
    if recorder == "ours":
        assert live(*words)[0] == 0
    else:
        subprocess.run(["node", tools / "peer/node_modules/.bin/claude-canary", *words], cwd=project, check=True)
    files.write_text(project / "src/a.txt", "one")
    assert canary("save", "task", cwd=project).returncode == 0
    git(project, "add", ".")
    git(project, "commit", "-m", "Do the task")
    code, report = live("replay", Path(".canary/task.canary.yml"))
    assert (code, report["gitCommit"], report["changedFiles"]) == (0, start, ["src/a.txt"])
