"""The three hooks of a compaction: PreCompact, SessionStart and PostCompact, in that order.

While they run, neither the compaction nor its summary is in the transcript.
"""

from __future__ import annotations

import os
import time

from claude_canary.context import marks, subagents, turns
from claude_canary.context import state as states
from claude_canary.context.config import Config
from claude_canary.context.ledger import Compaction
from claude_canary.context.state import State

# Claude Code shows this after a manual compaction, so it is one sentence.
_TO_THE_SUMMARISER = "Keep all the user's standing instructions word for word, unless withdrawn."


def before(state: State, config: Config, trigger: object) -> str:
    """Gives further instructions for the summary."""
    time.sleep(states.FLUSH_SECONDS)  # so that the last thing the user said is on disk
    path = state.transcript
    automatic = trigger == "auto" and os.path.isfile(path)
    state.mid_turn = automatic and turns.is_about_to_send(path, os.path.getsize(path))
    state.subagent_compacting = automatic and turns.subagent_is_compacting(path)
    if state.subagent_compacting:
        return ""
    lines = [_TO_THE_SUMMARISER] if config.restore else []
    if state.withdrawn_at:  # no prompt has told of it
        state.catch_up(patient=False)
        state.wait_for_withdrawal()
        lines += _withdrawals(state)
    return "\n".join(lines)


def during(state: State, config: Config) -> list[str]:
    """Gives the context to add, as no later hook can reach the model in mid-turn."""
    from claude_canary.context import fates, restore, tracking, words

    if state.subagent_compacting:
        return subagents.pins_for(state, config)
    history = words.read(state.transcript)
    if not history.ledger.tip:  # a fork's file is not written yet, so the next prompt delivers
        state.awaited_since = time.time()
        return []
    state.ledger = history.ledger
    state.catch_up(patient=False)
    awaited = _expect(state)
    said = history.now(state.mid_turn)
    context = []
    if config.replant:
        state.offered = marks.new_anchors(max(0, config.anchor_count - len(awaited.anchors)))
        state.attempts_after = awaited.number
        state.attempts = 0
        context.append(marks.anchor_block(state.offered, earlier=bool(awaited.anchors)))
    block = ""
    if config.restore:
        block = restore.block(said, config).text
        context.append(block)
        awaited.handed_back = marks.count_quoted(block)
    context += _withdrawals(state)
    awaited.delivered = bool(context)
    tracked = tracking.tracked_in(said, config.restore)
    awaited.missing = fates.Request(block=block).lacks(tracked)
    tracking.date_losses(awaited.missing, awaited.number, history, state.transcript)
    state.awaited_since = time.time()
    return context


def after(state: State, reply: str) -> None:
    """A first verdict, from the summary alone. The transcript's record of it has the last word."""
    from claude_canary.context.next_request import summary_in

    awaited = state.awaited
    if state.subagent_compacting or not awaited:
        state.subagent_compacting = False
        return
    summary = summary_in(reply)
    awaited.lost = [anchor for anchor in awaited.anchors if anchor not in summary]
    if awaited.missing:
        from claude_canary.context.fates import Request

        awaited.missing = Request(summary).lacks(awaited.missing)
    state.awaited_since = time.time()


def _expect(state: State) -> Compaction:
    ledger = state.ledger
    previous = state.latest
    anchors = ledger.anchors if ledger.asked else []
    if state.awaited:
        anchors = state.awaited.survivors
    if state.awaited or not ledger.watched:  # the last planting is not on disk
        anchors = list(dict.fromkeys(anchors + state.offered))
    state.awaited = Compaction(previous.number + 1 if previous else 1, anchors, dict(ledger.pins))
    state.awaited_reply = ledger.reply
    return state.awaited


def _withdrawals(state: State) -> list[str]:
    if not (state.ledger.unpinned or state.ledger.dropped):
        return []
    from claude_canary.context import notices

    return [notices.of_withdrawals(state.ledger, state.transcript)]
