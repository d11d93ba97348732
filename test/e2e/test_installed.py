"""Canary as pip installs it, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from claude_canary import __version__
from rig import ROOT, git


def files_in(package):
    paths = (path.relative_to(package) for path in package.rglob("*") if path.is_file())
    return {path for path in paths if "__pycache__" not in path.parts}


@pytest.fixture
def source(tmp_path):
    """A copy of what the build reads, as building writes into its folder."""
    folder = tmp_path / "source"
    shutil.copytree(ROOT / "plugin", folder / "plugin", ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.mark.parametrize("way", ["wheel", "git"])
@pytest.mark.long
def test_the_demo_and_a_scenario_run(way, source, tmp_path, tools, claude, project):
    venv, shipped = tmp_path / "my venv", files_in(source / "plugin" / "claude_canary")
    (backend,) = (tools / "build").glob("lib/*/site-packages/setuptools")

    def pip(*args):
        env = {**os.environ, "PYTHONPATH": str(backend.parent), "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        line = [sys.executable, "-m", "pip", *args, "--no-index", "--no-build-isolation", "--no-cache-dir", "--quiet"]
        subprocess.run(line, env=env, check=True)

    def installed(program, *args):
        done = subprocess.run([venv / "bin" / program, *args], cwd=project, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    if way == "wheel":
        pip("wheel", source, "--wheel-dir", tmp_path)
        (requirement,) = tmp_path.glob("claude_canary-*-py3-none-any.whl")
    else:
        for line in (("init", "-q"), ("add", "."), ("commit", "-qm", "Start")):
            git(source, *line)
        requirement = f"git+{source.as_uri()}"
    pip("--python", venv / "bin" / "python", "install", "--no-compile", requirement)
    shutil.rmtree(source)

    (package,) = venv.glob("lib/*/site-packages/claude_canary")
    assert files_in(package) == shipped
    assert installed("claude-canary", "--version") == installed("claudemd-check", "--version") == f"{__version__}\n"
    installed("canary", "init")
    for command in ("demo", "run"):
        assert json.loads(installed("canary", command, "-e", claude, "--json"))["verdict"] == "pass"
