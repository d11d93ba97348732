"""Reading and writing files, and where Canary keeps its own."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from claude_canary.errors import CanaryError

MIB = 1024 * 1024


def cache_folder() -> Path:
    """Where downloads go."""
    if os.environ.get("CANARY_CACHE"):
        return Path(os.environ["CANARY_CACHE"]).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "canary"


def read_text(path: Path, limit: int = 16 * MIB) -> str:
    """A user's UTF-8 file, without its BOM and with LF line ends."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CanaryError(
            "INVALID_FILE", f"{path}:{line}: not UTF-8 text", hint="save the file as UTF-8"
        ) from error
    except OSError as error:
        raise CanaryError("UNREADABLE_FILE", f"{path}: {error.strerror}") from error
    if len(text) > limit:
        raise CanaryError("FILE_TOO_LARGE", f"{path}: over the limit of {limit:,} characters")
    return text


def json_object(path: Path) -> dict[str, Any]:
    """A file of Claude Code's, read as it reads them: one that is missing or broken says nothing."""
    with suppress(CanaryError, ValueError, RecursionError):
        value = json.loads(read_text(path))
        if isinstance(value, dict):
            return value
    return {}


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A temporary folder. What cannot be removed from it stays, since the work that was done there still counts."""
    import tempfile

    folder = tempfile.TemporaryDirectory(prefix="canary-", dir=parent)
    try:
        yield Path(folder.name).resolve()
    finally:
        with suppress(OSError, RecursionError):
            folder.cleanup()


def write_text(path: Path, text: str, mode: int = 0o666) -> None:
    """Replace the file in one step, making its folder if need be."""
    draft = path.parent / f".{os.urandom(16).hex()}.tmp"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                file.write(text.encode(errors="backslashreplace"))
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise CanaryError(
            "UNWRITABLE_FILE", f"cannot write {path}: {error.strerror}", unmeasured=True
        ) from error


def write_json(path: Path, value: Any, mode: int = 0o666) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n", mode)


def digest(path: Path, algorithm: str = "sha256") -> str:
    """The file's hash in hexadecimal."""
    import hashlib  # slow to load, and most commands only read

    hashed = hashlib.new(algorithm)
    with path.open("rb") as file:
        while chunk := file.read(MIB):
            hashed.update(chunk)
    return hashed.hexdigest()
