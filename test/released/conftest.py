"""Fixtures for the tests of what is released."""

import pytest

from released.user import User


@pytest.fixture
def user(tmp_path, monkeypatch, capfd):
    """In an empty folder, with no Claude Code and nowhere to get one."""
    for name in ("project", "no-releases"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("CANARY_RELEASES", str(tmp_path / "no-releases"))
    return User(capfd)
