"""All that the user said on the live branch of a conversation, read from the whole transcript."""

from __future__ import annotations

import os
from contextlib import ExitStack
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from claude_canary.context import approvals, channels, events, origins, pastes, transcript, turns
from claude_canary.context.branch import Branch
from claude_canary.context.ledger import Compaction, Ledger, Whole, caught_up
from claude_canary.context.marks import CUT
from claude_canary.context.masking import mask

if TYPE_CHECKING:
    from claude_canary.context.transcript import Record

READ_LIMIT = 200_000  # characters; of a longer message only the two ends are read
MOST_CARRIED = 20  # conversations whose words one conversation goes on from
RANKED = 300  # of more messages than this, an older one competes only if it has a rule's words
_LONGEST_ABOUT = 200
_WEAK_RELEASES = 4  # of the messages that may have released a hold, this many stay with it
_OPEN_HOLDS = 8
_RULE_WORDS = (
    "never",
    "always",
    "dont",
    "n't",
    "not ",
    "no ",
    "must",
    "use ",
    "only",
    "prefer",
    "now on",
)


class Message(NamedTuple):
    number: int  # its place among the user's messages, which later ones do not change
    channel: str
    text: str  # without wrappers, long pastes and secrets
    compactions: int = 0  # how many came before it
    about: str = ""  # the model's question or call that it answers
    turn: int = 0
    path: str = ""
    offset: int = 0


class Words(NamedTuple):
    """What goes into one compaction. Messages are named by their numbers."""

    messages: list[Message]
    pins: dict[str, str]
    running: frozenset[int] = frozenset()  # the request in progress, with its approvals
    releases: tuple[Release, ...] = ()


class Release(NamedTuple):
    hold: int
    by: int
    certain: bool  # False for one such as "yes", which may have answered something else


class History(NamedTuple):
    ledger: Ledger
    compactions: list[Compaction]
    messages: list[Message]  # with repeats and go-aheads, without those that were withdrawn
    total: int  # with those that were withdrawn
    turns: list[int]  # the turn in which each compaction came, and last the present one
    queued_pins: list[str]  # typed while Claude works, and not taken up yet

    def now(self, mid_turn: bool = False) -> Words:
        pins = dict(self.ledger.pins)
        for number, text in enumerate(self.queued_pins, self.ledger.pins_made + 1):
            if text not in pins.values():
                pins[str(number)] = text
        return select(self.messages, pins, self.turns[-1] if mid_turn else None)

    def before(self, number: int) -> Words:
        """What went into a past compaction, less what has been withdrawn since."""
        compaction = self.compactions[number - 1]
        messages = [message for message in self.messages if message.compactions < number]
        pins = {pin: text for pin, text in compaction.pins.items() if pin in self.ledger.pins}
        running = None
        automatic = compaction.trigger == "auto"
        if automatic and turns.is_about_to_send(compaction.path, compaction.offset):
            running = self.turns[number - 1]
        return select(messages, pins, running)


def read(path: str, ledger: Ledger | None = None) -> History:
    """Given a ledger that was just built from the whole transcript, this spares a second pass."""
    if not (ledger and ledger.whole):
        ledger = caught_up(Ledger(), path)
    whole = ledger.whole or Whole([], [])
    listener = _listen(whole.events, set())
    messages = listener.numbered()
    turns_at = [*listener.compaction_turns, listener.turn]
    pins = listener.queued_pins()
    return History(ledger, whole.compactions, messages, listener.count, turns_at, pins)


def messages_in(happened: list[events.Event]) -> list[Message]:
    return _listen(happened, set()).numbered()


def own_words(message: str) -> str:
    """Word for word, with the cuts marked."""
    if len(message) > READ_LIMIT:
        message = f"{message[: READ_LIMIT // 2]} {CUT} {message[-READ_LIMIT // 2 :]}"
    return pastes.without_pastes(pastes.without_wrappers(mask(message)))


def contenders(messages: list[Message]) -> list[Message]:
    """Those that are ranked, which bounds the work in a very long conversation."""
    older = [each for each in messages[1:-RANKED] if _has_rule_words(each.text)]
    first = messages[:-RANKED][:1]
    return first + older + messages[-RANKED:]


def gist(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".!")


class _Waiting(NamedTuple):
    """What the user has typed while Claude works."""

    content: object
    message: Message | None


class _Listener:
    """Follows the records in order. A queued message counts unless it is taken back or comes again.

    That is because the oldest releases record one that is delivered in mid-turn nowhere else.
    """

    def __init__(self) -> None:
        self.turn = 0
        self.count = 0
        self.compaction_turns: list[int] = []
        self._log: list[Message | events.Event] = []
        self._queue: list[_Waiting] = []
        self._void: set[int] = set()  # the ids of messages in the log

    def note(self, event: events.Event) -> None:
        self._log.append(event)
        if isinstance(event, events.Compacted):
            self.compaction_turns.append(self.turn)
        elif isinstance(event, events.Pinned):
            self.turn += 1
            self._leave([each for each in self._queue if _pin_in(each) == event.text])

    def take_over(self, carried: events.Carried, messages: list[Message]) -> None:
        """The words of an earlier conversation, whose turns are numbered below this one's."""
        if carried.by_plan:  # which Claude Code records as a refusal, though it lifts a hold
            messages = [*messages, Message(0, channels.PLAN, "")]
        compactions = len(self.compaction_turns)
        for message in messages:
            self._log.append(message._replace(compactions=compactions, turn=-abs(message.turn) - 1))
        self._log += map(events.Pinned, carried.pins)

    def hear(self, record: Record, where: events.Heard) -> None:
        if record.get("type") == "queue-operation":
            self._operate_queue(record, where)
            return
        if channels.opens_a_turn(record):
            self.turn += 1
        for said in channels.said_in(record, where.path, where.offset):
            if message := self._take(said, where):
                self._leave([each for each in self._queue if _says(each, message.text)])

    def queued_pins(self) -> list[str]:
        return list(filter(None, map(_pin_in, self._queue)))

    def numbered(self) -> list[Message]:
        messages: list[Message] = []
        pins: list[str] = []
        for entry in self._log:
            if isinstance(entry, Message):
                if id(entry) not in self._void:
                    self.count += 1
                    messages.append(Message(self.count, *entry[1:]))
            elif isinstance(entry, events.Pinned):
                pins.append(entry.text)
            elif isinstance(entry, events.Unpinned):  # what was both said and pinned goes too
                gone = [text for pin, text in enumerate(pins, 1) if str(pin) in entry.numbers]
                messages = _without(messages, gone)
            elif isinstance(entry, events.Dropped):
                for number, opening in entry.openings.items():
                    messages = _without_dropped(messages, number, opening)
        return messages

    def _take(self, said: channels.Said, where: events.Heard) -> Message | None:
        text = own_words(said.text)
        if not text and said.channel != channels.PLAN:
            return None
        message = Message(
            number=0,
            channel=said.channel,
            text=text,
            compactions=len(self.compaction_turns),
            about=_short(said.about),
            turn=self.turn,
            path=where.path,
            offset=where.offset,
        )
        self._log.append(message)
        return message

    def _operate_queue(self, record: Record, where: events.Heard) -> None:
        operation = record.get("operation")
        content = record.get("content")
        if operation == "enqueue":
            said = channels.queued(content)
            self._queue.append(_Waiting(content, self._take(said[0], where) if said else None))
        elif operation == "popAll":
            self._leave(list(self._queue))
        elif operation == "dequeue":  # it becomes a prompt, unless a hook blocks it
            self._leave(self._queue[:1])
        elif operation == "remove" and "reason" not in record:  # delivered, and not recorded again
            self._queue = list(filter(_pin_in, self._queue))
        else:
            self._leave([each for each in self._queue if each.content == content])

    def _leave(self, leaving: list[_Waiting]) -> None:
        for each in leaving:
            self._queue.remove(each)
            self._void.add(id(each.message))


def _listen(happened: list[events.Event], visited: set[str]) -> _Listener:
    """`visited` has the transcripts whose words are taken already."""
    listener = _Listener()
    with ExitStack() as stack:
        files: dict[str, BinaryIO] = {}
        for event in happened:
            if not isinstance(event, events.Heard):
                listener.note(event)
                if isinstance(event, events.Delivered) and event.carried:
                    listener.take_over(event.carried, _messages_of(event.carried, visited))
                continue
            if event.path not in files:
                files[event.path] = stack.enter_context(open(event.path, "rb"))
            listener.hear(transcript.read_at(files[event.path], event.offset), event)
    return listener


def _messages_of(carried: events.Carried, visited: set[str]) -> list[Message]:
    visited.add(carried.into)
    path = origins.near(carried.into, carried.session)
    if path in visited or len(visited) > MOST_CARRIED or not os.path.isfile(path):
        return []
    visited.add(path)
    branch = Branch()
    branch.read(path, carried.end)
    return _listen(branch.events(), visited).numbered()


def _has_rule_words(text: str) -> bool:
    """A rough test that is many times quicker than judging each sentence."""
    return not text.isascii() or any(map(text.lower().__contains__, _RULE_WORDS))


def _pin_in(waiting: _Waiting) -> str:
    return mask(channels.queued_pin(waiting.content))


def _says(waiting: _Waiting, text: str) -> bool:
    return waiting.message is not None and waiting.message.text == text


def _short(text: str) -> str:
    """Both ends, as a question comes last and a command first."""
    if not text:
        return ""
    text = " ".join(mask(text[:READ_LIMIT]).split())
    if len(text) <= _LONGEST_ABOUT:
        return text
    return f"{text[: _LONGEST_ABOUT // 2]} {CUT} {text[-_LONGEST_ABOUT // 2 :]}"


def _without(messages: list[Message], texts: list[str]) -> list[Message]:
    gists = set(map(gist, texts))
    return [message for message in messages if gist(message.text) not in gists]


def _without_dropped(messages: list[Message], number: int, opening: str) -> list[Message]:
    """Canary 0.1.0 numbered and cut messages differently, so the words decide, then the number."""
    pieces = [gist(piece)[:60] for piece in mask(opening).split(CUT) if piece.strip()]
    start = "".join(pieces[:1]).partition("\\x")[0]  # the answer spelled out control characters
    matching = [message for message in messages if start in gist(message.text)]
    if not matching:
        return messages
    dropped = min(matching, key=lambda message: abs(message.number - number))
    return [message for message in messages if _identity(message) != _identity(dropped)]


def _identity(message: Message) -> tuple[str, str]:
    return gist(message.text), message.about


def select(messages: list[Message], pins: dict[str, str], running_turn: int | None) -> Words:
    """Of a repeated message the last stands, since it may override what came between."""
    running = _running(messages, running_turn)
    pinned = set(map(gist, pins.values()))
    last: dict[tuple[str, str], Message] = {}
    for message in messages:
        identity = _identity(message)
        if not _is_bare(message) and message.text != CUT and identity[0] not in pinned:
            last[identity] = message
    chosen = {message.number: message for message in last.values()}
    releases = [each for each in _releases(messages) if each.hold in chosen]
    wanted = running.union(release.by for release in releases)
    for message in messages:
        if message.number in wanted and _is_bare(message):
            chosen[message.number] = _with_its_question(message)
        elif message.number in wanted:
            chosen[message.number] = message
    return Words(sorted(chosen.values()), pins, running, tuple(releases))


def _is_bare(message: Message) -> bool:
    """An answer in a dialog is never bare, as it comes with its question."""
    if message.channel == channels.PLAN:
        return not message.text
    return message.channel == channels.PROMPT and approvals.is_go_ahead(message.text)


def _with_its_question(message: Message) -> Message:
    if message.channel != channels.PROMPT:
        return message
    question = channels.last_words_of_the_model(message.path, message.offset)
    if not question.rstrip("*_ ").endswith(("?", "？")):
        return message
    return message._replace(about=_short(question))


def _running(messages: list[Message], turn: int | None) -> frozenset[int]:
    """The messages of this turn and, if it began with a go-ahead, of the request before that."""
    running: list[Message] = []
    for message in reversed(messages):
        if turn is None:
            break
        if message.turn != turn:
            if not running or not _goes_on_with_the_last(running[-1]):
                break
            turn = message.turn
        running.append(message)
    return frozenset(message.number for message in running)


def _goes_on_with_the_last(message: Message) -> bool:
    if approvals.is_acknowledgement(message.text) and not _with_its_question(message).about:
        return False
    return approvals.continues(message.text)


def _releases(messages: list[Message]) -> list[Release]:
    releases = []
    holds: dict[Message, int] = {}  # the open ones, each with its count of possible releases
    may_be_quoted = {message.number for message in contenders(messages)}
    for message in messages:
        if holds and (message.channel == channels.PLAN or approvals.is_approval(message.text)):
            releases += [Release(hold.number, message.number, certain=True) for hold in holds]
            holds = {}
        for hold in list(holds)[-_OPEN_HOLDS:]:
            if holds[hold] < _WEAK_RELEASES and approvals.may_release(message.text, hold.text):
                releases.append(Release(hold.number, message.number, certain=False))
                holds[hold] += 1
        if message.number in may_be_quoted and approvals.is_hold(message.text):
            holds[message] = 0
    return releases
