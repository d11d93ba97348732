"""The runner's side of a job: its event, its log, and the files that take outputs and the step summary."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from claude_canary.system import files
from claude_canary.system.terminal import printable


class PullRequest(NamedTuple):
    number: int
    base: str
    head: str


def pull_request() -> PullRequest | None:
    """The one that the workflow runs for, if any."""
    path = os.environ.get("GITHUB_EVENT_PATH")
    found = None
    if path:
        found = json.loads(files.read_text(Path(path))).get("pull_request")
    if not found:
        return None
    return PullRequest(int(found["number"]), found["base"]["sha"], found["head"]["sha"])


def set_outputs(outputs: Mapping[str, str]) -> None:
    end = os.urandom(16).hex()  # no value can hold it, so none can add an output of its own
    _append(
        "GITHUB_OUTPUT",
        "".join(f"{name}<<{end}\n{value}\n{end}\n" for name, value in outputs.items()),
    )


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", f"{markdown}\n")


def annotate(level: str, message: str) -> None:
    escaped = printable(message).replace("%", "%25").replace("\n", "%0A")
    print(f"::{level} title=Canary::{escaped}", flush=True)


@contextmanager
def plain_log() -> Iterator[None]:
    """The runner obeys a line that starts with "::". Inside this block, a user's or a model's text stays text."""
    token = os.urandom(16).hex()
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"::{token}::", flush=True)


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "ab") as file:
            file.write(text.encode(errors="backslashreplace"))
