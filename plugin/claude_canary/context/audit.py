"""What each compaction of a transcript did with the user's instructions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from claude_canary.context import marks, transcript, words
from claude_canary.context.lasting import RULE_LIKE, score
from claude_canary.context.ledger import Compaction
from claude_canary.context.presence import Status, Summary, Wording
from claude_canary.context.prose import sentences
from claude_canary.context.survival import Aftermath

RULE_LIMIT = 100  # the rule-like sentences that are followed, the likeliest first
_LONGEST_RULE = 300


class Instruction(NamedTuple):
    text: str
    source: str  # tracked, pinned or rule-like
    first: int  # the first compaction that it went into


class Finding(NamedTuple):
    instruction: Instruction
    status: Status
    handed_back: bool


class Audited(NamedTuple):
    compaction: Compaction
    findings: list[Finding] | None  # None: the transcript does not hold its summary


class Audit(NamedTuple):
    instructions: list[Instruction]
    compactions: list[Audited]


def audit(path: str, tracked: Sequence[str]) -> Audit:
    history = words.read(path)
    pins = dict.fromkeys(history.ledger.pins.values(), len(history.compactions) + 1)
    pins.update({text: each.number for each in reversed(history.compactions) for text in each.pins.values()})
    said = [(Wording(message.text), message.compactions + 1) for message in history.messages] if tracked else []
    said += [(Wording(text), first) for text, first in pins.items()]
    instructions: dict[str, Instruction] = {}
    for text in tracked:
        # Text that the user never said in so many words is followed from the start.
        first = min((first for wording, first in said if wording.has(text)), default=1)
        instructions.setdefault(text, Instruction(text, "tracked", first))
    for instruction in [*(Instruction(text, "pinned", first) for text, first in pins.items()), *_rules(history)]:
        instructions.setdefault(instruction.text, instruction)
    followed = list(instructions.values())
    return Audit(followed, [_audit_one(compaction, followed) for compaction in history.compactions])


def sizes(path: str) -> list[tuple[int, int]]:
    """The context's size in tokens at each reply, with the number of compactions before it."""
    points: dict[object, tuple[int, int]] = {}
    compactions: set[object] = set()
    for index, record in enumerate(transcript.forward(path, 0)):
        message = transcript.part(record, "message")
        if record.get("isSidechain"):
            continue
        if transcript.is_compaction(record):
            compactions.add(str(record.get("uuid", index)))
        elif record.get("type") == "assistant" and (
            tokens := transcript.context_tokens(transcript.part(message, "usage"))
        ):
            points.setdefault(str(message.get("id", index)), (tokens, len(compactions)))
    return list(points.values())


def _rules(history: words.History) -> list[Instruction]:
    rules: dict[str, Instruction] = {}
    for message in history.messages:
        for sentence in sentences(message.text):
            if len(sentence) <= _LONGEST_RULE and score(sentence) >= RULE_LIKE:
                rules.setdefault(sentence, Instruction(sentence, "rule-like", message.compactions + 1))
    likeliest = set(sorted(rules, key=score, reverse=True)[:RULE_LIMIT])
    return [rule for text, rule in rules.items() if text in likeliest]


def _audit_one(compaction: Compaction, instructions: list[Instruction]) -> Audited:
    compaction.judge()
    aftermath = Aftermath(compaction.path, compaction.offset)
    if aftermath.summary is None:
        return Audited(compaction, None)
    summary = Summary(aftermath.summary)
    preserved = Wording("\n".join(aftermath.preserved()))
    handed_back = Wording("\n".join(text.partition(marks.WORDS_OPEN)[2] for text in aftermath.attached))
    findings = [
        Finding(
            instruction,
            "kept" if preserved.has(instruction.text) else summary.status_of(instruction.text),
            handed_back.has(instruction.text),
        )
        for instruction in instructions
        if instruction.first <= compaction.number
    ]
    return Audited(compaction, findings)
