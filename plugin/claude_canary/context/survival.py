"""What a compaction carried into the next request: its summary, the messages that it kept, and what came attached."""

from claude_canary.context import marks, transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from claude_canary.context.transcript import Record

_NOT_SENT = ("hook_system_message", "prompt_snapshot", "hook_non_blocking_error", "hook_cancelled")


class Aftermath:
    """The records that follow the compaction at `offset`, up to the point where the conversation goes on."""

    def __init__(self, path: str, offset: int) -> None:
        self.summary: str | None = None
        self.complete = False
        self._path, self._offset = path, offset
        self.attached: list[str] = []  # the summary, and all else that is sent along with it
        records = transcript.forward(path, offset)
        details = transcript.part(next(records, {}), "compactMetadata")
        self._segment = transcript.part(details, "preservedSegment")
        listed = transcript.part(details, "preservedMessages").get("uuids")
        self._listed = set(map(str, listed)) if isinstance(listed, list) else None
        self._copied: dict[str, list[str]] = {}  # in a fork, the kept messages follow the summary
        for record in records:
            uuid = str(record.get("uuid"))
            if record.get("isSidechain"):
                continue
            if record.get("isCompactSummary") and self.summary is None:
                self.summary = transcript.text_of(transcript.blocks(record))
            elif uuid in (self._listed or ()):
                self._copied[uuid] = sent_text(record)
                continue
            elif _goes_on(record):
                self.complete = True
                break
            self.attached += sent_text(record)

    def missing(self, needles: list[str]) -> list[str]:
        for texts in (self.attached, self.preserved()):
            text = "\n".join(texts) if needles else ""
            needles = [needle for needle in needles if needle not in text]
        return needles

    def preserved(self) -> "Iterator[str]":
        """The text of the earlier messages that stay in context. Some releases name only the first and the last."""
        by_chain = self._listed is None
        wanted = set(filter(None, [self._segment.get("tailUuid")])) if self._listed is None else self._listed
        wanted = wanted - self._copied.keys()
        for texts in self._copied.values():
            yield from texts
        for record in transcript.backward(self._path, self._offset) if wanted else ():
            uuid = str(record.get("uuid"))
            if uuid in wanted:
                yield from sent_text(record)
                wanted.remove(uuid)
                if by_chain and uuid != self._segment.get("headUuid"):
                    wanted.add(str(record.get("parentUuid")))
                if not wanted:
                    return


def summary_in(reply: str) -> str:
    """The part of the summariser's reply that reaches the model, which is all but its first <analysis>."""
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
    # A hook's record repeats its raw output, of which only `content` is context.
    return _strings(attachment.get("content") if attachment.get("type") == "hook_success" else attachment)


def _goes_on(record: "Record") -> bool:
    if record.get("type") == "user" and not record.get("isMeta"):
        text = transcript.text_of(transcript.blocks(record))
        name, _ = marks.command(text) or ("", "")
        return name != "/compact" and not text.startswith("<local-command-")
    return record.get("type") == "assistant" or transcript.is_compaction(record)


def _strings(value: object) -> list[str]:
    found, pending = [], [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            found.append(item)
        elif isinstance(item, (list, dict)):
            pending += item.values() if isinstance(item, dict) else item
    return found
