"""Which files changed on disk. Git is not asked, so nothing that the agent did in git can hide a change."""

from __future__ import annotations

import os
import stat
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from claude_canary.system.files import MIB
from claude_canary.system.known_secrets import holds_secrets

_DIFFED_SIZE = 100_000
_DIFFED_FILES = 50
_KEPT_CONTENT = 8 * MIB


class FileState(NamedTuple):
    stamp: tuple[int, ...]  # while this stays the same, the file need not be read again
    mode: int
    digest: int  # by `hash`, whose 64 keyed bits are plenty within one process
    content: bytes | None = None

    @property
    def text(self) -> str:
        """Empty if the content was not kept."""
        return (self.content or b"").decode(errors="replace")


Snapshot = Mapping[str, FileState]


def snapshot(root: Path) -> Snapshot:
    states = {}
    room = _KEPT_CONTENT
    for path, status in _walk(root):
        states[path] = state = _state(os.path.join(root, path), status, keep=room > 0)
        room -= len(state.content or b"")
    return states


def changed_since(before: Snapshot, root: Path) -> list[str]:
    """Added, removed, rewritten, or given another mode. A renamed file counts under both its names."""
    present = dict(_walk(root))
    changed = set(before.keys() ^ present.keys())
    for path in before.keys() & present.keys():
        old = before[path]
        if old.stamp != _stamp(present[path]):
            new = _state(os.path.join(root, path), present[path], keep=False)
            if (new.mode, new.digest) != (old.mode, old.digest):
                changed.add(path)
    return sorted(changed)


def diff(
    paths: Sequence[str], before: Snapshot, root: Path, committed: Callable[[str], bytes | None]
) -> str:
    """`committed` gives a file's content at the trial's commit, for those that the snapshot had no room for."""
    lines = []
    for path in paths[:_DIFFED_FILES]:
        old = before.get(path)
        new = None
        with suppress(OSError):
            new = _state(str(root / path), (root / path).lstat(), keep=True)
        if old and old.content is None and old.stamp[0] <= _DIFFED_SIZE:
            content = committed(path) or b""
            if _with_chunk(0, content) == old.digest:
                old = old._replace(content=content)
        lines += _file_diff(path, old, new)
    if len(paths) > _DIFFED_FILES:
        lines.append(f"and {len(paths) - _DIFFED_FILES} more files")
    return "\n".join(lines)


def _file_diff(path: str, old: FileState | None, new: FileState | None) -> list[str]:
    from difflib import unified_diff

    lines = [
        f"--- a/{path}" if old else "--- /dev/null",
        f"+++ b/{path}" if new else "+++ /dev/null",
    ]
    if old and new and old.mode != new.mode:
        lines.append(f"mode {old.mode:o} -> {new.mode:o}")
    was = old.content if old else b""
    now = new.content if new else b""
    if holds_secrets(path):
        return [*lines, "(not shown: such a file holds secrets)"]
    if was is None or now is None or b"\0" in was + now:
        return [*lines, "(not shown: binary or large)"]
    hunks = unified_diff(
        was.decode(errors="replace").splitlines(),
        now.decode(errors="replace").splitlines(),
        lineterm="",
    )
    return lines + list(hunks)[2:]


def _walk(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    """All but folders and the repository itself, shallow ones first."""
    folders = deque([""])
    while folders:
        folder = folders.popleft()
        with suppress(FileNotFoundError), os.scandir(os.path.join(root, folder)) as entries:
            for entry in entries:
                path = folder + entry.name
                if entry.is_dir(follow_symlinks=False) and os.access(entry, os.R_OK | os.X_OK):
                    if path != ".git":
                        folders.append(f"{path}/")
                else:
                    yield path, entry.stat(follow_symlinks=False)


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino, status.st_mode


def _state(path: str, status: os.stat_result, keep: bool) -> FileState:
    digest = 0
    content = b""
    with suppress(PermissionError):
        if stat.S_ISLNK(status.st_mode):
            content = os.fsencode(os.readlink(path))
            digest = _with_chunk(digest, content)
        elif stat.S_ISREG(status.st_mode):
            with open(path, "rb", buffering=0) as file:
                while chunk := file.read(_DIFFED_SIZE):
                    digest = _with_chunk(digest, chunk)
                    content = chunk
    whole = keep and len(content) == status.st_size
    return FileState(_stamp(status), status.st_mode, digest, content if whole else None)


def _with_chunk(digest: int, chunk: bytes) -> int:
    if not chunk:
        return digest
    return hash((digest, chunk))
