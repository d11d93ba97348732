"""Fixtures for every test. Run the tests with test/run, which isolates them."""

import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

from rig import LATEST, ROOT, git

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")


def pytest_configure():
    if "CANARY_TEST_CACHE" not in os.environ:
        raise pytest.UsageError("run the tests with test/run, which keeps them away from your home and the network")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Each test's own home, which holds all of Canary's state."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("CANARY_DEBUG", "1")
    monkeypatch.delenv("CANARY_RELEASES", raising=False)
    return folder


@pytest.fixture(scope="session")
def releases():
    """The releases of test/releases.txt, laid out for CANARY_RELEASES."""
    return Path(os.environ["CANARY_TEST_CACHE"]) / "releases"


@pytest.fixture(scope="session")
def claude(releases):
    """The newest real Claude Code."""
    return releases / LATEST / "claude"


@pytest.fixture(scope="session")
def tools():
    """Where each folder of test/tools is installed."""
    return Path(os.environ["CANARY_TEST_CACHE"]) / "tools"


@pytest.fixture(scope="session")
def corpus():
    """Public data that is too large, or not ours, to keep in the repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the evaluation data is not beside this checkout")
    return folder


@pytest.fixture
def project(tmp_path):
    """A git repository with one commit."""
    folder = tmp_path / "my project"
    folder.mkdir()
    (folder / "README.md").write_text("# A project\n")
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start")
    return folder


@pytest.fixture
def canary(tmp_path):
    """Runs bin/canary as a user would."""

    def run(*args, cwd=tmp_path, env=None, input="", timeout=180):
        done = subprocess.run(
            [ROOT / "bin" / "canary", *map(str, args)],
            cwd=cwd,
            env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
            input=input,
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
        )
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        return done

    return run
