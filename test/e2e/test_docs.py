"""The manual's scripted scenarios and its Python example, on the real Claude Code."""

import os
import subprocess
import sys

import pytest

from claude_canary.validation.checking import check
from rig import ROOT
from rig.docs import PAGES, blocks, example_files

RUN_ELSEWHERE = [text for _, text in example_files(ROOT / "docs" / "scenarios.md")]  # by test_verdicts.py
SCRIPTED = [
    pytest.param(text, id=page.name)
    for page in PAGES
    for _, text in example_files(page)
    if "\nscript:" in text and text not in RUN_ELSEWHERE
]


@pytest.mark.parametrize("text", SCRIPTED)
def test_a_scripted_example_passes(text, canary, claude, project):
    path = project / "example.yml"
    path.write_text(text, encoding="utf-8")
    done = canary("team-run" if check(path).kind == "team" else "run", path, "-e", claude, cwd=project)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_python_example(canary, claude, project):
    canary("init", cwd=project)
    ((_, code),) = blocks(ROOT / "docs" / "api.md", "python")
    env = {**os.environ, "PYTHONPATH": str(ROOT / "plugin"), "PATH": f"{claude.parent}:{os.environ['PATH']}"}
    done = subprocess.run([sys.executable, "-c", code], cwd=project, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("pass claude\n")
    assert not (project / ".canary" / "results").exists()
