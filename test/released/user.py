"""Someone who uses Canary from outside, in a project of their own."""

import json
import os
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

from claude_canary.cli.main import main

# With these, the same files give the same commit, which stored files name.
_FIXED_COMMIT = {
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.invalid",
    "GIT_AUTHOR_DATE": "2026-01-01T00:00:00Z",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.invalid",
    "GIT_COMMITTER_DATE": "2026-01-01T00:00:00Z",
}


class Done(NamedTuple):
    status: int
    stdout: str
    stderr: str


class User:
    """Commands run in this process, in the current folder, since starting Python would cost more than most of them."""

    def __init__(self, capture):
        self._capture = capture

    def run(self, line):
        self._capture.readouterr()
        try:
            status = main(shlex.split(line))
        except SystemExit as leaving:
            status = leaving.code
        return Done(status, *self._capture.readouterr())

    def json(self, line, status=0):
        done = self.run(f"{line} --json")
        assert done.status == status, f"canary {line}\n{done.stdout}{done.stderr}"
        return json.loads(done.stdout)


def write(path, content):
    """Text as it is, and anything else as JSON."""
    if not isinstance(content, str):
        content = json.dumps(content, indent=2)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content, encoding="utf-8")


def git(*words):
    subprocess.run(["git", *words], env={**os.environ, **_FIXED_COMMIT}, check=True, capture_output=True)
