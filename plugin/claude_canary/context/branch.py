"""One pass over a transcript that keeps what lies on the live branch of the conversation.

Most of a transcript is replies and tool output, which are told by their bytes and never parsed.

A rewind leaves its dead branch in the file, and the conversation goes on from the parent of the
prompt that was taken back. So the state of things is remembered at each prompt's parent, and taken
up again when a second record names it.
"""

import os

from claude_canary.context import marks, transcript
from claude_canary.context.events import Compacted, Event, Heard, Rewound

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Optional

    from claude_canary.context.transcript import Record

    _Chain = Optional[tuple[Event, "_Chain"]]

_HEAD = 1024  # a record's kind shows within this many bytes
_TAIL = 1024 * 1024  # the last reply and the tip are looked for this near the end
_NEVER_CONTEXT = (b'{"type":"api-request', b'{"type":"file-history-', b'{"type":"last-prompt"')
_REPLY = (b'"role":"assistant"', b'"role": "assistant"')
_ATTACHMENTS = (b'"hook_additional_context"', b'"hook_system_message"', b'"queued_command"')
_FORK_DEPTH = 20


class Branch:
    """Reads from `offset`, where `tip` is the id of the last record before it."""

    def __init__(self, offset: int = 0, tip: str = "") -> None:
        self.offset = offset
        self.tip = tip
        self.reply = -1  # the offset of the last reply that was read
        self.broken = (
            False  # a record does not go on from the tip, so only a whole read can place it
        )
        self._known = {tip} if offset else None
        self._last = b""  # the last line that is part of the conversation
        self._chain: _Chain = None
        self._forks: dict[str, _Chain] = {}
        self._seen: set[str] = set()

    def events(self) -> list[Event]:
        events = []
        chain = self._chain
        while chain:
            event, chain = chain
            events.append(event)
        return events[::-1]

    def add(self, event: Event) -> None:
        self._chain = (event, self._chain)

    def read(self, path: str, end: int = -1, depth: int = 0) -> None:
        for offset, line, whole in self.lines(path, end):
            role = line.find(b'"role":', 0, _HEAD)
            before = line[: role if role > 0 else _HEAD]
            if b'"progress"' in before or _is_subagents(before):
                continue
            if line.startswith(_REPLY, role):
                self.reply = offset
            elif role > 0 or not _is_foreign_attachment(before):
                record = transcript.parse(line) if whole else _outline(line, before)
                if self._known is None and not self._last and transcript.is_compaction(record):
                    self._inherit(path, record, depth)
                self._take(record, path, offset)
            if b'"parentUuid":' in before:
                self._note(line)
        self.tip = self._tip()

    def lines(self, path: str, end: int) -> "Iterator[tuple[int, bytes, bool]]":
        """The lines worth a closer look, a long one without its middle.

        The first read spends its time in this loop.
        """
        offset = self.offset
        piece = transcript.PIECE
        tail = os.path.getsize(path) - _TAIL if self._known is None else 0
        with open(path, "rb", piece) as file:
            file.seek(offset)
            readline = file.readline
            while offset != end and not self.broken and (line := readline(piece)):
                start = offset
                whole = True
                offset += len(line)
                if line[-1] != 10:
                    more, ending = transcript.rest_of_line(file)
                    line += ending
                    offset += more
                    whole = not more
                    if line[-1] != 10 and not transcript.parse(line):  # it is still being written
                        offset = start
                        break
                role = line.find(b'"role":', 0, _HEAD)
                if start < tail and line.startswith(_REPLY, role):
                    self._last = line
                    continue
                if line.startswith(_NEVER_CONTEXT):
                    continue
                opening = line[role : role + 160] if role > 0 else b""
                if b'"tool_' not in opening or _may_hold_words(line, opening):
                    yield start, line, whole
                elif start >= tail:
                    self._note(line)
        self.offset = offset

    def _note(self, line: bytes) -> None:
        self._last = line
        if self._known is not None:
            parent = _parent(line) or _parent(line, b'"logicalParentUuid":')
            self.broken |= parent not in self._known
            self._known.add(_uuid(line))

    def _tip(self) -> str:
        if not self._last:
            return self.tip
        return _uuid(self._last) if _parent(self._last) else ""

    def _take(self, record: "Record", path: str, offset: int) -> None:
        uuid = record.get("uuid")
        kind = record.get("type")
        if record.get("isSidechain"):
            return
        if isinstance(uuid, str):
            if uuid in self._seen:  # 2.1.179 writes old records again ahead of a compaction
                return
            self._seen.add(uuid)
        if kind == "assistant":
            self.reply = offset
        elif transcript.is_compaction(record):
            self._follow_compaction(record)
        elif "parentUuid" in record and "toolUseResult" not in record:
            parent = str(record["parentUuid"] or "")
            if parent or self._tip():  # a second root starts the conversation over
                self._follow(parent, forks=kind != "system")
            else:
                self._forks.setdefault(parent, None)
        if event := marks.pick(record, path, offset):
            if isinstance(event, Compacted):
                event.has_history = bool(self._last or self.tip)
            self.add(event)
        elif kind in ("user", "attachment", "queue-operation") and not record.get(
            "isCompactSummary"
        ):
            self.add(Heard(path, offset))

    def _follow(self, parent: str, forks: bool = True, returns: bool = True) -> None:
        if returns and parent in self._forks:
            self._chain = (Rewound(), self._forks[parent])
        elif forks:
            self._forks.setdefault(parent, self._chain)

    def _follow_compaction(self, record: "Record") -> None:
        details = transcript.part(record, "compactMetadata")
        if parent := record.get("logicalParentUuid"):
            # "Summarize from here" also points back to an earlier message, and takes nothing back.
            whole = details.get("trigger") == "manual" and "messagesSummarized" not in details
            self._follow(str(parent), returns=whole)
        # Messages that stay in context move behind the summary: to go on from one is no rewind.
        preserved = transcript.part(details, "preservedMessages").get("uuids") or []
        for uuid in [*preserved, transcript.part(details, "preservedSegment").get("tailUuid")]:
            self._forks.pop(str(uuid), None)

    def _inherit(self, path: str, compaction: "Record", depth: int) -> None:
        """A fork's file starts at the last compaction. What came before is in its original."""
        from claude_canary.context.origins import find_origin

        origin = find_origin(path, str(compaction.get("uuid"))) if depth < _FORK_DEPTH else None
        if origin:
            self.read(*origin, depth + 1)
            self.reply = -1


def _is_subagents(head: bytes) -> bool:
    return b'Sidechain":true' in head or b'Sidechain": true' in head


def _is_foreign_attachment(head: bytes) -> bool:
    return b'"attachment":' in head and not any(kind in head for kind in _ATTACHMENTS)


def _may_hold_words(result: bytes, opening: bytes) -> bool:
    """For a tool's result: is it a refusal, an answer, a plan's approval, or followed by a note?"""
    return (
        b"he user " in opening
        or b"answered" in opening
        or b"has approved" in opening
        or b'},{"type":"text"' in result
        or opening.startswith(b'"role": ')  # saved again by another program, so parse it to know
    )


def _outline(line: bytes, before: bytes) -> "Record":
    """In place of a long record: a prompt with a picture can run to megabytes."""
    if b'"attachment":' in before:
        return {"type": "attachment", "uuid": _uuid(line)}
    if b'"queue-operation"' in before:
        return {"type": "queue-operation"}
    if b'"tool_result"' in line[: 2 * _HEAD]:
        return {"type": "user", "uuid": _uuid(line)}
    if b'"user"' in before and b'"isCompactSummary":true' not in line:
        return {"type": "user", "uuid": _uuid(line), "parentUuid": _parent(line)}
    return {}


def _uuid(line: bytes) -> str:
    at = line.rfind(b'"uuid":')
    return _string_at(line, at + len(b'"uuid":')) if at >= 0 else ""


def _parent(line: bytes, key: bytes = b'"parentUuid":') -> str:
    at = line.find(key)
    return _string_at(line, at + len(key)) if at >= 0 else ""


def _string_at(line: bytes, at: int) -> str:
    value = line[at : at + 100].lstrip()
    return value[1:].partition(b'"')[0].decode(errors="replace") if value[:1] == b'"' else ""
