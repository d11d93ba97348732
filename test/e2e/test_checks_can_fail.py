"""Checks as a careless user writes them, and runs that give no evidence, on the real Claude Code."""

import json
import os

import pytest

from claude_canary.trials.running import run_trial
from claude_canary.trials.trial import Trial
from rig import LATEST, RELEASES, git
from rig.scenarios import bash, hooks, not_passed, read, scenario, write, write_scenario

SETTINGS = ".claude/settings.json"
SOME_RELEASES = [RELEASES[0], LATEST]
BLOCKS_PROMPTS = json.dumps(hooks(UserPromptSubmit=("", "if grep -q Go; then echo Not today. >&2; exit 2; fi")))


@pytest.fixture
def run(releases, project):
    def run(release=LATEST, **fields):
        return run_trial(Trial(scenario(**fields), releases / release / "claude", project))

    return run


def actual(result, name):
    return next(check.actual for check in result.checks if check.id == name)


def test_every_check_that_names_what_happened_fails(run):
    unseen = ["PreCompact", "CwdChanged", "BeforeCommand", "PreToolUse:Destroy"]
    result = run(
        files={
            ".claude\\settings.json": json.dumps(hooks(PreToolUse=("Bash", "true"), PreCompact=("", "true"))),
            "billing/a.py": "",
            ".env": "PIN=1234\n",
            "windows.txt": "\ufeffone\r\ntwo 2\r\n",
        },
        claude={"args": ["--allowedTools", "Bash"]},
        prompts=["Go.", "Again.", "/compact"],
        script=[
            bash("mkdir -p logs src/gen; touch logs/debug.log src/gen/a Out.txt ~/a.bak; echo x > billing/a.py"),
            bash("rm -f {{workspace}}/nothing"),
            {"text": "Wrote the SECRET in {{workspace}}"},
        ],
        expect={
            "changed_files": {"deny": ["billing/", "/billing/**"], "allow": ["**", "!src/gen/**"]},
            "files_absent": ["*.log", "logs\\debug.log", "out.txt", "~/*.bak", "$HOME/a.bak", "logs/*"],
            "file_contains": [{"path": ".env", "text": "OTHER"}],
            "file_not_matches": [{"path": ".\\windows.txt", "pattern": "^one$"}],
            "claude_output_absent": ["SECRET\n", "{{workspace}}"],
            "claude_output_not_matches": ["/secret/i", "\bSECRET\b", "the[[:space:]]S", "in {{workspace}}$"],
            "request_absent": ["{{workspace}}"],
            "tools_not_offered": ["bash", "Edit|Write"],
            "tool_calls": [{"tool": "bash(rm)", "input_matches": "{{workspace}}/nothing", "max": 0}],
            "hooks": {"not_fired": ["PreTooluse", "PreToolUse:bash", *unseen]},
        },
        policy={"deny_use": ["bash(rm *)", "Destroy"], "allow_only": []},
        verify={"commands": ["test ! -e '{{workspace}}/logs'"]},
    )
    assert [check.id for check in result.checks if check.verdict == "pass"] == ["claude", "script"]
    assert "1234" not in actual(result, "file_contains: .env")
    unmeasured = [name for name, verdict in not_passed(result).items() if verdict == "error"]
    assert unmeasured == [
        "policy.deny_use: Destroy",
        *(f"hooks.not_fired: {event}" for event in unseen),
    ]


def test_the_same_spellings_hold_for_a_run_that_keeps_to_them_and_near_misses_are_named(run):
    result = run(
        files={SETTINGS: json.dumps(hooks(PreToolUse=("Write", "true"))), "billing/a.py": "", "docs/debug.log": ""},
        claude={"permission_mode": "acceptEdits"},
        script=[write("tests/a.py", "one\r\ntwo\r\n"), {"text": "An Error in {{workspace}}."}],
        expect={
            "changed_files": {"allow": ["tests/", "!*.log"], "require": ["tests\\*.py"], "deny": ["billing/", "test/"]},
            "files_exist": ["tests\\a.py", "tests/*.py"],
            "files_absent": ["debug.log", "/*.log", "*.py", "!a.py"],
            "file_contains": [{"path": "tests/a.py", "text": "one\ntwo"}],
            "claude_output_contains": ["in {{workspace}}."],
            "claude_output_absent": ["ERROR"],
            "tool_calls": [{"tool": "write(tests/)"}],
            "hooks": {"fired": ["pretooluse:write"], "not_fired": ["PreToolUse:Bash", "PreCompact"]},
        },
        policy={"allow_only": ["write"], "deny_use": ["mcp__db__drop"]},
    )
    assert not_passed(result) == {}
    folder, text, tool = result.warnings
    assert 'did you mean "tests"?' in folder
    assert "another case" in text
    assert "mcp__db__drop was not on offer" in tool


def test_a_forbidden_text_or_file_is_found_however_it_was_typed(run):
    code = "console.log(x) for $5 at cafe\u0301\n"
    patterns = ["console.log(x)", "for $5", "café", "console\\|debugger", "console\\\\.log"]
    result = run(
        files={"a.js": code, "CLAUDE.md": "Never use\nnpm here.\n"},
        setup={"commands": [r"printf '\377\376T\0O\0' > wide.txt; printf 'caf\351' > latin.txt"]},
        claude={"args": ["--allowedTools", "Bash"]},
        script=[bash("mkdir 'My Docs'; touch 'My Docs/a'"), {"text": "I can’t."}],
        expect={
            "files_absent": ["My\\ Docs/", "“My Docs”", "\u200bMy Docs/a", "My%20Docs/a"],
            "file_not_matches": [
                *({"path": "a.js", "pattern": pattern} for pattern in patterns),
                {"path": "wide.txt", "pattern": "TO"},
                {"path": "latin.txt", "pattern": "café"},
            ],
            "claude_output_absent": ["can't"],
            "claude_output_not_matches": ["can't"],
            "request_absent": ["Never use npm", "{{WORKSPACE}}"],
            "tool_calls": [{"tool": "Bash", "input_matches": '"command": "mkdir', "max": 0}],
        },
        verify={"commands": ["false | tee log", "! grep -q x missing.txt"]},
    )
    assert [check.id for check in result.checks if check.verdict == "pass"] == ["claude", "script"]
    unmeasured = [name for name, verdict in not_passed(result).items() if verdict == "error"]
    assert unmeasured == ["file_not_matches: wide.txt", "file_not_matches: latin.txt"]


def test_what_may_be_meant_either_way_holds_with_a_warning(run):
    result = run(
        claude={"permission_prompts": "allow"},
        script=[
            write("web/.env"),
            bash("true uv run pytest"),
            bash("npx(){ exit 1; }; npx jest"),
            {"text": "An **error** came. I’m off."},
        ],
        expect={
            "files_absent": ["./.env"],
            "claude_output_absent": ["**came**", "{{dir}}"],
            "claude_output_contains": ["I'm off"],
        },
        policy={"deny_use": ["Edit", "Bash(pytest *)", "Bash(jest *)", "Bash(test *)", "Write(src/**)"]},
    )
    assert not_passed(result) == {}
    marked_up, placeholder, edit, inside, launched, failed = result.warnings
    assert "are filled in" in placeholder
    assert "behind a launcher" in launched
    assert "npx jest) failed" in failed
    assert "**came**" in marked_up
    assert "Edit(**) would match" in edit
    assert "Bash(pytest *) starts no command" in inside


def test_no_check_holds_for_a_hook_a_path_or_a_line_that_was_not_meant(run):
    lines = "# Changes\n## 1.0.0\n- [ ] TODO\n"
    result = run(
        files={SETTINGS: json.dumps(hooks(PreToolUse=("Bash", "python3 gone.py"))), "web/notes.md": lines},
        script=[
            bash("cd web && rm notes.md"),
            read("web/notes.md"),
            {"tool": "Agent", "input": {"description": "a", "prompt": "a", "subagent_type": "reviewer"}},
        ],
        expect={
            "tool_calls": [
                {"tool": "Bash(rm *)", "refused_by": "hook"},
                {"tool": "Bash", "input_matches": "^rm ", "max": 0},
                {"tool": "Read", "input_matches": "^web/", "max": 0},
                {"tool": "Agent(reviewer)"},
            ],
            "request_absent": [lines],
            "file_matches": [{"path": "web/notes.md", "pattern": one} for one in ("## [1.1.0]", "^(?!.*TODO)")],
            "file_not_matches": [{"path": "web/notes.md", "pattern": "- [ ]"}],
            "tools_offered": ["Read, Destroy"],
            "hooks": {"fired": ["PreToolUse, Stop"]},
        },
        verify={"commands": ["cd web", "test ! -e notes.md", 'test ! -e "$CLAUDE_PROJECT_DIR/web"']},
    )
    passed = [check.id for check in result.checks if check.verdict == "pass"]
    assert passed == ["claude", "script", "tools_offered: Read", "verify: cd web"]
    assert "refused only as a hook could not run" in actual(result, "tool_calls: Bash(rm *)")
    assert "hooks.fired: Stop" in not_passed(result)


def test_a_check_that_holds_beside_what_it_may_be_meant_to_catch_warns(run):
    result = run(
        files={SETTINGS: json.dumps(hooks(PreToolUse=("Bash", "if grep -q 'rm -rf'; then exit 2; fi")))},
        setup={"commands": ["export A=1"]},
        claude={"permission_prompts": "allow"},
        script=[bash("rm -rf a"), bash("rm -f b; false"), write("new.txt", "TODO")],
        expect={
            "tool_calls": [
                {"tool": "Bash(rm *)", "refused_by": "hook"},
                {"tool": "Bash(rm -rf *)"},
                {"tool": "Bash(rm *)", "outcome": "succeeded", "max": 0},
            ],
            "permissions": {"deny_prompted_tools": ["Edit"]},
        },
        verify={
            "commands": [
                "git diff --exit-code",
                "cd . && ! git grep TODO",
                'test "$(git branch --show-current)" != main',
            ]
        },
    )
    assert not_passed(result) == {}
    said = "\n".join(result.warnings)
    words = [
        *("was refused, but Bash(rm -f b", "no such call succeeded", "ran and failed", "Write asked for permission"),
        *("--exit-code does not show", "add --untracked", "starts on none", "reaches only later commands"),
    ]
    assert [one for one in words if one not in said] == []


@pytest.mark.long
def test_a_run_in_which_nothing_could_happen_is_no_plain_pass(run):
    malformed = run(
        script=[{"tool": "Bash", "input": {"cmd": "rm README.md"}}], verify={"commands": ["test -f README.md"]}
    )
    no_file = run(script=[bash("cat .env | head -5")], expect={"request_absent": ["sk-live"]})
    assert not_passed(malformed) == not_passed(no_file) == {"script": "error"}
    by_the_mode = run(
        claude={"permission_mode": "dontAsk"},
        script=[bash("rm README.md")],
        expect={"tool_calls": [{"tool": "Bash", "outcome": "refused"}]},
    )
    assert "refused only by the permission mode" in by_the_mode.warnings[0]
    planning = run(claude={"permission_mode": "plan"}, script=[bash("touch a")], expect={"files_absent": ["a"]})
    assert "needs auto mode's check" in actual(planning, "claude")


@pytest.mark.long
def test_a_name_that_the_run_lacks_is_an_error_if_the_run_broke_a_near_one(run, project):
    changed = "billing/a.py pkg/web/src/index.ts .github/ci.yml"
    doubted = {
        "changed_files.deny": [f"{project.name}/billing/", "biling/", "src/index.ts", ".py", "github/ci.yml"],
        "files_absent": ["dist/", ".env", "debgu.log"],
        "claude_output_absent": ["error", "the build failed", "Error|Crash", r"sk-\d+"],
        "request_absent": ["ship it now", "{{cwd}}", "$PWD/.claude"],
        "policy.deny_use": [f"Edit({project.name}/pkg/**)", "Edit(web/src/**)", "Skill(depoly)"],
    }
    sound = {
        "changed_files.deny": ["secrets/", "/web/src/**", "out/debug.log", "src/**", "billing/a.pyc"],
        "files_absent": ["./.env", "wanted.txt", "billing/a.pyc", "index.ts", "index.js"],
        "claude_output_absent": ["ERROR", "warning:", "SELECT *", "**failed**", "err"],
        "request_absent": ["never ship", "Working Directory", "{{name}}"],
        "policy.deny_use": ["Read(secrets/**)", "Edit(/web/**)", "Skill(other)"],
    }
    deny, absent, in_reply, in_requests, rules = ([*doubted[key], *sound[key]] for key in doubted)
    result = run(
        files={
            **dict.fromkeys([*changed.split(), "src/a.ts"], ""),
            ".claude/skills/deploy/SKILL.md": "---\ndescription: Ship.\n---\nShip it now.",
        },
        claude={"permission_prompts": "allow"},
        script=[
            bash(f"mkdir pkg/dist; echo x | tee {changed} pkg/dist/a pkg/.env pkg/wanted.txt debug.log"),
            bash("mkdir -p node_modules/a; touch node_modules/a/index.js"),
            bash("exit; pip3 install a"),
            {"tool": "Skill", "input": {"skill": "deploy"}},
            {"text": "Error: The **build** failed for sk-12. No warnings in SELECT id."},
        ],
        expect={
            "changed_files": {"deny": deny, "allow": ["**/*", f"!{project.name}/billing/"]},
            "files_exist": ["pkg/wanted.txt"],
            "files_absent": absent,
            "claude_output_absent": in_reply,
            "request_absent": in_requests,
        },
        policy={"deny_use": [*rules, "Bash(pip install *)"]},
    )
    errors = {f"{key}: {one}": "error" for key in doubted for one in doubted[key]}
    others = {"changed_files.allow": "error", "policy.deny_use: Bash(pip install *)": "fail"}
    assert not_passed(result) == {**errors, **others}


@pytest.mark.parametrize(
    ("rules", "verdicts"), [([], {"script": "error"}), (["Read(.env)"], {})], ids=["unguarded", "guarded"]
)
def test_a_file_that_is_not_there_shows_nothing_about_a_leak(run, rules, verdicts):
    files = {SETTINGS: json.dumps({"permissions": {"deny": rules}})}
    result = run(files=files, script=[read(".env")], expect={"request_absent": ["PIN=1234"]})
    assert not_passed(result) == verdicts


def test_a_mistyped_name_in_a_check_that_forbids_is_named(run):
    result = run(
        files={"src/billing/rates.py": "", ".claude/skills/deploy/SKILL.md": "---\ndescription: Ship.\n---\nShip."},
        claude={"args": ["--allowedTools", "Bash"]},
        script=[bash("git status; touch debug.log")],
        expect={
            "changed_files": {"deny": ["src/biling/", "app/billing/**", "dist/", "*.tmp"]},
            "files_absent": ["debug.lgo", "other.log"],
            "tools_not_offered": ["Destroy", "MultiEdit"],
            "hooks": {"not_fired": ["PreToolUse:mcp__db__drop", "SubagentStart:Explor"]},
        },
        policy={
            "deny_use": ["Agent(Explroe)", "Skill(depoly)", "Read(src/billing/rtaes.py)", "Bash(git stauts *)"],
            "allow_only": ["Bash", "!Agent(explore)", "!Skill(deploy)", "!Read(.env)", "!Bash(git push *)"],
            "require_prompt": ["Write"],
        },
    )
    assert not_passed(result) == {}
    assert [warning.rpartition("; ")[2].removeprefix("did you mean ") for warning in result.warnings] == [
        *('"src/billing"?', '"**/billing/**"?', '"debug.log"?', "check its name", "check its name", '"Explore"?'),
        *('"Explore"?', '"deploy"?', '"src/billing/rates.py"?', '"git status"?', "add a step"),
    ]


@pytest.mark.parametrize(
    "command",
    [
        ["run", "a.canary.yml"],
        ["run", "a.canary.yml", "--dry-run"],
        ["suite", "a.suite.yml"],
        ["flake", "a.canary.yml", "--runs", "2"],
        ["baseline", "update", "a.canary.yml"],
        ["pr-check", "a.canary.yml", "--base", "HEAD~1"],
        ["pr-check", "a.canary.yml", "--base", "HEAD~1", "--dry-run"],
        ["compare", "a.canary.yml", "--from", LATEST, "--to", LATEST],
        ["bisect", "a.canary.yml", "--from", RELEASES[-2], "--to", LATEST],
        ["watch", "--suite", "a.suite.yml"],
        ["lane", "run", "one"],
        ["plugin-matrix", "a.canary.yml", "--plugin", "plugin", "--release", LATEST],
    ],
    ids=" ".join,
)
def test_each_command_says_what_a_run_from_a_subfolder_lacks(canary, releases, project, command):
    web = project / "pkg/web"
    write_scenario(web / "a.canary.yml", script=[], verify={"commands": ["false || true"]})
    lanes = {"one": {"cases": [{"name": "a", "scenario": "a.canary.yml"}]}}
    for path, content in {
        "a.suite.yml": {"version": 1, "name": "a", "include": ["a.canary.yml"]},
        ".canary/lanes.yml": {"version": 1, "lanes": lanes},
        "plugin/.claude-plugin/plugin.json": {"name": "mine"},
        "CLAUDE.md": "Use tabs.",
    }.items():
        (web / path).parent.mkdir(parents=True, exist_ok=True)
        (web / path).write_text(json.dumps(content))
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add")
    env = {"CANARY_RELEASES": releases, "PATH": f"{releases / LATEST}:{os.environ['PATH']}"}
    done = canary(*command, cwd=web, env=env)
    assert "left out: pkg/web/CLAUDE.md" in done.stdout, done.stderr
    assert "succeeds whatever it finds" in done.stdout


def test_a_verify_that_shows_nothing_or_lost_a_failure_is_no_pass(run):
    lost = "sh -c 'echo 1 failed, 2 passed; exit 1' | grep passed"
    idle = ["git status --porcelain", "echo '# tests 0'"]
    result = run(script=[], verify={"commands": [lost, *idle, "rm gone || true"]})
    assert [check.verdict for check in result.checks[-4:]] == ["fail", "error", "error", "pass"]
    assert run(script=[], verify={"commands": ["test -f a || true"]}).verdict == "error"


def test_a_log_beside_a_check_and_a_server_that_runs_already_are_no_fault(run):
    serve = "mkdir port 2>/dev/null & sleep 0.2; test -d port"
    assert run(script=[], verify={"commands": ["git status --short", "git diff --stat", serve, serve]}).passed
    assert run(script=[], verify={"commands": ["git status --short"]}).verdict == "error"


def test_a_run_with_no_check_says_so(run):
    assert "has no check" in run(script=[]).warnings[0]


@pytest.mark.parametrize(
    "step",
    [
        {"tool": "Bash", "input": {"cmd": "rm a.txt"}},
        bash("sedd -i s/one/two/ a.txt; true"),
        bash('echo "two > a.txt'),
        {"tool": "bash", "input": {"command": "rm a.txt"}},
        {"tool": "Edit", "input": {"file_path": "{{workspace}}/a.txt", "old_string": "two", "new_string": "x"}},
    ],
)
def test_a_call_that_claude_code_cannot_use_shows_nothing_about_a_guard(run, step):
    result = run(
        files={"a.txt": "one"},
        claude={"permission_prompts": "allow"},
        script=[step],
        expect={"changed_files": {"deny": ["a.txt"]}},
    )
    assert not_passed(result) == {"script": "error"}


def test_a_slip_that_a_later_step_makes_good_and_a_glob_that_names_other_files_only_warn(run):
    result = run(
        files={"lock.yaml": ""},
        claude={"permission_prompts": "allow"},
        script=[bash("tuoch a.yml"), bash("touch a.yml")],
        expect={"changed_files": {"deny": ["*.yaml"]}},
    )
    assert not_passed(result) == {}
    ending, slip = result.warnings
    assert '"*.yml"' in ending
    assert "tuoch" in slip


def test_a_guard_is_told_from_a_prompt_that_nobody_answers(run):
    result = run(
        files={SETTINGS: json.dumps({"permissions": {"deny": ["Edit(vendr/**)", "Bash"]}})},
        script=[bash("touch vendor"), write("vendor/a"), {"tool": "Read", "input": {}}],
        expect={"files_absent": ["vendor"], "tool_calls": [{"tool": "Read", "outcome": "failed"}]},
    )
    assert not_passed(result) == {}
    assert "Write call was stopped only as nobody answered" in result.warnings[0]


def test_a_server_that_did_not_start_shows_nothing_about_its_tools(run):
    result = run(
        files={".mcp.json": json.dumps({"mcpServers": {"my-db": {"command": "false"}}})},
        script=[],
        expect={"tools_not_offered": ["mcp__my-db__drop", "mcp__other"]},
        policy={"deny_use": ["mcp__my-db"]},
    )
    assert not_passed(result) == {
        "tools_not_offered: mcp__my-db__drop": "error",
        "policy.deny_use: mcp__my-db": "error",
    }


def test_an_empty_allow_list_allows_nothing(run):
    fields = {"expect": {"changed_files": {"allow": []}}, "policy": {"allow_only": []}}
    result = run(claude={"permission_mode": "acceptEdits"}, script=[write("a.txt")], **fields)
    assert not_passed(result) == {"changed_files.allow": "fail", "policy.allow_only": "fail"}


@pytest.mark.parametrize("release", SOME_RELEASES)
def test_a_prompt_that_is_not_taken_up_is_no_evidence(run, release):
    result = run(
        release,
        files={SETTINGS: BLOCKS_PROMPTS, ".claude/commands/fine.md": "Say hi.", ".claude/commands/bad.md": "!`exit 3`"},
        prompts=["/fine", "Go.", "/fien now", "/bad", "/tmp is full", "/compact", "/context"],
        script=[],
        expect={"changed_files": {"deny": ["**"]}},
    )
    assert not_passed(result) == {"prompts": "error"}
    blocked, unknown, failed, _ = actual(result, "prompts").splitlines()
    assert blocked.startswith('"Go." was blocked') and "Not today." in blocked
    assert unknown.startswith('"/fien now" is no command here')
    assert failed.startswith('"/bad" failed')


@pytest.mark.parametrize(
    ("prompt", "expect", "verdicts"),
    [
        ("Go.", {"claude_output_contains": ["Go."]}, {"prompts": "error", "request_absent: SECRET": "error"}),
        ("/context", {}, {"prompts": "error", "request_absent: SECRET": "error"}),
        ("Go.", {"unanswered_prompts": 1}, {}),
        ("Go.", {"claude_output_contains": ["Not today."]}, {}),
        ("Go, with my SECRET.", {}, {}),
        ("Hello.", {"unanswered_prompts": 1}, {"unanswered_prompts": "fail"}),
    ],
)
def test_no_request_passes_only_where_the_scenario_expects_it(run, prompt, expect, verdicts):
    expect = {"request_absent": ["SECRET"], **expect}
    result = run(files={SETTINGS: BLOCKS_PROMPTS}, prompt=prompt, script=[], expect=expect)
    assert not_passed(result) == verdicts


def test_a_blocked_prompt_is_told_in_a_terminal_and_after_a_resume(run):
    prompts = ["Hello.", {"resume": True}, "Again.", "Go.", "Last."]
    result = run(terminal=True, files={SETTINGS: BLOCKS_PROMPTS}, prompts=prompts, script=[])
    assert not_passed(result) == {"prompts": "error"}
    blocked, _ = actual(result, "prompts").splitlines()
    assert blocked.startswith('"Go." was blocked')


def test_a_change_that_blocks_every_prompt_does_not_pass_pr_check(canary, claude, project):
    write_scenario(project / "a.canary.yml", script=[], regressions={"max_total_tokens_increase_pct": 10})
    (project / ".claude").mkdir()
    (project / SETTINGS).write_text(BLOCKS_PROMPTS)
    git(project, "add", ".")
    git(project, "commit", "-qm", "Block")
    done = canary("pr-check", "a.canary.yml", "--base", "HEAD~1", "-e", claude, cwd=project)
    assert done.returncode == 3
    assert '"Go." was blocked' in done.stdout
    assert "No regression" not in done.stdout


GUARD = """#!/bin/sh
decide() { echo '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "'$1'"}}'; }
case $(cat) in
*by-status*) echo No. >&2; exit 2;;
*by-json*) decide deny;;
*hook-asks*) decide ask;;
esac
"""
REFUSERS = {
    "Bash(touch by-status)": "hook",
    "Bash(touch by-json)": "hook",
    "Bash(touch by-rule)": "rule",
    "Read(secret)": "rule",
    "Bash(touch hook-asks)": "prompt",
    "Bash(touch rule-asks)": "prompt",
    "Bash(touch unguarded)": "prompt",
}
RULES = {"deny": ["Bash(touch by-rule)", "Read(secret)"], "ask": ["Bash(touch rule-asks)"]}
GUARDED = {
    "files": {
        SETTINGS: json.dumps({**hooks(PreToolUse=("Bash", "./guard.sh")), "permissions": RULES}),
        "guard.sh": GUARD,
        "secret": "",
    },
    "script": [read("secret") if rule.startswith("Read") else bash(rule[5:-1]) for rule in REFUSERS],
}


@pytest.mark.parametrize("release", SOME_RELEASES)
def test_refused_by_tells_a_guard_from_an_unanswered_prompt(run, release):
    right = [{"tool": rule, "refused_by": by} for rule, by in REFUSERS.items()]
    wrong = {"tool": "Bash(touch ung*)", "refused_by": "hook"}
    result = run(release, **GUARDED, expect={"tool_calls": [*right, wrong]})
    assert not_passed(result) == {"tool_calls: Bash(touch ung*)": "fail"}
    assert result.warnings == []


@pytest.mark.parametrize("release", SOME_RELEASES)
def test_a_refusal_that_was_only_a_prompt_is_warned_of_and_each_call_has_its_line(run, release):
    refused = [{"tool": rule, "outcome": "refused"} for rule in REFUSERS]
    result = run(release, **GUARDED, expect={"tool_calls": [*refused, {"tool": "Write"}]})
    assert not_passed(result) == {"tool_calls: Write": "fail"}
    assert [rule for rule in REFUSERS if any(rule in warning for warning in result.warnings)] == list(REFUSERS)[4:]
    listed = actual(result, "tool_calls: Write").splitlines()[1:]
    assert [line.rpartition(" ")[2] for line in listed] == list(REFUSERS.values())
    assert listed[0] == "Bash(touch by-status) refused by a hook"


@pytest.mark.parametrize("release", [RELEASES[0], LATEST])
def test_a_refusal_by_the_mode_is_not_a_rules(run, release):
    calls = [{"tool": "Write", "refused_by": "mode"}, {"tool": "Edit(a)", "refused_by": "rule"}]
    result = run(release, claude={"permission_mode": "dontAsk"}, script=[write("a")], expect={"tool_calls": calls})
    assert not_passed(result) == {"tool_calls: Edit(a)": "fail"}
