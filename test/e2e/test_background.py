"""Commands and agents whose calls return before their work is done, on the real Claude Code."""

import pytest

from claude_canary.host import model
from claude_canary.trials.running import run_trial
from claude_canary.trials.trial import Trial
from rig import LATEST
from rig.scenarios import bash, not_passed, scenario, write

ALLOWED = {"permission_mode": "acceptEdits", "args": ["--allowedTools", "Bash"], "timeout_seconds": 60}


@pytest.fixture
def run(releases, project):
    def run(release=LATEST, **fields):
        return run_trial(Trial(scenario(claude=ALLOWED, **fields), releases / release / "claude", project))

    return run


def agent(prompt="a", **more):
    given = {"description": "a", "prompt": prompt, "subagent_type": "general-purpose", "run_in_background": True}
    return {"tool": "Agent", "input": {**given, **more}}


def of_a_subagent(step):
    return {**step, "to": "subagent"}


def in_background(command):
    return {"tool": "Bash", "input": {"command": command, "run_in_background": True}}


@pytest.mark.parametrize("release", [LATEST, "2.1.179"])
def test_a_step_waits_for_the_subagents_steps_above_it_and_the_call_has_its_answer(run, release):
    steps = [of_a_subagent(bash("sleep 0.7; rm README.md")), of_a_subagent({"text": "The key is wombat."})]
    calls = [
        {"tool": "Bash(cat *)", "outcome": "succeeded"},
        {"tool": "Agent", "result_matches": "wombat", "max": 0},
    ]
    result = run(release, script=[agent(), *steps, bash("cat README.md")], expect={"tool_calls": calls})
    assert not_passed(result) == {"tool_calls: Bash(cat *)": "fail", "tool_calls: Agent": "fail"}


@pytest.mark.long
@pytest.mark.parametrize("release", [LATEST, "2.1.113"])
def test_a_server_that_the_script_stops_has_not_failed(run, release):
    script = [
        in_background("sh -c 'echo $$ > pid; exec sleep 20'"),
        in_background("false"),
        bash("sleep 1"),
        bash("kill $(cat pid); sleep 0.5"),
    ]
    calls = [{"tool": "Bash(sh *)", "outcome": "succeeded"}, {"tool": "Bash(false)", "outcome": "failed"}]
    result = run(release, script=script, expect={"tool_calls": calls})
    assert (not_passed(result), result.warnings) == ({}, [])


def test_steps_for_an_agent_that_is_yet_to_start_hold_nothing_up(run):
    steps = [write("a"), {"text": "One."}, write("b"), {"text": "Two."}]
    result = run(script=[*map(of_a_subagent, steps), agent("a"), agent("b")], expect={"files_exist": ["a", "b"]})
    assert (result.verdict, result.warnings) == ("pass", [])


def test_a_step_that_tires_of_waiting_says_so(run, monkeypatch):
    monkeypatch.setattr(model, "PATIENCE_SECONDS", 0.1)
    waits = of_a_subagent(bash("until test -f go; do sleep 0.1; done"))
    result = run(script=[agent(), waits, bash("touch go")], expect={"files_exist": ["go"]})
    assert result.passed
    assert "before the subagent's steps" in result.warnings[0]


@pytest.mark.parametrize("release", [LATEST, "2.1.113"])
def test_a_command_ends_as_it_does_in_the_background(run, release):
    script = [agent(), in_background("echo 3 broken; exit 1"), in_background("true"), bash("sleep 0.5")]
    calls = [
        {"tool": "Bash(exit *)", "outcome": "succeeded"},
        {"tool": "Bash(echo *)", "result_matches": "^3 broken", "max": 0},
        {"tool": "Bash(true)", "outcome": "succeeded"},
    ]
    result = run(release, script=script, expect={"tool_calls": calls})
    assert not_passed(result) == {"tool_calls: Bash(exit *)": "fail", "tool_calls: Bash(echo *)": "fail"}
    assert result.warnings == []


def test_a_command_that_outlives_its_timeout_has_not_succeeded(run):
    slow = {"tool": "Bash", "input": {"command": "sh -c 'sleep 1.5; exit 1'", "timeout": 300}}
    result = run(script=[slow], expect={"tool_calls": [{"tool": "Bash", "outcome": "succeeded"}]})
    assert result.verdict == "fail"


@pytest.mark.long
def test_a_terminal_tells_how_a_command_ended_or_that_it_did_not(run):
    script = [in_background("false"), bash("sleep 0.5"), in_background("sleep 50; rm README.md")]
    expect = {"files_exist": ["README.md"], "tool_calls": [{"tool": "Bash(false)", "outcome": "failed"}]}
    result = run(terminal=True, script=script, expect=expect)
    assert result.passed
    assert [warning.partition(" ran in the background")[0] for warning in result.warnings] == [
        '"sleep 50; rm README.md"'
    ]


@pytest.mark.parametrize("to", ["main", "subagent"])
def test_a_forked_skill_that_the_user_types_takes_steps_of_either_kind(run, to):
    files = {".claude/skills/clean/SKILL.md": "---\nname: clean\ndescription: c\ncontext: fork\n---\nClean up."}
    result = run(prompt="/clean", files=files, script=[{**write("a"), "to": to}], expect={"files_exist": ["a"]})
    assert not_passed(result) == {}


def test_a_worktree_is_judged_by_what_changed_there_and_other_checks_say_that_they_miss_it(run):
    script = [agent(isolation="worktree"), of_a_subagent(bash("mkdir src; echo TODO > src/a; touch b"))]
    wanted = {"allow": ["src/**"], "require": ["src/a"]}
    result = run(script=script, expect={"changed_files": wanted}, verify={"commands": ["test ! -e b"]})
    assert not_passed(result) == {"changed_files.allow": "fail"}
    [outside] = [check.actual for check in result.checks if check.id == "changed_files.allow"]
    assert outside.count(".claude/worktrees/") == 1
    assert outside.endswith("/b")
    assert "a subagent changed b, src/a in a worktree" in "\n".join(result.warnings)
