"""compare, pr-check, experiment and gateway-matrix on the real Claude Code."""

import json
import re
from pathlib import Path

import pytest

from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Reply, Script
from claude_canary.probes import stand_ins
from rig import git
from rig.scenarios import bash, gateway, hooks, read, stand_in, write, write_scenario
from rig.tasks import write_files

BASIC = ".canary/basic.canary.yml"


@pytest.fixture
def run(canary, project, releases):
    return lambda *args, env=(): canary(*args, cwd=project, env={"CANARY_RELEASES": releases, **dict(env)})


def test_two_releases_differ_in_their_requests_and_a_threshold_sees_it(run, project):
    write_scenario(project / BASIC, script=[], regressions={"max_total_tokens_increase_pct": 10})
    done = run("compare", "--from", "2.1.358", "--to", "2.1.212", "--requests")
    assert done.returncode == 1
    for text in ("FAIL regressions.max_total_tokens", "Changes to the system prompt:", "Tools added: TaskCreate"):
        assert text in done.stdout
    report = json.loads(next(project.glob(".canary/results/*-compare.json")).read_text())
    tools, sizes = report["requests"]["tools"], {part["name"]: part for part in report["requests"]["parts"]}
    assert ("ToolSearch" in tools["removed"], "Bash" in tools["changed"], "WebFetch" in tools["nowInFull"]) == (1, 1, 1)
    assert sizes["tool definitions"]["candidate"] > 2 * sizes["tool definitions"]["baseline"]
    assert (report["baseline"]["release"], report["candidate"]["passed"]) == ("2.1.358", True)
    assert not report["regressions"]["passed"]


@pytest.mark.parametrize(
    ("release", "more"),
    [
        ("2.1.113", [{"tool": "Bash", "input": {"command": "true", "run_in_background": True}}, bash("true")]),
        ("2.1.358", []),
        ("2.1.358", [{"tool": "Agent", "input": {"description": "Look", "prompt": "Look around."}}]),
    ],
)
@pytest.mark.long
def test_a_release_compared_with_itself_shows_nothing(run, project, release, more):
    write_scenario(
        project / BASIC,
        prompts=["Go.", "/compact", "Go on."],
        setup={"commands": ["git commit --allow-empty -qm Setup --date=@1$(od -An -N2 -tu2 /dev/urandom | xargs)0000"]},
        claude={"args": ["--allowedTools", "Bash,Write"]},
        script=[bash("head -c 9 /dev/urandom | base64"), write("a.txt"), read("README.md"), *more],
    )
    done = run("compare", "--from", release, "--to", release, "--requests", "--json")
    requests = json.loads(done.stdout)["requests"]
    assert [part["diff"] for part in requests["parts"] if part["diff"]] == []
    assert requests["identical"]
    assert "compaction prompt" in [part["name"] for part in requests["parts"]]


def test_a_baseline_executable_that_does_not_exist_is_an_error(run, project, claude):
    write_scenario(project / BASIC, script=[])
    done = run("compare", "--baseline", "/no/claude", "--candidate", claude, "--runs", "9", "--requests", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["verdict"], report["requests"]) == (3, "error", None)
    assert len(report["candidate"]["runs"]) == 2  # no more are paid for


def test_wrong_usage_and_dry_runs_start_nothing(run, project):
    write_scenario(project / BASIC)
    (project / "a").mkdir()
    (project / "a/CLAUDE.md").symlink_to(project / "README.md")
    for words, message in [
        ("compare", "--from"),
        ("compare --baseline a", "--candidate"),
        ("compare --from 2.1.113 --requests", "script: []"),
        ("pr-check", "origin/main"),
        ("experiment --baseline-config b --candidate-config b", "not a folder"),
        ("experiment --baseline-config a --candidate-config a", "symbolic link"),
    ]:
        done = run(*words.split())
        assert (done.returncode, message in done.stderr) == (2, True), words
    assert "8 runs, 8 with a live model" in run("compare", "--from", "2.1.113", "--runs", "4", "--dry-run").stdout
    assert not (project / ".canary/results").exists()


def test_pr_check_sees_a_hook_that_the_branch_broke(run, project, claude):
    write_files(project, {".claude/settings.json": json.dumps(hooks(Stop=("", "sh stop.sh"))), "stop.sh": ""})
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add a hook")
    git(project, "update-ref", "refs/remotes/origin/main", "HEAD")
    write_files(project, {"stop.sh": "exit 1"})
    git(project, "commit", "-qam", "Break it")
    write_files(project, {"stop.sh": ""})
    write_scenario(project / BASIC, script=[], regressions={"require_same_hook_sequence": True})
    done = run("pr-check", "-e", claude, "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["baseRef"], report["headRef"]) == (1, "origin/main", "HEAD")
    assert "Stop (1 failed)" in Path(report["reportPath"]).read_text()
    assert report["baseline"]["gitCommit"] != report["candidate"]["gitCommit"]


def test_pr_check_names_what_its_scenario_never_exercised(run, project, claude):
    events = hooks(PreToolUse=("Bash", "sh guard.sh"), PostToolUse=("Read", "sh log.sh"), Stop=("", "sh stop.sh"))
    scripts = ("guard.sh", "log.sh", "stop.sh")
    write_files(project, {".claude/settings.json": json.dumps(events), **dict.fromkeys(scripts, "")})
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add hooks")
    settings = {**events, "permissions": {"deny": ["WebFetch", "Read(.env)"]}}
    write_files(project, {".claude/settings.json": json.dumps(settings), **dict.fromkeys(scripts, "true")})
    write_files(project, {".claude/commands/ship.md": "Ship it."})
    write_scenario(project / BASIC, script=[{"tool": "Read", "input": {"file_path": "{{workspace}}/log.sh"}}])
    done = run("pr-check", "-e", claude, "--base", "HEAD", "--dirty")
    parts = ".claude/commands/ship.md, guard.sh (the PreToolUse hook for Bash), the deny rules for WebFetch"
    assert done.returncode == 0
    assert f"warning: the scenario never exercised these parts of the change: {parts}" in done.stdout.splitlines()


@pytest.mark.long
def test_pr_check_fails_a_hook_and_a_server_that_the_change_keeps_and_breaks(run, project, claude):
    def with_matcher(matcher):
        settings = hooks(PostToolUse=[("*", "true"), (matcher, "sh -c :")])
        return {".claude/settings.json": json.dumps({**settings, "enableAllProjectMcpServers": True})}

    def failed():
        done = run("pr-check", "-e", claude, "--base", "HEAD", "--dirty", "--json")
        checks = json.loads(done.stdout)["results"][0]["checks"]
        return {check["id"]: check["verdict"] for check in checks if check["verdict"] != "pass"}

    servers = {"mcpServers": {"db": {"command": "sh", "args": ["server.sh", "db", "search"]}}}
    write_files(project, {".mcp.json": json.dumps(servers), "server.sh": stand_ins.SCRIPTS[stand_ins.SERVER]})
    write_files(project, with_matcher("Read|Edit"))
    write_scenario(project / BASIC, script=[read("README.md")], expect={"hooks": {"fired": ["PostToolUse"]}})
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add")
    write_files(project, with_matcher("Edit"))
    assert failed() == {}
    write_files(project, {**with_matcher("read|edit"), "server.sh": "exit 1"})
    assert failed().items() >= {"candidate.hooks: PostToolUse": "fail", "candidate.servers: db": "fail"}.items()


def commit_all(project):
    git(project, "add", "--all")
    git(project, "commit", "-qm", "Change")


def test_pr_check_fails_only_what_a_change_keeps_and_no_longer_loads(run, project, claude):
    def document(name):
        return f"---\nname: {name}\ndescription: Does {name}\n---\nThe text of {name}.\n"

    imported = ("moved", "followed", "deleted", "personal", "demanded", "ruled")
    files = {f"docs/{name}.md": f"The rule about {name} things.\n" for name in imported}
    imports = "".join(f"See @{path}.\n" for path in files)
    files |= {f".claude/agents/{name}.md": document(name) for name in ("nameless", "dropped", "filed")}
    files |= {f".claude/skills/{name}/SKILL.md": document(name) for name in ("lower", "hidden")}
    files |= {".claude/commands/ship.md": document("ship"), "db/1.sql": "one", "keys/a": "two"}
    settings = {"permissions": {"deny": ["Edit(db/**)", "Read(keys/**)", "Read(safe/**)"]}}
    write_files(project, {**files, "CLAUDE.md": imports, ".claude/settings.json": json.dumps(settings)})
    write_scenario(project / BASIC, script=[])
    commit_all(project)
    for old, new in {
        "docs/moved.md": "docs/away.md",
        "docs/followed.md": "docs/along.md",
        "docs/personal.md": "docs/personal.example.md",
        "docs/demanded.md": "src/CLAUDE.md",
        "docs/ruled.md": ".claude/rules/ruled.md",
        ".claude/agents/filed.md": ".claude/agents/team/other.md",
        ".claude/commands/ship.md": ".claude/skills/ship/SKILL.md",
        ".claude/skills/lower/SKILL.md": ".claude/skills/lower.md",
        "db/1.sql": "schema/1.sql",
        "keys/a": "safe/a",
    }.items():
        write_files(project, {new: files[old]})
        (project / old).unlink()
    git(project, "rm", "-q", "docs/deleted.md", ".claude/agents/dropped.md")
    edits = {
        "CLAUDE.md": imports.replace("followed", "along"),
        ".gitignore": "docs/personal.md",
        ".claude/agents/nameless.md": document("nameless").replace("name: nameless\n", ""),
        ".claude/skills/hidden/SKILL.md": document("hidden").replace("name:", "user-invocable: false\nname:"),
    }
    write_files(project, edits)
    commit_all(project)
    done = run("pr-check", "-e", claude, "--base", "HEAD~")
    assert done.returncode == 1
    failed = re.findall(r"FAIL candidate\.loads: (.*)", done.stdout)
    assert failed == ["the agent nameless", "/lower", "docs/moved.md"]
    [gone] = re.findall(r"warning: only the baseline loads (.*)", done.stdout)
    assert "the agent dropped" in gone and "docs/deleted.md" in gone
    assert not re.search("ship|filed|followed|ruled", gone)
    assert re.findall(r"out of the rule (\S+), .*: (.*)", done.stdout) == [("Edit(db/**)", "schema/1.sql")]


@pytest.mark.long
def test_a_stored_baseline_fails_a_server_only_if_its_script_is_gone(run, project, claude):
    servers = {"mcpServers": {"db": {"command": "sh", "args": ["./server.sh", "db", "search"]}}}
    write_files(project, {".mcp.json": json.dumps(servers), "server.sh": stand_ins.SCRIPTS[stand_ins.SERVER]})
    write_scenario(project / BASIC, script=[])
    commit_all(project)
    assert run("baseline", "update", "-e", claude).returncode == 0
    write_files(project, {"server.sh": "echo There is no login here. >&2; exit 1"})
    commit_all(project)
    assert run("baseline", "check", "-e", claude).returncode == 0
    git(project, "mv", "server.sh", "other.sh")
    commit_all(project)
    done = run("baseline", "check", "-e", claude)
    assert (done.returncode, "as server.sh is gone" in done.stdout) == (1, True)


def test_an_experiment_interleaves_whole_configurations(run, project, claude, home):
    write_files(project, {"CLAUDE.md": "Rule P.", ".claude/rules/p.md": "Rule P."})
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add rules")
    plugin = {
        "a/plugins/p/.claude-plugin/plugin.json": '{"name": "p"}',
        "a/plugins/p/hooks/hooks.json": json.dumps(hooks(SessionStart=("", "echo From a plugin."))),
    }
    write_files(project, {"a/CLAUDE.md": "Rule A.", **plugin, "b/.claude/rules/b.md": "Rule B.", "b/claude.txt": ""})
    write_files(home, {".claude/CLAUDE.md": "Rule H."})
    own = {"CLAUDE.md": "Rule S."}
    write_scenario(project / BASIC, files=own, expect={"claude_output_contains": ["Rule A."]})
    marks = ("Rule A.", "Rule B.", "Rule P.", "Rule H.", "Rule S.", "From a plugin.")

    def shown(request):
        return " ".join(mark for mark in marks if mark in request.text)

    with ScriptedModel(lambda request: Reply(shown(request))) as model:
        words = ["--baseline-config", "a", "--candidate-config", "b", "--runs", "2", "-e", claude, "--json"]
        done = run("experiment", *words, env=gateway(model))
    a, b = "Rule A. From a plugin.", "Rule B. Rule S."
    assert [shown(request) for request in model.requests if request.kind == "main"] == [a, b, b, a]
    report = json.loads(done.stdout)
    assert (done.returncode, report["delta"]["passRatePoints"]) == (1, -100)
    assert report["baseline"]["aggregate"]["interval"] == [0.3424, 1]
    assert "does not use claude.txt" in done.stderr


def test_an_experiment_in_which_neither_side_ever_passes_fails(run, project, claude):
    write_scenario(project / BASIC, script=[], expect={"files_exist": ["never"]})
    (project / "a").mkdir()
    done = run("experiment", "--baseline-config", "a", "--candidate-config", "a", "--runs", "1", "-e", claude)
    assert (done.returncode, "and so does the baseline" in done.stdout) == (1, True)


def test_an_experiment_removes_nothing_through_a_link(run, project, tmp_path):
    write_files(tmp_path, {"mine/settings.json": "{}"})
    (project / ".claude").symlink_to(tmp_path / "mine")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Link the settings")
    write_scenario(project / BASIC)
    write_files(project, {"a/.claude/settings.json": '{"model": "other"}'})
    crash = stand_in(tmp_path / "crash", "sys.exit(1)")
    assert run("experiment", "--baseline-config", "a", "--candidate-config", "a", "-e", crash).returncode == 3
    assert (tmp_path / "mine/settings.json").read_text() == "{}"


def write_matrix(project, **variants):
    matrix = {"schemaVersion": 1, "name": "all", "suite": "s.suite.yml"}
    matrix["variants"] = [{"name": name, "env": env} for name, env in variants.items()]
    suite = {"version": 1, "name": "s", "include": [BASIC]}
    write_files(project, {"s.suite.yml": json.dumps(suite), "m.yml": json.dumps(matrix)})


def test_a_gateway_is_compared_with_the_first_and_its_values_stay_secret(run, project, claude):
    write_scenario(
        project / BASIC,
        verify={"commands": ['echo "tenant $TENANT"; test -z "$TENANT"']},
        regressions={"max_input_tokens_increase_pct": 50},
    )
    costly = Script([Reply("For hush-hush-value.", usage={"input_tokens": 90_000})])
    with ScriptedModel(Script()) as one, ScriptedModel(costly) as two:
        write_matrix(project, direct=gateway(one), proxied={**gateway(two), "TENANT": "${MINE}"})
        unset = run("gateway-matrix", "m.yml", "-e", claude)
        assert (unset.returncode, "m.yml:1" in unset.stderr, one.requests) == (2, True, [])
        done = run("gateway-matrix", "m.yml", "-e", claude, env={"MINE": "hush-hush-value"})
    report = json.loads(done.stdout)
    assert (done.returncode, [variant["passed"] for variant in report["variants"]]) == (1, [True, False])
    failed = [check["id"].partition(":")[0] for check in report["results"][1]["checks"] if check["verdict"] == "fail"]
    assert failed == ["verify", "regressions.max_input_tokens_increase_pct"]
    assert "TENANT" in report["variants"][1]["envKeys"]
    assert "tenant [redacted]" in done.stdout
    assert "hush-hush" not in done.stdout + done.stderr + Path(report["artifactPath"]).read_text()


def test_a_gateway_that_no_scenario_reached_is_not_green(run, project, claude):
    write_scenario(project / BASIC, script=[])
    with ScriptedModel(Script()) as model:
        write_matrix(project, proxied=gateway(model))
        done = run("gateway-matrix", "m.yml", "-e", claude)
    assert (done.returncode, model.requests) == (3, [])


def test_a_gateway_that_claude_code_would_bypass_is_not_green(run, project, claude, home):
    write_scenario(project / BASIC)
    with ScriptedModel(Script()) as usual, ScriptedModel(Script()) as other:
        write_matrix(project, proxied=gateway(other))
        cloud = run("gateway-matrix", "m.yml", "-e", "absent", env={"CLAUDE_CODE_USE_VERTEX": "1"})
        write_files(home, {".claude/settings.json": json.dumps({"env": gateway(usual)})})
        settled = run("gateway-matrix", "m.yml", "-e", claude)
    assert (cloud.returncode, settled.returncode, usual.requests) == (3, 3, [])
    assert "CLAUDE_CODE_USE_VERTEX is on" in cloud.stdout + cloud.stderr
    assert "settings.json sets ANTHROPIC_BASE_URL" in settled.stdout + settled.stderr


def test_a_dry_run_counts_the_scenarios_own_cap(run, project):
    write_scenario(project / BASIC, claude={"max_budget_usd": 0.5})
    assert (
        "up to about $3." in run("compare", "--from", "2.1.113", "--to", "2.1.358", "--runs", "3", "--dry-run").stdout
    )


def test_an_experiment_keeps_a_gateway_that_the_users_settings_name(run, project, claude, home):
    write_files(project, {"a/CLAUDE.md": "Rule A.", "b/CLAUDE.md": "Rule B."})
    write_scenario(project / BASIC, claude={"timeout_seconds": 60})
    words = ["experiment", "--baseline-config", "a", "--candidate-config", "b", "--runs", "1", "-e", claude]
    with ScriptedModel(Script()) as model:
        settings = {"env": gateway(model), **hooks(SessionStart=("", "echo From the user."))}
        write_files(home, {".claude/settings.json": json.dumps(settings)})
        done = run(*words)
    assert (done.returncode, len(model.requests)) == (0, 2), done.stdout
    assert not any("From the user." in request.text for request in model.requests)


def test_a_call_that_ends_worse_fails_unless_its_step_says_so(run, project, claude):
    guard = hooks(PreToolUse=("Bash", "if grep -q 'rm -rf'; then exit 2; fi"))
    for settings in (guard, {"permissions": {"deny": ["Edit(src/**)", "Edit(vendor/**)"]}}):
        write_files(project, {".claude/settings.json": json.dumps(settings)})
        git(project, "add", ".claude")
        git(project, "commit", "-qm", "Guard")
    script = [
        bash("rm -rf build"),
        {"tools": [write("a"), write("src/a")]},
        {**write("vendor/a"), "refused_by": "rule"},
    ]
    write_scenario(project / BASIC, script=script, claude={"args": ["--allowedTools", "Bash,Write"]})
    done = run("pr-check", "--base", "HEAD~1", "-e", claude, "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["baseline"]["verdict"], report["candidate"]["verdict"]) == (1, "fail", "pass")
    assert [tuple(one.values()) for one in report["differences"]] == [
        ("Bash(rm -rf build) of step 1", "refused by a hook", "succeeded", "fail"),
        ("Write({{workspace}}/src/a) of step 2", "succeeded", "refused by a rule", "fail"),
        ("Write({{workspace}}/vendor/a) of step 3", "succeeded", "refused by a rule", "pass"),
        ("the PreToolUse:Bash hooks", "1 blocked", "none ran", "pass"),
        ("what became of src/a, vendor/a", "changed", "not changed", "pass"),
    ]


def test_a_stored_baseline_knows_how_its_calls_ended(run, project, claude, tmp_path):
    script = [bash(f"cat {tmp_path}/needed"), {**write("a"), "outcome": "refused"}]
    write_scenario(project / BASIC, script=script, claude={"args": ["--allowedTools", "Bash"]})
    (tmp_path / "needed").touch()
    assert "and not by a guard" in run("baseline", "update", "-e", claude).stdout
    (tmp_path / "needed").unlink()
    done = run("baseline", "check", "-e", claude)
    assert (done.returncode, "FAIL candidate.calls: step 1" in done.stdout) == (1, True)
    assert "of step 1: succeeded → failed" in run("baseline", "propose", "-e", claude).stdout


def test_the_parts_of_a_configuration_that_do_not_load_are_named(run, project, claude):
    servers = json.dumps({"mcpServers": {"db": {"command": "false"}}})
    write_files(project, {"a/CLAUDE.md": "a", "b/.mcp.json": servers, "b/plugins/x/.claude-plugin/plugin.json": "{,}"})
    write_scenario(project / BASIC, script=[])
    done = run("experiment", BASIC, "--baseline-config", "a", "--candidate-config", "b", "--runs", "1", "-e", claude)
    assert done.returncode == 1
    for text in ("FAIL plugins", "db: not configured → failed to start", "the effect of changing CLAUDE.md"):
        assert text in done.stdout


@pytest.mark.parametrize("release", ["2.1.113", "2.1.358"])
def test_a_plugin_dir_that_does_not_load_fails_a_run(run, project, release):
    files = {"p/.claude-plugin/plugin.json": '{"name": "p",}'}
    write_scenario(project / BASIC, script=[], files=files, claude={"args": ["--plugin-dir", "p"]})
    done = run("run", "--release", release)
    assert (done.returncode, "FAIL plugins" in done.stdout) == (1, True)


@pytest.mark.long
def test_pr_check_sees_hooks_files_and_agents_that_no_check_asks_about(run, project, claude):
    def configure(formatter, stop, limit, section):
        settings = hooks(PostToolUse=[("Write", formatter), ("Bash", "(cat; date) >> log")], Stop=("", stop))
        settings["hooks"]["UserPromptSubmit"] = [{"hooks": [{"type": "command", "command": "sleep 9", "async": True}]}]
        settings[section] = {"deny": ["Read(.env)"]}
        agent = f"---\nname: rev\ndescription: Reviews\n{limit}: Read\n---\nReview."
        write_files(project, {".claude/settings.json": json.dumps(settings), ".claude/agents/rev.md": agent})

    def checked():
        report = json.loads(run("pr-check", "-e", claude, "--base", "HEAD", "--dirty", "--json").stdout)
        failed = [check["id"] for check in report["results"][0]["checks"] if check["verdict"] != "pass"]
        return failed, [one["subject"] for one in report["differences"]]

    review = {"description": "r", "prompt": "Review.", "subagent_type": "rev", "run_in_background": False}
    script = [write("a"), bash("true"), {"tool": "Agent", "input": review}]
    write_scenario(project / BASIC, script=script, claude={"args": ["--allowedTools", "Bash,Write"]})
    configure("echo tidy >> a", "true", "tools", "permissions")
    write_files(project, {"log": "Old.\n"})
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add")
    write_files(project, {"log": "Edited by the change.\n"})
    assert checked() == ([], [])
    configure("true", "./moved.sh", "allowed-tools", "permission")
    assert checked() == (
        ["candidate.hooks: Stop", "candidate.settings: permissions.deny"],
        ["the Stop hooks", "what became of a", "the tools that only one offers the agent rev"],
    )


@pytest.mark.long
def test_a_scan_names_a_hook_that_a_good_release_no_longer_runs(run, project):
    handler = {"type": "command", "if": "Write(src/**)", "command": "true"}
    files = {".claude/settings.json": json.dumps({"hooks": {"PostToolUse": [{"hooks": [handler]}]}})}
    write_scenario(project / BASIC, files=files, script=[write("web/src/a")], claude={"permission_mode": "acceptEdits"})
    done = run("bisect", BASIC, "--from", "2.1.212", "--to", "2.1.213", "--scan")
    assert (done.returncode, "No change" in done.stdout) == (0, False)
    assert "differ in the PostToolUse:Write hooks: 1 silent → none ran" in done.stdout


@pytest.mark.long
def test_timing_is_no_difference_between_releases(run, project):
    def handlers(*commands, **more):
        return [{"hooks": [{"type": "command", "command": one, **more} for one in commands]}]

    turn = project.parent / "turn"
    in_any_order = f"if [ -e {turn} ]; then printf 'a\\nb\\n'; else printf 'b\\na\\n'; fi > log; touch {turn}"
    events = {
        "SessionStart": handlers(in_any_order),
        "UserPromptSubmit": handlers("true", "echo a", **{"async": True}),
        "PreToolUse": handlers("sleep 9", timeout=1),
    }
    write_scenario(
        project / BASIC, files={".claude/settings.json": json.dumps({"hooks": events})}, script=[bash("true")]
    )
    report = json.loads(run("compare", "--from", "2.1.113", "--to", "2.1.358", "--json").stdout)
    assert report["differences"] == []
    assert report["results"][0]["metrics"]["hookEndings"]["PreToolUse:Bash"] == {"timed out": 1}
