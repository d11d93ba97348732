import pytest

from claude_canary.errors import CanaryError
from claude_canary.host.setup import front_matter, project
from claude_canary.host.setup.discovery import discover_setup
from claude_canary.host.setup.plugin import discover_plugin
from rig.setups import PLUGIN, group, lay_out


def names(components):
    return [component.name for component in components]


def test_default_folders(tmp_path):
    plugin = discover_plugin(lay_out(tmp_path, PLUGIN))
    assert names(plugin.documents) == ["git:ship", "reviewer", "greet"]
    assert [(hook.event, hook.condition) for hook in plugin.hooks] == [
        ("PreToolUse", "Bash(git push *)"),
        ("SessionEnd", ""),
    ]
    assert names([*plugin.mcp_servers, *plugin.lsp_servers, *plugin.monitors]) == ["db", "abc", "tail"]
    assert (plugin.dependencies, plugin.warnings) == (("absent",), ())


def test_the_manifest_replaces_commands_and_adds_to_the_rest(tmp_path):
    manifest = {
        "name": "demo",
        "commands": {"hi": {"content": "Say hi."}, "bye": {"source": "./more/bye.md"}},
        "agents": ["./gone.md", "../outside.md"],
        "skills": "./more",
        "hooks": ["./hooks/hooks.json", {"Stop": [group()]}],
        "mcpServers": {"web": {"type": "http", "url": "https://example.invalid"}},
    }
    more = {".claude-plugin/plugin.json": manifest, "more/bye.md": "Bye.", "more/extra/SKILL.md": "Extra."}
    plugin = discover_plugin(lay_out(tmp_path, {**PLUGIN, **more}))
    assert names(plugin.documents) == ["hi", "bye", "greet", "extra"]
    assert [hook.event for hook in plugin.hooks] == ["PreToolUse", "SessionEnd", "Stop"]
    assert names(plugin.mcp_servers) == ["db", "web"]
    assert [warning.rpartition("which ")[2] for warning in plugin.warnings] == [
        "does not exist",
        "is outside the plugin",
    ]


def test_a_plugin_needs_no_manifest_but_needs_something(tmp_path):
    assert discover_plugin(lay_out(tmp_path / "bare", {"commands/a.md": "A."})).name == "bare"
    with pytest.raises(CanaryError, match="is not a plugin"):
        discover_plugin(tmp_path)
    with pytest.raises(CanaryError, match=r"plugin.json:2"):
        discover_plugin(lay_out(tmp_path, {".claude-plugin/plugin.json": '{\n"name" "x"}'}))


def test_front_matter_that_is_not_yaml_and_a_file_from_windows(tmp_path):
    text = "\ufeff---\nname: rev\ndescription: Use it. Example: this\n<example>\nuser: hi\ntools: [Read]\n---\nBody.\n"
    (agent,) = discover_plugin(lay_out(tmp_path, {"agents/a.md": text.replace("\n", "\r\n")})).documents
    assert (agent.name, agent.front["tools"], agent.body) == ("rev", ["Read"], "Body.\n")
    assert agent.front["description"].startswith("Use it. Example: this")


def test_keeping_drops_a_key_however_it_is_spelt():
    text = '---\nname: a\n"hooks":\n  Stop: []\npaths:\n- x\n? mcpServers\n: {}\n---\n'
    assert front_matter.keeping(text, ["name", "paths"]) == "---\nname: a\npaths:\n- x\n---\n"


def test_broken_parts_are_warnings_and_a_loop_of_links_ends(tmp_path):
    lay_out(
        tmp_path,
        {"hooks/hooks.json": {"hooks": {"Stop": [{"command": "x"}]}}, ".mcp.json": "{\n,", "commands/a.md": ""},
    )
    (tmp_path / "commands/loop").symlink_to(".")
    plugin = discover_plugin(tmp_path)
    assert names(plugin.documents) == ["a"]
    assert 'has no "hooks" list' in plugin.warnings[0] and ".mcp.json:2: not valid JSON" in plugin.warnings[1]


def test_a_setup_has_three_scopes_and_the_plugins_that_are_enabled(home, tmp_path):
    folder = lay_out(tmp_path / "work", {".claude/settings.local.json": {"enabledPlugins": {"off@m": False}}})
    lay_out(
        folder,
        {"plugins/own/.claude-plugin/plugin.json": {"name": "own"}, ".mcp.json": {"mcpServers": {"b": {"url": "u"}}}},
    )
    installed = [{"installPath": str(lay_out(tmp_path / "1.0", PLUGIN))}]
    files = {
        ".claude/settings.json": {"enabledPlugins": dict.fromkeys(["demo@m", "off@m", "gone@m"], True)},
        ".claude/plugins/installed_plugins.json": {"plugins": {"demo@m": installed, "off@m": installed}},
        ".claude.json": {
            "mcpServers": {"a": {"url": "u"}},
            "projects": {str(folder): {"mcpServers": {"c": {"url": "u"}}}},
        },
    }
    setup = discover_setup(folder, lay_out(home, files) / ".claude", found_folders=project.plugin_folders(folder))
    assert [names(scope.surface.mcp_servers) for scope in setup.scopes] == [["a"], ["b"], ["c"]]
    assert [plugin.id for plugin in setup.plugins] == ["own@inline", "demo@m"]
    assert [warning.partition(": ")[2] for warning in setup.warnings] == [
        "the plugin gone@m is enabled, but not installed"
    ]
