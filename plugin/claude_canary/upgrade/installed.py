"""The releases that are on this machine already: the user's `claude`, and those that its
installer kept.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host import releases


class Installed(NamedTuple):
    version: str
    executable: Path


def own() -> Installed | None:
    """The `claude` on the PATH, if it names its release."""
    found = shutil.which("claude")
    if found and (version := releases.version_of(found)):
        # The installer's link would lead to another release after an update in mid-check.
        executable = Path(found).absolute()
        if executable.resolve().parent == _kept_folder().resolve():
            executable = executable.resolve()
        return Installed(version, executable)
    return None


def kept_versions() -> list[str]:
    """By their names alone, oldest first."""
    with suppress(OSError):
        return sorted(filter(releases.is_version, os.listdir(_kept_folder())), key=releases.order)
    return []


def kept(version: str) -> Path | None:
    """The native installer's copy, if it runs and is that release: a download can break off."""
    path = _kept_folder() / version
    with suppress(CanaryError):
        if path.is_file() and releases.version_of(path) == version:
            return path
    return None


def at_hand(version: str) -> Path | None:
    """An executable of that release, with no download."""
    if path := kept(version):
        return path
    with suppress(CanaryError):
        if release := releases.find(version):
            return release.executable
    current = own()
    if current and current.version == version:
        return current.executable
    return None


def newest_before(version: str, others: Iterable[str]) -> str | None:
    older = [other for other in others if releases.order(other) < releases.order(version)]
    return max(older, key=releases.order, default=None)


def _kept_folder() -> Path:
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    return Path(data, "claude", "versions")
