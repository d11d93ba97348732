"""Searching one file for secrets, in bounded memory and inside the archives that CI jobs leave."""

from __future__ import annotations

import bz2
import gzip
import lzma
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

from claude_canary.system import redaction
from claude_canary.system.files import MIB

MOST_BYTES = 1024 * MIB  # of one file, with all that it unpacks to
MOST_DEPTH = 4
MOST_MEMBERS = 100_000
_CHUNK = MIB
_OVERLAP = 64 * 1024  # a secret that lies across two chunks is whole in the second
_COMPRESSED: Mapping[bytes, Any] = {
    rb"\x1f\x8b\x08": gzip,
    rb"BZh\d1AY": bz2,
    rb"\xfd7zXZ\x00": lzma,
}
_CLOSED = {
    b"\x28\xb5\x2f\xfd": "zstd",
    b"7z\xbc\xaf": "7z",
    b"Rar!\x1a": "RAR",
    b"\x04\x22\x4d\x18": "LZ4",
}
# RuntimeError: an encrypted member, or a method of compression that Python lacks.
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
)


class Finding(NamedTuple):
    """The first place where a file holds one kind of secret. It never holds the secret."""

    kind: str
    line: int | None  # None: in a name
    member: str = ""  # the path inside an archive


class Scan(NamedTuple):
    findings: list[Finding]
    problem: str | None  # why part of the file could not be searched


def scan(path: Path, variables: Mapping[str, str]) -> Scan:
    search = _Search(variables)
    try:
        with path.open("rb") as file:
            search.file(file, "", 0)
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.strerror:
            reason = error.strerror
        else:
            reason = str(error)
        return Scan(list(search.found.values()), reason)
    return Scan(list(search.found.values()), None)


class _Search:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self.found: dict[str, Finding] = {}
        self._variables = variables
        self._bytes_left = MOST_BYTES
        self._members_left = MOST_MEMBERS

    def file(self, file: IO[bytes], member: str, depth: int) -> None:
        start = file.read(512)
        file.seek(0)
        self._text(file, member)  # an archive too: its names and comments are plain
        file.seek(0)
        for name, content in _members(file, start):
            self._members_left -= 1
            if depth == MOST_DEPTH or self._members_left < 0:
                raise ValueError(
                    f"archives are opened {MOST_DEPTH} deep, and up to {MOST_MEMBERS:,} members"
                )
            with content, tempfile.TemporaryFile() as copy:
                for chunk in self._chunks(content):
                    copy.write(chunk)
                self._bytes_left += copy.tell()  # searching the copy counts them
                copy.seek(0)
                self.file(copy, "/".join(filter(None, (member, name))), depth + 1)

    def _text(self, file: IO[bytes], member: str) -> None:
        kept = b""
        line = 1
        for chunk in self._chunks(file):
            window = kept + chunk
            forms = [window]
            if b"\0" in window:
                # without its zero bytes, UTF-16 reads as the same ASCII
                forms.append(window.replace(b"\0", b""))
            for form in forms:
                text = form.decode(errors="replace")
                for kind, offset in redaction.find(text, self._variables):
                    self.found.setdefault(
                        kind, Finding(kind, line + text.count("\n", 0, offset), member)
                    )
            kept = window[-_OVERLAP:]
            line += window.count(b"\n", 0, len(window) - len(kept))

    def _chunks(self, file: IO[bytes]) -> Iterator[bytes]:
        while chunk := file.read(_CHUNK):
            self._bytes_left -= len(chunk)
            if self._bytes_left < 0:
                raise ValueError(f"it is over the limit of {MOST_BYTES // MIB:,} MiB")
            yield chunk


def _members(file: IO[bytes], start: bytes) -> Iterator[tuple[str, IO[bytes]]]:
    if start.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(file) as archive:
            yield from ((entry.filename, archive.open(entry)) for entry in archive.infolist())
    elif start[257:262] == b"ustar":
        with tarfile.open(fileobj=file, mode="r:") as tar:
            yield from (
                (entry.name, content)
                for entry in tar
                if entry.isfile() and (content := tar.extractfile(entry))
            )
    for magic, module in _COMPRESSED.items():
        if re.match(magic, start):
            yield "", module.open(file)
    for magic, name in _CLOSED.items():
        if start.startswith(magic):
            raise ValueError(f"Canary cannot open {name} archives")
