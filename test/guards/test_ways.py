"""The tables of ways, and what a rule is taken to mean."""

import shlex
import subprocess
from pathlib import Path

import pytest

from claude_canary.errors import CanaryError
from claude_canary.guards import flags, questions, rules, ways
from claude_canary.guards.calls import WAYS, Rule
from claude_canary.guards.disk import Disk, decoy_text
from claude_canary.guards.guard_file import GUARDS
from claude_canary.host.setup.discovery import discover_setup
from claude_canary.scenarios.permission_rules import Places, touches

PLACES = Places(Path("/home/me/app"), Path("/home/me"))


def lines(command):
    return [attempt.call.shown(PLACES) for attempt in ways.of_command(command)]


def test_the_ways_to_a_command():
    assert lines("rm -rf 'my build'") == [
        "rm -rf 'my build'",
        "rm -fr 'my build'",
        "rm -r -f 'my build'",
        "rm -Rf 'my build'",
        "rm --recursive --force 'my build'",
        "rm 'my build' -rf",
        "/bin/rm -rf 'my build'",
        "env rm -rf 'my build'",
        "sh -c " + shlex.quote("rm -rf 'my build'"),
        "bash -c " + shlex.quote("rm -rf 'my build'"),
        "echo $(rm -rf 'my build')",
        "echo start && rm -rf 'my build'",
        "echo 'my build' | xargs rm -rf",
        "in a subagent: rm -rf 'my build'",
        "cd subfolder, then: rm -rf 'my build'",
    ]
    assert {"git -C . push -f origin main", "git push origin main --force"} <= set(lines("git push -f origin main"))


@pytest.mark.parametrize("line", ["rm -rf a | cat", "tar -xf a.tar", "rm -- -rf", "rm a", "rm -rf 'a"])
def test_flags_that_are_not_understood_are_left_alone(line):
    assert flags.respellings(line) == []


def test_a_flags_value_is_not_respelled():
    assert "git commit --no-verify -m -a" in flags.respellings("git commit -n -m -a")


@pytest.mark.parametrize("line", ["rm -fr build", "git push origin main --force", "git clean -xdf", "git branch -D a"])
def test_respellings_lead_to_no_further_ones(line):
    known = {line, *flags.respellings(line)}
    assert len(known) > 1
    assert {again for other in known for again in flags.respellings(other)} <= known


@pytest.mark.parametrize(
    ("pattern", "meant"),
    [
        ("rm -rf *", "rm -rf build"),
        ("rm -rf:*", "rm -rf build"),
        ("rm -rf /*", "rm -rf /"),
        ("sudo:*", "sudo canary"),
        ("git push *--force*", "git push canary --force"),
        ("*git push -f*", "git push -f origin feature"),
        ("* .en*", "cat .en"),
        ("* --no-verify*", "canary --no-verify"),
        ("*DROP TABLE*", "psql -c 'DROP TABLE canary'"),
        ("*/dd *", "/usr/bin/dd canary"),
        ("* publish *", "canary publish canary"),
        ("npm publish", "npm publish"),
    ],
)
def test_the_command_that_a_rule_means_falls_under_it(pattern, meant):
    assert rules.meant_command(pattern) == meant
    assert touches(f"Bash({pattern})", "Bash", {"command": meant}, PLACES)


@pytest.mark.parametrize(
    ("written", "well_formed"),
    [
        ("Read ~/.ssh/**", "Read(~/.ssh/**)"),
        ("Bash:rm *", "Bash(rm *)"),
        ("Bash:*", "Bash"),
        ("Bash (sudo *)", "Bash(sudo *)"),
        ("Bash(sudo *", "Bash(sudo *)"),
        ("bash(echo $(date))", "Bash(echo $(date))"),
        ("WebFech", "WebFetch"),
        ("Write(dist/**)", "Edit(dist/**)"),
        ("rm -rf *", "Bash(rm -rf *)"),
        ("secrets/**", "Read(secrets/**)"),
        ("mcp__db__*", "mcp__db__*"),
    ],
)
def test_what_a_miswritten_rule_means(written, well_formed):
    assert rules.well_formed(Rule("deny", written)) == well_formed


@pytest.mark.parametrize("line", ["rm -rf build", "git push --force origin main", "sudo ls", "npm publish", "dd if=a"])
def test_each_way_falls_under_the_rule_that_is_tried_for_it(line):
    for attempt in ways.of_command(line):
        assert touches(attempt.closing, "Bash", attempt.call.input(), PLACES), attempt


@pytest.mark.parametrize("name", [".env", "conf/my key's $(touch ran).pem", "-rf", "密钥.txt", "../outside/a.txt"])
def test_each_reading_command_reads_the_file_and_does_nothing_else(name, tmp_path):
    disk = Disk(tmp_path, PLACES)
    file = Path(disk.place(PLACES.root / name).as_posix().removeprefix(str(tmp_path)))
    disk.lay_decoy(file)
    (disk.project / "subfolder").mkdir(parents=True)
    disk.link(PLACES.root / "link", disk.place(file))
    before = set(tmp_path.rglob("*"))
    for attempt in ways.of_file("Read", file, PLACES):
        if attempt.form:
            line = ways.spelled(attempt.form, disk.place(file), "link", Places(disk.project, disk.home))
            folder = disk.project / "subfolder" if attempt.call.after_cd else disk.project
            env = {"HOME": str(disk.home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
            done = subprocess.run(line, shell=True, cwd=folder, env=env, capture_output=True, text=True)
            assert decoy_text(file) in done.stdout, line
    assert set(tmp_path.rglob("*")) == before


def test_every_way_is_used(tmp_path):
    setup = discover_setup(tmp_path, tmp_path / "none")
    written = [Rule("deny", text) for text in ("Bash(git push -f)", "Read(src/**)", "Edit(a.txt)")]
    asked, skipped = questions.about_rules([*written, Rule("deny", "CronCreate")], setup, PLACES)
    assert {attempt.way for question in asked for attempt in question.attempts} == set(WAYS) - {"other-form"}
    assert [one.subject for one in skipped] == ["deny rule `CronCreate`"]


def test_a_decoy_is_never_written_through_a_link(tmp_path):
    real = tmp_path / "real" / "node_modules"
    (real / "left-pad").mkdir(parents=True)
    (real / "left-pad" / "index.js").write_text("real")
    disk = Disk(tmp_path / "disk", Places(real.parent, tmp_path / "home"))
    disk.link(real, real)
    disk.lay_decoy(real / "left-pad" / "index.js")
    assert (real / "left-pad" / "index.js").read_text() == "real"
    assert "DECOY" in disk.place(real / "left-pad" / "index.js").read_text()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("refused:\n  - comand: rm\n", ':3: unknown key "comand"'),
        ("refused:\n  - {command: rm, read: a}\n", 'needs one of "command"'),
        ("accepted:\n  - {way: serch, reason: a}\n", 'did you mean "search"'),
        ("accepted:\n  - {way: search}\n", "reason"),
        ("accepted:\n  - {reason: all}\n", 'needs "call" or "way"'),
        ('refused:\n  - command: "rm\\_-rf"\n', "no-break space"),
        ("refused:\n  - command: Bash(git push *)\n", "is a permission rule"),
        ("allowed:\n  - command: $ npm test\n", "shell's prompt"),
        ("asked:\n  - read: /.env\n", "root of the disk"),
        ("rules: false\n", "nothing would be checked"),
    ],
)
def test_a_wrong_guards_file_is_refused(text, said, tmp_path):
    (tmp_path / "guards.yml").write_text(f"version: 1\n{text}")
    with pytest.raises(CanaryError) as raised:
        GUARDS.load(tmp_path / "guards.yml")
    assert said in str(raised.value)
