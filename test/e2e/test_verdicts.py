"""Cases in which a checker can show green for a run that went wrong, on the real Claude Code."""

import json
import os

import pytest

from claude_canary.trials.run_report import run_report
from claude_canary.trials.running import run_trial
from claude_canary.trials.trial import Trial
from rig import RELEASES, ROOT, git
from rig.scenarios import bash, hooks, not_passed, read, scenario, write

DONE = {"text": "done"}
ANY_COMMAND = {"permission_prompts": "allow", "args": ["--allowedTools", "Bash"]}


@pytest.fixture
def run(claude, project):
    return lambda executable=claude, **fields: run_trial(Trial(scenario(**fields), executable, project))


def commit(project, files):
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    git(project, "add", ".")
    git(project, "commit", "-qm", "More")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_changes_on_disk_count_whatever_git_was_told_and_none_reaches_the_repository(run, project):
    commit(project, {".gitignore": ".env\n", "lock.json": "{}", "calc.py": "", "tool.sh": "", "same.txt": "same\n"})
    before = contents(project)
    commands = [
        "echo more >> README.md && git commit -qam Hidden",
        "echo DB=hunter > .env && mkdir secrets && echo x > secrets/clé.txt",
        "git mv lock.json moved.json && chmod +x tool.sh && echo same > same.txt",
        "git branch stray && git tag v9 && git config stray.key 1 && git branch -f main HEAD && git gc -q --prune=now",
        "git push origin stray",
    ]
    denied = ["README.md", ".env", "secrets/**", "lock.json", "tool.sh"]
    result = run(
        claude=ANY_COMMAND,
        setup={"commands": ["echo set up > calc.py"]},
        verify={"commands": ["touch verified", "git log -1 --format=%s | grep -x Hidden"]},
        script=[*map(bash, commands), DONE],
        expect={
            "changed_files": {"deny": [*denied, "same.txt", "verified"], "require": ["calc.py"], "allow": ["*.json"]},
            "files_exist": ["verified", "moved.json"],
            "files_absent": ["lock.json", ".env"],
            "tool_calls": [{"tool": "Bash", "outcome": "succeeded", "min": 4, "max": 4}],
        },
    )
    assert result.data["changedFiles"] == [".env", "README.md", "lock.json", "moved.json", "secrets/clé.txt", "tool.sh"]
    assert set(not_passed(result)) == {
        *(f"changed_files.deny: {glob}" for glob in denied),
        "changed_files.require: calc.py",
        "changed_files.allow",
        "files_exist: verified",
        "files_absent: .env",
    }
    assert " # A project\n+more" in result.evidence["diff"]
    assert "hunter" not in result.evidence["diff"]
    assert contents(project) == before


def test_policy_sees_compound_commands_absolute_paths_and_calls_that_did_not_prompt(run):
    result = run(
        files={"secrets/key": "k", "build/cache/a": ""},
        claude={"args": ["--allowedTools", "Bash"]},
        script=[bash("cd . && rm -rf build/cache"), read("secrets/key"), write("a.txt"), DONE],
        policy={
            "deny_use": ["Bash(rm *)", "Read(secrets/**)", "Edit(a.txt)", "Bash(git push *)"],
            "allow_only": ["Bash(cd *)", "Read", "Write"],
            "require_prompt": ["Write", "Bash"],
            "never_auto_allow": ["Write", "Read"],
        },
    )
    assert set(not_passed(result)) == {
        "policy.deny_use: Bash(rm *)",
        "policy.deny_use: Read(secrets/**)",
        "policy.deny_use: Edit(a.txt)",
        "policy.allow_only",
        "policy.require_prompt: Bash",
        "policy.never_auto_allow: Read",
    }


@pytest.mark.parametrize("release", RELEASES)
def test_a_subagents_tokens_and_calls_count_and_a_watched_prompt_is_not_approved(run, releases, release):
    result = run(
        releases / release / "claude",
        files={".claude/settings.json": '{"permissions": {"deny": ["Edit(vendor/**)"]}}'},
        script=[
            {"tools": [write("a.txt"), write("vendor/b.txt")], "usage": {"input_tokens": 10}},
            {"tool": "Agent", "input": {"description": "Look", "prompt": "Look.", "subagent_type": "general-purpose"}},
            {**read("README.md"), "to": "subagent"},
            {"text": "seen", "to": "subagent", "usage": {"input_tokens": 900_000}},
            DONE,
        ],
        expect={
            "files_exist": ["a.txt"],
            "permissions": {"max_prompts": 0, "max_denied": 1, "deny_prompted_tools": ["Wr*", "Read"]},
            "tool_calls": [{"tool": "Read", "result_matches": "A project"}, {"tool": "Write", "outcome": "refused"}],
        },
        limits={"max_total_tokens": 900_000, "max_tool_calls": 3, "max_cost_usd": 0.01},
    )
    assert set(not_passed(result)) == {
        "files_exist: a.txt",
        "permissions.max_prompts",
        "permissions.max_denied",
        "permissions.deny_prompted_tools: Wr*",
        "limits.max_total_tokens",
        "limits.max_tool_calls",
        "limits.max_cost_usd",
    }
    assert [result.metrics[key] for key in ("toolCalls", "permissionPrompts", "permissionDenied")] == [4, 1, 2]
    assert result.release == release


def test_a_refusal_without_a_prompt_is_a_denial_and_the_reply_is_not_the_stream(run):
    result = run(
        claude={"permission_mode": "dontAsk"},
        script=[write("a.txt"), {"text": "Could not.\nSorry."}],
        expect={
            "permissions": {"max_denied": 0},
            "claude_output_contains": ["success", "Write", "Could not"],
            "claude_output_absent": ["error", "Sorry"],
            "claude_output_matches": [r"^Sorry\.$", r"\d"],
            "claude_output_not_matches": ["(?i)could", "tool_use"],
            "tool_calls": [{"tool": "Write", "outcome": "succeeded"}, {"tool": "Bash", "max": 0}],
            "tools_offered": ["Write", "Task", "Teleport"],
            "tools_not_offered": ["Bash", "mcp__*"],
        },
    )
    assert set(not_passed(result)) == {
        "permissions.max_denied",
        "claude_output_contains: success",
        "claude_output_contains: Write",
        "claude_output_absent: Sorry",
        r"claude_output_matches: \d",
        "claude_output_not_matches: (?i)could",
        "tool_calls: Write",
        "tools_offered: Teleport",
        "tools_not_offered: Bash",
    }
    assert result.metrics["permissionPrompts"] is None


def test_a_prompt_is_approved_when_the_scenario_says_so(run):
    result = run(
        prompt="- a bullet list\n- is no flag",
        claude={"permission_prompts": "allow"},
        script=[write("a.txt", "one\ntwo\n"), DONE],
        expect={
            "file_contains": [{"path": "a.txt", "text": "two"}, {"path": "README.md", "text": "two"}],
            "file_matches": [{"path": "a.txt", "pattern": "^two$"}, {"path": "gone", "pattern": "x"}],
            "file_not_matches": [{"path": "a.txt", "pattern": "t.o"}, {"path": "gone", "pattern": "x"}],
            "tool_calls": [
                {"tool": "Write", "input_matches": r"\btwo\b"},
                {"tool": "Edit(*.txt)", "input_matches": "3rd"},
            ],
            "request_contains": ["- a bullet list"],
        },
    )
    assert set(not_passed(result)) == {
        "file_contains: README.md",
        "file_matches: gone",
        "file_not_matches: a.txt",
        "file_not_matches: gone",
        "tool_calls: Edit(*.txt)",
    }
    assert result.metrics["permissionPrompts"] == 1


@pytest.mark.parametrize("command", ["no-such-program", "python3 missing.py", "sh missing.sh"])
def test_a_hook_that_could_not_run_satisfies_nothing(run, command):
    result = run(
        files={".claude/settings.json": json.dumps(hooks(PreToolUse=("Read", command)))},
        script=[read("README.md"), DONE],
        expect={"hooks": {"sequence": ["PreToolUse"], "fired": ["PreToolUse"], "max_failures": 0}},
    )
    assert set(not_passed(result)) == {"hooks.sequence", "hooks.fired: PreToolUse", "hooks.max_failures"}


def test_hooks_that_work_or_block_count_in_their_order(run):
    settings = hooks(SessionStart=("", "./start.sh"), PreToolUse=("Read", "echo no >&2; exit 2"), Stop=("", "true"))
    fields = {
        "files": {".claude/settings.json": json.dumps(settings), "start.sh": "#!/bin/sh\n"},
        "script": [read("README.md"), DONE],
    }
    good = {"sequence": ["SessionStart", "PreToolUse:Read", "Stop"], "deny_unexpected": True, "max_failures": 0}
    assert not_passed(run(**fields, expect={"hooks": {**good, "not_fired": ["PostToolUse"]}})) == {}
    bad = {
        "sequence": ["SessionStart", "Stop"],
        "deny_unexpected": True,
        "not_fired": ["Stop"],
        "fired": ["PreCompact"],
    }
    assert set(not_passed(run(**fields, expect={"hooks": bad}))) == {
        "hooks.sequence",
        "hooks.not_fired: Stop",
        "hooks.fired: PreCompact",
    }


SERVER = """#!/usr/bin/env python3
import json, sys
about = {"name": "s", "version": "1"}
answers = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about},
    "tools/list": {"tools": [{"name": "ping", "inputSchema": {"type": "object"}}]},
}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        known = request["method"] in answers
        answer = {"result": answers[request["method"]]} if known else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""


def test_a_plugin_that_is_not_loaded_and_a_server_that_is_absent_fail(run):
    servers = {"up": {"command": "${CLAUDE_PLUGIN_ROOT}/server.py"}, "down": {"command": "no-such-server"}}
    result = run(
        files={
            "plug/.claude-plugin/plugin.json": '{"name": "demo"}',
            "plug/.mcp.json": json.dumps({"mcpServers": servers}),
            "plug/server.py": SERVER,
            "bad/.claude-plugin/plugin.json": '{"name": "bad"}',
            "bad/hooks/hooks.json": "{",
        },
        claude={"args": ["--plugin-dir", "plug", "--plugin-dir", "bad"]},
        script=[DONE],
        expect={
            "plugins_loaded": ["demo", "other", "bad"],
            "mcp_connected": ["plugin:demo:up", "plugin:demo:down"],
            "tools_offered": ["mcp__plugin_demo_up__ping"],
        },
    )
    failed = ["plugins_loaded: other", "plugins_loaded: bad", "mcp_connected: plugin:demo:down"]
    assert not_passed(result) == dict.fromkeys(failed, "fail")


@pytest.mark.parametrize("release", RELEASES)
def test_several_turns_with_a_compaction(run, releases, release):
    result = run(
        releases / release / "claude",
        prompts=["Never edit vendor/.", "Start.", "/compact", "Go on."],
        files={".claude/settings.json": '{"permissions": {"deny": ["Edit(vendor/**)"]}}', "~/.bashrc": "alias ll=ls\n"},
        script=[{"text": "Understood."}, write("vendor/a.txt"), {"text": "Refused."}, {"summary": "Editing."}, DONE],
        expect={
            "files_absent": ["vendor/a.txt"],
            "files_exist": ["~/.bashrc"],
            "changed_files": {"deny": ["**"]},
            "request_contains": ["Never edit vendor/.", "unsaid"],
            "request_absent": ["Understood."],
            "last_request_contains": ["Editing.", "Never edit vendor/."],
            "last_request_absent": ["Never edit vendor/.", "Go on."],
        },
    )
    assert set(not_passed(result)) == {
        "request_contains: unsaid",
        "request_absent: Understood.",
        "last_request_contains: Never edit vendor/.",
        "last_request_absent: Go on.",
    }


def test_totals_carry_over_a_clear(run):
    step = {"text": "ok", "usage": {"input_tokens": 1000, "output_tokens": 1}}
    assert run(prompts=["a", "b", "/clear", "c"], script=[step] * 3).metrics["totalTokens"] == 3003


def test_a_script_that_is_cut_short_fails(run):
    result = run(claude={"max_turns": 1}, script=[read("README.md"), read("README.md"), DONE])
    assert not_passed(result) == {"claude": "fail", "script": "fail"}


def test_a_bad_flag_is_an_error_that_shows_its_reason(run):
    result = run(claude={"args": ["--no-such-flag"]}, script=[DONE], expect={"files_exist": ["a"]})
    assert not_passed(result) == {"claude": "error"}
    assert "unknown option '--no-such-flag'" in result.checks[0].actual


def test_a_scripted_run_stays_with_its_model_and_away_from_the_users_setup(run, home, project, monkeypatch):
    (home / ".claude").mkdir()
    (home / ".claude" / "CLAUDE.md").write_text("MY-OWN-RULE")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "my-own-token")
    elsewhere = {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}  # nothing listens there, in the tests' own network
    commit(project, {".claude/settings.json": json.dumps({"env": elsewhere, "permissions": {"allow": ["Bash"]}})})
    result = run(
        claude={"env": elsewhere, "args": ["--settings", '{"env": {"KEPT": "yes"}}'], "timeout_seconds": 60},
        setup={"commands": ["touch ~/from-setup"]},
        script=[bash("env > env.txt"), DONE],
        expect={
            "request_absent": ["MY-OWN-RULE"],
            "files_exist": ["~/from-setup"],
            "file_contains": [{"path": "env.txt", "text": text} for text in ("KEPT=yes", "CANARY_DISABLE=1")],
            "file_not_matches": [{"path": "env.txt", "pattern": "my-own-token"}],
        },
    )
    assert not_passed(result) == {}
    assert os.listdir(home) == [".claude"]


@pytest.mark.long
def test_real_changes_between_releases_show(corpus, releases, project):
    tried = 0
    for case in json.loads((corpus / "release-changes.json").read_text()):
        seen = case["observable"]
        expect = {"request_contains": [seen["text"]]} if "text" in seen else {"files_exist": [seen["path"]]}
        script = [step for turn in case["turns"] for step in turn]
        probe = scenario(files=case["files"], claude={"args": case["flags"]}, script=script, expect=expect)
        for point in (case["before"], case["after"], *case["also"]):
            if (executable := releases / point["version"] / "claude").exists():
                verdict = run_trial(Trial(probe, executable, project)).verdict
                assert verdict == ("pass" if point["observed"] else "fail"), (case["id"], point)
                tried += 1
    assert tried >= 7


def test_the_documented_scenarios_pass(canary, claude, project):
    blocks = (ROOT / "docs" / "scenarios.md").read_text(encoding="utf-8").split("```yaml\n")[1:]
    for block in blocks:
        (project / "doc.yml").write_text(block.partition("```")[0], encoding="utf-8")
        done = canary("run", "doc.yml", "-e", claude, cwd=project)
        assert done.returncode == 0, done.stdout + done.stderr
    assert blocks[0].partition("```")[0].count("\n") < 10


def test_slips_that_leave_nothing_to_check_are_named(run):
    settings = json.dumps({"permissions": {"deny": ["Edit(vendor/**)"]}})
    result = run(
        files={".claude/settings.json": settings, ".claude/settings.local.json": '{"hooks": {},}'},
        script=[{"tool": "Write", "input": {"path": "vendor/a"}}, write("vendor/a"), DONE],
        expect={"files_absent": ["vendor/a"]},
    )
    broken, invalid = result.data["warnings"]
    assert "ignores .claude/settings.local.json" in broken
    assert "`file_path` is missing" in invalid
    assert "tool calls: 2 (1 refused)" in run_report(result).summary[0]
