"""What tests share, other than fixtures."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LATEST = "2.1.358"
RELEASES = ("2.1.113", "2.1.179", LATEST)


def git(folder, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(["git", *identity, *args], cwd=folder, check=True, capture_output=True, text=True).stdout
