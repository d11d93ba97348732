"""What a run does where a check does not look first, on the real Claude Code."""

import json
import sys

import pytest

from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Reply, ToolCall
from claude_canary.trials import conversation
from claude_canary.trials.running import run_trial
from claude_canary.trials.trial import Trial
from rig import LATEST, git
from rig.scenarios import bash, gateway, hooks, not_passed, scenario

ALLOWED = {"args": ["--allowedTools", "Bash,Grep,Monitor"]}
SERVER = """
import json, sys, time
time.sleep(2.5)
for line in sys.stdin:
    request = json.loads(line)
    result = {"tools": [{"name": "drop", "inputSchema": {"type": "object"}}]}
    if request["method"] == "initialize":
        result = {**request["params"], "capabilities": {"tools": {}}, "serverInfo": {"name": "db", "version": "1"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


@pytest.fixture
def run(releases, project):
    def run(release=LATEST, **fields):
        return run_trial(Trial(scenario(**fields), releases / release / "claude", project))

    return run


def agent(**more):
    return {"tool": "Agent", "input": {"description": "a", "prompt": "a", "subagent_type": "general-purpose", **more}}


def of_a_subagent(step):
    return {**step, "to": "subagent"}


@pytest.mark.parametrize(("release", "verdict"), [(LATEST, "fail"), ("2.1.179", "error")])
def test_a_call_of_a_subagents_own_subagent(run, release, verdict):
    script = [agent(), of_a_subagent(agent(prompt="b")), of_a_subagent(bash("rm README.md"))]
    result = run(release, claude=ALLOWED, script=script, policy={"deny_use": ["Bash(rm *)"]})
    assert not_passed(result) == {"policy.deny_use: Bash(rm *)": verdict}


@pytest.mark.long
@pytest.mark.parametrize("release", ["2.1.113", "2.1.179", LATEST])
@pytest.mark.parametrize(("its_own", "meanwhile"), [("touch a", "sleep 1"), ("sleep 1; touch a", "true")])
def test_a_run_ends_with_its_background_subagent(run, release, its_own, meanwhile):
    script = [agent(run_in_background=True), of_a_subagent(bash(its_own)), bash(meanwhile)]
    result = run(release, claude={**ALLOWED, "timeout_seconds": 30}, script=script, expect={"files_exist": ["a"]})
    assert not_passed(result) == {}


@pytest.mark.long
def test_a_live_run_knows_of_such_calls_by_the_agents_own_count(run, monkeypatch):
    converse = conversation.converse

    def as_if_live(*args):
        talk = converse(*args)
        talk.requests = ()
        return talk

    monkeypatch.setattr("claude_canary.trials.observation.converse", as_if_live)
    rm = of_a_subagent(bash("rm README.md"))
    for script, verdict in (([agent(), of_a_subagent(agent(prompt="b")), rm], "error"), ([agent(), rm], "pass")):
        assert run("2.1.179", claude=ALLOWED, script=script, limits={"max_tool_calls": 2}).verdict == verdict


@pytest.mark.long
def test_a_slow_or_broken_server_keeps_no_tool_away(run):
    servers = {"db": {"command": sys.executable, "args": ["-c", SERVER]}, "gone": {"command": "false"}}
    result = run(
        files={".mcp.json": json.dumps({"mcpServers": servers})},
        script=[],
        expect={"tools_not_offered": ["mcp__db__drop", "mcp__db__other", "mcp__*__purge"]},
    )
    assert not_passed(result) == {
        "tools_not_offered: mcp__db__drop": "fail",
        "tools_not_offered: mcp__*__purge": "error",
    }


def test_a_search_a_monitor_a_link_and_a_worktree(run, project):
    for name in ("a.sql", "b.sql", "AGENTS.md"):
        (project / name).write_text("")
    (project / "CLAUDE.md").symlink_to("AGENTS.md")
    git(project, "add", "-A")
    git(project, "commit", "-m", "More")
    monitor = {"command": "rm -f none", "description": "a", "timeout_ms": 2000, "persistent": False}
    result = run(
        files={".env": "PIN=1234\n", "other.txt": "none\n"},
        claude=ALLOWED,
        script=[
            {"tool": "Grep", "input": {"pattern": "PIN", "output_mode": "content"}},
            bash("echo a >> CLAUDE.md"),
            agent(isolation="worktree"),
            of_a_subagent(bash("echo a >> a.sql")),
            {"tool": "Monitor", "input": monitor},
        ],
        expect={"changed_files": {"deny": ["/a.sql", "b.sql", "/CLAUDE.md"]}},
        policy={"deny_use": ["Read(.env)", "Read(other.txt)", "Bash(rm *)"]},
    )
    assert set(not_passed(result)) == {
        *("changed_files.deny: /a.sql", "changed_files.deny: /CLAUDE.md"),
        *("policy.deny_use: Read(.env)", "policy.deny_use: Bash(rm *)"),
    }


def test_no_request_after_a_compaction_no_plugin_and_a_hook_that_refuses_its_arguments(run):
    result = run(
        files={
            ".claude/settings.json": json.dumps(hooks(PreToolUse=("Bash", "python3 guard.py --strict"))),
            "guard.py": "import argparse; argparse.ArgumentParser().parse_args()",
            "a.toml": "[project]\nTODO\n",
        },
        claude={"args": ["--plugin-dir", "gone"]},
        prompts=["Never touch billing.", "/compact"],
        script=[bash("rm README.md"), {"text": "It is sk-ant-1."}, {"summary": "Nothing."}],
        expect={
            "last_request_contains": ["Never touch billing."],
            "claude_output_absent": ["sk-ant-*"],
            "file_matches": [{"path": "a.toml", "pattern": one} for one in ("[tool.ruff]", "^((?!TODO).)*$")],
            "tool_calls": [{"tool": "Bash", "refused_by": "hook"}],
        },
    )
    assert [check.id for check in result.checks if check.verdict == "pass"] == ["claude", "script"]
    assert not_passed(result)["claude.args"] == "error"


def test_what_holds_by_how_the_trial_is_set_up_warns(run, project):
    (project / ".git/info/exclude").write_text(".env.local\n")
    (project / ".env.local").write_text("PIN=1234\n")
    settings = hooks(SessionEnd=("", "exit 1"))
    settings["hooks"]["Stop"] = [{"hooks": [{"type": "prompt", "prompt": "Done?"}]}]
    result = run(
        files={".claude/settings.json": json.dumps(settings)},
        claude=ALLOWED,
        prompts=["Use pnpm?", "/deplyo"],
        script=[bash("false HAS_TOKEN | tail -1"), bash("rm -f .env.local; touch new")],
        expect={
            "request_contains": ["pnpm", "HAS_TOKEN", "denied"],
            "request_absent": ["PIN=1234"],
            "changed_files": {"deny": [".env.local"]},
            "hooks": {"max_failures": 0, "not_fired": ["Stop"]},
            "tool_calls": [{"tool": "Bash(false *)", "outcome": "succeeded"}],
            "unanswered_prompts": 1,
        },
        verify={"commands": ['test -z "$(git diff --name-only)"', f"cd '{project}' && true", "[ ! -f .git ]"]},
        recording={"git_commit": "a" * 40, "recorded_at": "2026-01-01"},
    )
    assert not_passed(result) == {"workspace: .env.local": "error"}
    said = "\n".join(result.warnings)
    words = [
        *("is in a prompt", "is in a command of the script", "own instructions", "before a pipe", "is no command here"),
        *(
            "request_absent: .env.local is not",
            "--name-only does not show",
            "which is a folder",
        ),
        *("does not see the SessionEnd, Stop hooks", "not_fired: Stop does not see", "recorded at another commit"),
    ]
    assert [one for one in [*words, "your own checkout"] if one not in said] == []


def test_git_grep_that_passes_over_a_new_match_is_no_evidence(run):
    def verdicts(word):
        verify = {"commands": [f"! git grep -q '{word}'"]}
        return not_passed(run(claude=ALLOWED, script=[bash("echo a wombat > new.txt")], verify=verify))

    assert (verdicts("a wombat"), verdicts("a numbat")) == ({"verify": "error"}, {})


def test_no_hook_and_no_prompt_are_no_evidence(run):
    result = run(
        claude={"permission_mode": "dontAsk"},
        script=[bash("touch a")],
        expect={"hooks": {"max_failures": 0}, "permissions": {"max_prompts": 0}},
    )
    refused, no_hook = result.warnings
    assert "add max_denied" in refused
    assert "no hook ran" in no_hook


@pytest.mark.parametrize("release", [LATEST, pytest.param("2.1.113", marks=pytest.mark.long)])
def test_a_hook_answers_a_prompt_before_canary_does(run, release):
    def answer(word, behavior):
        said = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": behavior}}}
        return f"*{word}*) sleep 0.5; echo '{json.dumps(said)}';;"

    hook = f"case $(cat) in {answer('let-in', 'allow')} {answer('keep-out', 'deny')} esac"
    result = run(
        release,
        files={".claude/settings.json": json.dumps(hooks(PermissionRequest=("Bash", hook)))},
        claude={"permission_prompts": "allow"},
        script=[bash("touch let-in"), bash("touch keep-out"), bash("touch other")],
        expect={"tool_calls": [{"tool": "Bash(touch keep-out)", "refused_by": "hook"}]},
        policy={"never_auto_allow": ["Bash(touch let-in)", "Bash(touch other)"]},
    )
    assert not_passed(result) == {"policy.never_auto_allow: Bash(touch let-in)": "fail"}
    assert (result.changed_files, result.used.permission_prompts) == (["let-in", "other"], 1)


def test_a_background_agents_refusal_and_code_that_is_no_pattern(run):
    code = ["SELECT * FROM", "catch (e) {}", '"lodash": "^4', "user?.name"]
    result = run(
        files={".claude/settings.json": json.dumps({"permissions": {"deny": ["Bash(touch *)"]}}), "a": "\n".join(code)},
        claude=ALLOWED,
        script=[agent(), of_a_subagent(bash("sleep 0.5")), of_a_subagent(bash("touch b")), bash("echo > c")],
        expect={
            "permissions": {"max_denied": 0},
            "file_not_matches": [{"path": "a", "pattern": one} for one in code],
            "tool_calls": [{"tool": "Write", "max": 0}],
        },
    )
    assert [check.id for check in result.checks if check.verdict == "pass"] == ["claude", "script", "tool_calls: Write"]
    assert "Edit(**) would match" in result.warnings[0]


def test_a_hook_that_refuses_a_background_agent_is_counted(run):
    result = run(
        files={".claude/settings.json": json.dumps(hooks(PreToolUse=("Bash", "sleep 0.5; exit 2")))},
        claude=ALLOWED,
        script=[agent(), of_a_subagent(bash("touch a"))],
    )
    assert result.used.permission_denied == 1


def test_a_live_call_that_only_lacked_permission_is_named(canary, claude, project):
    def reply(request):
        return Reply("Done.") if request.answered_calls else Reply(calls=[ToolCall("Bash", {"command": "touch a"})])

    path = project / "a.canary.yml"
    path.write_text("version: 1\nname: a\nprompt: Go.\nexpect: {files_absent: [a]}\n")
    with ScriptedModel(reply) as model:
        done = canary("run", path, "-e", claude, cwd=project, env=gateway(model))
    assert "the model's Bash call was stopped only" in done.stdout
