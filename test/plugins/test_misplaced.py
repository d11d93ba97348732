import json

import pytest

from claude_canary.host.setup.plugin import discover_plugin
from claude_canary.plugins import misplaced
from rig.setups import PLUGIN, group, lay_out

MANIFEST = ".claude-plugin/plugin.json"
SKILL = "---\ndescription: Greets.\n---\nSay hello."


def remarks(folder, files):
    plugin = discover_plugin(lay_out(folder, {MANIFEST: {"name": "demo"}, **files}))
    return [check.actual for check in misplaced.checks(plugin)], list(misplaced.doubts(plugin))


@pytest.mark.parametrize(
    ("files", "fix"),
    [
        ({".claude-plugin/commands/a.md": "Go."}, "move it to commands/"),
        ({".claude/skills/a/SKILL.md": SKILL}, "move it to skills/"),
        ({"skills/a/skill.md": SKILL}, "name it SKILL.md"),
        ({"hooks/hooks.json": {"hooks": {"preToolUse": [group()]}}}, "spell it PreToolUse"),
        ({MANIFEST: {"name": "demo", "mcpServer": {"a": {"command": "a"}}}}, 'spell it "mcpServers"'),
        ({MANIFEST: {"name": "demo", "lsp_servers": "./a.json"}}, 'spell it "lspServers"'),
        ({"hooks/hooks.json": f'{{"hooks": {{"Stop": [{json.dumps(group())}], "Stop": []}}}}'}, "merge them"),
        ({".mcp.json": '{"mcpServers": {"a": {"command": "a"}, "a": {"command": "b"}}}'}, "merge them"),
    ],
)
def test_what_is_certainly_lost_fails(tmp_path, files, fix):
    [failure], doubts = remarks(tmp_path, files)
    assert fix in failure
    assert not doubts


@pytest.mark.parametrize(
    "files",
    [
        {"skills/a.md": SKILL},
        {"command/a.md": "Go."},
        {"agent/a.md": SKILL},
        {"skill/a/SKILL.md": SKILL},
        {"skills/group/a/SKILL.md": SKILL},
        {"hooks.json": {"hooks": {"Stop": [group()]}}},
        {"hooks/stop.json": {"hooks": {"Stop": [group()]}}},
        {"mcp.json": {"mcpServers": {}}},
    ],
)
def test_what_may_be_lost_is_named_and_fails_if_there_is_nothing_else(tmp_path, files):
    failures, [doubt] = remarks(tmp_path / "more", {**files, "commands/b.md": "Go."})
    assert "is not loaded" in doubt
    assert not failures
    [failure], doubts = remarks(tmp_path / "alone", files)
    assert "move it to" in failure
    assert not doubts


@pytest.mark.parametrize("key", ["commands", "agents"])
def test_what_the_manifest_leaves_out_is_named(tmp_path, key):
    manifest = {"name": "demo", key: ["./extra/x.md", f"./{key}/listed.md"]}
    files = dict.fromkeys(["extra/x.md", f"{key}/listed.md", f"{key}/lost.md", f"{key}/README.md"], SKILL)
    failures, [doubt] = remarks(tmp_path, {MANIFEST: manifest, **files})
    assert doubt.endswith(f"takes the place of {key}/: {key}/lost.md")
    assert not failures


def test_a_plugin_with_nothing_to_test_says_so(tmp_path):
    failures, [doubt] = remarks(tmp_path, {"output-styles/a.md": "Be brief."})
    assert "only its loading" in doubt
    assert not failures


@pytest.mark.parametrize(
    "files",
    [
        PLUGIN,
        {"commands/a.md": "Go.", "command/a.md": "For another program.", "agent/README.md": "Source."},
        {MANIFEST: {"name": "demo", "commands": "./.claude-plugin/commands"}, ".claude-plugin/commands/a.md": "Go."},
        {"hooks/hooks.json": {"hooks": {"preToolUse": [group()], "PreToolUse": [group()]}}},
    ],
)
def test_a_sound_plugin_has_no_remark(tmp_path, files):
    assert remarks(tmp_path, files) == ([], [])
