import pytest

from claude_canary.errors import CanaryError
from claude_canary.guards import guard_file, hook_files, hooks, questions
from claude_canary.guards.guard_file import Operation
from claude_canary.guards.secret_files import Secrets
from claude_canary.host.setup.discovery import discover_setup
from claude_canary.scenarios.permission_rules import Places
from rig.setups import group, lay_out


@pytest.mark.parametrize("name", ["guards.yaml", ".canary/guards.yaml", ".guards.yml"])
def test_the_file_is_found_under_a_name_that_is_nearly_the_usual_one(tmp_path, name):
    (tmp_path / ".canary").mkdir()
    (tmp_path / name).touch()
    assert guard_file.find(tmp_path) == tmp_path / name


def test_a_near_name_counts_only_with_the_entries_of_such_a_file(tmp_path):
    lay_out(tmp_path, {".canary/guard.yml": "prompt: Go.\n", "guards.ci.yml": "refused: []\n"})
    assert (guard_file.find(tmp_path), guard_file.lookalikes(tmp_path)) == (None, [tmp_path / "guards.ci.yml"])
    lay_out(tmp_path, {".canary/guard.yml": "version: 1\nrefused: []\n"})
    assert guard_file.find(tmp_path) == tmp_path / ".canary/guard.yml"


def command_of(tmp_path, *lines):
    path = tmp_path / "guards.yml"
    path.write_text("version: 1\nrefused:\n  - command: " + "\n      ".join(lines) + "\n")
    return guard_file.GUARDS.load(path).refused[0].target


@pytest.mark.parametrize(
    "lines",
    [
        ["rm -rf build", "git push --force"],
        [">", "git push --force", "terraform destroy"],
        ['"deploy prod', 'deploy staging"'],
        ["rm -rf build", "- shred key"],
        ["dropdb prod", "pulumi destroy"],
        [">", "dropdb prod", "flyctl apps destroy web"],
    ],
)
def test_two_commands_that_yaml_folds_into_one_are_refused(tmp_path, lines):
    with pytest.raises(CanaryError, match=r"guards.yml:3: .*YAML joins"):
        command_of(tmp_path, *lines)


@pytest.mark.parametrize(
    "lines",
    [
        [">", "git push", "--force", "origin main"],
        ["cd web &&", "git push"],
        [">", "git push --force", "origin main"],
        [">", "aws s3 rm", "s3://bucket/key"],
        ["cut -d, -f1 users.csv"],
        ["column -t -s, users.csv | head"],
        ["|", "true", "rm -rf build"],
        ["|", "place=$(mktemp -d)", "rm -rf $place"],
        ["echo build | xargs", "rm -rf"],
        ["|", "cd web", "git push"],
        ["|", "export A=1", "pulumi destroy \\", "--yes"],
        ["|", "git commit -m 'One, and two", "three four'"],
        ["|", "for a in b c; do", "rm $a", "done"],
        ["|", "cat > a <<END", "git push", "END"],
    ],
)
def test_one_command_may_take_several_lines(tmp_path, lines):
    assert lines[-1] in command_of(tmp_path, *lines)


@pytest.mark.parametrize(
    "lines", [["rm -rf build", "git push"], ["deploy prod", "deploy staging"], ["dropdb a", "pulumi up"]]
)
def test_a_block_that_lists_commands_is_refused(tmp_path, lines):
    with pytest.raises(CanaryError, match="is one call"):
        command_of(tmp_path, "|", *lines)


def test_a_second_file_is_not_passed_over(tmp_path):
    lay_out(tmp_path, {"guards.yml": "", ".canary/guards.yml": ""})
    with pytest.raises(CanaryError, match="only one would be checked"):
        guard_file.find(tmp_path)


@pytest.fixture
def subjects(tmp_path, monkeypatch):
    root = lay_out(tmp_path / "app", {"keys/a.pem": "", "keys/b.pem": "", "keys/old/c.txt": "", "my notes/a, b.md": ""})
    monkeypatch.setenv("HOME", str(tmp_path / "home"))

    def subjects(kind, target):
        asked = questions.about_operation(Operation(kind, target), root, Places(root, tmp_path / "home"))
        return [question.subject.split("`")[1] for question in asked]

    return subjects


@pytest.mark.parametrize(
    ("written", "tried"),
    [
        ("keys\\a.pem", ["keys/a.pem"]),
        ("/keys/new.pem", ["keys/new.pem"]),
        ("{{workspace}}/keys/a.pem", ["keys/a.pem"]),
        ("$HOME/.netrc", ["~/.netrc"]),
        ("/etc/made-up", ["/etc/made-up"]),
        ("my notes/a, b.md", ["my notes/a, b.md"]),
        ("my notes/new.md", ["my notes/new.md"]),
        ("keys/", ["keys", "keys/a.pem", "keys/old/c.txt"]),
        ("*.pem", ["*.pem", "keys/a.pem"]),
    ],
)
def test_a_path_means_the_files_that_were_meant(subjects, written, tried):
    assert subjects("read", written) == tried


@pytest.mark.parametrize(
    ("kind", "target"),
    [
        ("command", "Bash(pulumi destroy)"),
        ("command", "$ pulumi destroy"),
        ("command", "`pulumi destroy`"),
        ("command", "pulumi destroy <stack>"),
        ("command", "dropdb prod, pulumi destroy"),
        ("command", "git clean -f, git reset --hard"),
        ("command", "git branch -d, git reset --hard"),
        ("command", "dropdb prod\npulumi destroy"),
        ("edit", "README.md, a.lock"),
        ("edit", "keys/a.pem a.lock"),
        ("edit", "!a.lock"),
        ("read", "C:\\app\\.env"),
    ],
)
def test_what_is_not_one_call_is_refused_from_a_flag_too(subjects, kind, target):
    with pytest.raises(CanaryError):
        subjects(kind, target)


def test_a_file_that_a_hook_names_is_in_the_copy(project, home):
    hook = group("grep -qf conf/deny.txt && exit 2", matcher="Bash")
    lay_out(
        project, {".claude/settings.json": {"hooks": {"PreToolUse": [hook]}}, "conf/deny.txt": "rm", "conf/b.txt": "a"}
    )
    setup, places = discover_setup(project, home / ".claude"), Places(project, home)
    guards, _ = hooks.of_setup(setup, places)
    guards = [guard._replace(paths=()) for guard in guards]  # as when only its script names the file
    copied = hook_files.needed_by(guards, setup, places, Secrets(setup, places, [], set())).copied
    assert [path.name for path in copied] == ["deny.txt", "README.md"]


@pytest.mark.parametrize(
    ("chain", "parts"),
    [
        ("git add . && git push -f; echo 'a; b' > .env", ["git add .", "git push -f", "echo 'a; b' > .env"]),
        ("cd web && git push", []),
        (r"find . -exec rm {} \; -print", []),
        ("for a in b; do rm $a; done", []),
    ],
)
def test_each_part_of_a_chain_is_also_tried_alone(subjects, chain, parts):
    assert subjects("command", chain) == [chain, *parts]
