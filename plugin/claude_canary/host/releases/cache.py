"""Downloaded releases on disk: `releases/<version>/<platform>/` in Canary's cache folder.

A release is built in a scratch folder, under a lock, and renamed into place whole.
"""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.host.releases import names, records
from claude_canary.host.releases.records import Download, Progress, Release
from claude_canary.report import now
from claude_canary.system import files, locks

_FORMAT = 1
_RECORD = "canary-release.json"
_LISTING = "published.json"


def root() -> Path:
    return files.cache_folder() / "releases"


def entries() -> list[tuple[str, str]]:
    """The version and platform of each release folder, sound or damaged, oldest first."""
    versions = names.in_order(path.name for path in root().glob("*"))
    return [
        (version, name)
        for version in versions
        for name in names.PLATFORMS
        if (root() / version / name).is_dir()
    ]


def find(version: str, platform: str) -> Release | None:
    """None if it is absent or no longer what was verified."""
    folder = root() / version / platform
    record = _read(folder / _RECORD)
    try:
        executable = folder / record["executable"]
        stamp = _stamp(executable)
        if stamp != record["stamp"]:  # as after a CI system has restored the cache
            if files.digest(executable) != record["sha256"] or not stamp[-1] & 0o100:
                return None
            with suppress(CanaryError):
                files.write_json(folder / _RECORD, {**record, "stamp": stamp})
        return Release(
            version,
            platform,
            executable,
            record["source"],
            record["verification"],
            record["sha256"],
        )
    except (OSError, KeyError, TypeError):
        return None


def add(
    version: str, platform: str, download: Callable[[Path], Download], progress: Progress
) -> Release:
    """`download` fills a scratch folder, unless another process has brought the release meanwhile."""
    with _locked(version, platform, 2 * records.MAX_SECONDS, progress) as workshop:
        if release := find(version, platform):
            return release
        folder = root() / version / platform
        if folder.exists():
            progress(f"{version}: the cached copy is damaged, so it is downloaded again")
        # The npm of a process that was killed may still be writing into an earlier scratch folder.
        done = download(Path(tempfile.mkdtemp(dir=workshop)))
        done.executable.chmod(0o755)
        record: dict[str, Any] = {
            "schemaVersion": _FORMAT,
            "executable": done.executable.name,
            "source": done.source,
            "verification": done.verification,
            "sha256": files.digest(done.executable),
            "stamp": _stamp(done.executable),
            "installedAt": now(),
        }
        files.write_json(done.executable.parent / _RECORD, record)
        if folder.exists():
            folder.rename(workshop / "damaged")
        folder.parent.mkdir(exist_ok=True)
        done.executable.parent.rename(folder)
        return Release(
            version,
            platform,
            folder / done.executable.name,
            done.source,
            done.verification,
            record["sha256"],
        )


def remove(version: str, platform: str, progress: Progress) -> None:
    with _locked(version, platform, 2 * records.MAX_SECONDS, progress) as workshop:
        with suppress(FileNotFoundError):
            (root() / version / platform).rename(workshop / "removed")
        with suppress(OSError):  # it may hold another platform
            (root() / version).rmdir()


def remove_leftovers() -> None:
    """What killed downloads left behind; one that is still running keeps its own."""
    for workshop in root().glob(".partial/*-*"):
        version, _, platform = workshop.name.partition("-")
        with suppress(CanaryError), _locked(version, platform, 0, lambda _: None):
            pass


def size(version: str, platform: str) -> int:
    return sum(
        path.lstat().st_size for path in (root() / version / platform).rglob("*") if path.is_file()
    )


def last_listing() -> list[str]:
    """The releases that were published when the registry was last asked."""
    versions = _read(root() / _LISTING).get("versions")
    if isinstance(versions, list):
        return names.in_order(map(str, versions))
    return []


def keep_listing(versions: list[str]) -> None:
    with suppress(CanaryError):  # a read-only cache only costs asking again
        files.write_json(root() / _LISTING, {"schemaVersion": _FORMAT, "versions": versions})


@contextmanager
def _locked(version: str, platform: str, timeout: float, progress: Progress) -> Iterator[Path]:
    """The sole right to change one release, with a folder that is emptied before and removed after."""
    name = f"{version}-{platform}"
    workshop = root() / ".partial" / name
    with locks.held(
        root() / ".locks" / name,
        timeout,
        lambda: progress(f"{version}: waiting for another download"),
    ):
        shutil.rmtree(workshop, ignore_errors=True)
        workshop.mkdir(parents=True, exist_ok=True)
        try:
            yield workshop
        finally:
            shutil.rmtree(workshop, ignore_errors=True)


def _stamp(executable: Path) -> list[int]:
    status = executable.stat()
    return [status.st_size, status.st_mtime_ns, status.st_mode]


def _read(path: Path) -> dict[str, Any]:
    """Empty if the file is absent or damaged, as all of it can be downloaded again."""
    try:
        stored = json.loads(path.read_bytes())
        newer = stored["schemaVersion"] > _FORMAT
    except (OSError, ValueError, KeyError, TypeError):
        return {}
    if newer:
        message = f"{path}: schemaVersion {stored['schemaVersion']} is newer than this Canary reads"
        raise CanaryError(
            "INVALID_FILE", message, hint="update Canary, or set CANARY_CACHE to another folder"
        )
    return dict(stored)
