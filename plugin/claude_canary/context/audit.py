"""What each compaction of a transcript did with the user's instructions and details."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from claude_canary.context import fates, tracking, transcript, words
from claude_canary.context.fates import Fate
from claude_canary.context.ledger import Compaction, Tracked
from claude_canary.context.masking import mask
from claude_canary.context.presence import Wording

ASKED_FOR = "tracked"  # the kind of what --track names


class Audited(NamedTuple):
    compaction: Compaction
    fates: list[Fate] | None  # None: the transcript does not hold its summary


class Audit(NamedTuple):
    tracked: list[Tracked]  # all that went into any compaction, or would go into the next
    compactions: list[Audited]


class Size(NamedTuple):
    tokens: int
    compactions: int  # how many came before this reply


def audit(path: str, asked_for: Sequence[str]) -> Audit:
    history = words.read(path)
    extra = [_asked_for(mask(text), history) for text in dict.fromkeys(asked_for)]
    compactions = [audit_one(each, history, path, extra) for each in history.compactions]
    everything = list(extra)
    for audited in compactions:
        everything += [fate.tracked for fate in audited.fates or ()]
    everything += tracking.tracked_in(history.now())
    return Audit(_distinct(everything), compactions)


def audit_one(
    compaction: Compaction, history: words.History, path: str, extra: Sequence[Tracked] = ()
) -> Audited:
    compaction.judge_anchors()
    request = fates.request_after(compaction, path)
    if not request:
        return Audited(compaction, None)
    tracked = [each for each in extra if each.first <= compaction.number]
    tracked += tracking.tracked_into(compaction, history)
    return Audited(compaction, list(map(request.fate_of, _distinct(tracked))))


def sizes(path: str) -> list[Size]:
    """The context's size at each reply."""
    points: dict[str, Size] = {}
    compactions: set[str] = set()
    for index, record in enumerate(transcript.forward(path, 0)):
        if record.get("isSidechain"):
            continue
        message = transcript.part(record, "message")
        tokens = transcript.context_tokens(transcript.part(message, "usage"))
        if transcript.is_compaction(record):
            compactions.add(str(record.get("uuid", index)))
        elif record.get("type") == "assistant" and tokens:
            points.setdefault(str(message.get("id", index)), Size(tokens, len(compactions)))
    return list(points.values())


def _asked_for(text: str, history: words.History) -> Tracked:
    """Text that the user never said in so many words is followed from the start."""
    firsts = [each.compactions + 1 for each in history.messages if Wording(each.text).has(text)]
    for each in history.compactions:
        if Wording("\n".join(each.pins.values())).has(text):
            firsts.append(each.number)
    if Wording("\n".join(history.ledger.pins.values())).has(text):
        firsts.append(len(history.compactions) + 1)
    return Tracked(ASKED_FOR, text, min(firsts, default=1))


def _distinct(tracked: list[Tracked]) -> list[Tracked]:
    by_text: dict[str, Tracked] = {}
    for each in tracked:
        by_text.setdefault(each.text, each)
    return list(by_text.values())
