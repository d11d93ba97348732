import pytest

from claude_canary.errors import CanaryError
from claude_canary.host.releases import executables, version_of
from rig import LATEST


def program(path, script, padding=0):
    path.write_text(f"#!/bin/sh\n{script}\nexit\n" + "#" * padding)
    path.chmod(0o755)
    return path


def as_a_new_process(path):
    executables._remembered.cache_clear()
    return version_of(path)


def test_the_real_binary_names_its_release_and_leaves_the_home_alone(claude, home):
    assert as_a_new_process(claude) == LATEST
    assert [path.name for path in home.iterdir()] == [".cache"]


def test_a_release_is_asked_once_until_it_changes(tmp_path, home, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "the-users-own")
    log = tmp_path / "log"
    path = program(tmp_path / "claude", f'echo "$HOME $ANTHROPIC_API_KEY" >>{log}; echo 2.1.5', padding=2**20)
    assert [as_a_new_process(path), as_a_new_process(path)] == ["2.1.5", "2.1.5"]
    (line,) = log.read_text().splitlines()
    assert str(home) not in line and "the-users-own" not in line
    assert as_a_new_process(program(path, "echo 2.1.6", padding=2**20)) == "2.1.6"


def test_a_wrapper_is_asked_again_as_what_it_starts_may_have_changed(tmp_path):
    wrapper = program(tmp_path / "claude", f"exec {tmp_path / 'real'}")
    for version in ("2.1.5", "2.1.6"):
        program(tmp_path / "real", f"echo '{version} (Claude Code)'")
        assert as_a_new_process(wrapper) == version


def test_an_unknown_release_is_none_and_a_missing_program_an_error(tmp_path):
    assert version_of(program(tmp_path / "talks", "echo hello")) is None
    assert version_of(program(tmp_path / "fails", "echo 2.1.5; exit 1")) is None
    with pytest.raises(CanaryError, match="no such executable"):
        version_of(tmp_path / "absent")
