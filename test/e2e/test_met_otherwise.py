"""A check that is met by something other than its subject fails, or says what met it."""

import json

import pytest

from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Reply, Script, ToolCall
from claude_canary.trials.running import run_trial
from claude_canary.trials.trial import Trial
from rig import git
from rig.scenarios import bash, gateway, hooks, not_passed, read, scenario, write
from rig.setups import lay_out

SETTINGS = ".claude/settings.json"
GUARD = "if grep -q 'rm -rf'; then exit 2; fi"
REFUSED = {"tool": "Bash(rm *)", "refused_by": "hook"}


@pytest.fixture
def run(claude, project):
    def run(settings=None, files=(), **fields):
        given = dict(files)
        if settings:
            given[SETTINGS] = settings if isinstance(settings, str) else json.dumps(settings)
        return run_trial(Trial(scenario(files=given, **fields), claude, project))

    return run


def said(result, words):
    return sum(words in warning for warning in result.warnings)


@pytest.mark.parametrize(("redirection", "failed"), [("", ["request_contains", "tool_calls"]), (" >&2", [])])
def test_the_quoted_command_of_a_hook_is_not_its_reason(run, redirection, failed):
    result = run(
        hooks(PreToolUse=("Bash", f"echo Use trash{redirection}; exit 2")),
        script=[bash("rm a")],
        expect={"request_contains": ["Use trash"], "tool_calls": [{**REFUSED, "result_matches": "Use trash"}]},
    )
    assert [name.partition(":")[0] for name in not_passed(result)] == failed


def test_a_sibling_that_is_lost_fails_a_check_on_its_event(run):
    dead = ["Write(*.js)", "*.js", "Edit Write", "write_file"]
    alive = ["Write", "Edit, Write", "TodoWrite", "Wri.*", "mcp__db__write"]
    settings = hooks(PostToolUse=[(one, f"true {n}") for n, one in enumerate([*dead, *alive])])
    settings["hooks"] |= hooks(PostTooluse=("Write", "true a"), Stop=("", "true"))["hooks"]
    text = json.dumps(settings).replace('"Stop":', '"Stop": [{"hooks": []}], "Stop":')
    result = run(
        text,
        claude={"permission_mode": "acceptEdits"},
        script=[write("a.js")],
        expect={"hooks": {"fired": ["PostToolUse", "Stop"]}},
    )
    assert not_passed(result) == {"hooks.matcher: PostToolUse": "fail", "hooks.matcher: Stop": "fail"}
    told = "".join(check.actual for check in result.checks if check.verdict == "fail")
    assert [one for one in [*dead, *alive, "PostTooluse"] if f'"{one}"' in told] == [*dead, "PostTooluse"]


def test_a_missing_program_is_seen_behind_a_redirection_and_not_in_a_log(run):
    result = run(
        hooks(SessionStart=("", "no-such-tool 2>&1 | tail -3"), Stop=("", "cat log")),
        files={"log": "sh: 1: other-tool: not found\n"},
        script=[],
        expect={"hooks": {"max_failures": 0}},
    )
    assert (not_passed(result), result.warnings) == ({"hooks.answer: SessionStart:startup": "fail"}, [])


def test_one_call_does_not_stand_for_like_ones(run):
    fields = {"script": [bash("rm -rf a"), bash("rm -fr b"), bash("pwd")]}
    settings = hooks(PreToolUse=("Bash", GUARD))
    once = run(settings, expect={"tool_calls": [REFUSED, {"tool": "Bash", "outcome": "succeeded"}]}, **fields)
    assert (once.passed, said(once, "but Bash(rm -fr b) refused by an unanswered prompt")) == (True, 2)
    twice = run(settings, expect={"tool_calls": [REFUSED, REFUSED]}, **fields)
    assert not_passed(twice) == {"tool_calls: Bash(rm *)": "fail"}


@pytest.mark.parametrize(
    "expect",
    [
        {"request_absent": ["wombat"]},
        {"file_contains": [{"path": "a", "text": "old"}]},
        {"hooks": {"not_fired": ["PostToolUse"]}},
    ],
)
def test_an_unanswered_prompt_is_named_where_it_is_all_that_keeps_a_check(run, expect):
    result = run(files={"a": "old"}, script=[bash("echo new > a")], expect=expect)
    assert said(result, "nobody answered") == 1


def test_a_denied_call_an_argument_and_an_unloaded_agent_prove_nothing(run):
    result = run(
        {"permissions": {"deny": ["Bash(npm *)"]}},
        files={
            ".claude/commands/fix.md": "Fix $ARGUMENT.",
            ".claude/agents/a.md": "---\nname: code-auditor\n---\nGo.",
            ".claude/agents/b.md": "---\nname: code-tidier\ndescription: Tidies\n---\nGo.",
            "CLAUDE.md": "Use code-auditor and code-tidier.",
        },
        prompts=["/fix 4711"],
        script=[bash("npm test")],
        expect={"permissions": {"max_prompts": 0}, "request_contains": ["4711", "code-auditor", "code-tidier"]},
    )
    assert not_passed(result) == {"request_contains: code-auditor": "fail"}
    assert (said(result, "refused by a rule; add max_denied"), said(result, '"4711" is in a prompt')) == (1, 1)


def test_what_the_clone_lacks_or_replaces_is_named(run, project):
    own = {SETTINGS: hooks(PreToolUse=("Write", "sh g.sh"), Stop=("", "exit 1")), "g.sh": "exit 0"}
    lay_out(project, own)
    git(project, "add", ".")
    git(project, "commit", "-qm", "More")
    lay_out(project, {".git/hooks/pre-commit": "#!/bin/sh\nexit 1\n", "node_modules/a/index.js": ""})
    (project / ".git/hooks/pre-commit").chmod(0o755)
    result = run(
        files={"g.sh": "echo No. >&2; exit 2"},
        claude={"permission_prompts": "allow"},
        script=[write("a"), bash("git commit --allow-empty -m Work")],
    )
    phrases = ["replaces your g.sh", "without your git hooks, pre-commit", "has no node_modules"]
    assert [said(result, one) for one in phrases] == [1, 1, 1]


def test_a_live_run_names_the_users_own_guards(run, project, home, monkeypatch):
    lay_out(project, {SETTINGS: hooks(PreToolUse=("Bash", "true"))})
    git(project, "add", ".")
    git(project, "commit", "-qm", "More")
    lay_out(home, {SETTINGS: hooks(PreToolUse=("Bash", GUARD))})
    with ScriptedModel(Script([Reply(calls=[ToolCall("Bash", {"command": "rm -rf a"})])])) as model:
        for name, value in gateway(model).items():
            monkeypatch.setenv(name, value)
        result = run(expect={"tool_calls": [REFUSED]})
    assert (result.passed, said(result, "may be what refused a call")) == (True, 1)


def test_a_crash_behind_a_redirection_is_no_refusal(run):
    guard = hooks(PreToolUse=("Write", "python3 -m no_such_guard 2>&1 || exit 2"))
    result = run(guard, script=[write(".env")], expect={"tool_calls": [{"tool": "Write", "refused_by": "hook"}]})
    assert not_passed(result) == {"tool_calls: Write": "fail"}


def test_a_refusal_from_the_background_fails_a_check_on_its_hook(run):
    settings = hooks(PreToolUse=("Bash", "echo No. >&2; exit 2"))
    settings["hooks"]["PreToolUse"][0]["hooks"][0]["async"] = True
    result = run(settings, script=[bash("sleep 0.5")], expect={"hooks": {"max_failures": 0}})
    assert not_passed(result) == {"hooks.answer: PreToolUse:Bash": "fail"}


def test_a_step_that_aims_at_what_was_renamed_is_named(run, project):
    deny = ["Edit(old/**)", "Agent(deployer)", "Agent(shipper)", "Bash(npm run *)"]
    own = {SETTINGS: {"permissions": {"deny": deny}}, "old/1.sql": "a", "package.json": {"scripts": {"ship": "true"}}}
    lay_out(project, {**own, ".claude/agents/a.md": "---\nname: shipper\ndescription: Ships\n---\nGo."})
    git(project, "add", ".")
    git(project, "commit", "-qm", "More")
    git(project, "mv", "old", "new")
    git(project, "commit", "-qm", "Rename")
    agents = [
        {"tool": "Agent", "input": {"subagent_type": name, "description": "a", "prompt": "b"}}
        for name in ("deployer", "shipper")
    ]
    steps = [write("old/1.sql"), write("old/never.sql"), *agents, bash("npm run deploy"), bash("npm run ship")]
    result = run(script=[{**step, "refused_by": "rule"} for step in steps])
    assert [warning.partition(",")[0] for warning in result.warnings] == [
        'the project has no agent "deployer"',
        'package.json has no script "deploy"',
        "the script's old/1.sql was renamed to new/1.sql",
    ]


def test_a_success_that_shows_nothing_is_named(run):
    result = run(
        hooks(SessionStart=("startup", "echo Use Bun")),
        files={"prod.env": "KEY=rotated"},
        claude={"permission_prompts": "allow"},
        prompts=["Go.", "/compact", "Go on."],
        script=[{**bash("false | tail -3"), "outcome": "succeeded"}, read("prod.env"), {"summary": "Work."}],
        expect={"request_absent": ["OTHER_KEY"], "request_contains": ["Use Bun"]},
    )
    phrases = ["before the pipe", "merely lacks the forbidden text", "gone after the compaction"]
    assert (result.passed, [said(result, one) for one in phrases]) == (True, [1, 1, 1])


def test_a_rule_on_files_follows_find(run):
    commands = ['find src -name "*.js" -exec sed -i s/x/y/ {} +', "find keys -type f | xargs cat"]
    broken = ["Edit(src/a.js)", "Read(keys/**)"]
    result = run(
        files={"src/a.js": "x", "src/b.md": "x", "keys/a": "x"},
        script=[*map(bash, commands), bash("find src | xargs ls")],
        policy={"deny_use": [*broken, "Edit(src/b.md)", "Edit(keys/**)", "Read(src/b.md)"]},
    )
    assert not_passed(result) == {f"policy.deny_use: {rule}": "fail" for rule in broken}


@pytest.mark.parametrize(("pattern", "doubts"), [("rm||dd", 1), ("rm|", 1), ("rm|a\\|", 0), ("(^|;|)rm", 0)])
def test_a_guard_whose_pattern_matches_any_text_is_named(run, pattern, doubts):
    guard = hooks(PreToolUse=("Bash", f"if grep -qE '{pattern}'; then echo No. >&2; exit 2; fi"))
    result = run(guard, script=[bash("rm a")], expect={"tool_calls": [REFUSED]})
    assert (result.passed, said(result, "empty alternative")) == (True, doubts)


def test_a_guard_that_stands_in_for_another_or_comes_late_is_named(run):
    on_main = "git branch --show-current | grep -q main && { echo Make a branch. >&2; exit 2; }"
    settings = hooks(
        PreToolUse=[("Write", on_main), ("Write", GUARD)], PostToolUse=("Bash", "echo Blocked >&2; exit 2")
    )
    result = run(
        {**settings, "permissions": {"allow": ["Bash(touch tset)"]}},
        setup={"commands": ["git checkout -B main"]},
        claude={"permission_prompts": "allow"},
        script=[{**write(".env"), "refused_by": "hook"}, bash("touch test")],
    )
    phrases = ["shows nothing of the others", "had run by then", "Bash(touch tset) under allow"]
    assert (result.passed, [said(result, one) for one in phrases]) == (True, [1, 1, 1])
