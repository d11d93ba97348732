"""What a compaction carried into the next request: its summary, kept messages and attachments."""

from claude_canary.context import marks, transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from claude_canary.context.transcript import Record

_NOT_SENT = ("hook_system_message", "prompt_snapshot", "hook_non_blocking_error", "hook_cancelled")


class NextRequest:
    """The records after the compaction at `offset`, up to where the conversation goes on."""

    def __init__(self, path: str, offset: int) -> None:
        self.summary: str | None = None
        self.complete = False
        self.ours = ""  # what our own hook added
        self.attached: list[str] = []  # all else that is sent along with the summary
        self._path = path
        self._offset = offset
        records = transcript.forward(path, offset)
        details = transcript.part(next(records, {}), "compactMetadata")
        self._segment = transcript.part(details, "preservedSegment")
        listed = transcript.part(details, "preservedMessages").get("uuids")
        self._listed = set(map(str, listed)) if isinstance(listed, list) else None
        self._copied: dict[str, Record] = {}  # in a fork, the kept messages follow the summary
        self._read(records)

    def lacks(self, needles: list[str]) -> list[str]:
        """Those of the texts that it does not hold exactly."""
        text = "\n".join([self.summary or "", *self.attached])
        needles = [needle for needle in needles if needle not in text]
        if not needles:
            return []
        for record in self.preserved():
            text = "\n".join(sent_text(record))
            needles = [needle for needle in needles if needle not in text]
        return needles

    def preserved(self) -> "Iterator[Record]":
        """The earlier records that stay in context. Some releases name only the first and last."""
        yield from self._copied.values()
        if self._listed is None:
            wanted = set(filter(None, [self._segment.get("tailUuid")]))
        else:
            wanted = self._listed - self._copied.keys()
        if not wanted:
            return
        for record in transcript.backward(self._path, self._offset):
            uuid = str(record.get("uuid"))
            if uuid not in wanted:
                continue
            yield record
            wanted.remove(uuid)
            if self._listed is None and uuid != self._segment.get("headUuid"):
                wanted.add(str(record.get("parentUuid")))
            if not wanted:
                return

    def _read(self, records: "Iterator[Record]") -> None:
        for record in records:
            uuid = str(record.get("uuid"))
            if record.get("isSidechain"):
                continue
            if record.get("isCompactSummary") and self.summary is None:
                self.summary = transcript.text_of(transcript.blocks(record))
            elif uuid in (self._listed or ()):
                self._copied[uuid] = record
            elif _goes_on(record):
                self.complete = True
                return
            elif ours := marks.our_context(transcript.part(record, "attachment")):
                self.ours += ours
            else:
                self.attached += sent_text(record)


def summary_in(reply: str) -> str:
    """The part of the summariser's reply that reaches the model: all but its first <analysis>."""
    before, _, rest = reply.partition("<analysis>")
    _, closed, after = rest.partition("</analysis>")
    return before + after if closed else reply


def sent_text(record: "Record") -> list[str]:
    kind = record.get("type")
    if kind in ("user", "assistant"):
        return _strings(transcript.blocks(record))
    attachment = transcript.part(record, "attachment")
    if kind != "attachment" or attachment.get("type") in _NOT_SENT:
        return []
    if attachment.get("type") == "hook_success":  # it repeats the hook's raw output too
        return _strings(attachment.get("content"))
    return _strings(attachment)


def _goes_on(record: "Record") -> bool:
    if record.get("type") == "user" and not record.get("isMeta"):
        text = transcript.text_of(transcript.blocks(record))
        name, _ = marks.command(text) or ("", "")
        return name != "/compact" and not text.startswith("<local-command-")
    return record.get("type") == "assistant" or transcript.is_compaction(record)


def _strings(value: object) -> list[str]:
    found = []
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            found.append(item)
        elif isinstance(item, dict):
            pending += item.values()
        elif isinstance(item, list):
            pending += item
    return found
