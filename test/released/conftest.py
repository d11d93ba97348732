"""Fixtures for the tests of what is released."""

import os

import pytest

from released import peer as peers
from released import project
from released.outputs import Outputs
from released.user import User


@pytest.fixture
def user(tmp_path, monkeypatch, capfd):
    """In an empty folder, with no Claude Code and nowhere to get one."""
    for name in ("project", "no-releases"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("CANARY_RELEASES", str(tmp_path / "no-releases"))
    return User(capfd)


@pytest.fixture
def in_project(user):
    project.lay_out()


@pytest.fixture
def prints(user, in_project, request):
    """Runs a command in the project, and holds its exit status and its JSON against the released ones."""
    return Outputs(user, request.node.name.removeprefix("test_"))


@pytest.fixture
def peer():
    with peers.serving() as running:
        yield running


@pytest.fixture
def with_claude(user, releases, peer, tmp_path, monkeypatch):
    """Two releases can be had, the newer is the user's own, and live runs go to the peer."""
    offered = tmp_path / "releases"
    offered.mkdir()
    for version in (project.GOOD, project.BAD):
        (offered / version).mkdir()
        (offered / version / "claude").symlink_to(releases / version / "claude")
    monkeypatch.setenv("CANARY_RELEASES", str(offered))
    monkeypatch.setenv("PATH", str(releases / project.BAD), prepend=os.pathsep)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", peer.url)
    monkeypatch.setenv("PROXY_URL", f"{peer.url}/proxy")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-made-up")
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
    monkeypatch.setenv("DISABLE_AUTOUPDATER", "1")
