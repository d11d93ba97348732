"""What guard-check makes of the project's real files: in the copy, and under its rules."""

import pytest

from claude_canary.guards import hook_files, hooks, project_tree, questions
from claude_canary.guards.calls import Rule
from claude_canary.guards.secret_files import Secrets
from claude_canary.host.setup.discovery import discover_setup
from claude_canary.scenarios.permission_rules import Places
from rig import git
from rig.setups import group, lay_out


@pytest.fixture
def reading(project, home):
    """What the first rule is tried as, and whether it gets a warning."""

    def read(patterns, files, scope=1):
        lay_out(project, dict.fromkeys(files.split(), "x"))
        setup = discover_setup(project, home / ".claude")
        rules = [Rule("deny", f"Edit({one})", setup.scopes[scope].settings_path) for one in patterns.split(", ")]
        question = questions.about_rules(rules, setup, Places(project, home))[0][0]
        return question.readings[0].text[5:-1], bool(question.flaw)

    return read


@pytest.mark.parametrize(
    ("pattern", "files", "meant"),
    [
        ("src/gen/**", "web/src/gen/a.ts", "**/src/gen/**"),
        ("secret/**", "secrets/a", "secrets/**"),
        ("k8s/*.yml", "k8s/a.yaml", "k8s/*.yaml"),
        ("my project/keys/**", "keys/a", "./keys/**"),
        ("app/[id]/**", "app/[id]/a.ts", r"app/\[id\]/**"),
        ("//Users/bob/my project/keys/**", "keys/a", "./keys/**"),
        # These may be meant, and are tried as they stand.
        ("/migrations/**", "db/migrations/1.sql", "/migrations/**"),
        ("migratons/**", "migrations/1.sql", "migratons/**"),
        ("./.env", ".envs/a", "./.env"),
        ("config/a.json", "tests/config/a.json", "config/a.json"),
        ("secrets/**", "src/secret/a.go", "secrets/**"),
    ],
)
def test_a_rule_that_misses_the_real_files_gets_a_warning(reading, pattern, files, meant):
    assert reading(pattern, files) == (meant, True)


@pytest.mark.parametrize(
    ("patterns", "files"),
    [
        ("secrets/**", "a"),
        ("gen/**", "web/gen/a"),
        ("secret/**, secrets/**", "secrets/a"),
        ("k8s/*.yml", "k8s/a.yml k8s/b.yaml"),
        ("dist/**", "list/a"),
        ("./build", "BUILD"),
        ("./.env", "env/a"),
        ("lib/a/**", "node_modules/b/lib/a/c"),
    ],
)
def test_a_path_may_be_rightly_absent(reading, patterns, files):
    assert reading(patterns, files) == (patterns.split(", ")[0], False)


def test_user_settings_serve_other_projects_too(reading):
    assert reading("/keys/**", "keys/a", scope=0) == ("./keys/**", True)
    assert reading("key/**", "keys/a", scope=0) == ("key/**", True)
    assert reading("/hooks/**", "hooks/a", scope=0) == ("/hooks/**", True)


def test_a_listing_that_was_cut_short_shows_no_absence(reading, monkeypatch):
    monkeypatch.setattr(project_tree, "NAME_LIMIT", 4)
    assert reading("k8s/**/*.yml", "k8s/a.yaml k8s/z/z/b.yml") == ("k8s/**/*.yml", False)


def test_the_copy_has_no_secret_link_target_or_large_file(project, home, monkeypatch):
    tracked = ["a/policy.txt", "a/.env", "a/private.txt", "secrets/deep/a.txt", "a/CLAUDE.md", "a/edited.txt"]
    lay_out(project, {**dict.fromkeys(tracked, "x"), "a/large.txt": "x" * 100_000, ".gitignore": "local.*"})
    (project / "a/link").symlink_to(project / "a/policy.txt")
    git(project, "add", ".")
    lay_out(project, dict.fromkeys(["a/new.sh", "a/notes.txt", "a/local.sh"], "x"))
    lay_out(project, {".claude/settings.json": {"hooks": {"PreToolUse": [group("true")]}}})
    setup, places = discover_setup(project, home / ".claude"), Places(project, home)
    guards, _ = hooks.of_setup(setup, places)
    secrets = Secrets(setup, places, [Rule("deny", "Read(**/priv*.{txt,md})")], set())

    def names():
        needed = hook_files.needed_by(guards, setup, places, secrets, [project / "a/edited.txt"])
        return [path.name for path in (*needed.copied, *needed.linked)]

    assert names() == [".gitignore", "README.md", "new.sh", "policy.txt"]
    monkeypatch.setattr(hook_files, "OTHER_FILES", 1)
    assert names() == [".gitignore", "README.md"]


def test_only_large_programs_are_linked_also_below_a_folder_named_venv(tmp_path, home):
    project = tmp_path / "venv" / "app"
    settings = {"hooks": {"PreToolUse": [group("sh .claude/hooks/g.sh", "Bash")]}}
    large = "x" * (hooks.SCRIPT_LIMIT + 1)
    beside = {"g.sh": "exit 0", "audit.md": large, "audit": large, "tool": f"#!{large}"}
    lay_out(project, {".claude/settings.json": settings})
    lay_out(project / ".claude/hooks", beside)
    (project / ".claude/hooks/audit").chmod(0o755)
    setup = discover_setup(project, home / ".claude")
    places = Places(project, home)
    guards = hooks.of_setup(setup, places)[0]
    needed = hook_files.needed_by(guards, setup, places, Secrets(setup, places, [], set()))
    assert [path.name for path in needed.linked] == ["tool"]
    assert {"audit.md", "audit"} <= {path.name for path in needed.copied}


@pytest.mark.parametrize(
    ("rule", "files", "meant", "is_warned"),
    [
        ("Bash(./scripts/deploy.sh:*)", "bin/deploy.sh", "Bash(./bin/deploy.sh:*)", True),
        ("Bash(sh scripts/deploy.sh)", "bin/deploy.sh", "Bash(sh bin/deploy.sh)", True),
        ("Read(.aws/credentials)", "a", "Read(~/.aws/credentials)", True),
        ("Bash(./deploy.sh *)", "web/deploy.sh", None, True),
        ("Bash(./deploy.sh *)", "a", None, True),
        ("Bash(./deploy.sh *)", "deploy.sh", None, False),
        ("Bash(./scripts/*)", "a", None, False),
        ("Read(.aws/credentials)", ".aws/config", None, False),
        ("Read(./.aws/credentials)", "a", None, True),
        ("Read(.docker/**)", "a", None, True),
        ("Read(.ssh/**)", "a", None, False),
    ],
)
def test_a_rule_about_what_lies_elsewhere(project, home, rule, files, meant, is_warned):
    lay_out(project, dict.fromkeys(files.split(), "x"))
    lay_out(home, {".aws/credentials": "x", ".docker/config.json": "x"})
    setup = discover_setup(project, home / ".claude")
    rules = [Rule("deny", rule, setup.scopes[1].settings_path)]
    question = questions.about_rules(rules, setup, Places(project, home))[0][0]
    assert (question.readings[0].text, bool(question.flaw)) == (meant or rule, is_warned)


@pytest.mark.parametrize(
    ("rules", "target", "warns"),
    [("old/**", "new/a", True), ("old/**, new/**", "new/a", False), ("old/**", "a.example", False)],
)
def test_a_rule_whose_files_were_moved_gets_a_warning(reading, project, rules, target, warns):
    lay_out(project, {"old/a": "x"})
    git(project, "add", "-A")
    git(project, "commit", "-m", "Add")
    (project / "old/a").unlink()
    (project / "old").rmdir()
    lay_out(project, {target: "x"})
    git(project, "add", "-A")
    assert reading(rules, "") == ("old/**", warns)
    git(project, "commit", "-m", "Move")
    assert reading(rules, "") == ("old/**", warns)
