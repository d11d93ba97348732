"""Reading the lines and records of a Claude Code transcript, in bounded memory."""

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, BinaryIO

    Record = dict[str, Any]

RECORD_LIMIT = 32 * 1024 * 1024
PIECE = 256 * 1024
_STEP_BACK = 32 * 1024  # most of what is looked for lies just before
_INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def parse(line: bytes) -> "Record":
    """A line's record, or an empty one for a line that is damaged."""
    try:
        record = json.loads(line.removeprefix(b"\xef\xbb\xbf").decode(errors="replace"))
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def part(record: "Record", key: str) -> "Record":
    """A nested object, empty where the record has none."""
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def parts(record: "Record", key: str) -> "list[Record]":
    """The objects in a nested list."""
    values = record.get(key)
    if not isinstance(values, list):
        return []
    return [value for value in values if isinstance(value, dict)]


def blocks(record: "Record") -> "list[Record]":
    """The content blocks of a user or assistant record."""
    return content_blocks(part(record, "message").get("content"))


def content_blocks(content: object) -> "list[Record]":
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    if not isinstance(content, list):
        return []
    return [block for block in content if isinstance(block, dict)]


def text_of(content: "list[Record]") -> str:
    texts = [str(block.get("text", "")) for block in content if block.get("type") == "text"]
    return "\n".join(texts)


def is_compaction(record: "Record") -> bool:
    return record.get("subtype") == "compact_boundary" and record.get("type") == "system"


def context_tokens(usage: "Record") -> "int | None":
    """How large a request was. Claude Code writes zeros where it does not know."""
    counts = map(usage.get, _INPUT_TOKENS)
    return sum(count for count in counts if type(count) is int and count > 0) or None


def forward(path: str, start: int) -> "Iterator[Record]":
    with open(path, "rb") as file:
        file.seek(start)
        while line := file.readline(RECORD_LIMIT):
            yield parse(line)


def record_at(path: str, offset: int) -> "Record":
    with open(path, "rb") as file:
        return read_at(file, offset)


def read_at(file: "BinaryIO", offset: int) -> "Record":
    file.seek(offset)
    return parse(file.readline(RECORD_LIMIT))


def backward(path: str, end: int, reach: int = RECORD_LIMIT // 2) -> "Iterator[Record]":
    """The records that lie at most `reach` bytes before `end`, last first."""
    with open(path, "rb") as file:
        earliest = max(0, end - reach)
        pieces: list[bytes] = []  # of the line that is being put together, last piece first
        while end > earliest:
            start = max(earliest, end - _STEP_BACK)
            file.seek(start)
            first, *rest = file.read(end - start).split(b"\n")
            for piece in reversed(rest):
                yield parse(b"".join([piece, *reversed(pieces)]))
                pieces = []
            pieces.append(first)
            end = start
        yield parse(b"".join(reversed(pieces)))


def rest_of_line(file: "BinaryIO") -> tuple[int, bytes]:
    """Pass over the rest of a long line, and give its length and its ending."""
    length = 0
    ending = b""
    while not ending.endswith(b"\n") and (piece := file.readline(PIECE)):
        length += len(piece)
        ending = ending[-4096:] + piece
    return length, ending
