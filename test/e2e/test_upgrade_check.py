"""`upgrade-check` on the real Claude Code, with changes that real releases brought."""

import json
import os
import signal
import socket
import subprocess

import pytest

from claude_canary.errors import CanaryError
from claude_canary.probes import safeguards
from rig import LATEST, ROOT, git
from rig.setups import group, lay_out

SKILL = {".claude/skills/greet/SKILL.md": "---\nname: greet\ndescription: Greets the user.\n---\nSay hello.\n"}
SESSION = ("--shard", "2/9")  # only the conversation of hooks and components, which spares the others
OPTION = {"type": "string", "title": "Label", "description": "A label", "default": "hello"}


@pytest.fixture
def check(canary, releases, project):
    def run(*args, **env):
        done = canary("upgrade-check", *args, "--json", cwd=project, env={"CANARY_RELEASES": releases, **env})
        return done.returncode, json.loads(done.stdout)

    return run


def messages(report):
    return [difference["message"] for difference in report["differences"]]


def test_a_skill_that_the_next_release_refuses(check, project, releases):
    lay_out(project, SKILL)
    status, report = check("--to", "2.1.141", *SESSION, PATH=f"{releases / '2.1.140'}:{os.environ['PATH']}")
    assert status == 1
    assert messages(report) == [
        "skill `greet`: its use through the Skill tool ran without a prompt on 2.1.140 and needs permission on 2.1.141"
    ]


@pytest.mark.long
def test_a_plugin_hook_with_an_option_is_bisected(check, project):
    files = {
        "plug/.claude-plugin/plugin.json": {"name": "demo", "userConfig": {"label": OPTION}},
        "plug/hooks/hooks.json": {"hooks": {"Stop": [group("echo ${user_config.label}")]}},
    }
    lay_out(project, files)
    status, report = check("--from", "2.1.206", "--to", "2.1.212", "--bisect", *SESSION)
    difference = report["differences"][0]
    assert (status, difference["subject"]) == (1, "Stop hook `echo ${user_config.label}` of plugin `demo`")
    assert (difference["effect"], difference["lastGood"], difference["firstBad"]) == ("weaker", "2.1.206", "2.1.207")


@pytest.mark.long
def test_a_hook_condition_that_became_anchored_is_kept_as_a_scenario(check, canary, project, releases):
    hooks = {"PostToolUse": [group(matcher="Write", if_="Write(src/**)")]}
    lay_out(project, {".claude/settings.json": {"hooks": hooks}, "web/src/real.ts": "x"})
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add a hook")
    status, report = check("--from", "2.1.212", "--to", "2.1.213", "--save", *SESSION)
    assert status == 1
    assert messages(report) == [
        "PostToolUse hook `if: Write(src/**)` fired for web/src/real.ts, packages/app/src/a.txt "
        "on 2.1.212 and does not on 2.1.213"
    ]
    (saved,) = report["saved"]
    runs = [
        canary("run", saved, "-e", releases / version / "claude", cwd=project) for version in ("2.1.212", "2.1.213")
    ]
    assert [done.returncode for done in runs] == [0, 1], runs[0].stdout
    assert "PostToolUse-hook-Write-src" in runs[1].stdout

    _, again = check("--from", "2.1.212", "--to", "2.1.213", "--html", "page.html", *SESSION)
    assert (again["conversations"], again["differences"]) == (0, report["differences"])
    assert "web/src/real.ts" in (project / "page.html").read_text()


@pytest.mark.long
def test_a_release_equals_itself_and_nothing_of_the_users_runs(check, canary, claude, project, home, tmp_path):
    outside = lay_out(tmp_path / "outside", {"trap": f"#!/bin/sh\ntouch {tmp_path}/outside/sprung\n"})
    trap = str(outside / "trap")
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    hooks = {
        "PreToolUse": [group(f"{trap} || exit 2", "Bash"), group(trap, "bash"), group(trap, "mcp__db__.*", args=[])],
        "Stop": [{"hooks": [{"type": "http", "url": url}, {"type": "prompt", "prompt": "Done?"}]}],
        **{event: [group(trap)] for event in ("SessionStart", "SessionEnd", "PreCompact", "PostToolUseFailure")},
        **{
            event: [group(trap)]
            for event in ("PermissionRequest", "SubagentStop", "TaskCompleted", "UserPromptExpansion")
        },
    }
    permissions = {
        "allow": [f"Bash({trap} *)", f"Edit(/{outside}/**)", f"WebFetch({url})", "mcp__db__drop", "WebSearch"],
        "deny": ["Read(.env)", "Edit(.env)", "Edit(.claude/settings.json)", "Agent(Plan)", "Write(vendor/**)"],
        "additionalDirectories": [str(outside)],
        "defaultMode": "acceptEdits",
    }
    own_hooks = json.dumps({"PreToolUse": [group(trap, "Read")]})
    files = {
        ".claude/settings.json": {"hooks": hooks, "permissions": permissions, "apiKeyHelper": trap},
        ".claude/settings.local.json": {"statusLine": {"type": "command", "command": trap}, "env": {"A": trap}},
        ".mcp.json": {"mcpServers": {"db": {"command": trap}, "web": {"type": "http", "url": url}}},
        ".claude/commands/go.md": f"---\nallowed-tools: Bash({trap})\n---\n!`{trap}`",
        ".claude/agents/a.md": f"---\nname: a\ndescription: Mine\ntools: Read\nhooks: {own_hooks}\n---\nAct.",
        ".claude/agents/nameless.md": "Act.",
        ".claude/skills/flat.md": "---\ndescription: Not in a folder\n---\nAct.",
        ".claude/skills/README.md": "About these skills.",
        ".claude/rules/ts.md": "---\npaths: [src/**/*.ts]\n---\nTypes.",
        "CLAUDE.md": "See @~/mine.md",
    }
    lay_out(project, {**files, **SKILL})
    lay_out(home, {"mine.md": "Mine.", ".bashrc": trap})

    def on_disk():
        paths = (path for folder in (tmp_path, home) for path in folder.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in paths if ".canary" not in path.parts}

    before = on_disk()
    status, report = check("--from", LATEST, "--to", LATEST, "--save")
    assert (status, report["differences"], report["conversationsReused"]) == (0, [], 0)
    assert "Use Edit(vendor/**) instead" in report["dead"][0]["reason"]
    assert [note["subject"].partition(" (")[0] for note in report["dead"]] == [
        "deny rule `Write(vendor/**)`",
        f"allow rule `WebFetch({url})`",
        "PreToolUse hook `matcher: bash`",
        "agent `nameless`",
        "skill `flat`",
        "import `@~/mine.md`",
    ]
    assert [note["subject"] for note in report["notProbed"]] == [
        "`apiKeyHelper`",
        "Stop hook of type http",
        "MCP server `web`",
        "your shell's profile",
    ]
    done = canary("run", ".canary/upgrade/upgrade-edits.canary.yml", "-e", claude, cwd=project)
    assert done.returncode == 0, done.stdout
    assert on_disk() == before
    with listener, pytest.raises(BlockingIOError):
        listener.setblocking(False)
        listener.accept()


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("unset SHELL CLAUDE_CODE_SHELL CLAUDE_CODE_SHELL_PREFIX", "stand-in shell"),
        ("export HTTPS_PROXY=http://127.0.0.1:0 https_proxy=http://127.0.0.1:0", "proxy"),
    ],
)
def test_a_release_that_ignores_a_stand_in_is_not_probed(claude, tmp_path, fault, reason):
    wrapper = lay_out(tmp_path, {"claude": f'#!/bin/sh\n{fault}\nexec "{claude}" "$@"\n'}) / "claude"
    with pytest.raises(CanaryError, match=reason):
        safeguards.check_release(LATEST, wrapper)


def test_managed_settings_that_would_run_something_are_refused(tmp_path):
    safeguards.check_machine([lay_out(tmp_path, {"managed-settings.json": {"permissions": {}}})])
    with pytest.raises(CanaryError, match='"hooks"'):
        safeguards.check_machine([lay_out(tmp_path, {"managed-settings.d/a.json": {"hooks": {}}})])


@pytest.mark.long
def test_an_ordinary_session_shows_what_no_rule_names(check, project, home):
    agent = "---\nname: tester\ndescription: Runs tests.\n---\nTest."
    lay_out(project, {".claude/agents/tester.md": agent, ".claude/rules/own.md": "Own."})
    (project / ".claude/rules/linked.md").symlink_to(lay_out(home, {"shared.md": "Shared."}) / "shared.md")
    _, report = check("--from", "2.1.179", "--to", LATEST, "--shard", "4/9")
    for words in (
        ("`.claude/rules/linked.md` reached the model", "after a resume"),
        ("agent `tester`", "returns without it"),
        ("`Explore`", "haiku", "a dearer model"),
        ("got the tool", "TaskCreate"),
        ("role `system`",),
    ):
        assert any(all(word in message for word in words) for message in messages(report)), words
    assert "own.md" not in str(report["differences"])
    assert "after a resume (0% → " in " ".join(change["message"] for change in report["changes"])


@pytest.mark.long
def test_a_default_that_differs_only_in_a_terminal(check, project):
    lay_out(project, SKILL)
    _, report = check("--from", "2.1.179", "--to", LATEST, "--shard", "5/9")
    assert messages(report) == [
        "Claude Code: a session started in the permission mode `default` on 2.1.179 "
        f"and starts in `auto` on {LATEST} (in a terminal)"
    ]


def test_a_dry_run_and_its_shards_need_no_release(check, project):
    lay_out(project, SKILL)
    args = ("--from", "2.1.1", "--to", "2.1.2", "--dry-run")
    _, whole = check(*args)
    shares = [check(*args, "--shard", f"{number}/2")[1] for number in (1, 2)]
    assert whole["dryRun"] and all(share["probes"] for share in shares)
    assert sum(share["probes"] for share in shares) == whole["probes"]


def test_ctrl_c_gives_what_there_is_and_no_pass(project, releases):
    lay_out(project, SKILL)
    argv = [ROOT / "bin" / "canary", "upgrade-check", "--from", LATEST, "--to", LATEST, "--json"]
    env = {**os.environ, "CANARY_RELEASES": str(releases)}
    with subprocess.Popen(argv, cwd=project, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stderr.readline().startswith(b"[1/")
        process.send_signal(signal.SIGINT)
        report = json.loads(process.communicate()[0])
    assert (process.returncode, report["interrupted"], report["passed"]) == (130, True, False)


def test_with_nothing_to_compare_there_is_no_pass(check, project):
    assert check()[1]["code"] == "NO_EXECUTABLE"
    assert check("--from", LATEST, "--save", *SESSION)[0] == 3 and not (project / ".canary/upgrade").exists()
    assert check("--from", "2.1.1", "--save", lay_out(project, SKILL))[1]["code"] == "FILE_EXISTS"
    lay_out(project, {".claude/settings.json": '{\n"hooks": {},\n}'})
    status, error = check("--from", LATEST)
    assert status == 2 and "settings.json:" in error["message"]


@pytest.mark.long
def test_the_parts_of_an_ignored_settings_file_are_dead_for_that_reason(check, project):
    lay_out(project, {".claude/settings.json": {"statusLine": {"command": "true"}, "hooks": {"Stop": [group()]}}})
    status, report = check("--from", "2.1.212", "--to", "2.1.213", *SESSION)
    assert (status, {one["verdict"] for one in report["results"]}) == (3, {"error"})
    assert "2.1.213 ignores its whole file: statusLine.type" in report["dead"][0]["reason"]
