"""One pass over a transcript that keeps what lies on the live branch of the conversation.

Most of a transcript is replies and tool output, which are told by their first bytes and never parsed.

A rewind leaves its dead branch in the file, and the conversation goes on from the parent of the prompt that was taken
back. So the state of things is remembered at each prompt's parent, and taken up again when a second record names it.
"""

from claude_canary.context import transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Optional

    from claude_canary.context.transcript import Record

    Event = tuple[Any, ...]
    Picker = Callable[[Record, str, int], Optional[Event]]  # given a record, its file and its offset
    _Chain = Optional[tuple[Event, "_Chain"]]

REWOUND = "rewound"  # the event that stands where a branch was left
_HEAD = 1024  # a record's kind shows within this many bytes
_NEVER_CONTEXT = (b'{"type":"api-request', b'{"type":"file-history-', b'{"type":"last-prompt"')
_ATTACHMENTS = (b'"hook_additional_context"', b'"hook_system_message"', b'"queued_command"')
_FORK_DEPTH = 20


class Branch:
    """Reads from `offset`, where `tip` is the id of the last record before it."""

    def __init__(self, pick: "Picker", offset: int = 0, tip: str = "", tool_words: bool = False) -> None:
        self.offset = offset
        self.tip = tip
        self.reply = -1  # the offset of the last reply that was read
        self.broken = False  # a record goes on from before `offset`, so only a whole read can place it
        self._pick = pick
        self._tool_words = tool_words
        self._known = {tip} if offset else None
        self._chain: _Chain = None
        self._forks: dict[object, _Chain] = {}
        self._seen: set[object] = set()

    def events(self) -> "list[Event]":
        events, chain = [], self._chain
        while chain:
            event, chain = chain
            events.append(event)
        return events[::-1]

    def read(self, path: str, end: int = -1, depth: int = 0) -> None:
        offset, known, tool_words = self.offset, self._known, self._tool_words
        last = b""  # the last line that is part of the conversation
        at_start = offset == 0
        with open(path, "rb", transcript.PIECE) as file:
            file.seek(offset)
            readline = file.readline
            while offset != end and not self.broken:
                line = readline(transcript.PIECE)
                size = len(line)
                if line[-1:] != b"\n":
                    more, ending = transcript.rest_of_line(file)
                    line, size = line + ending, size + more
                    if line[-1:] != b"\n" and not transcript.parse(line):
                        break  # the end, or a line that is still being written
                start, offset = offset, offset + size
                if line.startswith(_NEVER_CONTEXT):
                    continue
                role = line.find(b'"role":', 0, _HEAD)
                before = line[: role if role > 0 else _HEAD]
                if b'"progress"' in before or b'Sidechain":true' in before or b'Sidechain": true' in before:
                    continue
                if role < 0:
                    wanted = b'"attachment":' not in before or any(kind in before for kind in _ATTACHMENTS)
                elif b'"assistant"' in line[role : role + 20]:
                    wanted, self.reply = False, start
                elif b'"tool_' in line[role : role + 80]:
                    wanted = tool_words and (b"t want to proceed" in line[role : role + 300] or b'"answers":' in line)
                else:
                    wanted = True
                if wanted:
                    record = transcript.parse(line) if size == len(line) else {}
                    record = record or self._long_record(path, start, line, size)
                    if at_start and transcript.is_compaction(record) and not last:
                        self._inherit(path, record, depth)
                    self._take(record, path, start, last)
                if b'"parentUuid":' in before:
                    last = line
                    if known is not None:
                        known.add(_field(line, b'"uuid":'))
        self.offset = offset
        if last:
            self.tip = _tip(last)

    def _long_record(self, path: str, offset: int, clipped: bytes, size: int) -> "Record":
        """A prompt with a picture can run to megabytes, and only the user's words are worth that memory."""
        if size <= transcript.PIECE:
            return {}
        if self._tool_words:
            return transcript.record_at(path, offset)
        return {"type": "user", "uuid": _field(clipped, b'"uuid":'), "parentUuid": _parent(clipped) or None}

    def _take(self, record: "Record", path: str, offset: int, last: bytes) -> None:
        uuid, kind = record.get("uuid"), record.get("type")
        if record.get("isSidechain"):
            return
        if isinstance(uuid, str):
            if uuid in self._seen:  # 2.1.179 writes old records again ahead of an automatic compaction
                return
            self._seen.add(uuid)
        if kind == "assistant":
            self.reply = offset
        elif transcript.is_compaction(record):
            details = transcript.part(record, "compactMetadata")
            # "Summarize from here" also points back to an earlier message, and takes nothing back.
            whole = details.get("trigger") == "manual" and "messagesSummarized" not in details
            if parent := record.get("logicalParentUuid"):
                self._follow(str(parent), forks=True, returns=whole)
        elif "parentUuid" in record and "toolUseResult" not in record:
            parent = str(record["parentUuid"] or "")
            if parent or (_tip(last) if last else self.tip):  # a second root starts the conversation over
                self._follow(parent, forks=kind != "system", returns=True)
            else:
                self._forks.setdefault(parent, None)
        if event := self._pick(record, path, offset):
            self._chain = (event, self._chain)

    def _follow(self, parent: str, forks: bool, returns: bool) -> None:
        if returns and parent in self._forks:
            self._chain = ((REWOUND,), self._forks[parent])
        elif returns and self._known is not None and parent not in self._known:
            self.broken = True
        elif forks:
            self._forks.setdefault(parent, self._chain)

    def _inherit(self, path: str, compaction: "Record", depth: int) -> None:
        """A fork's file starts at the last compaction. What came before is in the file that it was forked from."""
        from claude_canary.context.origins import find_origin

        origin = find_origin(path, str(compaction.get("uuid"))) if depth < _FORK_DEPTH else None
        if origin:
            self.read(*origin, depth + 1)
            self.reply = -1


def _field(line: bytes, key: bytes) -> str:
    at = line.rfind(key)
    return _string_at(line, at + len(key)) if at >= 0 else ""


def _parent(line: bytes) -> str:
    return _string_at(line, line.find(b'"parentUuid":') + len(b'"parentUuid":'))


def _string_at(line: bytes, at: int) -> str:
    value = line[at : at + 100].lstrip()
    return value[1:].partition(b'"')[0].decode(errors="replace") if value[:1] == b'"' else ""


def _tip(line: bytes) -> str:
    return _field(line, b'"uuid":') if _parent(line) else ""
