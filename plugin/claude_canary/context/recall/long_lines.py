"""Reading a record of any size in bounded memory, by leaving out the middle of its long strings."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

PIECE = 256 * 1024
KEPT = 512 * 1024  # bytes at each end of a string; both together are more than a context holds
LONGEST = 3 * 1024 * 1024  # of a record, after its strings are cut

_GAP = "\\n[… {:,} bytes of this record are too many to read …]\\n"
_COPY_FOR_THE_SCREEN = b',"toolUseResult":'
_ESCAPE_IN_PART = re.compile(rb"\\(?:u[0-9a-fA-F]{0,3})?\Z")
_LONGEST_ESCAPE = 6


class Line(NamedTuple):
    data: bytes  # empty if it could not be made short enough
    length: int  # in the file
    cut: bool


def read_line(file: BinaryIO) -> Line:
    start = file.readline(PIECE)
    if len(start) < PIECE or start.endswith(b"\n"):
        return Line(start, len(start), cut=False)
    return finish(file, start)


def finish(file: BinaryIO, start: bytes) -> Line:
    """Read on to the end of a line that begins with `start`."""
    began = file.tell() - len(start)
    kept = bytearray()
    string = _String()
    in_string = False
    cut = False
    for piece in _pieces(file, start):
        if len(kept) > LONGEST:
            continue
        for part, at_quote in _between_quotes(piece):
            if in_string:
                string.add(part)
            else:
                kept += part
            if at_quote and in_string:
                kept += b'"' + string.shortened() + b'"'
                cut |= string.skipped > 0
                string = _String()
            in_string ^= at_quote
    length = file.tell() - began
    if len(kept) <= LONGEST:
        return Line(bytes(kept), length, cut)
    if _COPY_FOR_THE_SCREEN in kept:
        return Line(bytes(kept[: kept.index(_COPY_FOR_THE_SCREEN)]) + b"}", length, cut)
    return Line(b"", length, cut=True)


class _String:
    """The two ends of a JSON string that arrives in parts, none of which ends inside an escape."""

    def __init__(self) -> None:
        self.skipped = 0
        self._head = b""
        self._tail: list[bytes] = []

    def add(self, part: bytes) -> None:
        if len(self._head) < KEPT:
            self._head += part
            return
        self._tail.append(part)
        while sum(map(len, self._tail[1:])) >= KEPT:
            self.skipped += len(self._tail.pop(0))

    def shortened(self) -> bytes:
        gap = _GAP.format(self.skipped).encode() if self.skipped else b""
        return b"".join([self._head, gap, *self._tail])


def _pieces(file: BinaryIO, piece: bytes) -> Iterator[bytes]:
    """The line in pieces that do not end inside an escape."""
    while not piece.endswith(b"\n") and (following := file.readline(PIECE)):
        unfinished = _ESCAPE_IN_PART.search(_plain(piece), len(piece) - _LONGEST_ESCAPE)
        end = unfinished.start() if unfinished else len(piece)
        yield piece[:end]
        piece = piece[end:] + following
    yield piece


def _between_quotes(piece: bytes) -> Iterator[tuple[bytes, bool]]:
    """Its parts, each with whether a quote that opens or closes a string ends it."""
    plain = _plain(piece)
    start = 0
    while (quote := plain.find(b'"', start)) >= 0:
        yield piece[start:quote], True
        start = quote + 1
    yield piece[start:], False


def _plain(piece: bytes) -> bytes:
    """Of the same length, without the escapes that could be taken for a quote or a backslash."""
    return piece.replace(b"\\\\", b"__").replace(b'\\"', b"__")
