"""Releases and tools, fetched when a test first asks. The tests have no network, so test/isolated does it for them."""

import os
import tempfile
import time
from functools import cache
from pathlib import Path

_SECONDS = 900


def are_possible():
    return "CANARY_TEST_WANTED" in os.environ


def release(version):
    path = _cache() / "releases" / version / "claude"
    if not path.exists():
        _fetch("release", version)
    return path


class Tools:
    def __truediv__(self, path):
        _fetch("tool", Path(path).parts[0])
        return _cache() / "tools" / path


def _cache():
    return Path(os.environ["CANARY_TEST_CACHE"])


@cache
def _fetch(kind, name):
    wanted = Path(os.environ["CANARY_TEST_WANTED"])
    answer = Path(tempfile.mkdtemp(dir=wanted.parent), "answer")
    wanted.write_text(f"{kind} {name} {answer}\n")
    deadline = time.monotonic() + _SECONDS
    while not answer.exists():
        assert time.monotonic() < deadline, f"`test/prepare {kind} {name}` did not end"
        time.sleep(0.02)
    assert answer.read_text() == "ready\n", answer.with_suffix(".log").read_text()
