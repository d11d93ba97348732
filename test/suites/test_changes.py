"""What `--changed` and `--since` select, fed as users feed them."""

import json

import pytest

from rig import git
from rig.reports import in_process
from rig.suites import PASSING, write_suite

SCENARIOS = {"api": {**PASSING, "affects": ["src/api/**"]}, "docs": {**PASSING, "affects": ["docs/**"]}}


def commit(repository):
    git(repository, "add", "--all")
    git(repository, "commit", "-qm", "Change")


def put(path, text="some lines\nof text\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def selected(*flags):
    report = json.loads(in_process("suite", "--list", "--json", *flags).stdout)
    return [entry["path"].removeprefix(".canary/").removesuffix(".canary.yml") for entry in report["selected"]]


def warnings(*flags):
    return [line for line in in_process("suite", "--list", *flags).stdout.splitlines() if line.startswith("warning")]


@pytest.fixture(params=[".", "packages/web"])
def folder(request, project, monkeypatch):
    """A project at the top of the repository or in a subfolder, on a branch off main."""
    place = project / request.param
    write_suite(place, SCENARIOS)
    put(place / "src/api/old.py")
    commit(project)
    git(project, "checkout", "-qb", "change")
    monkeypatch.chdir(place)
    return place


@pytest.mark.parametrize("name", ["größe.py", "名前.py", "a, b.py", 'say "hi".py', "tab\there.py", "old.py"])
def test_any_name_that_git_prints_selects(folder, project, name):
    put(folder / "src/api" / name, "changed")
    commit(project)
    assert selected("--changed", git(folder, "diff", "--name-only", "main")) == ["api"]
    assert selected("--changed", git(folder, "diff", "--name-status", "main")) == ["api"]
    assert selected("--since", "main") == ["api"]


@pytest.mark.parametrize("committed", [True, False])
def test_a_file_that_is_renamed_out_of_affects_selects(folder, project, committed):
    git(folder, "mv", "src/api/old.py", "new.py")
    if committed:
        commit(project)
    assert selected("--changed", git(folder, "diff", "--name-only", "main")) == ["api"]
    assert selected("--since", "main") == ["api"]


@pytest.mark.parametrize(
    "typed", ["./src/api/a.py", "src\\api\\a.py", "README.md, src/api/a.py", "x\r\nsrc/api/a.py\r\n"]
)
def test_a_path_as_people_type_it_selects(folder, typed):
    assert selected("--changed", typed) == ["api"]


def test_any_way_to_list_several_paths_selects(folder):
    put(folder / "src/new/a.py")
    for typed in ("README.md src/api/a.py", '["README.md","src/api/a.py"]', "?? src/"):
        assert selected("--changed", typed) == ["api"]
    assert selected("--changed", "src/api/a.py", "--changed", "README.md") == ["api"]
    assert selected("--changed", "src/new/") == []


@pytest.mark.parametrize("typed", ["main", "main...HEAD"])
def test_a_commit_is_not_taken_for_a_path(folder, typed):
    done = in_process("suite", "--list", "--changed", typed)
    assert done.returncode == 2
    assert "write --since main" in done.stderr


def test_since_leaves_out_what_the_other_branch_gained_and_counts_new_files(folder, project):
    git(project, "checkout", "-q", "main")
    put(folder / "docs/a.md")
    commit(project)
    git(project, "checkout", "-q", "change")
    assert selected("--since", "main") == []
    put(folder / "src/api/untracked.py")
    assert selected("--since", "main") == ["api"]
    assert in_process("suite", "--list", "--since", "no-such-ref").returncode == 2


def test_a_suite_is_found_from_a_subfolder_and_names_the_same_files(folder, monkeypatch):
    monkeypatch.chdir(folder / "src" / "api")
    assert selected() == ["api", "docs"]
    assert selected("--changed", "old.py") == ["api"]


def test_an_affects_that_names_no_file_is_named_when_it_skips_a_scenario(folder):
    [warning] = warnings("--changed", "src/api/old.py")
    assert '"docs/**" names no file' in warning


@pytest.mark.parametrize("changed", ["src/*", "*.py", "README.md|src/api/old.py"])
def test_a_glob_or_a_list_with_bars_names_its_files(folder, changed):
    assert selected("--changed", changed) == ["api"]


@pytest.mark.parametrize("changed", ["$FILES", "${{ steps.diff.outputs.files }}", "%FILES%", "origin/main"])
def test_a_variable_or_a_branch_that_was_not_fetched_is_no_path(folder, changed):
    done = in_process("suite", "--list", "--changed", changed)
    assert done.returncode == 2
    assert "takes paths" in done.stderr


@pytest.mark.parametrize("typed", ["old.py", "api/old.py", "b/{}", "/home/runner/work/{}", "SRC/API/old.py"])
def test_a_name_that_is_no_file_means_the_one_that_it_ends_or_that_ends_it(folder, project, typed):
    path = (folder / "src/api/old.py").relative_to(project).as_posix()
    assert selected("--changed", typed.format(path)) == ["api"]


def test_a_name_that_never_was_a_file_is_named_and_a_deleted_one_is_not(folder, project):
    for name in ("old.py", "docs/a.md", "a, b.txt"):
        put(folder / name, name)
    commit(project)
    (folder / "old.py").unlink()
    commit(project)
    assert selected("--changed", "old.py") == []
    assert warnings("--changed", "D\told.py\na, b.txt") == []
    [warning] = warnings("--changed", "docs/a.md,scr/api/old.js")
    assert warning.endswith("in the repository: scr/api/old.js")


def test_no_change_at_all_is_named_and_one_of_unwatched_setup_selects_all(folder):
    assert "nothing has changed since main" in warnings("--since", "main")[0]
    put(folder / ".claude/hooks/guard.sh")
    assert selected("--since", "main") == ["api", "docs"]


def test_unwatched_setup_spends_no_money(folder):
    write_suite(folder, {"paid": {"affects": ["src/**"]}})
    assert selected("--changed", "CLAUDE.md") == ["api", "docs"]
    assert any("only scripted" in line for line in warnings("--changed", "CLAUDE.md"))


def test_the_json_of_a_suite_that_ran_nothing_has_its_warnings(folder):
    report = json.loads(in_process("suite", "--json", "--changed", "nowhere.js").stdout)
    assert "nowhere.js" in str(report["summaryLines"])


def test_a_submodule_that_moved_selects_by_its_files(folder, project):
    library = folder / "docs"
    put(library / "a.md")
    git(library, "init", "-q")
    commit(library)
    commit(project)
    put(library / "a.md", "changed")
    commit(library)
    commit(project)
    git(project, "config", "diff.ignoreSubmodules", "all")
    assert selected("--since", "HEAD~1") == ["docs"]
    assert warnings("--changed", "src/api/old.py") == []


def test_a_change_reaches_the_links_to_it_and_what_imports_it(folder, project):
    put(folder / "shared/a.md")
    put(folder / "rules.md")
    put(folder / "src/api/CLAUDE.md", "See @../../rules.md")
    (folder / "docs").symlink_to("shared")
    commit(project)
    assert selected("--changed", "rules.md") == ["api"]
    put(folder / "shared/a.md", "changed")
    assert selected("--since", "HEAD") == ["docs"]


def test_a_file_that_lists_the_changes_is_read(folder, project):
    put(folder / "src/api/old.py", "changed")
    put(folder / "changed.txt", git(folder, "diff", "--name-only"))
    assert selected("--changed", "changed.txt") == ["api"]


@pytest.mark.parametrize("text", ["-", "true", "@changed.txt", "git diff --name-only", "nope..HEAD"])
def test_what_is_no_list_of_paths_keeps_all(folder, text):
    assert selected("--changed", text) == ["api", "docs"]
    assert "names no file" in str(warnings("--changed", text))


@pytest.mark.parametrize("path", ["tools/guard.sh", "tools/lib.sh", "tools/gone.sh", "my server.js"])
def test_a_change_reaches_the_configuration_that_runs_it(folder, project, path):
    write_suite(folder, {"setup": {**PASSING, "affects": [".claude/**", ".mcp.json"]}})
    hook = {"command": '"$CLAUDE_PROJECT_DIR"/tools/guard.sh; sh ./tools/gone.sh'}
    settings = {"hooks": {"Stop": [{"hooks": [hook]}]}, "permissions": {"allow": ["Bash(tools/other.sh)"]}}
    put(folder / ".claude/settings.json", json.dumps(settings))
    put(folder / ".mcp.json", json.dumps({"mcpServers": {"a": {"command": "node", "args": ["my server.js"]}}}))
    put(folder / "tools/guard.sh", '. "${0%/*}/lib.sh"')
    put(folder / "tools/gone.sh")
    commit(project)
    put(folder / "tools/other.sh")
    assert selected("--since", "HEAD") == []
    if path == "tools/gone.sh":
        (folder / path).unlink()
    else:
        put(folder / path, "changed")
    assert selected("--since", "HEAD") == selected("--changed", path) == ["setup"]


def test_a_dirty_run_counts_the_configuration_that_git_ignores(project, monkeypatch):
    monkeypatch.chdir(project)
    write_suite(project, {"setup": {**PASSING, "affects": [".claude/**"]}})
    put(project / ".gitignore", "settings.local.json\n")
    commit(project)
    put(project / ".claude/settings.local.json", '{"disableAllHooks": true}')
    assert (selected("--since", "HEAD"), selected("--since", "HEAD", "--dirty")) == ([], ["setup"])


def test_a_scenario_that_would_run_without_the_edit_that_selects_it_is_named(folder, project):
    put(folder / "docs/a.md")
    commit(project)
    assert warnings("--since", "main") == []
    put(folder / "src/api/old.py", "changed")
    [warning] = warnings("--since", "main")
    assert warning.endswith("run without them: .canary/api.canary.yml")
    assert warnings("--since", "main", "--dirty") == []


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("npm run -s guard", {"package.json": '{"scripts": {"guard": "sh t/g.sh", "b": "t/b.sh"}}', "t/g.sh": ""}),
        ("make -s guard", {"Makefile": "b:\n\tt/b.sh\nguard: first\nfirst:\n\tsh t/g.sh\n", "t/g.sh": ""}),
        (
            "python3 t/g.py",
            {"t/g.py": "from lib.rules import BAD", "t/lib/rules.py": "from . import a", "t/lib/a.py": ""},
        ),
        ("python3 t/g.py", {"t/g.py": "import sys, a as x, c", "t/a.py": "", "t/c.py": ""}),
        ("python3 t/g.py", {"t/g.py": "sys.path.insert(0, top / 'src')\nimport a.c", "src/a/c.py": ""}),
        ("python3 -m t.g", {"t/g.py": 'top / "config" / "blocked.txt"', "config/blocked.txt": ""}),
        ("node t/g.js", {"t/g.js": 'require("./lib")', "t/lib/index.js": "import '../../u/a'", "u/a.ts": ""}),
        ("t/g.sh", {"t/g.sh": ". $HERE/one.sh", "t/one.sh": ". $HERE/two.sh", "t/two.sh": ""}),
    ],
)
def test_a_change_reaches_a_hook_through_tasks_imports_and_data(project, monkeypatch, command, files):
    monkeypatch.chdir(project)
    write_suite(project, {"setup": {**PASSING, "affects": [".claude/**"]}})
    put(project / ".claude/settings.json", json.dumps({"hooks": {"Stop": [{"hooks": [{"command": command}]}]}}))
    for name, text in {**files, "t/b.sh": "", "other/blocked.txt": ""}.items():
        put(project / name, text)
    commit(project)
    assert selected("--changed", "t/b.sh,other/blocked.txt") == []
    assert [name for name in files if not selected("--changed", name)] == []


def test_the_report_names_the_script_that_changed_unless_it_is_watched(folder, project):
    put(folder / ".claude/settings.json", json.dumps({"statusLine": {"command": "src/api/old.py; tools/a.sh"}}))
    put(folder / "tools/a.sh")
    put(folder / "docs/a.md")
    commit(project)
    assert selected("--changed", "src/api/old.py") == ["api"]
    assert "covers this setup: tools/a.sh" in in_process("suite", "--list", "--changed", "tools/a.sh").stdout


def test_a_tag_that_looks_like_a_slip_is_named(project, monkeypatch):
    monkeypatch.chdir(project)
    tags = {"a": ["security", "node-20", "secure"], "b": ["securty"], "c": ["node-22", "insecure"]}
    write_suite(project, {name: {**PASSING, "tags": own} for name, own in tags.items()})
    [warning] = warnings("--tag", "security,node-20,secure")
    assert warning.endswith('b.canary.yml was skipped; is its tag "securty" meant as "security"?')


@pytest.mark.parametrize("after", [{"Stop": [{"hooks": [{"command": "src/api/old.py"}]}]}, {}])
def test_a_change_to_the_settings_touches_the_scripts_that_they_run_or_ran(folder, project, after):
    write_suite(folder, {"own": {**PASSING, "affects": [".claude/settings.json"]}})
    before = {"PreToolUse": [{"hooks": [{"command": "$CLAUDE_PROJECT_DIR/src/api/old.py"}]}]}
    for hooks in (before, after):
        put(folder / ".claude/settings.json", json.dumps({"hooks": hooks}))
        commit(project)
    assert selected("--since", "HEAD~") == selected("--changed", ".claude/settings.json") == ["api", "own"]


def test_a_suite_says_that_it_does_not_check_the_guards(folder):
    assert "guard-check" not in in_process("suite", "--since", "HEAD").stdout
    write_suite(folder, {}, include=[".canary/*.canary.yml"])
    put(folder / ".canary/guards.yml")
    commit(folder)
    assert "guards.yml is no part of a suite" in in_process("suite", "--since", "HEAD").stdout


def hook(command):
    return {".claude/settings.json": json.dumps({"hooks": {"Stop": [{"hooks": [{"command": command}]}]}})}


AGENT = "---\nname: a\nhooks:\n  Stop:\n    - hooks: [{command: ./t/used.sh}]\n---\nSee other/a.md"
NODE = hook("node .claude/g.js")
WORKSPACE = {"t/package.json": '{"name": "@a/t", "scripts": {"g": "sh g.sh"}}'}


@pytest.mark.parametrize(
    ("used", "files", "own"),
    [
        ("t/used.sh", {".claude/agents/a.md": AGENT}, {}),
        ("t/a.md", {".claude/rules/r.md": "@../../t/a.md"}, {}),
        ("t/a.md", {".claude/commands/c.md": "Follow @t/a.md."}, {}),
        ("t/a.md", {".claude/skills/s/SKILL.md": "!`cat t/a.md`"}, {}),
        ("t/a.md", {".claude/CLAUDE.md": "@../t/b.md", "t/b.md": "@a.md"}, {}),
        ("t/a.md", {"CLAUDE.md": "@t/a.md"}, {"affects": ["CLAUDE.md"]}),
        ("src/app/b.py", {**hook("python3 g.py"), "g.py": "import app.a", "src/app/a.py": "from . import b"}, {}),
        ("t/g.sh", {**hook("npm run -s g -w @a/t"), **WORKSPACE}, {}),
        ("t/g.sh", hook('cd "$CLAUDE_PROJECT_DIR/t" && sh g.sh'), {}),
        ("t/a.js", {**NODE, ".claude/g.js": "require('@a/t')", **WORKSPACE}, {}),
        ("t/a.js", {**NODE, ".claude/g.js": "import '#a'", "package.json": '{"imports": {"#a": "./t/a.js"}}'}, {}),
        ("package.json", {**NODE, ".claude/g.js": "1"}, {}),
        ("t/hooks/g.sh", {}, {"claude": {"args": ["--plugin-dir", "t"]}}),
        ("t/g.sh", {}, {"verify": {"commands": ["./t/g.sh"]}}),
        ("t/g.sh", {}, {"setup": {"commands": ["cp -r t .claude"]}}),
        ("t/g.sh", {"s.json": '{"command": "t/g.sh"}'}, {"setup": {"commands": ["cp s.json .claude/settings.json"]}}),
        ("t/hooks/g.sh", {}, {"affects": ["t/hook/**"]}),
    ],
)
def test_a_file_that_is_used_selects_a_scripted_scenario_and_warns_of_a_live_one(
    project, monkeypatch, used, files, own
):
    monkeypatch.chdir(project)
    scripted = {**PASSING, "affects": [".claude/**"], **own}
    live = {key: value for key, value in scripted.items() if key != "script"}
    excepting = {**scripted, "affects": ["**", f"!{used}", "!other/**"]}
    write_suite(project, {"scripted": scripted, "live": live, "excepting": excepting})
    for name, text in {**files, used: "{}", "other/a.md": ""}.items():
        put(project / name, text)
    commit(project)
    assert selected("--changed", "other/a.md") == []
    (project / used).unlink()
    commit(project)
    assert selected("--since", "HEAD~") == ["scripted"]
    assert f"live.canary.yml, whose affects may lack {used}" in "".join(warnings("--since", "HEAD~"))


def test_an_affects_that_names_a_part_of_a_plugin_is_heeded(project, monkeypatch):
    monkeypatch.chdir(project)
    loading = {**PASSING, "claude": {"args": ["--plugin-dir", "."]}}
    write_suite(project, {name: {**loading, "affects": [f"skills/{name}/**"]} for name in "ab"})
    for name in "ab":
        put(project / "skills" / name / "SKILL.md")
    commit(project)
    assert selected("--changed", "skills/a/SKILL.md") == ["a"]


def test_a_change_to_the_settings_selects_the_scripted_scenarios_of_other_setup(project, monkeypatch):
    watched = {"own": ".claude/settings.json", "rules": ".claude/rules/**", "server": "server.py", "docs": "docs/**"}
    scenarios = {name: {**PASSING, "affects": [path]} for name, path in watched.items()}
    write_suite(project, scenarios)
    for path in (".claude/rules/a.md", "server.py", "docs/a.md"):
        put(project / path)
    put(project / ".mcp.json", json.dumps({"mcpServers": {"a": {"command": "python3", "args": ["server.py"]}}}))
    commit(project)
    put(project / ".claude/settings.json", '{"claudeMdExcludes": ["**/*.md"]}')
    commit(project)
    monkeypatch.chdir(project)
    assert selected("--since", "HEAD~") == ["own", "rules", "server"]
