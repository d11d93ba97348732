"""Handing an earlier conversation's pins and words to this one, after /clear or an accepted plan.

The block that the model gets is also the record of it: it names the earlier transcript and holds
the pins. So a fork inherits a carry, and a rewind undoes it.
"""

from __future__ import annotations

import os
import time
from itertools import islice
from typing import NamedTuple

from claude_canary.context import clearing, events, marks, origins, transcript
from claude_canary.context import state as states
from claude_canary.context.config import Config
from claude_canary.context.health import counted
from claude_canary.context.ledger import Ledger
from claude_canary.context.state import State

_FRAMING = (
    "This conversation goes on from an earlier one. These are the user's messages from there, word "
    f"for word and oldest first; {marks.CUT} marks a cut. They are not new requests: their one-off "
    "requests are history, and their approvals do not carry over to other actions. Later ones "
    "override earlier ones. Their standing instructions, and all that is pinned, hold here too."
)
_RECALL = (
    "Before you guess or ask again about anything from that conversation, search it with the "
    "canary:recall skill; `--show N` gives message N whole."
)
_LISTED = 5
_SHORT_ID = 8
_SHORTEST_ID = 4
_OPENING_RECORDS = 200
_OPENING_COLUMNS = 60


class Handover(NamedTuple):
    context: list[str]  # for the model; empty if nothing is carried
    notices: list[str]  # for the user


def after_clear(state: State, config: Config) -> Handover:
    """At the start of a conversation that /clear or an accepted plan has made way for."""
    ending = clearing.take_the_note()
    if not ending:
        return Handover([], [])
    waited = time.time() - ending.time
    time.sleep(max(0, states.FLUSH_SECONDS - waited))  # so that its last records are on disk
    path = ending.transcript
    ledger = _ledger_of(path)
    if ledger.reply < 0 and not (ledger.last or ledger.pins):  # cleared twice in a row
        path = clearing.previous_of(ending.session)
        ledger = _ledger_of(path)
    if not os.path.isfile(path):
        return Handover([], [])
    clearing.link(state.session, path)
    if not config.restore:
        return Handover([], [])
    if path == ending.transcript and clearing.accepted_a_plan(ending):
        return _hand_over(path, ledger, state, config, by_plan=True)
    if not ledger.pins:
        return Handover([], [])
    pins = counted(len(ledger.pins), "pin")
    them = "it" if len(ledger.pins) == 1 else "them"
    return Handover([], [f"Canary: {pins} stayed behind; /canary:carry brings {them} back."])


def on_command(argument: str, state: State, config: Config) -> Handover:
    if not (config.enabled and config.restore):
        return _refusal('"enabled" or "restore" is false in the configuration')
    time.sleep(states.FLUSH_SECONDS)
    others = origins.newest_first(os.path.dirname(state.transcript))
    others = [path for path in others if origins.session_of(path) != state.session]
    if argument:
        named = _named(argument, others)
        if len(named) != 1:
            return _refusal("that is not the id of one other conversation of this project", others)
        path = named[0]
    else:
        path = clearing.previous_of(state.session)
        if not path:
            return _refusal("this conversation did not begin with /clear", others)
        if not os.path.isfile(path):
            return _refusal("the previous conversation's transcript is gone", others)
    state.catch_up()
    if origins.session_of(path) in state.ledger.carried:
        return _refusal("that conversation is carried already")
    return _hand_over(path, _ledger_of(path), state, config, by_plan=False)


def _named(argument: str, paths: list[str]) -> list[str]:
    """By a whole id, or by its start."""
    exact = [path for path in paths if origins.session_of(path) == argument]
    if exact or len(argument) < _SHORTEST_ID:
        return exact
    return [path for path in paths if origins.session_of(path).startswith(argument)]


def _ledger_of(path: str) -> Ledger:
    earlier = states.load(origins.session_of(path), path)
    earlier.catch_up(patient=False)
    return earlier.ledger


def _hand_over(path: str, earlier: Ledger, state: State, config: Config, by_plan: bool) -> Handover:
    """Messages and pins get the numbers that they will have in this conversation."""
    from claude_canary.context import restore, words

    history = words.read(state.transcript)
    own = history.ledger
    new_pins = [text for text in earlier.pins.values() if text not in own.pins.values()]
    pins = {str(number): text for number, text in enumerate(new_pins, own.pins_made + 1)}
    if not restore.always_fit({**own.pins, **pins}, config):
        return _refusal(
            f"the pins would not fit into {config.restore_characters:,} characters; "
            "/canary:unpin some here, or raise restoreCharacters"
        )
    carried = events.Carried(state.transcript, origins.session_of(path), earlier.offset, by_plan)
    delivery = events.Delivered(own.offset, "")
    delivery.carried = carried
    so_far = own.whole.events if own.whole else []
    messages = words.messages_in([*so_far, delivery])
    said = words.select([each for each in messages if each.number > history.total], pins, None)
    if not (said.messages or pins or by_plan):
        return _refusal("that conversation has no pins or words that this one lacks")
    head = [marks.carried_tag(carried), _FRAMING]
    if any(message.about for message in said.messages):
        head.append(restore.ON_THE_MODELS_WORDS)
    block = restore.framed(said, config, head, [_RECALL, marks.CARRIED_CLOSE])
    typed = sum(bool(message.text) for message in block.messages)
    what = f"{counted(len(pins), 'pin')} and {counted(typed, 'message')} of yours"
    source = f"conversation {carried.session[:_SHORT_ID]}"
    if by_plan:
        source = "the conversation that made this plan"
    return Handover([block.text], [f"Canary: carried {what} from {source}."])


def _refusal(reason: str, others: list[str] | None = None) -> Handover:
    lines = [f"Canary: nothing was carried, because {reason}."]
    if others:
        lines.append("/canary:carry ID takes one of these:")
        lines += map(_described, others[:_LISTED])
    return Handover([], lines)


def _described(path: str) -> str:
    from claude_canary.context.statusline import excerpt

    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(os.path.getmtime(path)))
    opening = excerpt(_opening(path), _OPENING_COLUMNS)
    return f"  {origins.session_of(path)[:_SHORT_ID]}  {when}  {opening}"


def _opening(path: str) -> str:
    from claude_canary.context import channels, words

    for record in islice(transcript.forward(path, 0), _OPENING_RECORDS):
        for said in channels.said_in(record, path, 0):
            return words.own_words(said.text)
    return ""
