import json
import subprocess
import sys

import pytest

from claude_canary import __version__
from claude_canary.cli import main
from claude_canary.cli.commands import COMMANDS
from rig import ROOT
from rig.reports import in_process


def parsers(parser):
    yield parser
    for child in parser.subcommands.values():
        yield from parsers(child)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_with_an_example(name):
    assert f"  {name} " in main.overview()
    for parser in parsers(main.parser_for(name)):
        assert "example:\n" in parser.format_help()


def test_only_the_chosen_commands_module_is_imported():
    code = "import sys; from claude_canary.cli.main import parser_for; parser_for('versions'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT / "plugin", text=True).split()
    commands = [name for name in loaded if name.startswith("claude_canary.cli.commands.")]
    assert commands == ["claude_canary.cli.commands.versions"]


def test_wrong_usage(canary):
    assert canary("bisetc").stderr == 'canary: unknown command "bisetc"; did you mean "bisect"?\n'
    done = canary("context", "audit", "--trac", "x", "--json")
    error = json.loads(done.stdout)
    assert (done.returncode, error["ok"], error["code"], error["retryable"]) == (2, False, "USAGE", False)


def test_a_bug_is_reported_without_a_traceback_or_a_secret(monkeypatch, capsys):
    def broken(words):
        raise KeyError("hunter2-hunter2 \x1b[2J")

    monkeypatch.setattr(main, "_dispatch", broken)
    monkeypatch.setattr(main, "clean_up_when_ended", lambda: None)
    monkeypatch.delenv("CANARY_DEBUG")
    monkeypatch.setenv("SERVICE_TOKEN", "hunter2-hunter2")
    assert main.main(["run"]) == 3
    assert capsys.readouterr().err.startswith("canary: KeyError: '[redacted] \\x1b[2J'; this is a bug in Canary")


@pytest.mark.parametrize("name", ["canary", "claude-canary"])
def test_the_launchers_work_through_a_link(name, tmp_path):
    (tmp_path / "link").symlink_to(ROOT / "bin" / name)
    assert subprocess.check_output([tmp_path / "link", "--version"], text=True) == f"{__version__}\n"


def test_the_version_flag_works_anywhere_on_the_line(canary):
    assert canary("run", "-V").stdout == f"{__version__}\n"


def test_no_python(canary, tmp_path):
    done = canary("--version", env={"PATH": tmp_path})
    assert (done.returncode, "Python 3.9 or newer" in done.stderr) == (3, True)


def test_a_flag_whose_first_value_is_lost_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "--suite was given more than once" in in_process("watch", "--suite", "a", "--suite", "b").stderr
    assert "more than once" not in in_process("watch", "--suite", "a", "--suite", "a").stderr
