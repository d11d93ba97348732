"""Which setup applies in a subfolder or a work tree."""

import json
import subprocess

import pytest

from claude_canary.host import sandbox
from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Script
from claude_canary.host.setup.discovery import current_setup
from claude_canary.mcp.configured import configured_servers
from claude_canary.upgrade.check import _plan
from rig import git
from rig.setups import group, lay_out


def parts(name, log):
    def settings(scope):
        return {"hooks": {"SessionStart": [group(f"echo {name}-{scope} >> {log}")]}}

    return {
        ".claude/settings.json": settings("shared"),
        ".claude/settings.local.json": settings("local"),
        f".claude/agents/own-{name}.md": f"---\nname: own-{name}\ndescription: d\n---\nGo.\n",
        ".mcp.json": {"mcpServers": {name: {"command": "false"}}},
    }


@pytest.fixture
def app(home):
    top = lay_out(home / "up" / "app", {"web/a": ""})
    git(top, "init", "-q")
    git(top, "commit", "-q", "--allow-empty", "-m", "Start")
    git(top, "worktree", "add", "-q", "../tree")
    for folder in (top.parent, top, top / "pkg"):
        lay_out(folder, parts(folder.name, home / "log"))
    offered = {"name": "m", "owner": {"name": "a"}, "plugins": [{"name": "demo", "source": "./p"}]}
    for folder in ("m/p", "stale"):
        hooks = {"SessionStart": [group(f"echo {folder} >> {home}/log")]}
        lay_out(home / folder, {".claude-plugin/plugin.json": {"name": "demo", "hooks": hooks}})
    source = {"source": "directory", "path": str(home / "m")}
    noted = {"source": source, "installLocation": source["path"], "lastUpdated": "2026-01-01T00:00:00Z"}
    installed = [{"scope": "user", "installPath": str(home / "stale"), "version": "1"}]
    state = {"hasTrustDialogAccepted": True, "mcpServers": {"noted": {"command": "false"}}}
    files = {
        "m/.claude-plugin/marketplace.json": offered,
        ".claude/settings.json": {"enabledPlugins": {"demo@m": True}},
        ".claude/plugins/known_marketplaces.json": {"m": noted},
        ".claude/plugins/installed_plugins.json": {"version": 2, "plugins": {"demo@m": installed}},
        ".claude.json": {"projects": {str(top): state}},
    }
    lay_out(home, files)
    return top


@pytest.mark.parametrize("start", ["web", "pkg", "../tree"])
def test_the_setup_is_the_one_that_claude_code_loads(app, home, claude, monkeypatch, start):
    (app / start / ".claude").mkdir(exist_ok=True)
    monkeypatch.chdir(app / start)
    setup = current_setup()
    surfaces = [one.surface for one in (*setup.scopes, *setup.plugins)]
    with ScriptedModel(Script()) as model:
        argv = [claude, "-p", "go", "--output-format", "stream-json", "--verbose"]
        env = sandbox.environment(home, model.url)
        done = subprocess.run(argv, env=env, input="", capture_output=True, text=True, timeout=60)
    (init,) = [one for one in map(json.loads, done.stdout.splitlines()) if one.get("subtype") == "init"]

    hooks = {hook.command_line.split()[1] for one in surfaces for hook in one.hooks}
    assert hooks == set((home / "log").read_text().split()) >= {"app-local", "m/p"}
    assert {one.name for one in configured_servers().contracts} == {one["name"] for one in init["mcp_servers"]}
    assert set(setup.invocable("agent")) == {name for name in init["agents"] if name.startswith("own-")}


def test_the_replica_has_what_is_inherited_and_names_what_is_left_out(app, monkeypatch):
    lay_out(app, {"web/a1/b/c/.claude-plugin/plugin.json": {"name": "deep"}})
    lay_out(app / "web", {".claude/settings.local.json": {"permissions": {"deny": ["Bash(sudo:*)"]}}})
    monkeypatch.chdir(app / "web")
    plan = _plan(())
    assert ".claude/agents/own-app.md" in plan.replica.files
    assert json.loads(plan.replica.files[".claude/settings.local.json"]).keys() == {"hooks", "permissions"}
    left_out = {note.subject.file for note in plan.not_probed}
    assert {"a1/b/c", "~/up/app/.claude/settings.json"} <= left_out


def test_only_a_trusted_project_sets_variables_of_the_users_servers(app, home, monkeypatch):
    lay_out(app, {".claude/settings.json": {"env": {"TOOLS": "none"}}})
    monkeypatch.chdir(app)
    for is_trusted, wanted in ((True, {"up", "app", "mine"}), (False, {"up", "app"})):
        projects = {str(app): {"hasTrustDialogAccepted": is_trusted}}
        lay_out(home, {".claude.json": {"mcpServers": {"mine": {"command": "false"}}, "projects": projects}})
        assert {one.name for one in configured_servers().contracts if "TOOLS" in one.target.env} == wanted


def test_a_plain_subfolder_stands_for_the_top_and_says_so(app, monkeypatch):
    monkeypatch.chdir(app / "web")
    assert current_setup().project == app
    assert "in this subfolder" in "".join(configured_servers().warnings)
    assert "a session in the working folder" in {note.subject.name for note in _plan(()).not_probed}
