import pytest

from claude_canary.host.setup.plugin import discover_plugin
from claude_canary.plugins import extras, marketplaces, named_files
from rig.setups import lay_out

MANIFEST = ".claude-plugin/plugin.json"
CATALOGUE = ".claude-plugin/marketplace.json"
ENTRIES = [{"name": "demo", "source": "./plugins/demo"}, {"name": "base", "source": {"source": "github"}}]


def plugin_with(tmp_path, files):
    lay_out(tmp_path, {CATALOGUE: {"name": "shop", "plugins": ENTRIES}})
    usual = {MANIFEST: {"name": "demo"}, "agents/a.md": "---\nname: reviewer\n---\nRun `tool`."}
    return discover_plugin(lay_out(tmp_path / "plugins/demo", {**usual, **files}))


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"settings.json": {"agent": "reviewr"}}, ["fail"]),
        ({"settings.json": {"agent": "demo:reviewer"}}, []),
        ({"settings.json": {"agent": "claude"}}, []),
        ({"settings.json": {"agent": "base:reviewr"}}, ["warning"]),
        ({"output-styles/a.md": "---\nforce_for_plugin: true\n---\nA"}, ["fail"]),
        ({"output-styles/a.md": "---\nforce-for-plugin: true\n---\nA"}, []),
        ({"bin/tool": "echo a"}, ["fail"]),
        ({"commands/a.md": "Follow @templates/t.md.", "templates/t.md": ""}, ["warning"]),
        ({"commands/a.md": "Follow @docs/t.md and @README.md", "README.md": ""}, []),
        ({"bin/tool": "#!/bin/sh\n", "bin/library": "a=1"}, []),
        ({MANIFEST: {"name": "demo", "dependencies": ["nosuch"]}}, ["fail"]),
        ({MANIFEST: {"name": "demo", "dependencies": ["base", "a@other"]}}, ["warning"]),
    ],
)
def test_a_part_with_no_scenario(tmp_path, files, said):
    remarks = extras.remarks(plugin_with(tmp_path, files))
    assert [getattr(one, "verdict", "warning") for one in remarks] == said


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Run `{}`", ["fail"]),
        ("```bash\n{} now\n```", ["warning"]),
        ("Run `bash {}`", []),
        ("```bash\nbash \\\n  {}\n```", []),
        ("After chmod +x, run `{}`", []),
    ],
)
def test_a_script_that_a_text_starts_must_be_executable(tmp_path, text, said):
    files = {"commands/a.md": text.format("${CLAUDE_PLUGIN_ROOT}/go.sh"), "go.sh": "#!/bin/sh\n"}
    plugin = plugin_with(tmp_path, files)
    assert list(extras.remarks(plugin)) == []
    (plugin.root / "go.sh").chmod(0o644)
    assert [getattr(one, "verdict", "warning") for one in extras.remarks(plugin)] == said


def test_a_plugin_beside_the_listed_ones_is_named(tmp_path):
    plugin_with(tmp_path, {})
    lay_out(tmp_path / "plugins/draft", {MANIFEST: {"name": "draft"}})
    [doubt] = marketplaces.stock_of(tmp_path, None).doubts
    assert doubt.endswith(": plugins/draft")


def test_a_missing_file_is_a_slip_only_for_one_of_its_kind(tmp_path):
    plugin = plugin_with(tmp_path, {"format.sh": "", "config.js": ""})
    assert [named_files.meant_file(plugin, name) for name in ("formt.sh", "config.mjs")] == ["format.sh", None]
