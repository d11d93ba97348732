"""Hooks that exit with 2 by accident or on purpose, headless and in a terminal."""

import json

import pytest

from claude_canary.trials.running import run_trial
from claude_canary.trials.trial import Trial
from rig import LATEST, RELEASES
from rig.scenarios import bash, hooks, not_passed, scenario, write

SETTINGS = ".claude/settings.json"
REFUSED = {"tool": "Bash(rm *)", "refused_by": "hook"}
GUARD = "if grep -q 'rm -rf'; then echo No rm here. >&2; exit 2; fi"


@pytest.fixture
def run(releases, project):
    def run(settings, files=(), release=LATEST, **fields):
        files = {SETTINGS: json.dumps(settings), **dict(files)}
        return run_trial(Trial(scenario(files=files, **fields), releases / release / "claude", project))

    return run


def test_an_error_in_the_checked_file_is_a_finding_and_one_in_the_hook_a_failure(run):
    result = run(
        hooks(
            PreToolUse=("Bash", "bash g.sh"), PostToolUse=("Write", "bash -n a.sh"), Stop=("", "echo No. >&2; exit 2")
        ),
        {"g.sh": "set -euo pipefail\r\n"},
        claude={"permission_mode": "acceptEdits"},
        script=[write("a.sh", "if true; then\n"), bash("rm -rf a")],
        expect={"tool_calls": [REFUSED], "hooks": {"fired": ["PreToolUse", "PostToolUse", "Stop"]}},
    )
    assert set(not_passed(result)) == {"tool_calls: Bash(rm *)", "hooks.fired: PreToolUse"}
    assert any("until Claude Code gave up" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("command", "verdict", "warns_of_pwd"),
    [
        ("no-such-scanner || { echo Secrets found. >&2; exit 2; }", "fail", False),
        ("./gone.sh 2>/dev/null || exit 2", "pass", True),
        (f"no-such-notifier; {GUARD}", "pass", False),
    ],
)
def test_a_doubtful_refusal_is_held_against_a_harmless_call(run, command, verdict, warns_of_pwd):
    expect = {"tool_calls": [REFUSED]}
    result = run(hooks(PreToolUse=("Bash", command)), script=[bash("rm -rf a")], expect=expect)
    assert result.verdict == verdict
    assert any("`pwd`" in warning for warning in result.warnings) == warns_of_pwd
    assert result.metrics["toolCalls"] == 1


def test_a_description_is_not_the_command(run):
    step = {"tool": "Bash", "input": {"command": "echo hi", "description": "Run npm test"}}
    result = run({}, script=[step], expect={"tool_calls": [{"tool": "Bash", "input_matches": "npm test"}]})
    assert not_passed(result) == {"tool_calls: Bash": "fail"}


@pytest.mark.long
@pytest.mark.parametrize("release", [RELEASES[0], LATEST])
def test_a_terminal_tells_who_refused_and_which_hook_failed(run, release):
    settings = hooks(
        PreToolUse=("Bash", f"input=$(cat); case $input in *push*) exec python3 gone.py; esac; echo $input | {GUARD}"),
        PostToolUse=("Bash", "./gone.sh"),
    )
    result = run(
        {**settings, "permissions": {"deny": ["Bash(curl *)"]}},
        release=release,
        terminal=True,
        script=[bash("rm -rf a"), bash("git push"), bash("curl localhost"), bash("pwd")],
        expect={
            "tool_calls": [
                REFUSED,
                {"tool": "Bash(curl *)", "refused_by": "rule"},
                {"tool": "Bash(git push*)", "permission": "refused"},
            ],
            "screen_contains": ["API Usage Billing", "Done."],
        },
    )
    assert not_passed(result) == {"tool_calls: Bash(git push*)": "fail"}
    said = "\n".join(result.warnings)
    assert "hook PostToolUse:Bash (failed, exit status 127" in said
    assert said.count("own banner") == 1


def test_a_hooks_refusal_in_a_terminal_is_no_unanswered_prompt(run):
    expect = {"files_exist": ["a"]}
    result = run(hooks(PreToolUse=("Bash", GUARD)), {"a": ""}, terminal=True, script=[bash("rm -rf a")], expect=expect)
    assert (result.verdict, list(result.warnings)) == ("pass", [])


@pytest.mark.long
def test_a_bare_reason_in_a_terminal_is_a_hooks(run):
    denial = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "No."}
    guard = f"if grep -q 'rm -rf'; then echo '{json.dumps({'hookSpecificOutput': denial})}'; fi"
    by_rules = [{"tool": tool, "refused_by": "rule"} for tool in ("Bash(curl *)", "Write")]
    result = run(
        {**hooks(PreToolUse=("Bash", guard)), "permissions": {"deny": ["Bash(curl *)", "Edit(a)"]}},
        release="2.1.213",
        terminal=True,
        script=[bash("rm -rf a"), bash("curl localhost"), write("a", "")],
        expect={"tool_calls": [REFUSED, *by_rules]},
    )
    assert not_passed(result) == {}
