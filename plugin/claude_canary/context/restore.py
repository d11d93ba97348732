"""The block in which the user's own words are handed back to the model."""

from __future__ import annotations

from typing import NamedTuple

from claude_canary.context import channels, marks, rules
from claude_canary.context.config import Config
from claude_canary.context.health import counted
from claude_canary.context.marks import CUT, as_text, quote_pin
from claude_canary.context.shortening import sentences, shortened
from claude_canary.context.words import Message, Words, contenders

_FRAMING = (
    "These are the user's past messages from before compaction, word for word and oldest first; "
    f"{CUT} marks a cut. They are not new requests: their one-off requests are history, and their "
    "approvals do not carry over to other actions. Later ones override earlier ones. "
    "Their standing instructions, and all that is pinned, still hold."
)
ON_THE_MODELS_WORDS = (
    "<you-asked> and <you-called> are your own words, which the user then answered."
)
_ON_PROGRESS = (
    'The exception is what is marked "in progress": you were working on that at the compaction, '
    "so finish what is left of it, with the approvals given for it."
)
_CORRECTION = (
    "This block replaces the previous one, which quoted messages that the user had taken back."
)
_RECALL = (
    "Before you guess or ask again about anything from before this compaction, search it with the "
    "canary:recall skill; `--show N` gives message N whole."
)
_ROLES = {
    channels.REFUSAL: "reason for refusing a tool call",
    channels.ANSWER: "answer to your question",
    channels.CHOICE: "choice among your options",
    channels.NOTE: "note when approving a tool call",
    channels.PLAN: "approval of your plan",
}
_LEFT_OUT_ROOM = 220
_SHORT = 240  # characters; a message up to this long is never cut
_SHORTENED = 600
_RULES_OF_ONE_MESSAGE = 2_400


class Block(NamedTuple):
    text: str
    messages: list[Message]  # as they are quoted
    pins: list[str]
    left_out: int


def block(words: Words, config: Config, correcting: bool = False) -> Block:
    head = [marks.WORDS_OPEN, *_framing(words, correcting)]
    return framed(words, config, head, [_RECALL, marks.WORDS_CLOSE])


def framed(words: Words, config: Config, head: list[str], tail: list[str]) -> Block:
    """As many of the words as fit between these lines."""
    room = _limit(config) - size("\n".join(head + tail))
    packing = _Packing(words, room)
    if not packing.take_all():
        packing = _Packing(words, room - _LEFT_OUT_ROOM)
        packing.take_the_best()
    messages = sorted(packing.messages.values())
    absent = [each.number for each in words.messages if each.number not in packing.messages]
    lines = [_quote(message, words) for message in messages]
    lines += [quote_pin(pin, words.pins[pin]) for pin in packing.pins]
    if absent:
        lines.append(_left_out(absent))
    left_out = len(absent) + len(words.pins) - len(packing.pins)
    return Block("\n".join(head + lines + tail), messages, packing.pins, left_out)


def always_fit(pins: dict[str, str], config: Config) -> bool:
    framing = [_FRAMING, _ON_PROGRESS, ON_THE_MODELS_WORDS, _CORRECTION, _RECALL]
    quotes = [quote_pin(pin, text) for pin, text in pins.items()]
    fullest = "\n".join([marks.WORDS_OPEN, *framing, *quotes, marks.WORDS_CLOSE])
    return size(fullest) + _LEFT_OUT_ROOM <= _limit(config)


def size(text: str) -> int:
    """In the UTF-16 units by which Claude Code limits hook context."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


class _Packing:
    """Fills the room with quotes. A message goes in together with what released its hold."""

    def __init__(self, words: Words, room: int) -> None:
        self.messages: dict[int, Message] = {}
        self.pins: list[str] = []
        self._words = words
        self._room = room
        self._whole = {message.number: message for message in words.messages}
        for pin, text in words.pins.items():
            cost = size(quote_pin(pin, text)) + 1
            if cost <= self._room:
                self.pins.append(pin)
                self._room -= cost

    def take_all(self) -> bool:
        return all(self._take(message, message.text) for message in self._words.messages)

    def take_the_best(self) -> None:
        """The request in progress, then rules, then the rest; last, what was cut grows again."""
        ranked = _by_rank(self._words.messages)
        running = [self._whole[number] for number in sorted(self._words.running)]
        share = self._room // 2 // max(1, sum(len(each.text) > _SHORT for each in running))
        for message in running:
            self._take_shortened(message, max(share, _SHORT))
        for message in ranked:
            if _best_score(message) >= rules.RULE:
                self._take_rules(message)
        for message in ranked:
            if message.number not in self.messages:
                self._take_shortened(message, _SHORTENED)
        for message in running + ranked:
            quoted = self.messages.get(message.number)
            if quoted and quoted != message:
                self._take_shortened(message, len(quoted.text) + self._room)

    def _take_rules(self, message: Message) -> None:
        if message.number in self.messages or self._room < _SHORT // 8:
            return
        text = message.text
        if len(text) > _SHORT:
            text = shortened(text, min(_RULES_OF_ONE_MESSAGE, self._room), rules_only=True)
        self._take(message, text)

    def _take_shortened(self, message: Message, most: int) -> None:
        """Escapes and wide characters make a quote longer than its text, so it may take tries."""
        if len(message.text) <= _SHORT:
            self._take(message, message.text)
            return
        quoted = self.messages.get(message.number)
        least = len(quoted.text) if quoted else _SHORT // 2
        most = min(most, least + self._room)
        while most > least and not self._take(message, shortened(message.text, most)):
            most = most * 9 // 10

    def _take(self, message: Message, text: str) -> bool:
        quotes = {message.number: message._replace(text=text)}
        for release in self._words.releases:
            if release.hold == message.number and release.by not in self.messages:
                by = self._whole[release.by]
                quotes[by.number] = by._replace(text=shortened(by.text, _SHORT))
        cost = sum(map(self._cost, quotes.values()))
        if quoted := self.messages.get(message.number):
            cost -= self._cost(quoted)
        if cost > self._room:
            return False
        self._room -= cost
        self.messages.update(quotes)
        return True

    def _cost(self, message: Message) -> int:
        return size(_quote(message, self._words)) + 1


def _framing(words: Words, correcting: bool) -> list[str]:
    lines = []
    if words.messages or words.pins:
        lines.append(_FRAMING)
    if words.running:
        lines.append(_ON_PROGRESS)
    if any(message.about for message in words.messages):
        lines.append(ON_THE_MODELS_WORDS)
    if correcting:
        lines.append(_CORRECTION)
    return lines


def _limit(config: Config) -> int:
    """The anchors travel in the same piece of hook context, and count towards its size."""
    if not config.replant:
        return config.restore_characters
    anchors = marks.anchor_block(marks.new_anchors(config.anchor_count), earlier=True)
    return config.restore_characters - size(anchors) - 1


def _best_score(message: Message) -> float:
    return max(map(rules.score, sentences(message.text)), default=0)


def _by_rank(messages: list[Message]) -> list[Message]:
    def rank(message: Message) -> float:
        points = _best_score(message) - min(len(message.text), _SHORTENED) / 400
        points += 0.5 * message.number / messages[-1].number
        if message is messages[0]:  # it sets the terms, in any language
            points += 1.5
        if message.channel in _ROLES:  # a correction or a decision
            points += 0.5
        return points

    return sorted(contenders(messages), key=rank, reverse=True)


def _quote(message: Message, words: Words) -> str:
    attributes = f"n={message.number}"
    if message.channel != channels.PROMPT:
        role = _ROLES.get(message.channel, f"arguments of {message.channel}")
        attributes += f' as="{role}"'
    if message.number in words.running:
        attributes += ' state="in progress"'
    quote = f"<said {attributes}>{as_text(message.text)}</said>"
    if not message.about:
        return quote
    tag = "you-called" if message.channel in (channels.REFUSAL, channels.NOTE) else "you-asked"
    return f"<{tag}>{as_text(message.about)}</{tag}>\n{quote}"


def _left_out(numbers: list[int]) -> str:
    """Their numbers as ranges or, where those would not fit, as the one range that holds them."""
    opening = f"({counted(len(numbers), 'more message')} left out for lack of room: "
    absent = set(numbers)
    firsts = [number for number in numbers if number - 1 not in absent]
    lasts = [number for number in numbers if number + 1 not in absent]
    ranges = ["-".join(map(str, sorted({*ends}))) for ends in zip(firsts, lasts)]
    line = f"{opening}numbers {', '.join(ranges)}.)"
    if len(line) < _LEFT_OUT_ROOM:
        return line
    return f"{opening}those from {numbers[0]} to {numbers[-1]} that are not above.)"
