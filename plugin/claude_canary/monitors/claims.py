"""Which process is working on which monitor or webhook.

A claim is a lock on one byte of an empty file. The system frees it when its process dies, so work
that a crash cut short is taken up again at once, and several processes can share one schedule.
"""

from __future__ import annotations

import errno
import os
import sys
import zlib
from pathlib import Path


class Claims:
    """For one thread: the system does not tell the threads of a process apart."""

    def __init__(self, path: Path) -> None:
        self._file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        self._held: set[int] = set()

    def take(self, key: str) -> bool:
        byte = _byte_of(key)
        if byte in self._held:
            return False
        try:
            _lock(self._file, byte, held=True)
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EAGAIN):
                raise
            return False
        self._held.add(byte)
        return True

    def release(self, key: str) -> None:
        byte = _byte_of(key)
        _lock(self._file, byte, held=False)
        self._held.remove(byte)

    def close(self) -> None:
        os.close(self._file)


def _byte_of(key: str) -> int:
    """Two keys that share a byte merely take turns."""
    return zlib.crc32(key.encode()) >> 2


def _lock(file: int, byte: int, *, held: bool) -> None:
    if sys.platform == "win32":
        import msvcrt

        os.lseek(file, byte, os.SEEK_SET)
        msvcrt.locking(file, msvcrt.LK_NBLCK if held else msvcrt.LK_UNLCK, 1)
    else:
        import fcntl

        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB if held else fcntl.LOCK_UN, 1, byte)
