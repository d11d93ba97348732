from pathlib import Path

import pytest

from claude_canary.errors import CanaryError
from claude_canary.suites.selection import Filters, parse_shard, select
from claude_canary.suites.suite_file import DEFAULT_PATH, load_suite
from rig import git
from rig.scenarios import write_scenario
from rig.suites import write_suite


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def names(members):
    return [member.scenario.name for member in members]


def test_entries_and_scenarios_unite_their_tags_and_paths(tmp_path):
    entry = {"path": "./.canary/B*.yml", "tags": ["entry"], "affects": ["docs/**"], "always": True}
    scenarios = {"a": {}, "B": {"tags": ["own"], "affects": ["src/**"]}, "c": {}, "old": {}}
    path = write_suite(tmp_path, scenarios, tags=["all"], exclude=["**/old.*"], include=["**/*.yml"], scenarios=[entry])
    write_scenario(tmp_path / "node_modules" / "theirs.yml")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    members = load_suite(DEFAULT_PATH).members
    assert names(members) == ["a", "B", "c"]
    assert members[1][2:5] == (("all", "entry", "own"), ("docs/**", "src/**"), True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scenarios:\n  - path: a.yml\n  - path: gone.yml", 's.yml:5: "gone.yml" matches no file'),
        ("include: [a.yml, moved/*.yml]", 's.yml:3: "moved/*.yml" matches no file'),
        ("include: [a.yml]\nexclude: ['**']", "s.yml:4: every scenario of the suite is excluded"),
        ("tags: [a]", "names no scenario"),
        ("include: [a.yml]\nfailfast: true", 's.yml:4: unknown key "failfast"; did you mean "fail_fast"?'),
        ("include: [a.yml]\nconcurrency: 0", "from 1 to 32"),
        ("include: [broken.yml]", 'broken.yml:1: missing key "name"'),
        ("prompt: Go.", "this is a scenario, not a suite"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(tmp_path, text, message):
    write_scenario(tmp_path / "a.yml")
    Path("broken.yml").write_text("version: 1")
    Path("s.yml").write_text(f"version: 1\nname: s\n{text}\n")
    with pytest.raises(CanaryError) as caught:
        load_suite(Path("s.yml"))
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        (Filters(tag="fast"), ["api", "docs"]),
        (Filters(changed=["README.md"]), ["always", "general"]),
        (Filters(changed=["src/api/é.py"]), ["always", "api", "general"]),
        (Filters(changed=[".canary/docs.canary.yml"]), ["always", "docs", "general"]),
        (Filters(changed=[".canary/release.suite.yml"]), ["always", "api", "docs", "general"]),
        (Filters(tag="fast", changed=["README.md"]), []),
        (Filters(tag="fast", shard=parse_shard("2/2")), ["docs"]),
    ],
)
def test_selection(tmp_path, filters, expected):
    scenarios = {
        "api": {"tags": ["fast"], "affects": ["src/api/**"]},
        "docs": {"tags": ["fast"], "affects": ["docs/**"]},
        "always": {"affects": ["other/**"], "always_run": True},
        "general": {},
    }
    selection = select(load_suite(write_suite(tmp_path, scenarios)), filters)
    assert names(selection.selected) == expected
    assert len(selection.skipped) == 4 - len(expected)


def test_shards_share_out_every_scenario_once_and_evenly(tmp_path):
    suite = load_suite(write_suite(tmp_path, {name: {} for name in "gfedcba"}))
    shards = [names(select(suite, Filters(shard=parse_shard(f"{n}/3"))).selected) for n in (1, 2, 3)]
    assert shards == [["a", "d", "g"], ["b", "e"], ["c", "f"]]


def test_a_misspelt_tag_or_shard_is_refused(tmp_path):
    with pytest.raises(CanaryError, match="its tags are fast"):
        select(load_suite(write_suite(tmp_path, {"a": {"tags": ["fast"]}})), Filters(tag="fats"))
    for text in ("0/2", "3/2", "1", "1/0", ""):
        with pytest.raises(CanaryError, match="is not a shard"):
            parse_shard(text)


@pytest.mark.parametrize("affects", ["billing/", "/billing", "*.py", "billing\\**", "Billing/*", "!docs/"])
def test_affects_means_what_gitignore_or_windows_would(tmp_path, affects):
    suite = load_suite(write_suite(tmp_path, {"a": {"affects": [affects]}}))
    assert names(select(suite, Filters(changed=["billing/tax/a.py"])).selected) == ["a"]
    assert names(select(suite, Filters(changed=["docs/a.md"])).selected) == []


def test_an_exception_in_affects_takes_away_only_from_its_own_list(tmp_path):
    scenarios = {"a": {"affects": ["src/**", "!src/gen/**"]}, "b": {"affects": ["src/**", "!src/gen/**"]}}
    entry = {"path": ".canary/b.canary.yml", "affects": ["src/gen/*"]}
    suite = load_suite(write_suite(tmp_path, scenarios, scenarios=[entry]))
    assert names(select(suite, Filters(changed=["src/gen/a"])).selected) == ["b"]
    assert names(select(suite, Filters(changed=["README.md"])).selected) == []


@pytest.mark.parametrize(
    "keys",
    [
        {"include": [".canary/"], "exclude": ["old.*"]},
        {"include": [".canary\\*.canary.yml"], "exclude": [".canary\\old.canary.yml"]},
        {"include": ["/.canary/*.canary.yml", "!/.canary/old*"]},
    ],
)
def test_so_do_include_and_exclude(tmp_path, keys):
    assert names(load_suite(write_suite(tmp_path, {"a": {}, "old": {}}, **keys)).members) == ["a"]


@pytest.mark.parametrize("name", ["b.yml", "b-canary.yml"])
def test_a_scenario_that_only_its_ending_leaves_out_is_named(tmp_path, name):
    write_suite(tmp_path, {"a": {}, "old": {}}, include=[".canary/*.canary.yml"], exclude=["old.*"])
    write_scenario(tmp_path / ".canary" / name)
    [warning] = load_suite(DEFAULT_PATH).warnings
    assert warning.startswith(f".canary/{name} is left out")


@pytest.mark.parametrize("name", ["b.canary.yaml", "b.canary.yml.txt"])
def test_a_scenario_that_was_saved_in_another_format_is_refused_unless_that_is_meant(tmp_path, name):
    write_suite(tmp_path, {"a": {}}, include=[".canary/*.canary.yml"])
    (tmp_path / ".canary/a.canary.json").write_text('{"verdict": "pass"}')
    write_scenario(tmp_path / ".canary" / name)
    with pytest.raises(CanaryError, match=f"{name} is left out by its ending"):
        load_suite(DEFAULT_PATH)
    (tmp_path / ".canary/nightly.suite.yml").write_text(f"include: [.canary/{name}]")
    assert names(load_suite(DEFAULT_PATH).members) == ["a"]
    (tmp_path / ".canary/nightly.suite.yml").unlink()
    write_suite(tmp_path, {}, include=[".canary/*.canary.yml"], exclude=[name])
    assert names(load_suite(DEFAULT_PATH).members) == ["a"]


def test_a_change_to_the_setup_that_no_affects_speaks_of_selects_all(tmp_path):
    watched = {"a": ["src/**"], "b": [".claude/skills/**", "!.claude/skills/x/**"]}
    scenarios = {name: {"script": [], "affects": affects} for name, affects in watched.items()}
    suite = load_suite(write_suite(tmp_path, scenarios))
    for path, selected in {"hooks/g.sh": ["a", "b"], "skills/y/SKILL.md": ["b"], "skills/x/SKILL.md": []}.items():
        assert names(select(suite, Filters(changed=[f".claude/{path}"])).selected) == selected


def test_a_scenario_in_a_subfolder_is_named_unless_something_else_runs_it(tmp_path):
    write_suite(tmp_path, {"a": {}}, include=[".canary/*.canary.yml"], exclude=[".canary/old/"])
    for folder in ("hooks", "old", "nightly", "plugins/demo"):
        write_scenario(tmp_path / ".canary" / folder / "b.canary.yml")
    (tmp_path / ".canary/nightly.suite.yml").write_text("include: [.canary/nightly]")
    [warning] = load_suite(DEFAULT_PATH).warnings
    assert warning.startswith(".canary/hooks/b.canary.yml is left out by its folder")


def test_a_scenario_of_a_package_is_named_unless_something_else_runs_it(tmp_path):
    git(tmp_path, "init")
    write_suite(tmp_path, {"a": {}}, include=[".canary/*.canary.yml"], exclude=["examples/"])
    for folder in ("web", "api", "examples/a", "node_modules/a"):
        write_scenario(tmp_path / folder / ".canary/b.canary.yml")
    (tmp_path / "api/.canary/release.suite.yml").write_text("include: [.canary]")
    [warning] = load_suite(DEFAULT_PATH).warnings
    assert warning.startswith("web/.canary/b.canary.yml is left out by its folder")


def test_several_tags_in_one_text(canary, tmp_path):
    write_suite(tmp_path, {"a": {"tags": ["smoke, security"]}, "b": {"tags": ["smoke slow"]}})
    listed = canary("suite", "--list", "--tag", "smoke").stdout
    assert "RUN  .canary/a.canary.yml" in listed
    assert 'is its tag "smoke slow" meant as "smoke"?' in listed


def test_a_tag_is_one_in_any_case_and_may_be_repeated(canary, tmp_path):
    write_suite(tmp_path, {"a": {"tags": ["Smoke"]}, "b": {"tags": ["smoke"]}, "c": {"tags": ["slow"]}, "d": {}})
    assert canary("suite", "--list", "--tag", "SMOKE").stdout.count("RUN ") == 2
    assert canary("suite", "--list", "--tag", "slow", "--tag", "smoke").stdout.count("RUN ") == 3
    assert canary("suite", "--list", "--tag", "slw", "--tag", "smoke").returncode == 2


def test_each_file_that_braces_list_is_run_or_missed(tmp_path):
    write_suite(tmp_path, {"a": {}, "b": {}}, include=[".canary/{a, b}.canary.yml", ".canary/a.canary.{yml,yaml}"])
    assert names(load_suite(DEFAULT_PATH).members) == ["a", "b"]
    write_suite(tmp_path, {}, include=[".canary/{a,c}.canary.yml"])
    with pytest.raises(CanaryError, match=r'c\.canary\.yml" matches no file'):
        load_suite(DEFAULT_PATH)


def test_the_suite_of_a_package_runs_its_own_scenarios_from_the_top(tmp_path):
    write_suite(tmp_path, {"root": {}})
    scenarios = {"own": {"affects": ["src/**"]}, "full": {"affects": ["web/src/**"]}, "old": {}}
    suite = load_suite(write_suite(tmp_path / "web", scenarios, exclude=[".canary/old.canary.yml"]))
    assert [member.path for member in suite.members] == ["web/.canary/full.canary.yml", "web/.canary/own.canary.yml"]
    assert names(select(suite, Filters(changed=["web/src/a.js"])).selected) == ["full", "own"]
    assert not select(suite, Filters(changed=["api/src/a.js"])).selected
    assert not suite.warnings


def test_the_suite_of_a_package_may_be_written_for_the_top(tmp_path):
    write_suite(tmp_path, {"root": {}})
    suite = load_suite(write_suite(tmp_path / "web", {"own": {}}, include=["web/.canary/*.canary.yml"]))
    assert (names(suite.members), suite.warnings) == (["own"], ())
    (tmp_path / "api/.canary").mkdir(parents=True)
    [warning] = load_suite(write_suite(tmp_path / "api", {}, include=[".canary/*.canary.yml"])).warnings
    assert "runs no scenario of api" in warning


def test_a_scenario_outside_the_folder_is_named(tmp_path):
    git(tmp_path, "init")
    write_suite(tmp_path, {"a": {}}, include=[".canary/*.canary.yml"], exclude=["examples/"])
    missed = ["hook.canary.yml", "tests/b.canary.yml"]
    for path in (*missed, ".canary/b.canary.yml.off", "examples/b.canary.yml", "nightly/b.canary.yml"):
        write_scenario(tmp_path / path)
    (tmp_path / ".canary/nightly.suite.yml").write_text("include: [nightly/*.yml]")
    assert [warning.split()[0] for warning in load_suite(DEFAULT_PATH).warnings] == missed


def test_an_exclusion_that_takes_a_part_of_a_word_is_named(tmp_path):
    scenarios = {name: {} for name in ("a", "deliver", "olive", "live-a", "b_live2", "goLive", "slower", "wipe")}
    write_suite(tmp_path, scenarios, exclude=["*live*", "*Live*", "*slow*", "*wip*", "olive.canary.yml"])
    assert load_suite(DEFAULT_PATH).left_out == (".canary/deliver.canary.yml", ".canary/wipe.canary.yml")


def test_a_suite_outside_the_project_runs_the_scenarios_here_and_says_so(tmp_path, monkeypatch):
    shared = write_suite(tmp_path / "shared", {"theirs": {}}, include=[".canary/*.canary.yml"])
    write_suite(tmp_path / "app", {"own": {}})
    monkeypatch.chdir(tmp_path / "app")
    suite = load_suite(shared)
    assert names(suite.members) == ["own"]
    assert "runs no scenario of ../shared" in suite.warnings[0]


def test_an_exclusion_that_is_written_for_the_top_holds_in_the_suite_of_a_package(tmp_path):
    lists = {"include": ["**/*.canary.yml"], "exclude": ["web/.canary/old.canary.yml"]}
    assert names(load_suite(write_suite(tmp_path / "web", {"own": {}, "old": {}}, **lists)).members) == ["own"]
