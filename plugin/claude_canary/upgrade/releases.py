"""Which two releases a check compares."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host import releases
from claude_canary.trials.runner import Runner


class Choice(NamedTuple):
    old: str
    new: str
    executables: Mapping[str, Path]  # by version: those that need not be downloaded


def choose(runner: Runner, old: str | None, new: str | None) -> Choice:
    """By default, from the user's own `claude` to the latest release."""
    executables = {}
    if old is None:
        old, executable = _installed()
        executables[old] = executable
    return Choice(runner.version(old), runner.version(new or "latest"), executables)


def span(old: str, new: str) -> list[str]:
    """From `old` to `new`, which may be the older one."""
    if releases.order(old) <= releases.order(new):
        return releases.between(old, new)
    return releases.between(new, old)[::-1]


def _installed() -> tuple[str, Path]:
    found = shutil.which("claude")
    if found and (version := releases.version_of(found)):
        return version, Path(found).absolute()
    message = "found no `claude` on the PATH that names its release"
    hint = "name the release to start from with --from"
    raise CanaryError("NO_EXECUTABLE", message, hint=hint, unmeasured=True)
