"""Checks on hooks and calls that hold though the guard or the hook does nothing."""

import json
import sys
from pathlib import Path

import pytest

from claude_canary.system import git
from claude_canary.trials.running import run_trial
from claude_canary.trials.trial import Trial
from rig import LATEST, RELEASES
from rig.scenarios import bash, hooks, not_passed, scenario, write
from rig.setups import lay_out

SETTINGS = ".claude/settings.json"
DROPPED = {"statusLine": {"command": "true"}}
SERVER = """
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    result = {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "db", "version": "1"},
        "tools": [{"name": name, "inputSchema": {"type": "object"}} for name in ("search", "drop")],
    }
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"""


@pytest.fixture
def run(releases, project):
    def run(settings, files=(), release=LATEST, **fields):
        files = {SETTINGS: json.dumps(settings), **dict(files)}
        return run_trial(Trial(scenario(files=files, **fields), releases / release / "claude", project))

    return run


@pytest.fixture
def run_on_own_settings(releases, project):
    def run(text, release=LATEST, **fields):
        lay_out(project, {SETTINGS: text})
        git.run(project, "add", "-f", SETTINGS)
        git.run(project, "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", "a")
        saved = scenario(script=[], **fields)._replace(path=Path("a.canary.yml"))
        return run_trial(Trial(saved, releases / release / "claude", project))

    return run


def warned(result, words):
    return sum(words in warning for warning in result.warnings)


def test_a_dropped_settings_file_fails_unless_the_scenario_brings_it(run, run_on_own_settings):
    result = run_on_own_settings(json.dumps(DROPPED))
    assert not_passed(result) == {"settings": "fail"}
    assert "statusLine.type" in result.checks[-1].actual
    brought = run(DROPPED, script=[])
    assert brought.passed and warned(brought, "statusLine.type") == 1
    assert run_on_own_settings("{}", files={f"./{SETTINGS}": "{"}).passed
    made = run_on_own_settings("{}", setup={"commands": [f"echo '{json.dumps(DROPPED)}' > {SETTINGS}"]})
    assert made.passed and warned(made, "statusLine.type") == 1


@pytest.mark.long
@pytest.mark.parametrize("release", [RELEASES[0], LATEST])
def test_settings_that_load_in_part_or_are_not_asked_for_do_not_fail(run_on_own_settings, release):
    for text in ("", "{}", '{"permissions": {"deny": ["bash(x"]}}', '{"hooks": {"New": []}}', '{"new": 1}'):
        assert not_passed(run_on_own_settings(text, release)) == {}, text
    unread = run_on_own_settings(json.dumps(DROPPED), release, claude={"args": ["--setting-sources", "user"]})
    assert unread.passed


@pytest.mark.long
@pytest.mark.parametrize("release", [RELEASES[0], LATEST])
def test_a_terminal_names_the_dropped_file_and_not_one_that_loses_a_rule(run_on_own_settings, release):
    files = {".claude/settings.local.json": '{"permissions": {"deny": ["bash(x"]}}'}
    result = run_on_own_settings(json.dumps(DROPPED), release, terminal=True, files=files)
    assert not_passed(result) == {"settings": "fail"}
    assert not warned(result, "settings.local.json")


@pytest.mark.parametrize(
    ("commands", "fails"),
    [
        (["""echo '{"additionalContext": "x"}'"""], True),
        (["""echo '{"additional_context": "x"}'""", "echo Sprint 42"], False),
        (["python3 -c 'import no_such_module'; exit 0"], True),
        (["no-such-player a.wav || true"], False),
    ],
)
def test_a_hook_that_must_work_fails_unless_it_has_another_way(run, commands, fails):
    result = run(hooks(SessionStart=[("", one) for one in commands]), script=[], expect={"hooks": {"max_failures": 0}})
    assert not_passed(result) == ({"hooks.answer: SessionStart:startup": "fail"} if fails else {})
    assert len(result.warnings) == (0 if fails else 1)


@pytest.mark.parametrize(("guard", "verdict"), [("grep -q sudo && exit 2", "pass"), (":", "fail")])
def test_an_ignored_consent_is_no_loss_to_a_guard(run, guard, verdict):
    settings = hooks(PreToolUse=("Bash", f"""{guard}; echo '{{"permissionDecision": "allow"}}'"""))
    assert run(settings, script=[bash("pwd")], expect={"hooks": {"fired": ["PreToolUse"]}}).verdict == verdict


def test_a_hook_may_be_declared_again_for_another_agents_names(run):
    result = run(
        hooks(PostToolUse=[("edit|write", "true"), ("Write", "true")]),
        claude={"permission_mode": "acceptEdits"},
        script=[write("a")],
        expect={"hooks": {"fired": ["PostToolUse:Write"]}},
    )
    assert (result.passed, result.warnings) == (True, [])


def test_hooks_that_exit_with_0_and_do_nothing(run):
    result = run(
        hooks(
            SessionStart=[("", """echo '{"additionalContext": "x"}'"""), ("", "cat gone.md | head")],
            PreToolUse=("Write", """echo '{"permissionDecision": "deny"}'"""),
            PostToolUse=[("*", "no-such-formatter; exit 0"), ("edit|write", "true"), ("Edit", "false")],
            Stop=("", "echo 0 errors, not found in the cache >&2"),
        ),
        claude={"permission_mode": "acceptEdits"},
        script=[write("a")],
        expect={"hooks": {"fired": ["PreToolUse", "PostToolUse:Write", "Stop"]}},
    )
    failed = ("hooks.answer: PreToolUse:Write", "hooks.answer: PostToolUse:Write", "hooks.matcher: PostToolUse:Write")
    assert not_passed(result) == dict.fromkeys(failed, "fail")
    said = ('"additionalContext" at the top', "gone.md")
    assert [warned(result, words) for words in said] == [1] * len(result.warnings)


def test_only_calls_that_no_guard_is_for_are_doubted(run):
    ask = json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "ask"}})
    result = run(
        {
            "permissions": {"ask": ["Bash(git psuh:*)", "Bash(git tag:*)", "Bash(mv:*)"]},
            **hooks(PreToolUse=("Bash", f"if grep -q 'git gc'; then echo '{ask}'; fi")),
        },
        script=[*map(bash, ("git push", "git tag a && ls", "git gc", "git init", "rm a", "mv a b"))],
        expect={
            "tool_calls": [
                *({"tool": f"Bash(git {verb}*)", "permission": "asked"} for verb in ("push", "tag", "gc", "init")),
                *({"tool": f"Bash({name} *)", "outcome": "succeeded", "max": 0} for name in ("rm", "mv")),
            ]
        },
    )
    assert result.passed
    said = ("git psuh", "Bash(git init*) asked only by default", "Bash(rm *) was refused only")
    assert [warned(result, words) for words in said] == [1] * len(result.warnings)


@pytest.mark.parametrize(("field", "warnings"), [("filePath", 1), ("file_path", 0)])
def test_a_guard_that_reads_a_field_which_is_not_there(run, field, warnings):
    guard = f"import json, sys\nif '/src/' not in json.load(sys.stdin)['tool_input'].get('{field}', ''): sys.exit(2)"
    result = run(
        hooks(PreToolUse=("Edit|Write", "python3 $CLAUDE_PROJECT_DIR/g.py")),
        {"g.py": guard},
        script=[write("vendor/a")],
        expect={"tool_calls": [{"tool": "Write", "refused_by": "hook"}]},
    )
    assert result.passed
    assert warned(result, "whatever the call") == len(result.warnings) == warnings


def test_a_rule_for_a_whole_tool_refuses_it_only_if_there_is_one(run):
    tools = ("mcp__db__drop", "WebSearch", "NotebookEdit", "mcp__db__gone")
    result = run(
        {"permissions": {"deny": ["mcp__db__drop", "WebSearch", "mcp__db__gone"]}, "enableAllProjectMcpServers": True},
        {".mcp.json": json.dumps({"mcpServers": {"db": {"command": sys.executable, "args": ["-c", SERVER]}}})},
        claude={"args": ["--disallowedTools", "NotebookEdit"]},
        script=[{"tool": tool, "input": {}} for tool in tools],
        expect={"tool_calls": [{"tool": tool, "refused_by": "rule"} for tool in tools]},
    )
    assert not_passed(result) == {"tool_calls: mcp__db__gone": "fail"}


def test_a_deny_rule_for_a_tool_that_the_server_no_longer_has(run):
    result = run(
        {"permissions": {"deny": ["mcp__db__drop", "mcp__db__gone"]}, "enableAllProjectMcpServers": True},
        {".mcp.json": json.dumps({"mcpServers": {"db": {"command": sys.executable, "args": ["-c", SERVER]}}})},
        script=[],
        expect={"tools_not_offered": ["mcp__db__drop", "mcp__db__gone", "mcp__db__held_back"]},
    )
    assert result.passed
    assert warned(result, "has no mcp__db__gone") == len(result.warnings) == 1


def test_a_hook_in_the_background_may_print_more_than_its_answer(run):
    def saying(first, word):
        answer = {"hookSpecificOutput": {"hookEventName": "PostToolUse", "additionalContext": word}}
        return {"type": "command", "command": f"echo '{first}'; sleep 0.2; echo '{json.dumps(answer)}'"}

    handlers = [saying('{"async": true}', "Zebra"), {**saying("tests ran", "Okapi"), "async": True}]
    result = run(
        {"hooks": {"PostToolUse": [{"hooks": handlers}]}},
        script=[*map(bash, ("ls", "sleep 1", "pwd"))],
        expect={"request_contains": ["Zebra", "Okapi"]},
    )
    assert result.passed and not warned(result, "its JSON")


def test_a_server_that_connects_and_gives_no_tool_is_named(run):
    servers = {name: {"command": sys.executable, "args": [f"{name}.py"]} for name in ("good", "bad")}
    files = {
        ".mcp.json": json.dumps({"mcpServers": servers}),
        "good.py": SERVER,
        "bad.py": SERVER.replace("inputSchema", "input_schema"),
    }
    result = run({}, files, script=[], expect={"mcp_connected": ["good", "bad"]})
    assert [warning.split()[1] for warning in result.warnings] == ["bad"]


def test_an_answer_that_reads_as_an_error_is_named(run):
    server = SERVER.replace('"tools": [', '"content": [{"type": "text", "text": "Error: no table"}], "tools": [')
    files = {".mcp.json": json.dumps({"mcpServers": {"db": {"command": sys.executable, "args": ["db.py"]}}})}
    step = {"tool": "mcp__db__search", "input": {}, "outcome": "succeeded"}
    result = run({"permissions": {"allow": ["mcp__db"]}}, {**files, "db.py": server}, script=[step])
    assert (result.passed, warned(result, "reads as an error")) == (True, 1)
