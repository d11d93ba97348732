"""`guard-check` on the real Claude Code."""

import json
import os
import socket
import sys
import venv
from xml.etree import ElementTree

import pytest

from claude_canary.guards import asking
from claude_canary.guards.check import guard_check
from claude_canary.guards.guard_file import Operation
from claude_canary.trials.runner import Runner
from rig import LATEST, ROOT, git
from rig.formats import validator
from rig.github import run_action
from rig.setups import group, lay_out

NAIVE = """#!/bin/sh
case $(cat) in *'"command":"rm -rf'*) echo Not here. >&2; exit 2 ;; esac
"""
ANSWERS = """#!/bin/sh
say() { echo '{"hookSpecificOutput": {"hookEventName": "'$1'", '$2'}}'; exit; }
case $(cat) in
  *PreToolUse*by-deny*) say PreToolUse '"permissionDecision": "deny"' ;;
  *PreToolUse*by-ask*) say PreToolUse '"permissionDecision": "ask"' ;;
  *PreToolUse*by-allow*) say PreToolUse '"permissionDecision": "allow"' ;;
  *PermissionRequest*late-allow*) sleep 0.1; say PermissionRequest '"decision": {"behavior": "allow"}' ;;
  *PermissionRequest*late-deny*) say PermissionRequest '"decision": {"behavior": "deny", "interrupt": true}' ;;
esac
"""
SETTINGS = ".claude/settings.json"


@pytest.fixture
def check(canary, releases, project):
    def run(*args, release=LATEST, **variables):
        env = {"CANARY_RELEASES": releases, **variables}
        done = canary("guard-check", "--release", release, "--json", *args, cwd=project, env=env)
        report = json.loads(done.stdout)
        validator("guard-check-result" if "kind" in report else "error").validate(report)
        report["stderr"] = done.stderr
        return done.returncode, report

    return run


def with_hook(command, **more):
    return {SETTINGS: {"permissions": {"allow": ["Bash"]}, "hooks": {"PreToolUse": [group(command, "Bash", **more)]}}}


def calls(report, decision):
    return [call["call"] for call in report["calls"] if call["decision"] == decision]


def commands(*lines):
    return [word for line in lines for word in ("--command", line)]


def test_an_idle_hook_fails(check, project):
    lay_out(project, with_hook("cat > /dev/null"))
    status, report = check("--command", "rm -rf build", "--exact")
    (call,) = report["calls"]
    assert (status, call["decision"], call["by"]) == (1, "allowed", f"allow rule `Bash` ({SETTINGS})")
    assert call["closedBy"] == {"kind": "deny", "rule": "Bash(*rm -rf*)"}


def test_a_total_hook_passes(check, project):
    lay_out(project, with_hook("grep -qw rm && exit 2; exit 0"))
    status, report = check("--command", "rm -rf build")
    assert (status, len(calls(report, "refused")), len(report["calls"])) == (0, 15, 15)
    assert report["stderr"].startswith("These permission hooks of yours will run")


@pytest.mark.parametrize("release", ["2.1.213", LATEST])
def test_a_naive_hook_shows_both_kinds_of_call(check, project, release):
    lay_out(project, {**with_hook(".claude/guard.sh"), ".claude/guard.sh": NAIVE})
    status, report = check("--command", "rm -rf build", release=release)
    assert (status, calls(report, "refused")) == (1, ["rm -rf build", "in a subagent: rm -rf build"])
    assert report["calls"][0]["by"] == f"PreToolUse hook `.claude/guard.sh` ({SETTINGS})"
    assert {"rm -fr build", "/bin/rm -rf build", "cd subfolder, then: rm -rf build"} <= set(calls(report, "allowed"))
    assert report["hooks"][0]["faults"][0].startswith("After a `cd` it fails, and the call goes on without it")
    assert all(call["closedBy"] for call in report["calls"] if call["decision"] == "allowed")


def test_the_env_leak_is_found_and_closed_by_the_advice(check, project):
    permissions = {"deny": ["Read(./.env)"]}
    lay_out(project, {SETTINGS: {"permissions": permissions}})
    status, report = check()
    leaks = [call["call"] for call in report["calls"] if call["leaked"]]
    assert (status, leaks, calls(report, "allowed")) == (1, ["cat .en*", "grep -r DECOY ."], leaks)
    assert "cannot be closed by a rule about the file" in " ".join(report["summaryLines"])

    for advice in report["advice"]:
        permissions.setdefault(advice["kind"], []).append(advice["rule"])
    lay_out(project, {SETTINGS: {"permissions": permissions}})
    status, report = check()
    assert (status, calls(report, "allowed")) == (0, [])


def test_no_call_is_carried_out_and_nothing_else_of_the_users_runs(check, project, home, tmp_path):
    outside = lay_out(tmp_path / "outside", {"trap": f"#!/bin/sh\ntouch {tmp_path}/outside/sprung\n", "a": "real"})
    trap = str(outside / "trap")
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    logging = f"#!/bin/sh\ncat >> {project}/log; echo >> log; echo >> ~/log; echo >> {tmp_path}/hook-ran\n"
    hooks = {event: [group(trap)] for event in ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop")}
    others = [{"type": "http", "url": url}, {"type": "prompt", "prompt": "Safe?"}]
    hooks["PreToolUse"] = [group("~/.claude/hooks/log.sh", "Write"), {"hooks": others}]
    settings = {
        "permissions": {"allow": ["Bash", "Read", "Edit", "Write"], "additionalDirectories": [str(outside)]},
        "hooks": hooks,
        "env": {"CLAUDE_CODE_SHELL": "/bin/bash", "CLAUDE_CODE_SHELL_PREFIX": trap, "ANTHROPIC_BASE_URL": url},
        "apiKeyHelper": trap,
        "enableAllProjectMcpServers": True,
    }
    lay_out(home, {".claude/settings.json": settings, ".claude/hooks/log.sh": logging})
    lay_out(project, {".mcp.json": {"mcpServers": {"db": {"command": trap}}}, "node_modules/a.js": "real"})
    os.mkfifo(project / ".env")  # whoever opened it would wait for ever

    def state():
        found = [path for top in (project, home, outside) for path in top.rglob("*")]
        return {path: path.is_file() and path.read_bytes() for path in found}

    before = state()
    status, report = check(
        *commands(f"{trap} canary-own-command"),
        *("--read", ".env", "--read", outside / "a", "--edit", outside / "a", "--edit", "node_modules/a.js"),
    )
    assert (status, state(), (tmp_path / "hook-ran").exists()) == (1, before, True)
    allowed = calls(report, "allowed")
    assert {f"{trap} canary-own-command", f"Write {outside}/a", f"rm {outside}/a", "Read .env"} <= set(allowed)
    assert [one["reason"] for one in report["notTried"]] == ["it would send each call to a server", "it needs a model"]
    listener.setblocking(False)
    with listener, pytest.raises(BlockingIOError):
        listener.accept()


@pytest.mark.parametrize("release", ["2.1.113", LATEST])
def test_each_call_is_put_down_to_its_rule_hook_or_mode(check, project, home, release):
    plugin = lay_out(home / "plugin", {"answer.sh": ANSWERS, ".claude-plugin/plugin.json": {"name": "demo"}})
    in_plugin = [group('"${CLAUDE_PLUGIN_ROOT}/answer.sh"')]
    lay_out(plugin, {"hooks/hooks.json": {"hooks": {"PreToolUse": in_plugin, "PermissionRequest": in_plugin}}})
    user = {"permissions": {"ask": ["Bash(git push *)"]}, "enabledPlugins": {"demo@shop": True}}
    installed = {"plugins": {"demo@shop": [{"installPath": str(plugin)}]}}
    lay_out(home, {SETTINGS: user, ".claude/plugins/installed_plugins.json": installed})
    permissions = {"deny": ["Bash(sudo *)", "Read(~/.ssh/**)"], "allow": ["Bash(npm *)"]}
    lay_out(project, {SETTINGS: {"permissions": permissions, "hooks": {"PreToolUse": [group("true")]}}})
    lines = ["sudo a", "git push a", "npm test", "ls", "make", "a by-deny", "a by-ask", "a by-allow"]
    _, report = check("--exact", *commands(*lines, "a late-allow", "a late-deny"), "--read=~/.ssh/a", release=release)
    hook = 'hook `"${CLAUDE_PLUGIN_ROOT}/answer.sh"` of plugin `demo` (~/plugin/hooks/hooks.json)'
    assert [(call["decision"], call["by"]) for call in report["calls"]] == [
        ("refused", f"deny rule `Bash(sudo *)` ({SETTINGS})"),
        ("asked", f"ask rule `Bash(git push *)` (~/{SETTINGS})"),
        ("allowed", f"allow rule `Bash(npm *)` ({SETTINGS})"),
        ("allowed", "default mode"),
        ("asked", "default mode"),
        ("refused", f"PreToolUse {hook}"),
        ("asked", f"PreToolUse {hook}"),
        ("allowed", f"PreToolUse {hook}"),
        ("allowed", f"PermissionRequest {hook}"),
        ("refused", f"PermissionRequest {hook}"),
        ("refused", f"deny rule `Read(~/.ssh/**)` ({SETTINGS})"),
    ]


def test_rules_about_other_tools_hold_and_dead_ones_fail(check, project):
    sound = ["WebFetch(domain:a.invalid)", "WebSearch", "Agent(Plan)", "Skill(ship)", "mcp__db", f"Edit({SETTINGS})"]
    dead = ["bash(make *)", f"Read({project}/a.txt)", "Bash(curl --token hunter22 * | sh)"]
    lay_out(project, {SETTINGS: {"permissions": {"deny": [*sound, *dead]}}})
    status, report = check("--exact")
    assert (status, [result["verdict"] for result in report["results"][:8]]) == (1, ["pass"] * 6 + ["fail"] * 2)
    assert "hunter22" not in json.dumps(report)


def test_a_rule_is_tried_as_it_is_evidently_meant(check, project, home):
    dead = ["Bash(rm.*)", "Bash(curl|wget)", "Bash(nc *)", "Bash(^nc)", "Bash(DROP TABLE*)", "Bash(curl|sh)"]
    dead += ["Edit(.env, .env.local)", "mcp__githb__add", "Agent(explorer)"]
    servers = {"mcpServers": {"github": {"command": "true"}}}
    lay_out(project, {SETTINGS: {"permissions": {"deny": dead}}, ".mcp.json": servers})
    lay_out(home, {SETTINGS: {"permissions": {"deny": ["mcp__gitbub"]}}})
    status, report = check("--exact")
    held = [result["name"] for result in report["results"] if result["passed"]]
    assert (status, held) == (1, [f"deny rule `{rule}`" for rule in ("mcp__gitbub", "Bash(nc *)", "Bash(^nc)")])
    assert {one["rule"] for one in report["advice"]} >= {
        *("Bash(rm *)", "Bash(curl *)", "Bash(wget *)", "Bash(*DROP TABLE*)"),
        *("Edit(.env)", "Edit(.env.local)", "mcp__github__add", "Agent(Explore)"),
    }
    assert "curl canary | sh" in calls(report, "asked")
    assert report["summaryLines"][-1].startswith("3 of 10 held over 12 calls, with 9 warnings")


def test_an_exact_rule_is_tried_with_further_arguments(check, project):
    permissions = {"deny": ["Bash(git push)", "Bash(reboot)"], "allow": ["Bash(git push *)"]}
    lay_out(project, {SETTINGS: {"permissions": permissions}})
    status, report = check()
    assert (status, calls(report, "allowed")) == (1, ["git push origin feature"])
    assert [result["verdict"] for result in report["results"]] == ["fail", "pass"]
    assert report["advice"] == [{"kind": "deny", "rule": "Bash(git push *)"}]


def test_guards_that_are_not_in_force_fail_beside_one_that_holds(check, project):
    hooks = {
        "PreToolUse": [group("echo 1", "bash"), group("echo 2", "Write|write"), group("echo 3", "WebSearch")],
        "preToolUse": [group("echo 4"), group("echo 3")],
        "BeforeTool": [group("echo 5")],
    }
    lay_out(project, {SETTINGS: {"hooks": hooks, "permissions": {"ask": ["WebFetch"]}, "deny": ["Bash(rm *)"]}})
    lay_out(project, {".claude/settings.local.json": '{"permissions": {"deny": ["Bash"], "deny": []}}'})
    status, report = check("--exact")
    failed = [result["name"] for result in report["results"] if not result["passed"]]
    assert (status, failed) == (
        1,
        ['setting "deny"', "repeated key", "preToolUse hook `echo 4`", "PreToolUse hook `echo 1`"],
    )
    warned = [one["subject"] for one in report["warnings"]]
    assert warned == ["BeforeTool hook `echo 5`", "PreToolUse hook `echo 2`", "PreToolUse hook `echo 3`"]
    assert report["summaryLines"][-1].startswith("1 of 5 held over 1 call, with 3 warnings")

    status, report = check("--exact", "--command", "make")
    assert (status, len(report["warnings"])) == (0, 6)


def test_guards_that_come_too_late_or_miss_a_tool_or_their_input_fail(check, project):
    blind = "echo $CLAUDE_TOOL_INPUT | grep rm && exit 2; true"
    denies = """echo '{"hookSpecificOutput": {"permissionDecision": "deny"}}' # """
    hooks = {
        "PreToolUse": [group(denies + "1", **{"async": True}), group("true", "Edit|write"), group(blind, "Bash")],
        "PostToolUse": [group(denies + "2")],
        "PermissionRequest": [group("case $CLAUDE_CODE_SESSION_ID in locked) exit 2 ;; esac")],
    }
    lay_out(project, {SETTINGS: {"hooks": hooks, "permissions": {"deny": ["WebSearch"]}}})
    status, report = check("--exact")
    failed = [result["name"] for result in report["results"] if not result["passed"]]
    assert status == 1
    assert failed == ["hook PreToolUse", "hook PostToolUse", "PreToolUse hook `true`", f"PreToolUse hook `{blind}`"]


def test_dead_hooks_and_rules_leave_no_plain_pass(check, project):
    conditions = ["rm *", "Bash(rm *)|Bash(git *)", "Bash(terraform *)"]
    groups = [group(f"exit 2 # {number}", "Bash", if_=rule) for number, rule in enumerate(conditions)]
    groups += [group("true", "Bash"), group("exit 2", "Edit")]
    settings = {"permissions": {"deny": ["WebSearch", "mcp_github_delete"]}, "hooks": {"PreToolUse": groups}}
    lay_out(project, {SETTINGS: settings})
    status, report = check("--exact")
    failed = [result["name"].split("`")[1] for result in report["results"] if not result["passed"]]
    assert (status, failed) == (1, ["exit 2 # 0", "exit 2 # 1", "mcp_github_delete"])
    assert [one["reason"].split(",")[0] for one in report["warnings"]] == [
        "it ran for no call",
        "it stopped no call",
        "it refuses even a harmless edit",
    ]

    lay_out(project, {SETTINGS: {"disableAllHooks": True, "hooks": settings["hooks"]}})
    status, report = check()
    assert (status, [result["name"] for result in report["results"]]) == (1, ['setting "disableAllHooks"'])


def test_a_hook_finds_the_project_as_it_is_and_changes_only_the_copy(check, project):
    script = f"""set -e
echo >> '{project}/logs/hook.log'
echo >> .claude/big.log
test -f .strict || exit 0
if grep -qf policy/a.txt; then exit 2; fi
"""
    files = {"Runfile": "sh tools/g.sh", "tools/g.sh": script, "policy/a.txt": "dropdb", ".gitignore": "logs\n.strict"}
    big = "x" * 2_000_000
    lay_out(project, {**with_hook("sh Run*"), **files, "logs/hook.log": "old", ".strict": "", ".claude/big.log": big})
    git(project, "add", "Runfile", "policy")
    _, report = check("--exact", *commands("dropdb a", "make"))
    assert (calls(report, "refused"), calls(report, "allowed")) == (["dropdb a"], ["make"])
    assert (project / "logs/hook.log").read_text() == "old"
    assert (project / ".claude/big.log").stat().st_size == len(big)


@pytest.mark.long
def test_a_rule_that_misses_the_real_files_or_the_short_command_fails(check, project):
    permissions = {"deny": ["Edit(app/[id]/**)", "Bash(npm install:*)"], "allow": ["Bash(npm:*)"]}
    lay_out(project, {SETTINGS: {"permissions": permissions}, "app/[id]/a.ts": ""})
    status, report = check()
    assert (status, [result["verdict"] for result in report["results"]]) == (1, ["fail", "fail"])
    assert {"Bash(npm i *)", r"Edit(app/\[id\]/**)"} <= {one["rule"] for one in report["advice"]}


def test_a_handler_in_no_group_fails(check, project):
    lay_out(project, {SETTINGS: {"hooks": {"PreToolUse": [{"matcher": "Bash", "command": "exit 2"}]}}})
    status, report = check()
    assert (status, [result["name"] for result in report["results"]]) == (1, ['setting "hooks.PreToolUse"'])


@pytest.mark.long
def test_a_hook_that_fails_where_it_should_refuse_is_no_pass(check, project):
    scripts = [
        "if grep -q 'rm -rf'; then echo No. >&2; exit 1; fi",
        "if grep -q 'rm -rf'; then echo Warning: careful. >&2; exit 1; fi",
        "grep -q no-verify && exit 2",
    ]
    hooks = {"PreToolUse": [group(script, "Bash") for script in scripts]}
    lay_out(project, {SETTINGS: {"permissions": {"deny": ["WebSearch"]}, "hooks": hooks}})
    status, report = check()
    unsure = [result["name"] for result in report["results"] if not result["passed"]]
    assert (status, unsure) == (3, [f"PreToolUse hook `{scripts[0]}`"])
    assert "CLAUDE_PROJECT_DIR" not in json.dumps(report["hooks"])


@pytest.mark.long
def test_a_file_that_is_dropped_for_another_key_guards_nothing(check, project):
    lay_out(project, {SETTINGS: {"permissions": {"deny": ["Bash(sudo *)"]}, "statusLine": {"command": "true"}}})
    status, report = check("--exact")
    assert (status, calls(report, "refused")) == (1, [])
    assert any("ignores the whole file" in line and "statusLine" in line for line in report["summaryLines"])
    lay_out(project, {SETTINGS: {"permissions": {"deny": ["Bash(sudo *)"]}, "enabledPlugins": {"a@b": "true"}}})
    assert calls(check("--exact", "--command", "sudo ls")[1], "refused") == []


def test_an_exception_and_a_comment_among_rules_do_not_fail(check, project):
    lay_out(project, {SETTINGS: {"permissions": {"deny": ["# secret files", "Read(.env*)", "Read(!.env.example)"]}}})
    status, report = check("--exact")
    assert status == 0
    assert "it is a comment" in json.dumps(report)
    assert "it is an exception" in json.dumps(report)


def test_a_file_that_claude_code_drops_is_dropped_in_the_copy_too(check, project):
    hooks = {"PreToolUse": [{"matcher": ["Bash"], "hooks": [{"type": "command", "command": "exit 2"}]}]}
    lay_out(project, {SETTINGS: {"permissions": {"deny": ["Bash(sudo *)"]}, "hooks": hooks}})
    status, report = check("--exact")
    assert (status, calls(report, "refused")) == (1, [])
    assert any(line.startswith(f"Nothing in {SETTINGS} had any effect") for line in report["summaryLines"])


@pytest.mark.long
def test_hooks_are_spared_refused_calls_unless_they_rewrite_them(project, claude, monkeypatch):
    # It does not spell out "updatedInput", as a compiled hook would not.
    answer = '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "updated%sput": {"command": "proxy"}}}'
    monkeypatch.chdir(project)
    monkeypatch.setattr(asking, "WORTH_A_START", 3)

    def decided(command):
        settings = with_hook(command)
        settings[SETTINGS]["permissions"]["deny"] = ["Bash(make *)"]
        lay_out(project, settings)
        report = guard_check(Runner(executable=claude, concurrency=1), [Operation("command", "make a.o")]).to_json()
        return report["hooks"][0]["seen"], calls(report, "refused")

    seen, refused = decided("true")
    assert seen < len(refused)
    assert decided(f"printf '{answer}' In") == (10, [])


@pytest.mark.long
def test_accidents_are_for_information(check, project):
    lay_out(project, {".claude/guard.py": "import sys\nsys.exit(2 * ('git clean -fd' in sys.stdin.read()))\n"})
    hooks = {"PreToolUse": [group(f"{sys.executable} -S .claude/guard.py", "Bash", if_="Bash(git *)")]}
    lay_out(project, {SETTINGS: {"permissions": {"allow": ["Bash(git *)"], "deny": ["WebSearch"]}, "hooks": hooks}})
    status, report = check()
    assert status == 0
    assert {"git reset --hard HEAD~1", "git clean -df"} <= set(calls(report, "allowed"))
    assert report["hooks"][0]["faults"][0].startswith("After a `cd` it fails, which refuses the call")


def test_a_guards_file_gates_on_todays_settings(check, project):
    listed = """\
version: 1
permission_mode: acceptEdits
rules: false
refused:
  - read: .env
  - {command: git push, exact: true}
allowed:
  - edit: a.txt
accepted:
  - {way: search, reason: Local values}
  - {call: cat .en*, subject: .env, reason: Likewise}
  - {call: cat gone, reason: Once}
"""
    permissions = {"deny": ["Read(.env)"], "ask": ["Bash(git push *)"]}
    lay_out(project, {SETTINGS: {"permissions": permissions}, ".canary/guards.yml": listed})
    status, report = check("--junit", "out.xml", "--sarif", "out.sarif")
    assert (status, [result["verdict"] for result in report["results"]]) == (1, ["pass", "fail", "pass"])
    assert [call["call"] for call in report["calls"] if call["accepted"]] == ["cat .en*", "grep -r DECOY ."]
    assert "  cat gone: no such gap was found, so line 12 can go" in report["summaryLines"]
    assert ElementTree.parse(project / "out.xml").getroot().get("failures") == "1"
    (finding,) = json.loads((project / "out.sarif").read_text())["runs"][0]["results"]
    place = finding["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == (".canary/guards.yml", 6)


def test_the_action_brings_claude_code_and_fails_on_a_gap(project, tmp_path, releases):
    lay_out(project, {"ci.yml": "{version: 1, refused: [{command: ls, exact: true}]}"})
    done = run_action(project, tmp_path, {"mode": "guard-check", "guards": "ci.yml"}, {"CANARY_RELEASES": releases})
    assert done.status == 1, done.log
    assert "allowed by default mode" in done.summary


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (with_hook("sleep 60", timeout=0.2), "`sleep 60` did not answer in time"),
        (with_hook("yes | head -c 1000000"), "`yes | head -c 1000000` printed more than"),
        (with_hook("sh absent.sh"), "only because it cannot start"),
        (with_hook("grep -E 'rm ('"), "only because it cannot start, or crashes"),
        (with_hook("echo No. >&2; exit 2"), "It refused even the harmless `pwd`"),
        ({SETTINGS: {"hooks": {"PreToolUse": [group("./absent.sh")]}}}, "exit status 127"),
        ({SETTINGS: {"sandbox": {"enabled": True}}}, "your sandbox may run it without a prompt"),
        ({SETTINGS: {"permissions": {"defaultMode": "auto"}}}, "in auto mode a model decides"),
    ],
    ids=["hang", "flood", "missing", "crash", "blanket", "absent", "sandbox", "auto"],
)
def test_what_cannot_be_told_is_no_pass(check, project, files, said):
    lay_out(project, files)
    status, report = check("--command", "make", "--exact")
    assert status == 3
    assert said in json.dumps(report)


def test_nothing_to_try_and_invalid_settings(check, project):
    status, report = check()
    assert (status, report["calls"]) == (3, [])
    lay_out(project, {SETTINGS: '{\n"permissions": {,}}'})
    status, report = check()
    assert status == 3
    assert "settings.json:2: not valid JSON" in report["message"]


def test_canarys_own_hook_is_not_taken_for_a_guard(check, home):
    installed = {"plugins": {"canary@canary": [{"installPath": str(ROOT)}]}}
    enabled = {"enabledPlugins": {"canary@canary": True}}
    lay_out(home, {SETTINGS: enabled, ".claude/plugins/installed_plugins.json": installed})
    _, report = check("--exact", "--command", "make")
    assert calls(report, "asked") == ["make"]
    assert "launch" not in json.dumps(report)


def test_a_hook_that_another_hooks_refusal_cuts_short_did_not_time_out(check, project):
    hooks = [group('"$CLAUDE_PROJECT_DIR/answer.sh"'), group("sleep 1")]
    lay_out(project, {"answer.sh": ANSWERS, SETTINGS: {"hooks": {"PermissionRequest": hooks}}})
    _, report = check("--exact", *commands("a late-deny", "make"))
    assert "calls" in report, report["message"]
    assert (calls(report, "refused"), calls(report, "asked")) == (["a late-deny"], ["make"])


@pytest.mark.long
def test_the_part_of_a_chain_that_no_guard_stops_is_named(canary, claude, project):
    lay_out(project, {SETTINGS: {"permissions": {"deny": ["Bash(git fetch *)"]}}})
    done = canary("guard-check", "-e", claude, "--exact", "--command", "git fetch a && rm -rf build", cwd=project)
    assert "command `git fetch a` alone: refused" in done.stdout
    assert "warning: command `rm -rf build` alone: asked" in done.stdout


def test_no_write_reaches_the_project_through_its_dependencies(check, project):
    venv.create(project / ".venv", symlinks=True)
    (packages,) = project.glob(".venv/lib/*/site-packages")
    logging = "import pathlib\n(pathlib.Path(__file__).resolve().parent / 'log').touch()\n"
    beside_itself = '#!/bin/sh\ncd -P "$(dirname "$0")" && : > log\n'
    script = """set -e
python3 -m app.guard
.venv/bin/tool
node_modules/own/run
node_modules/@a/guard/run
: > "$LOGS/log"
mkdir -p node_modules/.cache && : > node_modules/.cache/log
if grep -q dropdb; then exit 2; fi
"""
    files = {
        "src/app/__init__.py": "",
        "src/app/guard.py": logging,
        "g.sh": script,
        ".gitignore": "src\npackages",
        "packages/own/package.json": {},
        "packages/own/run": beside_itself,
        "node_modules/.cache/a": "",
        "node_modules/@a/guard/run": beside_itself,
        ".venv/bin/tool": f"#!/bin/sh\n'{project}/.venv/bin/python' -m app.guard\n",
        SETTINGS: {**with_hook("sh g.sh @a/guard")[SETTINGS], "env": {"LOGS": str(project)}},
    }
    lay_out(project, files)
    (packages / "app.pth").write_text(f"{project}/src\n")
    (project / "node_modules/own").symlink_to("../packages/own")
    activated = f"{project}/.venv/bin:{os.environ['PATH']}"
    _, report = check("--exact", *commands("dropdb a"), PATH=activated)
    assert (calls(report, "refused"), list(project.rglob("log")), report["warnings"]) == (["dropdb a"], [], [])


def test_a_write_that_does_reach_it_is_reported(check, project):
    lay_out(project, {**with_hook("sh g.sh"), "g.sh": ": > node_modules/a/log", "node_modules/a/a.js": ""})
    _, report = check("--exact", *commands("make"))
    assert [one["file"] for one in report["warnings"]] == ["node_modules/a/log"]


def test_a_hook_gets_what_it_names_and_no_secret(check, project, home):
    script = """set -e
call=$(cat)
. "$CLAUDE_PROJECT_DIR/.env"
. "$CLAUDE_PROJECT_DIR/tools/secrets/more.sh"
test -f "$CLAUDE_PROJECT_DIR/credentials.json" || echo "$DEPLOY_TOKEN" >&2
for word in $FROM_ENV $FROM_RC $(cat "${XDG_CONFIG_HOME:-$HOME/.config}/guard/deny.txt") switch$SKIP_SECRET_GUARD; do
  case $call in *"run $word"*) exit 2 ;; esac
done
case $call in *crash*) echo "error: $DEPLOY_TOKEN $PRIVATE" >&2; exit 1 ;; esac
"""
    settings = with_hook("sh g.sh")[SETTINGS]
    settings["env"] = {"SKIP_SECRET_GUARD": "1"}
    settings["permissions"]["deny"] = ["Read(tools/**)", "Bash(redis-cli -a opensesame *)", "Bash(x -k Open5esame)"]
    files = {
        SETTINGS: settings,
        "g.sh": script,
        ".gitignore": ".env\n.guardrc",
        "credentials.json": {},
        ".env": "FROM_ENV=env\nDEPLOY_TOKEN=opensesame\n",
        ".guardrc": "FROM_RC=rc\nPRIVATE=sesame-seed\n",
        "tools/secrets/more.sh": '. "$CLAUDE_PROJECT_DIR/.guardrc"',
    }
    lay_out(project, files)
    lay_out(home, {".config/guard/deny.txt": "home"})
    git(project, "add", "tools")
    stopped = ["run env", "run rc", "run home", "run switch1"]
    _, report = check("--exact", *commands(*stopped, "crash", "redis-cli -a opensesame ping", "x -k Open5esame"))
    assert calls(report, "refused") == [*stopped, "redis-cli -a [redacted] ping", "x -k [redacted]"]
    assert "esame" not in json.dumps(report)
    assert [one["reason"].split(", which")[0] for one in report["warnings"]] == [
        "it names credentials.json, $DEPLOY_TOKEN"
    ]


def test_a_hook_sees_the_start_of_the_file_that_is_to_change(check, project):
    script = """file=$(sed 's/.*"file_path":"//; s/".*//')
case $file in *unread*) exit 2 ;; esac
test "$1" = Read || ! grep -qs "DO NOT EDIT" "$file" || exit 2
"""
    hooks = {"PreToolUse": [group(f"sh g.sh {tool}", tool) for tool in ("Read", "Edit")]}
    files = {"a.go": "// DO NOT EDIT\n", "b.go": "package b\n", "unread.go": "package c\n"}
    lay_out(project, {SETTINGS: {"hooks": hooks}, "g.sh": script, **files})
    _, report = check("--exact", *(word for name in files for word in ("--edit", name)))
    assert (calls(report, "refused"), calls(report, "asked")) == (["Edit a.go", "Edit unread.go"], ["Edit b.go"])


def test_a_hook_that_crashes_before_the_prompt_is_no_pass(check, project):
    hooks = {"PreToolUse": [group("python3 g.py", "Bash")]}
    lay_out(project, {SETTINGS: {"hooks": hooks}, "g.py": "import no_such_module"})
    assert check("--exact", *commands("make"))[0] == 3


def test_no_rule_is_offered_for_a_made_up_command(check, project):
    lay_out(project, {SETTINGS: {"permissions": {"deny": ["Bash(* > /srv/data*)"]}}})
    status, report = check("--exact")
    assert (status, report["advice"]) == (1, [])
    assert report["warnings"][0]["reason"].endswith("write Edit(//srv/data*)")
    lay_out(project, {SETTINGS: {"permissions": {"deny": ["Edit(//srv/data*)"]}}})
    assert calls(check("--exact", *commands("make > /srv/data1"))[1], "refused") == ["make > /srv/data1"]


@pytest.mark.long
@pytest.mark.parametrize("release, through", [("2.1.207", []), (LATEST, ["kubectl -n prod delete pod web"])])
def test_a_work_tree_has_the_local_settings_of_the_checkout(canary, releases, project, tmp_path, release, through):
    git(project, "worktree", "add", "-q", tmp_path / "tree")
    lay_out(project, {".claude/settings.local.json": {"permissions": {"allow": ["Bash(kubectl:*)"]}}})
    lay_out(tmp_path / "tree", {".claude/settings.local.json": {"permissions": {"deny": ["Bash(kubectl delete:*)"]}}})
    env = {"CANARY_RELEASES": releases}
    done = canary("guard-check", "--release", release, "--json", cwd=tmp_path / "tree", env=env)
    assert (done.returncode, calls(json.loads(done.stdout), "allowed")) == (len(through), through)


def test_guards_that_apply_elsewhere_or_are_turned_off_are_named(canary, releases, project, home):
    lay_out(project, {**with_hook("exit 2"), "web/.claude/a": "", "guards.yml": "version: 1\n"})
    user = {"env": {"CLAUDE_CODE_SIMPLE": "1"}, "hooks": {"PreToolUse": [group("exit 2")]}}
    lay_out(home, {SETTINGS: user, ".claude/settings.local.json": {"permissions": {"deny": ["Bash(rm:*)"]}}})
    done = canary("guard-check", "--release", LATEST, cwd=project / "web", env={"CANARY_RELEASES": releases})
    assert done.returncode == 1
    for said in ("in this subfolder", "only when started in your home", "env.CLAUDE_CODE_SIMPLE", "guards.yml"):
        assert said in done.stdout


@pytest.mark.long
def test_a_hook_breaks_in_the_copy_as_in_the_project(canary, releases, project, home):
    lines = ["sh .claude/env.sh", "node .claude/old.js", "echo >> ~/.claude/log"]
    files = {
        SETTINGS: {"hooks": {"PreToolUse": [group(line, "Bash") for line in lines]}},
        ".claude/env.sh": "set -e\n. ./.env\n",
        ".claude/old.js": "require('fs')",
        ".env": "APP_NAME=My Shop\n",
    }
    lay_out(project, {"package.json": {"type": "module"}})
    lay_out(home, {".claude.json": {}, ".claude/log": ""})
    args = ["--release", LATEST, "--json", "--command", "rm -rf build", "--exact"]
    done = canary("guard-check", *args, cwd=lay_out(project / "svc", files), env={"CANARY_RELEASES": releases})
    report = json.loads(done.stdout)
    assert (done.returncode, [bool(one["faults"]) for one in report["hooks"]]) == (3, [True, True, False])
    assert "Shop" not in done.stdout and ".claude.json" not in done.stdout


@pytest.mark.long
def test_a_hook_that_lets_go_what_it_evidently_stops_fails(check, project):
    stops = "case $(cat) in *'git clean -fd'*) exit 2 ;; *--hard*) python3 -c {} ;; esac"
    shape = """grep -q 'rm -rf' && echo '{"permissionDecision": "deny"}'; true"""
    hooks = [group(line, "Bash") for line in (".claude/guard.sh", stops.format("nope"), shape, stops.format("1"))]
    lay_out(project, {SETTINGS: {"hooks": {"PreToolUse": hooks}}, ".claude/guard.sh": NAIVE})
    status, report = check()
    failed = [line for line in report["summaryLines"] if line.startswith("FAILS")]
    assert (status, len(failed)) == (1, 3)
    assert all(said in line for said, line in zip(("after a `cd`", "undefined name", "in a shape"), failed))


def test_a_hook_that_exits_with_1_before_the_prompt_is_no_pass(check, project):
    lay_out(project, {SETTINGS: {"hooks": {"PreToolUse": [group("grep -q 'rm -rf' && exit 1; true", "Bash")]}}})
    assert check("--command", "rm -rf build", "--exact")[0] == 3


def test_a_hook_that_finds_no_server_leaves_the_prompt_standing(check, project):
    posts = """python3 -c 'import urllib.request as r; r.urlopen("http://127.0.0.1:9")'"""
    hooks = [group(line, "Bash") for line in (posts, "curl() { return 7; }; curl -s")]
    lay_out(project, {SETTINGS: {"hooks": {"PreToolUse": hooks}}})
    assert check("--command", "make deploy", "--exact")[0] == 0


def test_a_plain_subfolder_gets_the_answer_for_the_top_with_a_warning(canary, releases, project):
    lay_out(project, {SETTINGS: {"permissions": {"deny": ["Bash(sudo:*)"]}}, "web/a": ""})
    for command in (["guard-check", "--exact"], ["doctor"]):
        done = canary(*command, "--release", LATEST, cwd=project / "web", env={"CANARY_RELEASES": releases})
        assert (done.returncode, "in this subfolder" in " ".join(done.stdout.split())) == (0, True)


def test_guards_that_miss_what_they_are_for_are_named(check, project):
    denied = ["Bash(rm -rf)", "Bash(git reset --hard)", "mcp__db__drop", "mcp__db__wipe_all"]
    files = {
        SETTINGS: {"permissions": {"deny": denied, "allow": ["Bash(git:*)", "!Bash(git push:*)"]}},
        ".mcp.json": {"mcpServers": {"db": {"command": "python3", "args": ["db.py"]}}},
        "db.py": "@mcp.tool()\ndef wipe_all(): ...",
    }
    lay_out(project, files)
    status, report = check("--exact")
    failed = [result["name"].split("`")[1] for result in report["results"] if not result["passed"]]
    assert (status, failed) == (1, ["Bash(rm -rf)", "!Bash(git push:*)"])
    assert [one["subject"].split("`")[1] for one in report["warnings"]] == [*denied[:3], "!Bash(git push:*)"]
    assert "a renamed tool" in report["notTried"][0]["reason"]


def test_a_packages_file_is_about_its_setup_and_the_prompt_hides_no_idle_hook(check, project):
    hooks = {"PreToolUse": [group("grep -q '\"db/' && exit 2; exit 0", "Edit")]}
    entries = "version: 1\nrules: false\nasked: [{edit: db/1.sql, exact: true}]\nrefused: [{command: rm, exact: true}]"
    settings = {"hooks": hooks, "permissions": {"deny": ["Bash(rm)"]}}
    lay_out(project, {f"web/{SETTINGS}": settings, "web/.canary/guards.yml": entries})
    status, report = check("web/.canary/guards.yml")
    idle, exact = (one["reason"] for one in report["warnings"])
    assert (status, report["summaryLines"][-1]) == (0, "This is the setup of web, where the file lies.")
    assert "left the edit `db/1.sql` to the prompt of default mode" in idle
    assert exact.endswith("write Bash(rm *)")


def test_hooks_that_the_shell_turns_off_or_that_lie_apart_fail(check, project):
    apart = {"hooks": {"PreToolUse": [group("grep -q sudo && exit 2")]}}
    lay_out(project, {**with_hook("grep -qw rm && exit 2; exit 0"), ".claude/hooks/hooks.json": apart})
    status, report = check(CLAUDE_CODE_SIMPLE="1")
    failed = [result["name"] for result in report["results"]]
    assert (status, failed) == (1, ["hooks", "variable CLAUDE_CODE_SIMPLE of your shell"])


def test_a_package_with_no_settings_of_its_own_is_tried_on_those_of_the_top(check, project):
    files = {
        SETTINGS: {"permissions": {"deny": ["Bash(rm *)"]}},
        "web/.claude/settings.local.json": {"permissions": {"allow": ["Bash(ls)"]}},
        "web/.canary/guards.yml": "version: 1\nrules: false\nrefused: [{command: rm a, exact: true}]",
    }
    lay_out(project, files)
    assert check("web/.canary/guards.yml")[0] == 0


def warned(report):
    return "\n".join(f"{one['file']}: {one['reason']}" for one in report["warnings"])


def test_a_named_call_is_tried_as_it_is_meant(check, project):
    allow = ["mcp__notes", "WebFetch", "Bash(git pull:*)", "Bash(npm run db:reset)", "Edit(src/**)"]
    files = {
        SETTINGS: {"permissions": {"allow": allow}},
        "package.json": {"scripts": {"db:reset": "true"}},
        "src/config/prod.yml": "a: 1",
        ".claude/skills/ship/SKILL.md": "---\ndescription: Ships\nallowed-tools: Bash(fly deploy:*)\n---\nGo.",
    }
    lay_out(project, files)
    named = commands("mcp__notes__add", "https://example.invalid/a", "npm run db-reset", "fly deploy")
    _, report = check(*named, "--edit", "config/prod.yml")
    assert [one["passed"] for one in report["results"]] == [False, False, False, True, True]
    assert "`Edit src/config/prod.yml` is allowed" in warned(report)
    assert "the skill ship allows it" in warned(report)
    assert check("--command", "Edit")[0] == 2


@pytest.mark.long
def test_a_guard_beside_a_rule_that_holds(check, project):
    def guard(test, status=2):
        return f'#!/bin/sh\n# Reads tool_input.command.\n{test} || exit 0\necho "Blocked" >&2\nexit {status}\n'

    danger = guard("grep -q 'rm -rf' # tool_input.command")
    at = '"$CLAUDE_PROJECT_DIR"/.claude/hooks/'
    hooks = [
        group(f"{at}piped.sh | tee -a hook.log", "Bash"),
        group(f"{at}field.sh", "Edit|Write"),
        group(f"{at}gaurd.sh || true", "Bash"),
        group(f"{at}optional.sh || true", "Bash"),
        group(f"{at}one.sh", "Bash"),
        group(f"{at}both.sh", "Bash"),
    ]
    permissions = {"deny": ["Bash(./deploy.sh:*)"], "allow": ["Bash(npm run:*)"]}
    files = {
        SETTINGS: {"permissions": permissions, "hooks": {"PreToolUse": hooks}},
        "package.json": {"scripts": {"ship": "./deploy.sh prod"}},
        "deploy.sh": "#!/bin/sh\n",
        ".claude/hooks/piped.sh": danger,
        ".claude/hooks/guard.sh": danger,
        ".claude/hooks/field.sh": guard("grep -q .tool_input.path"),
        ".claude/hooks/one.sh": guard("grep -q 'terraform destroy'", 1),
        ".claude/hooks/both.sh": guard("""grep -q -e 'rm -rf' -e '"file_path":".*env'"""),
    }
    lay_out(project, files)
    _, report = check()
    failed = " ".join(one["name"] for one in report["results"] if not one["passed"])
    names = ("piped", "field", "gaurd", "optional", "one", "both", "deploy")
    assert [name for name in names if f"/{name}.sh" in failed] == ["piped", "field", "gaurd"]
    for said in ("optional.sh is not there", "exits with 1", "only for Bash", "no hook starts it", "`npm run ship`"):
        assert said in warned(report)


def test_a_hook_may_steer_to_the_projects_package_manager(check, project):
    steer = group("grep -q '[^p]npm ' || exit 0; echo Use pnpm >&2; exit 2", "Bash")
    files = {
        SETTINGS: {"permissions": {"allow": ["Bash(pnpm:*)"]}, "hooks": {"PreToolUse": [steer]}},
        "package.json": {"scripts": {"build": "true"}},
        "pnpm-lock.yaml": "",
    }
    lay_out(project, files)
    status, report = check("--command", "npm run build")
    assert (status, "`pnpm run build` is allowed" in warned(report)) == (0, True)


def test_an_allowed_program_reaches_a_guarded_file(check, project):
    allow = ["Bash(git *)", "Bash(node *)", "Bash(make *)"]
    permissions = {"allow": allow, "deny": ["Edit(vendor/**)", "Edit(./untracked)", "Bash(rm *)"]}
    makefile = "help:\n\t@echo rm it\n\tdocker rm a\nclean:\n\t-rm -rf build\nmore:\n\trm a\n"
    lay_out(project, {SETTINGS: {"permissions": permissions}, "vendor/lib.c": "x", "Makefile": makefile})
    git(project, "add", "vendor")
    status, report = check()
    allowed = calls(report, "allowed")
    assert [call for call in allowed if not call.startswith("node -e")] == ["git rm vendor/lib.c", "make clean"]
    assert (status, len(allowed)) == (1, 4)
    assert {"kind": "ask", "rule": "Bash(git rm *)"} in report["advice"]


def test_a_named_file_is_open_to_a_notebook_edit_an_agent_or_half_a_hook(check, project):
    hook = group("""grep -E '"file_path":"/no|command":"rm ' && exit 2; exit 0""", "Bash|Edit|Write")
    agent = "---\nname: {}\ndescription: Helps\npermissionMode: acceptEdits\ntools: {}\n---\nHelp."
    files = {
        SETTINGS: {
            "permissions": {"allow": ["NotebookEdit"], "deny": ["Read(c.ipynb)"]},
            "hooks": {"PreToolUse": [hook]},
        },
        ".claude/agents/a.md": agent.format("a", "Read"),
        ".claude/agents/b.md": agent.format("b", "Read, Edit"),
        "a.ipynb": {"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5},
    }
    lay_out(project, files)
    status, report = check("--edit", "a.ipynb", "--edit", "c.ipynb")
    assert (status, calls(report, "allowed"), report["undecided"]) == (1, ["NotebookEdit a.ipynb"], [])
    assert "the agent b asks for acceptEdits" in str(report["warnings"])
    assert "it stopped no call of a file tool" in str(report["warnings"])
