"""Generated plugin scenarios, on the real Claude Code."""

import json
import shutil
import subprocess

import pytest

from rig import LATEST, RELEASES, ROOT, git
from rig.mcp_servers import program, tool
from rig.setups import PLUGIN, group, lay_out


@pytest.fixture
def run(canary, releases):
    def run(*args):
        done = canary(*args, "--json", env={"CANARY_RELEASES": releases}, timeout=900)
        return done.returncode, json.loads(done.stdout)

    return run


def failures(report):
    return {(one["name"], one["release"]): one["failures"] for one in report["results"] if not one["passed"]}


@pytest.mark.long
def test_canary_passes_its_own_suite_on_three_releases(run, tmp_path):
    # Each run copies the plugin, and most files of a work tree are no part of it.
    unused = shutil.ignore_patterns(".git", ".*_cache", ".hypothesis", "__pycache__", "test", "docs", "bench")
    plugin = shutil.copytree(ROOT, tmp_path / "canary", ignore=unused)
    assert run("plugin-init", plugin)[1]["warnings"] == []
    status, report = run("plugin-suite", "--plugin", plugin, "--versions", *RELEASES)
    assert (status, failures(report)) == (0, {})
    assert {"skill-status", "skill-upgrade-check", "hook-postcompact"} <= {one["name"] for one in report["scenarios"]}


@pytest.mark.long
def test_each_scenario_passes_with_its_component_and_fails_without(run, tmp_path):
    hooks = PLUGIN["hooks/hooks.json"]["hooks"]
    healthy = group(matcher="Bash", if_="Bash(git push *)")  # it fires beside one that is broken below
    changes = {
        "commands/git/ship.md": "Claude $ARGUMENTS",  # a word that is in every request
        "hooks/hooks.json": {"hooks": {**hooks, "PreToolUse": [*hooks["PreToolUse"], healthy]}},
    }
    plugin = lay_out(tmp_path / "my plugin", {**PLUGIN, **changes})
    run("plugin-init", plugin)
    status, report = run("plugin-suite", "--plugin", plugin, "--last", 1)
    assert (status, failures(report), report["totalRuns"]) == (0, {}, 9)
    assert not (plugin / "written-by-a-hook").exists()

    # Only programs are removed, so the suite is not stale. Their hooks exit with 127 and with 2.
    for name in ("guard.sh", "server.sh", "lsp.py"):
        (plugin / name).unlink()
    status, report = run("plugin-suite", "--plugin", plugin, "--versions", LATEST)
    assert (status, report["firstIncompatibleVersion"]) == (1, LATEST)
    assert {name for name, _ in failures(report)} == {"hook-pretooluse", "hook-sessionend", "mcp-db", "lsp-abc"}

    empty = lay_out(tmp_path / "empty", {".claude-plugin/plugin.json": {"name": "demo"}})
    for name in ("command-git-ship", "skill-greet", "agent-reviewer", "hook-sessionend"):
        status, report = run("plugin-matrix", f".canary/plugins/demo/{name}.canary.yml", "--plugin", empty, "--last", 1)
        assert (status, report["incompatibleVersions"]) == (1, [LATEST]), name


def test_no_scenario_passes_with_a_plugin_that_does_not_load(run, tmp_path):
    lay_out(
        tmp_path, {".canary/plugin-smoke.canary.yml": {"version": 1, "name": "smoke", "prompt": "Go.", "script": []}}
    )
    broken = lay_out(tmp_path / "broken", {".claude-plugin/plugin.json": {"name": "demo", "version": []}})
    status, report = run("plugin-matrix", "--plugin", broken, "--versions", LATEST, "2.1.1", "--allow-incompatible")
    assert (status, report["incompatibleVersions"], report["unmeasuredVersions"]) == (3, [LATEST], ["2.1.1"])


def test_the_table_names_the_release_that_refuses_a_skill(canary, releases, tmp_path):
    canary("plugin-init", lay_out(tmp_path / "demo", {"skills/greet/SKILL.md": PLUGIN["skills/greet/SKILL.md"]}))
    scenario = ".canary/plugins/demo/skill-greet.canary.yml"
    selection = ("--from", "2.1.140", "--to", "2.1.141")
    done = canary("plugin-matrix", scenario, "--plugin", "demo", *selection, env={"CANARY_RELEASES": releases})
    assert done.returncode == 1
    assert "scenario     2.1.140  2.1.141  first failing\nskill-greet  pass     FAIL     2.1.141\n" in done.stdout


def test_a_marketplace_in_which_nothing_could_be_tested_is_never_excused(run, tmp_path):
    catalogue = {"name": "shop", "owner": {"name": "o"}, "plugins": [{"name": "gone", "source": "./gone"}]}
    lay_out(tmp_path / "shop", {".claude-plugin/marketplace.json": catalogue})
    assert run("plugin-suite", "--plugin", "shop", "--versions", LATEST, "--allow-incompatible")[0] == 1


@pytest.mark.long
def test_a_server_needs_no_tool_but_may_lose_none_and_a_hook_must_take_its_arguments(run, tmp_path):
    def server(**offer):
        command, *args = program(**offer)
        return {"command": command, "args": args}

    servers = {
        "prompts": server(capabilities={"prompts": {}}, tools=[], prompts=[{"name": "review"}]),
        "empty": server(tools=[]),
        "lossy": server(tools=[tool("find"), tool("many", {"ids[]": {"type": "string"}})]),
    }
    files = {
        ".mcp.json": {"mcpServers": servers},
        "hooks/hooks.json": {"hooks": {"PreToolUse": [group("python3 ${CLAUDE_PLUGIN_ROOT}/h.py --fast", "Bash")]}},
        "h.py": "import argparse\nargparse.ArgumentParser().parse_args()\n",
    }
    status, report = run("plugin-suite", "--plugin", lay_out(tmp_path / "demo", files), "--versions", LATEST)
    assert (status, {name for name, _ in failures(report)}) == (1, {"mcp-empty", "mcp-lossy", "hook-pretooluse"})


@pytest.mark.long
def test_a_scenario_of_ones_own_fails_with_a_plugin_that_is_plainly_broken(run, tmp_path):
    lay_out(tmp_path, {"s.canary.yml": {"version": 1, "name": "smoke", "prompt": "Go.", "script": []}})
    files = {
        ".claude-plugin/plugin.json": {"name": "demo", "commands": "./gone"},
        "hooks/hooks.json": {"hooks": {"SessionStart": [group("${CLAUDE_PLUGIN_ROOT}/gone.sh")]}},
    }
    _, report = run(
        "plugin-matrix", "s.canary.yml", "--plugin", lay_out(tmp_path / "demo", files), "--versions", LATEST
    )
    [found] = failures(report).values()
    assert [text.split(":")[0] for text in found] == ["claude plugin validate", "hook SessionStart"]


def only_hooks(run, tmp_path, hooks, files=None, release=LATEST):
    plugin = lay_out(tmp_path / "demo", {"hooks/hooks.json": {"hooks": hooks}, **(files or {})})
    return run("plugin-suite", "--plugin", plugin, "--versions", release)[1]


@pytest.mark.long
def test_an_async_hook_is_judged_by_its_end(run, tmp_path):
    def late(status, **handler):
        return [group(f"sleep 1; exit {status}", **{"async": True}, **handler)]

    def without_a_shell(status):
        return [group("sh", args=["-c", f"sleep 1; exit {status}"], **{"async": True})]

    hooks = {
        "Stop": late(1),
        "SessionEnd": late(1),
        "InstructionsLoaded": late(1),
        "PreToolUse": late(0, matcher="Bash", if_="Bash(git push *)"),
        "PostToolUse": [group("sleep 1; python3 ${CLAUDE_PLUGIN_ROOT}/gone.py", "Write", asyncRewake=True)],
        "SessionStart": [group("""echo '{"async": true}'; sleep 3""")],
        "PostToolBatch": without_a_shell(0),
        "SubagentStop": without_a_shell(1),
    }
    report = only_hooks(run, tmp_path, hooks)
    broken = {"stop", "sessionend", "instructionsloaded", "posttooluse", "subagentstop"}
    assert ({name.removeprefix("hook-") for name, _ in failures(report)}, report["warnings"]) == (broken, [])


@pytest.mark.long
def test_an_async_hook_that_does_not_end_is_named(run, tmp_path):
    report = only_hooks(run, tmp_path, {"Stop": [group("sleep 100", **{"async": True})]})
    assert (report["passed"], report["warnings"]) == (
        True,
        ["hook Stop had not ended after 15 s, so only its start is tested"],
    )


@pytest.mark.long
def test_a_hook_gets_a_repository_and_a_tool_that_is_offered(run, tmp_path):
    hooks = {
        "SessionStart": [group("git rev-parse --abbrev-ref HEAD")],
        "PreToolUse": [group("true", "Grep|Write"), group("false", "MultiEdit|NotebookEdit")],
        "PostToolUse": [group("true", "MultiEdit"), group("${CLAUDE_PLUGIN_ROOT}/gone.sh", "Grep")],
    }
    report = only_hooks(run, tmp_path, hooks)
    assert {name for name, _ in failures(report)} == {"hook-pretooluse-2", "hook-posttooluse-2"}
    assert [one["name"] for one in report["results"] if "tested" in one] == ["hook-posttooluse", "hook-posttooluse-2"]
    assert "offers no MultiEdit" in report["warnings"][0]
    assert any(line.split()[:3] == ["hook-posttooluse", "not", "tested"] for line in report["summaryLines"])


@pytest.mark.long
def test_scripts_that_are_missing_where_nothing_fails_over_it(run, tmp_path):
    root = "${CLAUDE_PLUGIN_ROOT}"
    front = json.dumps({"Stop": [group(f"{root}/gone.sh")]})
    files = {
        "commands/a.md": "---\nallowed-tools: Bash\n---\n"
        f"Status: !`bash {root}/gone.sh`, !`bash {root}/a.sh` and !`sh {root}/maybe.sh || true`",
        "skills/b/SKILL.md": f"---\ndescription: Greets\nhooks: {front}\n---\nSay hello.",
        "a.sh": f"source {root}/lib.sh\nexit 0\n",
    }
    hooks = {
        "Stop": [group(f"bash {root}/a.sh")],
        "UserPromptSubmit": [group("no-such-program; true")],
        "Notification": [group(f"node {root}/gone.js"), group(f"sh {tmp_path}/demo/a.sh")],
    }
    report = only_hooks(run, tmp_path, hooks, files)
    found = failures(report)
    assert sorted(text.split(": ")[1] for text in found.pop(("load", LATEST))) == [
        *("command a", "hook Notification", "hook Notification", "hook Stop of skill b"),
    ]
    assert list(found) == [("hook-stop", LATEST)]
    assert any("maybe.sh does not exist" in warning for warning in report["warnings"])
    assert "no-such-program" in report["warnings"][-1]


@pytest.mark.long
def test_stale_names_and_bad_syntax_are_found_and_a_hook_may_speak_once(run, tmp_path):
    root = "${CLAUDE_PLUGIN_ROOT}"

    def once(mark):
        return [group(f"""[ -f {mark} ] || echo '{{"systemMessage": "Hello"}}'; touch {mark}""")]

    hooks = {
        "SessionStart": once(f"{root}/seen"),
        "Stop": once(tmp_path / "seen"),
        "Notification": [group(f"python3 {root}/bad.py")],
    }
    files = {
        "hooks/hooks.json": {"hooks": hooks},
        "bad.py": "def (",
        "seen": "",
        ".gitignore": "seen",
        "commands/a.md": "---\ndescription: Starts\n---\n```!\nfalse\n```\nStart the form.",
        "skills/a/SKILL.md": "---\ndescription: Fills\n---\nRun `python3 scripts/fill.py`, and see src/form.py.",
        "skills/a/scripts/fill_form.py": "",
    }
    plugin = lay_out(tmp_path / "demo", files)
    git(plugin, "init")
    git(plugin, "add", "-A")
    _, report = run("plugin-suite", "--plugin", plugin, "--versions", LATEST)
    found = failures(report)
    assert {name for name, _ in found} == {"load", "skill-a"}
    syntax, namesake = found["load", LATEST]
    assert "bad.py: SyntaxError" in syntax and "both named demo:a" in namesake
    assert "skill a names what the plugin lacks: skills/a/scripts/fill.py" in report["warnings"]


@pytest.mark.long
@pytest.mark.parametrize(("matcher", "is_doubted"), [("Edit", True), ("Bash", False)])
def test_a_refusal_that_needs_no_plugin_is_doubted(run, tmp_path, matcher, is_doubted):
    def hooks(command):
        return {"hooks": {"PreToolUse": [group(command, "Bash")]}}

    scenario = {
        "version": 1,
        "name": "guard",
        "prompt": "Go.",
        "files": {".claude/settings.json": json.dumps(hooks("exit 2" if is_doubted else "true"))},
        "script": [{"tool": "Bash", "input": {"command": "pwd"}}],
        "expect": {"tool_calls": [{"tool": "Bash", "refused_by": "hook"}]},
    }
    own = {"hooks": {"PreToolUse": [group("exit 2", matcher)]}}
    lay_out(tmp_path, {"s.canary.yml": scenario, "demo/hooks/hooks.json": own})
    status, report = run("plugin-matrix", "s.canary.yml", "--plugin", "demo", "--versions", LATEST)
    assert (status, any("without the plugin too" in one for one in report["warnings"])) == (0, is_doubted)


def test_a_scenario_of_ones_own_fails_with_a_hook_that_claude_code_does_not_start(run, tmp_path):
    write = {"tool": "Bash", "input": {"command": "pwd"}}
    lay_out(tmp_path, {"s.canary.yml": {"version": 1, "name": "smoke", "prompt": "Go.", "script": [write]}})
    option = {"type": "string", "title": "Level", "description": "How loud", "default": "low"}
    hooks = {
        "SessionStart": [group("echo ${user_config.level}")],
        "UserPromptSubmit": [group("echo", args=["${user_config.level}"]), group("echo", args=["fine"])],
        "Stop": [group("echo", args=["${user_config.undeclared}"])],
        "PostToolUse": [group("no-such-program", args=[])],
    }
    files = {
        ".claude-plugin/plugin.json": {"name": "demo", "userConfig": {"level": option}},
        "hooks/hooks.json": {"hooks": hooks},
    }
    plugin = lay_out(tmp_path / "demo", files)
    _, report = run("plugin-matrix", "s.canary.yml", "--plugin", plugin, "--versions", LATEST)
    [found] = failures(report).values()
    assert [text.split(":")[0] for text in found] == ["hook SessionStart", "hook Stop", "hook PostToolUse"]
    [warning] = report["warnings"]
    assert warning.startswith("hook UserPromptSubmit did not start")
    assert '{"demo@inline": {"options": {"level": "VALUE"}}}' in warning


def test_a_scenario_of_ones_own_fails_with_a_server_or_an_async_hook_that_has_no_script(run, tmp_path):
    lay_out(tmp_path, {"s.canary.yml": {"version": 1, "name": "smoke", "prompt": "Go.", "script": []}})
    servers = {
        "lost": {"command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/gone.py"]},
        "shy": {"command": "sh", "args": ["-c", "echo No token >&2; exit 1"]},
    }
    hooks = {"Stop": [group("sleep 5; node ${CLAUDE_PLUGIN_ROOT}/gone.js", **{"async": True})]}
    plugin = lay_out(tmp_path / "demo", {".mcp.json": {"mcpServers": servers}, "hooks/hooks.json": {"hooks": hooks}})
    _, report = run("plugin-matrix", "s.canary.yml", "--plugin", plugin, "--versions", LATEST)
    [found] = failures(report).values()
    assert [text.split(": ")[1] for text in found] == ["hook Stop", "server lost"]
    assert any("shy did not connect" in warning for warning in report["warnings"])


@pytest.mark.long
def test_the_plugin_is_that_of_the_ref_and_else_the_folder(run, tmp_path):
    hooks = {"hooks": {"Stop": [group("${CLAUDE_PLUGIN_ROOT}/a.sh")]}}
    plugin = lay_out(tmp_path / "demo", {"hooks/hooks.json": hooks, "a.sh": "exit 0\n"})
    commit = "git init -q && git add demo && git -c user.name=a -c user.email=a@example.invalid commit -qm a"
    subprocess.run(f"{commit} && git tag v1", shell=True, cwd=tmp_path, check=True)
    (plugin / "a.sh").chmod(0o755)
    lay_out(plugin, {"commands/new.md": "Something new."})
    run("plugin-init", plugin)

    status, report = run("plugin-suite", "--plugin", plugin, "--versions", LATEST)
    untracked, mode = report["warnings"]
    assert (status, "commands/new.md" in untracked, "not in git: a.sh" in mode) == (0, True, True)
    status, report = run("plugin-suite", "--plugin", plugin, "--versions", LATEST, "--ref", "v1")
    assert (status, list(failures(report)), report["totalRuns"]) == (1, [("hook-stop", LATEST)], 2)
    assert len(report["pluginCommit"]) == 40


@pytest.mark.long
def test_hooks_that_end_well_and_do_not_work_are_doubted(run, tmp_path):
    command, *args = program(tools=[tool("find")])
    hooks = {
        "PreToolUse": [
            group("echo All >&2; exit 2", "Bash"),
            group("grep -q pwd || { echo Unlisted >&2; exit 2; }", "Bash"),
            group("echo Push >&2; exit 2", "Bash", if_="Bash(git push *)"),
            group("exit 2", "mcp__plugin_demo_db__drop"),
        ],
        "Stop": [group("echo Always >&2; exit 2"), group("""grep -q 'active":true' || exit 2""")],
        "SessionStart": [group("echo hook error: a >&2"), group("echo 0 errors, nothing failed >&2")],
    }
    report = only_hooks(run, tmp_path, hooks, {".mcp.json": {"db": {"command": command, "args": args}}})
    assert failures(report) == {}
    _, refusing, blocking, caught, unoffered = report["warnings"]
    assert "refused the harmless Bash(pwd)" in refusing and refusing.endswith("All")
    assert "stop_hook_active" in blocking
    assert caught.endswith("may not work: hook error: a")
    assert "names the tool drop, which the server db does not offer" in unoffered


@pytest.mark.long
def test_a_hook_is_also_given_the_calls_that_its_code_looks_for(run, tmp_path):
    start = "import json, sys\ngiven = json.load(sys.stdin)\n"
    guard = f'{start}if "rm -rf" in given["tool_input"]["command"]:\n    '
    files = {
        "sound.py": guard + "sys.exit(2)",
        "shape.py": guard + 'print(json.dumps({"permissionDecision": "deny"}))',
        "status.py": guard + 'sys.exit("Blocked: no")',
        "lint.py": f'{start}print("Reminder: test")\nif given["tool_input"]["file_path"].endswith(".py"): import nil',
        "context.md": "Be brief.",
        "name.py": guard + "sys.exit(undefined)",
        "talk.py": guard + 'print("Blocked: no")',
    }
    names = ("sound", "shape", "status", "name", "talk")
    guards = [group(f"python3 ${{CLAUDE_PLUGIN_ROOT}}/{name}.py", "Bash") for name in names]
    guards.append(group("jq -r .command 2>&- | grep -q 'rm -rf' && exit 2; exit 0", "Bash"))
    formatter = group("""case $(grep -o '"file_path":"[^"]*') in *.py) blakc;; esac; exit 0""", "Write")
    hooks = {
        "PreToolUse": guards,
        "PostToolUse": [group("python3 ${CLAUDE_PLUGIN_ROOT}/lint.py", "Write"), formatter],
        "SessionStart": [group("cat ${CLAUDE_PLUGIN_ROOT}/contxt.md; true")],
    }
    report = only_hooks(run, tmp_path, hooks, files)
    assert {name for name, _ in failures(report)} == {*(f"hook-pretooluse-{n}" for n in "2346"), "hook-sessionstart"}
    assert "said that it blocked a call, which went on" in str(report["warnings"])
    assert "did not find blakc" in str(report["warnings"])
    assert "No module named 'nil'" in str(report["warnings"])
    assert "not shown plain text" in str(report["warnings"])


def test_two_agents_of_one_name_are_named(run, tmp_path):
    agents = {f"agents/{n}.md": f"---\nname: reviewer\ndescription: Looks at part {n}\n---\nReview." for n in "ab"}
    report = only_hooks(run, tmp_path, {}, agents)
    assert "agents/a.md, agents/b.md are each named" in str(report)
