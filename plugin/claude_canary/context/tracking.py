"""What is followed through compactions. The line, the status and the audit all ask here."""

from __future__ import annotations

import re
from functools import cache

from claude_canary.context import approvals, channels, pastes, rules
from claude_canary.context.details import details_in
from claude_canary.context.fates import request_after
from claude_canary.context.ledger import DETAIL, PIN, RULE, STATEMENT, Compaction, Ledger, Tracked
from claude_canary.context.shortening import sentences
from claude_canary.context.words import History, Message, Words, contenders, gist, read

SENTENCE_LIMIT = 200  # the likeliest instructions first
DETAIL_LIMIT = 100  # the newest first
_LONGEST_SENTENCE = 600
_LIST_MARKER = re.compile(r"^(?:[-*•●>]|\w{1,2}[.)])\s+")
_TAG = re.compile(r"</?[\w-]+>|`{3,}\w*")


def tracked_in(words: Words, restoring: bool = True) -> list[Tracked]:
    """The pins, instructions and details that go into a compaction, what matters most first.

    A statement is only maybe an instruction. Losing it is an alarm where nothing is handed back,
    and not where it merely ranked too low to fit.
    """
    messages = contenders(words.messages)
    typed = {each.number: _typed_sentences(each.text) for each in messages}
    pins = [Tracked(PIN, text, 0) for text in words.pins.values()]
    instructions = _instructions(messages, typed, words, restoring)
    return pins + instructions + _details(messages, typed, words)


def tracked_into(compaction: Compaction, history: History) -> list[Tracked]:
    return tracked_in(history.before(compaction.number), compaction.handed_back is not None)


def missing_since(last: Compaction, ledger: Ledger, path: str) -> list[Tracked]:
    """What the last compaction left missing, from the transcript alone."""
    request = request_after(last, path)
    if not request:
        return []
    history = read(path, ledger)
    missing = request.lacks(tracked_into(last, history))
    date_losses(missing, last.number, history, path)
    return missing


def date_losses(missing: list[Tracked], number: int, history: History, path: str) -> None:
    """Note what was already missing when the user was last told, or last looked."""
    for each in missing:
        each.since = number
    for earlier in sorted({history.ledger.told, history.ledger.looked}, reverse=True):
        older = [each for each in missing if each.matters and each.first <= earlier]
        if not (older and 0 < earlier < number):
            continue
        compaction = history.compactions[earlier - 1]
        pins = compaction.pins.values()
        older = [each for each in older if each.kind != PIN or each.text in pins]
        if request := request_after(compaction, path):
            for each in request.lacks(older):
                each.since = earlier


@cache  # a message goes into every later compaction
def _typed_sentences(message: str) -> list[str]:
    found = []
    for sentence in sentences(pastes.without_pastes(message, longer_than=0)):
        if any(map(str.isalnum, _TAG.sub("", sentence))):
            found.append(_opening(_LIST_MARKER.sub("", sentence)))
    return found


def _opening(sentence: str) -> str:
    """An endless sentence is followed by its first words."""
    if len(sentence) <= _LONGEST_SENTENCE:
        return sentence
    start = sentence[:_LONGEST_SENTENCE]
    return start.rpartition(" ")[0] or start


def _instructions(
    messages: list[Message], typed: dict[int, list[str]], words: Words, restoring: bool
) -> list[Tracked]:
    released = {release.hold for release in words.releases if release.certain}
    seen = set(map(gist, words.pins.values()))
    found = []
    for message in messages:
        if message.channel == channels.CHOICE:
            continue
        for sentence in typed[message.number]:
            if message.number in released and _is_lifted(sentence):
                continue
            kind = _kind_of(sentence)
            if kind and gist(sentence) not in seen:
                seen.add(gist(sentence))
                matters = kind == RULE or not restoring
                found.append(Tracked(kind, sentence, message.compactions + 1, matters))
    found.sort(key=lambda each: -rules.score(each.text))
    return found[:SENTENCE_LIMIT]


def _kind_of(sentence: str) -> str | None:
    score = rules.score(sentence)
    if score < 0 or approvals.is_go_ahead(sentence):
        return None
    if score >= rules.RULE:
        return RULE
    if sentence.isascii() and len(sentence.split()) < 3:
        return None
    return STATEMENT


def _is_lifted(sentence: str) -> bool:
    return approvals.is_hold(sentence) and not rules.says_it_lasts(sentence)


def _details(messages: list[Message], typed: dict[int, list[str]], words: Words) -> list[Tracked]:
    """Only the details of the request in progress matter: the others may be done with."""
    found: dict[str, Tracked] = {}
    for message in reversed(messages):
        if len(found) >= DETAIL_LIMIT:
            break
        running = message.number in words.running
        for detail in details_in("\n".join(typed[message.number])):
            tracked = found.setdefault(detail.casefold(), Tracked(DETAIL, detail, 0, running))
            tracked.first = message.compactions + 1
    return list(found.values())[:DETAIL_LIMIT]
