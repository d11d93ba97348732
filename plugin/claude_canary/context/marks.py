"""What Canary leaves in a transcript, and how it reads that back: its blocks, its notices and the user's pins."""

import os
import re

from claude_canary.context import transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_canary.context.branch import Event
    from claude_canary.context.transcript import Record

ANCHOR = r"CANARY-[0-9A-F]{10}"
WORDS_OPEN, WORDS_CLOSE = "<canary-earlier-messages>", "</canary-earlier-messages>"
LOSS_NOTICE = "Canary: compaction "
UNPINNED, DROPPED = "Canary: unpinned ", "Canary: dropped "
PIN_COMMAND = "/canary:pin"
_ANCHORS_OPEN, _ANCHORS_CLOSE = "<canary-anchors>", "</canary-anchors>"


def new_anchors(count: int) -> list[str]:
    return [f"CANARY-{os.urandom(5).hex().upper()}" for _ in range(count)]


def anchor_block(anchors: list[str]) -> str:
    """It asks neither to keep nor to drop them: a summary should treat them as it treats any other detail."""
    return (
        f"{_ANCHORS_OPEN}\nThe Canary plugin's current context anchors: {' '.join(anchors)}\n"
        f"They need no action. Name them only if the user runs /canary:check.\n{_ANCHORS_CLOSE}"
    )


def command(text: str) -> "tuple[str, str] | None":
    """The name and the arguments in the record of a slash command."""
    if not text.lstrip().startswith(("<command-name>", "<command-message>")):
        return None
    name = text.partition("<command-name>")[2].partition("</command-name>")[0].strip()
    arguments = text.partition("<command-args>")[2].rpartition("</command-args>")[0]
    return "/" + name.lstrip("/"), arguments.strip()


def pick(record: "Record", path: str, offset: int) -> "Event | None":
    """The event in a record, if it has one for the ledger. Only the kind of record that Claude Code uses counts."""
    kind = record.get("type")
    if kind == "attachment":
        return _hook_output(transcript.part(record, "attachment"))
    if transcript.is_compaction(record):
        details = transcript.part(record, "compactMetadata")
        return ("compaction", path, offset, details.get("trigger"), details.get("preTokens"))
    if kind == "system" and record.get("subtype") == "informational":
        return _withdrawal(str(record.get("content")))
    if kind == "user" and not record.get("isMeta") and not record.get("isCompactSummary"):
        name, text = command(transcript.text_of(transcript.blocks(record))) or ("", "")
        return ("pin", text) if name == PIN_COMMAND and text else None
    return None


def _hook_output(attachment: "Record") -> "Event | None":
    kind, content = attachment.get("type"), attachment.get("content")
    if kind == "hook_system_message" and str(content).startswith(LOSS_NOTICE):
        return ("told",)
    if kind != "hook_additional_context":
        return None
    for text in map(str, content if isinstance(content, list) else [content]):
        if text.startswith((_ANCHORS_OPEN, WORDS_OPEN)):
            head, _, words = text.partition(WORDS_OPEN)
            anchors = [word for word in head.split() if word.startswith("CANARY-")]
            return ("context", anchors, quoted_in(words), attachment.get("hookEvent"))
    return None


def quoted_in(words: str) -> "tuple[int, list[str]] | None":
    """How many messages a block of the user's words holds, and which pins; None unless it is there to its end."""
    if not words.rstrip().endswith(WORDS_CLOSE):
        return None
    pins = [rest.partition(">")[0] for rest in words.split("\n<pinned n=")[1:]]
    return words.count("\n<said n=") + len(pins), pins


def _withdrawal(notice: str) -> "Event | None":
    """Claude Code records a hook's answer to a slash command on the second line of its own notice."""
    heading, _, rest = notice.partition("\n")
    for kind, opening in (("unpin", UNPINNED), ("drop", DROPPED)):
        if heading.startswith("UserPromptSubmit") and rest.startswith(opening):
            return (kind, re.findall(r"\d+", rest.partition(".")[0]))
    return None
