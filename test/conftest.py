"""Fixtures for every test. `test/run --all` runs all tests; plain `pytest` runs those that need nothing downloaded."""

import os
import subprocess

import pytest
from hypothesis import settings

from rig import LATEST, ROOT, downloads, git, isolation

OLDER = ("2.1.113", "2.1.140", "2.1.179", "2.1.213")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")


def repeats_on_an_older_release(item):
    values = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return "releases" in item.fixturenames and any(value in OLDER for value in values)


def pytest_configure(config):
    config.addinivalue_line("markers", "long: slow, or a repeat on an older release; `test/run --all` includes it")
    if not isolation.is_isolated():
        isolation.isolate_this_process()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if repeats_on_an_older_release(item):
            item.add_marker(pytest.mark.long)
    if downloads.are_possible():
        return
    needy = [item for item in items if {"claude", "releases", "tools"} & set(item.fixturenames)]
    config.hook.pytest_deselected(items=needy)
    items[:] = [item for item in items if item not in needy]


def pytest_terminal_summary(terminalreporter):
    if not downloads.are_possible():
        terminalreporter.write_line("Tests that need Claude Code or another download were left out: test/run has them.")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Each test's own home, which holds all of Canary's state."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("CANARY_DEBUG", "1")
    monkeypatch.delenv("CANARY_RELEASES", raising=False)
    return folder


@pytest.fixture(scope="session")
def releases(tmp_path_factory):
    """The releases of test/releases.txt and no others, laid out for CANARY_RELEASES."""
    folder = tmp_path_factory.mktemp("releases")
    for version in (ROOT / "test" / "releases.txt").read_text().split():
        (folder / version).symlink_to(downloads.release(version).parent)
    return folder


@pytest.fixture(scope="session")
def claude():
    """The newest real Claude Code."""
    return downloads.release(LATEST)


@pytest.fixture(scope="session")
def tools():
    """`tools / "peer"` is where test/tools/peer is installed."""
    return downloads.Tools()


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
