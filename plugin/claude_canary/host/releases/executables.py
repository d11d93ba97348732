"""Asking an executable which release it is."""

from __future__ import annotations

import hashlib
import re
import shutil
import tempfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.host import sandbox
from claude_canary.system import files, processes

_VERSION = re.compile(r"(?m)^v?([0-9]+\.[0-9]+\.[0-9]+(?:[-+][\w.+-]+)?)(?:\s|$)")


def version_of(executable: Path | str) -> str | None:
    """What `--version` says, or None if it names no release. A bare name is looked up on the PATH."""
    found = shutil.which(executable)
    if found is None:
        message = f"cannot start {executable}: there is no such executable"
        raise CanaryError(
            "CANNOT_START",
            message,
            hint="check the path, or see `canary versions`",
            unmeasured=True,
        )
    path = Path(found).absolute()
    status = path.stat()
    return _remembered(path, path.resolve(), status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=256)
def _remembered(path: Path, target: Path, size: int, modified: int) -> str | None:
    # A wrapper script or a version manager's shim stays the same while the release behind it changes.
    if size < files.MIB or not any("claude" in part for part in target.parts[-3:]):
        return _ask(path)
    key = hashlib.sha256(repr((str(target), size, modified)).encode()).hexdigest()
    note = files.cache_folder() / "executables-v1" / key
    with suppress(CanaryError):
        if known := _VERSION.fullmatch(files.read_text(note)):
            return known[1]
    version = _ask(path)
    if version:
        with suppress(CanaryError):  # a read-only cache only costs asking again
            files.write_text(note, version)
    return version


def _ask(path: Path) -> str | None:
    with tempfile.TemporaryDirectory(prefix="canary-version-") as folder:
        home = Path(folder)
        environment = sandbox.unchecked_environment(home, "http://127.0.0.1:0")
        done = processes.run([str(path), "--version"], timeout=30, env=environment, cwd=home)
    version = _VERSION.search(done.stdout)
    if version and done.code == 0:
        return version[1]
    return None
