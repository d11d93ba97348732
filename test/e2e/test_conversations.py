"""Scenarios in a terminal, across a resume, with slow servers and with steps that are never played."""

import json
import sys

import pytest

from claude_canary.compare.thresholds import check_thresholds
from claude_canary.scenarios.scenario import Regressions
from claude_canary.trials import conversation
from claude_canary.trials.running import run_trial
from claude_canary.trials.trial import Trial
from rig import LATEST
from rig.scenarios import bash, hooks, not_passed, scenario, write

# It answers only when Claude Code has had ample time to get ahead of it.
SERVER = """
import json, sys, time
time.sleep(float(sys.argv[1]))
answers = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                   "serverInfo": {"name": "docs", "version": "1"}},
    "tools/list": {"tools": [{"name": "lookup", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "LOOKED-UP"}]},
}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        known = answers.get(message["method"])
        reply = {"result": known} if known else {"error": {"code": -32601, "message": "unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
"""
LOOKUP = {"tool": "mcp__my_docs__lookup"}
LOOKED_UP = {"tool": "mcp__my_docs__lookup", "result_matches": "LOOKED-UP"}
REVIEWER = "---\nname: reviewer\ndescription: Reviews.\nmodel: haiku\ntools: Read\n---\nYou review.\n"
DELEGATE = {"tool": "Agent", "input": {"description": "Review", "prompt": "Review.", "subagent_type": "reviewer"}}


def with_server(argument, **settings):
    servers = {"my.docs": {"command": sys.executable, "args": ["server.py", argument]}}
    settings = {"permissions": {"allow": ["mcp__my_docs__lookup"], "defaultMode": "default"}, **settings}
    return {
        "server.py": SERVER,
        ".mcp.json": json.dumps({"mcpServers": servers}),
        ".claude/settings.json": json.dumps(settings),
    }


@pytest.fixture
def run(releases):
    def run(release=LATEST, **fields):
        claude = {"timeout_seconds": 100, **fields.pop("claude", {})}
        return run_trial(Trial(scenario(claude=claude, **fields), releases / release / "claude"))

    return run


def actual(result, name):
    return next(check.actual for check in result.checks if check.id == name)


def test_a_scenario_in_a_terminal(run):
    files = with_server("1", statusLine={"type": "command", "command": "echo MY-LINE"})
    result = run(
        terminal=True,
        files={**files, ".claude/agents/reviewer.md": REVIEWER},
        script=[LOOKUP, bash("touch a"), DELEGATE, {"to": "subagent", "text": "Fine."}, {"text": "All done."}],
        expect={
            "screen_contains": ["MY-LINE"],
            "claude_output_contains": ["All done."],
            "changed_files": {"deny": ["**"]},
            "mcp_connected": ["my.docs"],
            "tool_calls": [LOOKED_UP, {"tool": "Bash", "permission": "asked", "outcome": "refused"}],
            "tools_not_offered": ["WebFetch"],
            "permissions": {"max_prompts": 0},
            "requests": [
                {"agent": "reviewer", "model": "haiku", "tools_offered": ["Read"], "tools_not_offered": ["Bash"]},
                {"agent": "subagent", "model": "claude-opus-*", "tools_offered": ["Bash"]},
                {"roles": ["user", "assistant"], "tools_not_offered": ["WebFetch"]},
                {"agent": "Explore", "tools_not_offered": ["Write"]},
            ],
        },
    )
    assert not_passed(result) == {
        "tools_not_offered: WebFetch": "fail",  # it is offered by name only
        "permissions.max_prompts": "fail",
        "requests.model: subagent": "fail",
        "requests.tools_offered: subagent: Bash": "fail",
        "requests.roles: main": "fail",
        "requests.tools_not_offered: main: WebFetch": "fail",
        "requests: Explore": "error",
    }
    assert result.release == LATEST
    assert result.used.total_tokens > result.used.uncached_tokens > 0
    assert result.used.hook_events is None


def test_a_resume_that_breaks_the_cache_shows_in_limits_and_thresholds(run):
    fields = {
        "prompts": ["One.", {"resume": True}, "Two."],
        "script": [],
        "limits": {"min_cache_read_share": 0.4, "max_uncached_tokens": 20_000},
    }
    kept = run(**fields)
    broken = run("2.1.179", **fields)
    assert kept.passed and kept.used.cache_read_tokens == 0  # the reported totals know no cache
    assert not_passed(broken) == {"limits.min_cache_read_share": "fail", "limits.max_uncached_tokens": "fail"}
    assert "blocks, as tool " in actual(broken, "limits.min_cache_read_share")
    limits = Regressions(max_cache_read_share_decrease=0.1, max_uncached_tokens_increase_pct=10)
    assert [check.verdict for check in check_thresholds([kept], [broken], limits)] == ["fail", "fail"]
    assert [check.verdict for check in check_thresholds([broken], [kept], limits)] == ["pass", "pass"]


def test_a_step_waits_for_a_slow_server(run):
    result = run(files=with_server("4"), script=[LOOKUP], expect={"tool_calls": [LOOKED_UP]})
    assert not not_passed(result)


def test_a_server_that_does_not_connect_is_an_error_unless_it_is_what_is_checked(run):
    fields = {"files": with_server("crash"), "script": [LOOKUP]}
    assert run(**fields, expect={"files_absent": ["a"]}).error_code == "SERVER_NOT_CONNECTED"
    assert run(**fields, expect={"mcp_connected": ["my.docs"]}).verdict == "fail"


def test_a_step_that_is_never_taken_up_is_an_error_and_so_is_what_it_would_have_done(run):
    result = run(script=[{"text": "Hello."}, write("a")], expect={"files_exist": ["a"]}, verify={"commands": ["ls a"]})
    assert not_passed(result) == {"script": "error", "files_exist: a": "error", "verify: ls a": "error"}


def test_a_blocked_prompt_proves_nothing_unless_it_is_expected(run):
    settings = hooks(UserPromptSubmit=("", "exit 2"))
    fields = {"files": {".claude/settings.json": json.dumps(settings)}, "script": [write("a")]}
    assert run(**fields, expect={"unanswered_prompts": 1, "files_absent": ["a"]}).passed
    result = run(**fields)
    assert result.verdict == "error"
    assert "No request came of: Go." in actual(result, "script")


def test_a_turn_that_claude_code_cuts_short_is_a_failure(run):
    settings = hooks(PostToolUse=("", """echo '{"continue": false}'"""))
    result = run(files={".claude/settings.json": json.dumps(settings)}, script=[bash("echo a"), {"text": "Done."}])
    assert not_passed(result) == {"script": "fail"}


@pytest.mark.long
def test_a_call_that_outruns_a_server_nobody_waited_for_is_an_error(run, monkeypatch):
    monkeypatch.setattr(conversation, "_called_servers", lambda scenario: [])
    result = run(files=with_server("600"), script=[LOOKUP], expect={"files_absent": ["a"]})
    assert result.error_code == "SERVER_NOT_CONNECTED"
