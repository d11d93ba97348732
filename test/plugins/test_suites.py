import json
import shutil

import pytest

from claude_canary.host.setup.plugin import discover_plugin
from claude_canary.plugins import generator, loading, marketplaces, suites
from claude_canary.probes import stand_ins
from claude_canary.report import Check
from rig import LATEST
from rig.setups import PLUGIN, group, lay_out

DRY_RUN = ("plugin-suite", "--plugin", "my plugin", "--versions", "2.1.1", "2.1.2", "--dry-run")


@pytest.fixture
def suite(canary, tmp_path):
    lay_out(tmp_path / "my plugin", PLUGIN)
    assert canary("plugin-init", "my plugin").returncode == 0
    return tmp_path / ".canary/plugins/demo"


def test_a_scenario_for_each_component_and_a_budget_of_runs(canary, suite):
    assert sorted(path.name.partition(".")[0] for path in suite.glob("*.yml")) == [
        *("agent-reviewer", "command-git-ship", "hook-pretooluse", "hook-sessionend"),
        *("load", "lsp-abc", "mcp-db", "skill-greet"),
    ]
    assert json.loads((suite / "discovery.json").read_text())["monitors"][0]["name"] == "tail"
    shutil.copy(suite / "load.canary.yml", suite / "mine.canary.yaml")
    assert json.loads(canary(*DRY_RUN, "--json").stdout)["runs"] == 18
    done = canary(*DRY_RUN, "--max-runs", 17)
    assert done.returncode == 2 and "18 runs" in done.stderr


def test_a_scenario_in_the_suites_folder_that_does_not_run_is_named(suite, tmp_path):
    shutil.copy(suite / "load.canary.yml", suite / "guard.yml")
    (suite / "data.yml").write_text("a: 1")
    generated = generator.generate(discover_plugin(tmp_path / "my plugin"))
    [warning] = suites.not_run(suite, suites.load(generated, suite, of_another_commit=False))
    assert warning.endswith("guard.yml did not run; end its name with .canary.yml")


def test_a_scenario_of_ones_own_needs_no_saved_suite(canary, tmp_path):
    lay_out(tmp_path / "my plugin", PLUGIN)
    lay_out(
        tmp_path, {".canary/plugins/demo/a.canary.yml": "version: 1\nname: a\nprompt: Hi.\nscript: []\ntags: [plugin]"}
    )
    assert json.loads(canary(*DRY_RUN, "--json").stdout)["runs"] == 18


def test_the_default_releases_give_way_to_the_budget(canary, suite, releases):
    done = canary(*DRY_RUN[:3], "--dry-run", "--max-runs", 17, "--json", env={"CANARY_RELEASES": releases})
    report = json.loads(done.stdout)
    assert (report["runs"], report["versions"][-1]) == (16, LATEST)


def test_a_stale_or_incomplete_suite_is_refused_until_it_is_written_anew(canary, suite, tmp_path):
    lay_out(tmp_path / "my plugin", {"commands/new.md": "New.", "skills/greet/SKILL.md": "Wave."})
    (tmp_path / "my plugin/.lsp.json").unlink()
    (suite / "mcp-db.canary.yml").rename(suite / "mine.canary.yml")
    done = canary(*DRY_RUN)
    assert done.returncode == 2
    for fault in (
        "new in the plugin: command-new",
        "no longer in the plugin: lsp-abc",
        "changed in the plugin: skill-greet",
        "missing: mcp-db",
    ):
        assert fault in done.stderr
    assert "--force" in canary("plugin-init", "my plugin").stderr
    assert canary("plugin-init", "my plugin", "--force").returncode == canary(*DRY_RUN).returncode == 0
    assert (suite / "mine.canary.yml").exists() and not (suite / "lsp-abc.canary.yml").exists()


def test_a_suite_of_the_earlier_tool_is_refused_and_can_be_replaced(canary, suite):
    lay_out(suite, {".claude-canary-plugin-init": "Generated.\n", "hook-old.canary.yml": ""})
    assert "claude-code-canary" in canary(*DRY_RUN).stderr
    assert canary("plugin-init", "my plugin", "-f").returncode == 0 and not (suite / "hook-old.canary.yml").exists()


def test_nothing_is_written_over_others_files_or_through_links(canary, suite, tmp_path):
    precious = lay_out(tmp_path / "precious", {"load.canary.yml": "mine"}) / "load.canary.yml"
    assert "not generated" in canary("plugin-init", "my plugin", "-f", "-o", "precious").stderr
    (tmp_path / "link").symlink_to("precious")
    assert "symbolic link" in canary("plugin-init", "my plugin", "-f", "-o", "link/below").stderr
    (suite / "load.canary.yml").unlink()
    (suite / "load.canary.yml").symlink_to(precious)
    assert canary("plugin-init", "my plugin", "-f").returncode == 0
    (tmp_path / "my plugin/commands/leak.md").symlink_to(precious)
    assert "leads out of the plugin" in canary("plugin-init", "my plugin", "-f").stderr
    assert [path.read_text() for path in precious.parent.iterdir()] == ["mine"]


def test_a_text_that_its_description_repeats_has_a_scenario_that_an_older_suite_may_lack(tmp_path):
    files = {"commands/a.md": "---\ndescription: Deploy it\n---\nDeploy $ARGUMENTS"}
    plugin = discover_plugin(lay_out(tmp_path / "p", files))
    suite = generator.generate(plugin)
    older = suite._replace(scenarios={"load.canary.yml": suite.scenarios["load.canary.yml"]})
    suites.write(plugin, older, tmp_path / "saved", force=False)
    _, command = suites.load(suite, tmp_path / "saved", of_another_commit=False)
    assert command.expect.request_contains == ("Deploy", "<command-name>/p:a<")


def test_a_component_with_no_scenario_is_named(canary, tmp_path):
    lay_out(tmp_path / "p", {"hooks/hooks.json": {"hooks": {"Notification": [group()]}}, "commands/a.md": "$ARGUMENTS"})
    assert json.loads(canary("plugin-init", "p", "--json").stdout)["warnings"] == [
        "no scenario for command a: it has no text of its own to look for",
        "no scenario for hook Notification: the event needs a terminal",
    ]


def test_a_dry_run_names_what_a_subfolder_loses_if_the_project_applies(canary, project):
    own = "version: 1\nname: own\nprompt: Hi.\nscript: []\n"
    lay_out(project, {"web/CLAUDE.md": "Be brief.", "web/own.yml": own})
    lay_out(project / "web/my plugin", PLUGIN)
    assert "web/CLAUDE.md" not in canary(*DRY_RUN, cwd=project / "web").stdout
    done = canary("plugin-matrix", "own.yml", *DRY_RUN[1:], cwd=project / "web")
    assert "left out: web/CLAUDE.md" in done.stdout


def test_a_scenario_in_a_subfolder_of_the_suite_is_run(canary, suite):
    lay_out(suite, {"more/mine.canary.yml": (suite / "load.canary.yml").read_text()})
    assert json.loads(canary(*DRY_RUN, "--json").stdout)["runs"] == 18


def test_a_marketplace_says_what_it_leaves_out_and_needs_something_to_test(canary, tmp_path):
    def dry_run(*plugins):
        catalogue = {"name": "shop", "owner": {"name": "o"}, "plugins": plugins}
        lay_out(tmp_path / "my plugin", {".claude-plugin/marketplace.json": catalogue, "a/commands/a.md": "Go."})
        return canary(*DRY_RUN)

    far = {"name": "far", "source": {"source": "github", "repo": "example/far"}}
    assert dry_run(far).returncode == 3
    assert (
        "Not tested: 1 plugin that shop fetches from elsewhere: far"
        in dry_run(far, {"name": "a", "source": "./a"}).stdout
    )


@pytest.mark.parametrize(
    ("second", "broken", "doubted"),
    [
        ({"name": "b"}, ["b"], []),
        ({"name": "old"}, [], ["old"]),
        ({"name": "b", "commands": ["./more.md"]}, [], []),
    ],
)
def test_two_entries_with_one_source(tmp_path, second, broken, doubted):
    entries = [{"name": "a", "source": "./a"}, {**second, "source": "./a"}]
    files = dict.fromkeys(("a/commands/a.md", "a/more.md", "b/commands/b.md"), "Go.")
    lay_out(tmp_path, {".claude-plugin/marketplace.json": {"name": "shop", "plugins": entries}, **files})
    stock = marketplaces.stock_of(tmp_path, None)
    assert list(stock.broken) == broken
    assert [doubt.split(":")[0] for doubt in stock.doubts] == doubted


@pytest.mark.parametrize(
    ("inner", "source", "outcome"),
    [
        ("", "./plugins/demo", [Check]),
        ("", "./docs", [Check]),
        ("plugins/demo", "./", [Check]),
        ("plugins/demo", "./demo", [Check]),
        ("", "./built", [str]),
        ("", "./", []),
        ("", {"source": "github", "repo": "example/demo"}, []),
    ],
)
def test_the_entry_of_a_plugin_must_lead_to_it(tmp_path, inner, source, outcome):
    catalogue = {"name": "shop", "plugins": [{"name": "demo", "source": source}]}
    lay_out(tmp_path, {".claude-plugin/marketplace.json": catalogue, "docs/a.md": "", "built/commands/a.md": "Go."})
    plugin = discover_plugin(lay_out(tmp_path / inner, {".claude-plugin/plugin.json": {"name": "demo"}}))
    assert list(map(type, loading.of_its_entry(plugin))) == outcome


def test_a_skill_at_the_top_of_a_plugin_is_invoked_by_its_own_name(canary, tmp_path):
    skill = "---\nname: greet\ndescription: Greets.\n---\nSay hello."
    lay_out(tmp_path / "p", {".claude-plugin/plugin.json": {"name": "demo"}, "SKILL.md": skill})
    canary("plugin-init", "p", "-o", "suite")
    assert "demo:greet" in (tmp_path / "suite/skill-p.canary.yml").read_text()


def test_a_ref_that_would_change_nothing_is_refused(canary, project):
    lay_out(project / "my plugin", PLUGIN)
    done = canary(*DRY_RUN, "--ref", "HEAD~0", cwd=project)
    assert (done.returncode, "--ref would change nothing" in done.stderr) == (2, True)
    lay_out(project, {"own.yml": "version: 1\nname: own\nprompt: Hi.\nscript: []\n"})
    assert canary("plugin-matrix", "own.yml", *DRY_RUN[1:], "--ref", "HEAD~0", cwd=project).returncode == 0


def test_the_suite_of_an_earlier_name_is_named_unless_another_plugin_has_it(suite, tmp_path, monkeypatch):
    def left_behind(folder):
        plugin = discover_plugin(lay_out(tmp_path / folder, {**PLUGIN, ".claude-plugin/plugin.json": {"name": "new"}}))
        return list(suites.left_behind(plugin, generator.generate(plugin), suite.with_name("new")))

    monkeypatch.chdir(tmp_path)
    assert left_behind("twin") == []
    [warning] = left_behind("my plugin")
    assert ".canary/plugins/demo did not run" in warning


@pytest.mark.parametrize("inline", ["!`make`", "```!\nmake\n```"])
def test_an_inline_command_goes_to_the_stand_in_shell(tmp_path, inline):
    plugin = discover_plugin(lay_out(tmp_path / "demo", {"commands/a.md": f"Report on this.\n{inline}"}))
    assert stand_ins.SHELL in generator.generate(plugin).scenarios["command-a.canary.yml"].files
