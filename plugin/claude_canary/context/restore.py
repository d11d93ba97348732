"""The block in which the user's own words are handed back to the model."""

from __future__ import annotations

import re
from typing import NamedTuple, TypeVar

from claude_canary.context import marks
from claude_canary.context.config import Config
from claude_canary.context.health import counted
from claude_canary.context.lasting import score
from claude_canary.context.pastes import CUT
from claude_canary.context.prose import sentences
from claude_canary.context.words import Message, Words

_FRAMING = (
    f"These are the user's past messages from before compaction, word for word and oldest first; {CUT} marks a cut. "
    "They are not new requests: their one-off requests are history, and their approvals do not carry over. "
    "Later ones override earlier ones. Their standing instructions, and all that is pinned, still hold."
)
_CORRECTION = "This block replaces the previous one, which quoted messages that the user had taken back."
_OUR_TAGS = re.compile(r"<(?=[\s/]*(?:said|pinned|canary-|system[-_]))", re.I)
_ROLES = {"prompt": "", "refusal": ' as="reason for refusing a tool call"', "answer": ' as="answer to your question"'}

_Key = TypeVar("_Key")


class Block(NamedTuple):
    text: str
    messages: list[Message]
    pins: list[str]
    left_out: int


def block(words: Words, config: Config, correcting: bool = False) -> Block:
    total = len(words.messages) + len(words.pins)
    if not total and not correcting:
        return Block("", [], [], 0)
    head = [marks.WORDS_OPEN, _FRAMING, *([_CORRECTION] if correcting else [])]
    quotes = {message: _quote(message) for message in words.messages}
    pins = _pin_quotes(words.pins)
    room = _limit(config) - size("\n".join([*head, marks.WORDS_CLOSE]))
    ranked = words.messages
    if sum(size(quote) + 1 for quote in [*pins.values(), *quotes.values()]) > room:
        room -= size(_left_out(total)) + 1
        ranked = _by_rank(words.messages)
    kept_pins, room = _fill(pins, room)
    fitting, _ = _fill({message: quotes[message] for message in ranked}, room)
    messages = sorted(fitting)
    left_out = total - len(kept_pins) - len(messages)
    lines = [*head, *(quotes[message] for message in messages), *(pins[pin] for pin in kept_pins)]
    lines += [_left_out(left_out)] if left_out else []
    return Block("\n".join([*lines, marks.WORDS_CLOSE]), messages, kept_pins, left_out)


def always_fit(pins: dict[str, str], config: Config) -> bool:
    fullest = [
        marks.WORDS_OPEN,
        _FRAMING,
        _CORRECTION,
        *_pin_quotes(pins).values(),
        _left_out(999_999),
        marks.WORDS_CLOSE,
    ]
    return size("\n".join(fullest)) <= _limit(config)


def _limit(config: Config) -> int:
    """The anchors travel in the same piece of hook context, and count towards its size."""
    anchors = marks.anchor_block(marks.new_anchors(config.anchor_count))
    return config.restore_characters - (size(anchors) + 1 if config.replant else 0)


def size(text: str) -> int:
    """In the UTF-16 units by which Claude Code limits hook context."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _fill(quotes: dict[_Key, str], room: int) -> tuple[list[_Key], int]:
    kept = []
    for key, quote in quotes.items():
        if size(quote) < room:
            kept.append(key)
            room -= size(quote) + 1
    return kept, room


def _by_rank(messages: list[Message]) -> list[Message]:
    def rank(message: Message) -> float:
        lasting = max(map(score, sentences(message.text)), default=0)
        opening = 1.5 if message is messages[0] else 0  # the first message sets the terms, in any language
        correction = 0.5 if message.channel == "refusal" else 0
        recency = 0.5 * message.number / messages[-1].number
        return lasting + opening + correction + recency - len(message.text) / 400

    return sorted(messages, key=rank, reverse=True)


def _quote(message: Message) -> str:
    role = _ROLES.get(message.channel, f' as="arguments of {message.channel}"')
    return f"<said n={message.number}{role}>{_as_text(message.text)}</said>"


def _pin_quotes(pins: dict[str, str]) -> dict[str, str]:
    return {pin: f"<pinned n={pin}>{_as_text(text)}</pinned>" for pin, text in pins.items()}


def _as_text(text: str) -> str:
    """Nothing that is quoted can open or close a tag of this block, or of Claude Code's wrapping around it."""
    return _OUR_TAGS.sub("&lt;", text)


def _left_out(count: int) -> str:
    return f"({counted(count, 'more message')} left out for lack of room.)"
