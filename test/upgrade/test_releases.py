import json
import os

import pytest

from claude_canary.context import places
from claude_canary.errors import CanaryError
from claude_canary.trials.runner import Runner
from claude_canary.upgrade import after_update
from claude_canary.upgrade.releases import choose


def program(path, version):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\necho '{version} (Claude Code)'\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def kept(home, tmp_path, monkeypatch):
    """A native install of 2.1.10, which is also the latest of four published releases."""
    folder = home / ".local/share/claude/versions"
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/claude").symlink_to(program(folder / "2.1.10", "2.1.10"))
    for version in ("2.1.7", "2.1.8", "2.1.9", "2.1.10"):
        program(tmp_path / "published" / version / "claude", version)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CANARY_RELEASES", str(tmp_path / "published"))
    monkeypatch.chdir(tmp_path)
    return folder


def ran(*versions):
    document = {"version": 1, "releases": versions}
    places.write(os.path.join(places.home(), "updates", "releases.json"), json.dumps(document))


def pair(old=None, new=None):
    return choose(Runner(), old, new)[:2]


def test_a_newer_release_comes_first(kept, tmp_path):
    ran("2.1.7", "2.1.10")
    program(tmp_path / "published/2.1.11/claude", "2.1.11")
    assert choose(Runner(), None, None) == ("2.1.10", "2.1.11", {"2.1.10": kept / "2.1.10"})


def test_with_nothing_newer_it_looks_back(kept):
    assert pair() == ("2.1.9", "2.1.10")
    program(kept / "2.1.8", "2.1.8")
    assert pair() == ("2.1.8", "2.1.10")
    ran("2.1.7", "2.1.10")
    assert pair() == ("2.1.7", "2.1.10")


def test_flags_are_taken_as_they_are(kept):
    ran("2.1.7", "2.1.10")
    assert pair(new="latest") == pair(old="2.1.10") == ("2.1.10", "2.1.10")


def test_offline_it_looks_back_if_it_can(kept, tmp_path, monkeypatch):
    (tmp_path / "none").mkdir()
    monkeypatch.setenv("CANARY_RELEASES", str(tmp_path / "none"))
    with pytest.raises(CanaryError, match="latest"):
        pair()
    program(kept / "2.1.8", "2.1.8")
    assert pair() == ("2.1.8", "2.1.10")


def test_kept_executables_are_used_if_they_are_what_their_names_say(kept):
    program(kept / "2.1.7", "2.1.7")
    program(kept / "2.1.8", "2.1.3")
    (kept / "2.1.9").touch()
    assert choose(Runner(), "2.1.7", "2.1.10").executables == {name: kept / name for name in ("2.1.7", "2.1.10")}


def test_the_background_check_downloads_nothing_and_keeps_its_reason(kept, tmp_path, monkeypatch):
    monkeypatch.delenv("CANARY_RELEASES")
    monkeypatch.setattr(os, "nice", lambda _: 0)
    after_update.main("offline", "2.1.10", "2.1.9")
    (outcome,) = (kept.parents[3] / ".claude/canary/updates").glob("*/*")
    assert "2.1.9 and 2.1.10 are not both on this machine" in json.loads(outcome.read_text())["reason"]
