"""Unpacking an npm package, within limits and within its folder."""

from __future__ import annotations

import shutil
import tarfile
import zlib
from pathlib import Path

from claude_canary.host.releases import records
from claude_canary.host.releases.records import unavailable
from claude_canary.system.files import MIB

MAX_ENTRIES = 10_000


def unpack(tarball: Path, folder: Path, version: str) -> None:
    """Write the regular files, without the package's top folder. Like npm, leave out links."""
    size = 0
    try:
        with tarfile.open(tarball, "r:gz") as archive:
            for count, entry in enumerate(archive, 1):
                size += entry.size
                if size > records.MAX_BYTES:
                    raise records.too_large(version)
                if count > MAX_ENTRIES:
                    raise unavailable(f"{version} is over the limit of {MAX_ENTRIES:,} files")
                if entry.isfile():
                    _write(archive, entry, folder / _inner_path(entry.name, version))
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise unavailable(f"the package of {version} cannot be unpacked: {error}") from error


def _inner_path(name: str, version: str) -> Path:
    inner = Path(name.partition("/")[2])
    if inner.anchor or not inner.parts or ".." in inner.parts:
        raise unavailable(f"the package of {version} holds a file outside its folder: {name}")
    return inner


def _write(archive: tarfile.TarFile, entry: tarfile.TarInfo, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if content := archive.extractfile(entry):
        with path.open("wb") as file:
            shutil.copyfileobj(content, file, MIB)
        path.chmod(0o755 if entry.mode & 0o100 else 0o644)
