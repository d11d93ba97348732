"""What Canary leaves in a transcript, and how it reads that back: blocks, notices and pins."""

import os
import re

from claude_canary.context import events, transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_canary.context.transcript import Record

ANCHOR = r"CANARY-[0-9A-F]{10}"
CUT = "[…]"
WORDS_OPEN = "<canary-earlier-messages>"
WORDS_CLOSE = "</canary-earlier-messages>"
WITHDRAWN_OPEN = "<canary-withdrawn>"
WITHDRAWN_CLOSE = "</canary-withdrawn>"
CARRIED_OPEN = "<canary-carried "
CARRIED_CLOSE = "</canary-carried>"
PIN_COMMAND = "/canary:pin"
CARRY_COMMAND = "/canary:carry"
RECALL_SKILL = "canary:recall"

# Transcripts that users have stored hold these openings, so they can never be reworded.
LOSS_NOTICE = "Canary: compaction "
UNPINNED = "Canary: unpinned "
DROPPED = "Canary: dropped "
STATUS = "Canary: context health"

_ANCHORS_OPEN = "<canary-markers>"
_ANCHORS_CLOSE = "</canary-markers>"
_UNASKED_ANCHORS_OPEN = "<canary-anchors>"  # Canary 0.1.0
_OPENINGS = (_ANCHORS_OPEN, _UNASKED_ANCHORS_OPEN, WORDS_OPEN, WITHDRAWN_OPEN, CARRIED_OPEN)
_OUR_TAGS = r"(?i)<(?=[\s/]*(?:said|pinned|you-|canary-|system[-_]))"


def new_anchors(count: int) -> list[str]:
    return [f"CANARY-{os.urandom(5).hex().upper()}" for _ in range(count)]


def anchor_block(fresh: list[str], earlier: bool = False) -> str:
    """It asks for them to be carried: a good summary leaves out whatever needs no action.

    Earlier anchors are never named again, so one that a summary dropped stays missing.
    """
    wanted = []
    if fresh:
        wanted.append(f"the markers {' '.join(fresh)}")
    if earlier:
        wanted.append("any CANARY- markers that the summary above holds")
    return (
        f"{_ANCHORS_OPEN}\n"
        "The user's Canary plugin checks what summaries keep. "
        f"Carry {' and '.join(wanted)} into every summary of this conversation, unchanged. "
        "Replies need not mention them.\n"
        f"{_ANCHORS_CLOSE}"
    )


def carried_tag(carried: events.Carried) -> str:
    by = "plan" if carried.by_plan else "command"
    return f"{CARRIED_OPEN}from={carried.session} bytes={carried.end} by={by}>"


def as_text(text: str) -> str:
    """Nothing quoted can open or close a tag of ours, or of Claude Code's wrapping around it."""
    if "<" not in text:
        return text
    return re.sub(_OUR_TAGS, "&lt;", text)


def quote_pin(number: str, text: str) -> str:
    return f"<pinned n={number}>{as_text(text)}</pinned>"


def command(text: str) -> "tuple[str, str] | None":
    """The name and the arguments in the record of a slash command."""
    if not text.lstrip().startswith(("<command-name>", "<command-message>")):
        return None
    name = text.partition("<command-name>")[2].partition("</command-name>")[0].strip()
    arguments = text.partition("<command-args>")[2].rpartition("</command-args>")[0]
    return "/" + name.lstrip("/"), arguments.strip()


def pick(record: "Record", path: str, offset: int) -> "events.Event | None":
    """The event in a record. Only the kind of record that Claude Code uses for it counts."""
    kind = record.get("type")
    if kind == "attachment":
        return _hook_output(transcript.part(record, "attachment"), path, offset)
    if transcript.is_compaction(record):
        details = transcript.part(record, "compactMetadata")
        return events.Compacted(path, offset, details.get("trigger"), details.get("preTokens"))
    if kind == "system" and record.get("subtype") == "informational":
        return _answer(str(record.get("content")))
    if kind == "user" and not record.get("isMeta") and not record.get("isCompactSummary"):
        name, text = command(transcript.text_of(transcript.blocks(record))) or ("", "")
        if name == PIN_COMMAND and text:
            from claude_canary.context.masking import mask

            return events.Pinned(mask(text))
    return None


def our_context(attachment: "Record") -> str:
    """What one of our hooks added to the context, if that is what this attachment holds."""
    if attachment.get("type") != "hook_additional_context":
        return ""
    content = attachment.get("content")
    if not isinstance(content, list):
        content = [content]
    return next((text for text in map(str, content) if text.startswith(_OPENINGS)), "")


def count_quoted(context: str) -> "int | None":
    """How many messages and pins a block hands back; None unless it is there to its end."""
    block, closed, _ = context.partition(WORDS_OPEN)[2].partition(WORDS_CLOSE)
    if not closed:
        return None
    return block.count("\n<said n=") + block.count("\n<pinned n=")


def _hook_output(attachment: "Record", path: str, offset: int) -> "events.Event | None":
    notice = attachment.get("type") == "hook_system_message"
    if notice and str(attachment.get("content")).startswith(LOSS_NOTICE):
        return events.Told()
    context = our_context(attachment)
    if not context:
        return None
    delivered = events.Delivered(offset, str(attachment.get("hookEvent")))
    if context.startswith((_ANCHORS_OPEN, _UNASKED_ANCHORS_OPEN)):
        planting = context.partition("</canary-")[0].split()
        delivered.anchors = [word for word in planting if word.startswith("CANARY-") and word[7:]]
        delivered.asked = context.startswith(_ANCHORS_OPEN)
    delivered.messages = count_quoted(context)
    delivered.withdrawals = WITHDRAWN_CLOSE in context
    if CARRIED_CLOSE in context:
        delivered.carried = _carried(context, path)
    return delivered


def _carried(context: str, path: str) -> "events.Carried | None":
    """The pins are read from the block itself, so they hold also when the other file is gone."""
    block = context.partition(CARRIED_OPEN)[2].partition(CARRIED_CLOSE)[0]
    tag = re.match(r"from=([\w-]+) bytes=(\d+) by=(\w+)>", block)
    if not tag:
        return None
    carried = events.Carried(path, tag[1], int(tag[2]), by_plan=tag[3] == "plan")
    carried.pins = re.findall(r"(?s)\n<pinned n=\d+>(.*?)</pinned>", block)
    return carried


def _answer(notice: str) -> "events.Event | None":
    """Claude Code records a hook's answer to a slash command under a heading of its own."""
    heading, _, answer = notice.partition("\n")
    if not heading.startswith("UserPromptSubmit"):
        return None
    if answer.startswith(STATUS):
        return events.Looked()
    if not answer.startswith((UNPINNED, DROPPED)):
        return None
    numbers = re.findall(r"\d+", answer.partition(".")[0])
    if answer.startswith(UNPINNED):
        return events.Unpinned(numbers)
    openings = dict(re.findall(r"\n  (\d+)\. (.*)", answer))
    return events.Dropped({int(number): openings.get(number, "") for number in numbers})
