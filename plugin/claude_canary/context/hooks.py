"""The hooks: plant anchors, hand the user's words back, and say what a compaction lost."""

import json
import os
import time

from claude_canary.context import config as configuration
from claude_canary.context import marks
from claude_canary.context import state as states
from claude_canary.context.ledger import Compaction

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_canary.context.config import Config
    from claude_canary.context.state import State
    from claude_canary.context.transcript import Record

_ATTEMPTS = 2  # so that a release which records no hook context is not given the same text at every prompt
_TO_THE_SUMMARISER = (
    "Carry the user's standing instructions (their rules, constraints and preferences) forward word for word, "
    "including those quoted in an earlier summary. Leave out any that the user has since withdrawn."
)


def answer(given: "Record") -> str:
    """What the hook prints for this input."""
    if given.get("agent_id"):  # a subagent has a context of its own
        return ""
    event = given["hook_event_name"]
    project = os.environ.get("CLAUDE_PROJECT_DIR") or given.get("cwd") or "."
    config = configuration.load(project)
    state = states.load(given["session_id"], given.get("transcript_path") or "")
    prompt = str(given.get("prompt", "")).lstrip()
    notices: list[str] = []
    if event == "UserPromptSubmit" and prompt.startswith("/canary:"):
        from claude_canary.context import slash

        if reason := slash.answer(prompt, state, config, project):
            own = {"hookEventName": event, "suppressOriginalPrompt": True}
            return json.dumps({"decision": "block", "reason": reason, "hookSpecificOutput": own})
    if not config.enabled:
        return ""
    output = ""
    if event == "PreCompact":
        output = _before_compaction(state, config, given.get("trigger"))
    elif event == "PostCompact":
        _after_compaction(state, str(given["compact_summary"]))
    elif event == "SessionStart" and given.get("source") == "compact":
        output = _reply(event, _during_compaction(state, config), [])
    elif event in ("SessionStart", "UserPromptSubmit"):
        context = _start(state, config, given.get("source")) if event == "SessionStart" else _prompt(state, config)
        notices += _loss_notice(state) if event == "UserPromptSubmit" else []
        if event == "SessionStart" or state.plugin_root != os.path.dirname(__file__):  # just installed or updated
            notices += _settle_in(state, config, project)
        output = _reply(event, context, notices)
    try:
        state.save()
        if event == "SessionStart":
            states.prune()
    except OSError as error:  # the transcript still has all that matters
        _log(error)
    return output


def _start(state: "State", config: "Config", source: object) -> list[str]:
    state.awaited = None
    state.catch_up()
    # A fork's file does not exist yet, and the anchors that it inherits are not to be doubled.
    if source in ("fork", "resume") and not os.path.isfile(state.transcript):
        return []
    state.attempts = 0
    return _missing_context(state, config)


def _prompt(state: "State", config: "Config") -> list[str]:
    state.catch_up()
    if not (state.offered or state.ledger.watched):  # a fork's file is written in several goes
        state.let_the_file_settle()
    if state.awaited or not os.path.isfile(state.transcript):
        return []
    if state.attempts_after != state.ledger.compactions:
        state.attempts = 0
    if state.attempts and (state.attempts >= _ATTEMPTS or state.attempt_tip == state.ledger.tip):
        return []  # given up, or the last attempt cannot be on disk yet
    return _missing_context(state, config)


def _missing_context(state: "State", config: "Config") -> list[str]:
    """The blocks that should be in context by now and, going by the transcript, are not."""
    ledger, last = state.ledger, state.ledger.last
    wants_anchors = not ledger.planted and (config.replant or not (last and ledger.watched))
    wants_words = config.restore and last is not None and (last.handed_back is None or last.after_rewind)
    if not (wants_anchors or wants_words):
        state.attempts = 0
        return []
    context = []
    if wants_anchors:
        if not state.attempts:
            state.offered = marks.new_anchors(config.anchor_count)
        context.append(marks.anchor_block(state.offered))
    if last and wants_words:
        from claude_canary.context import restore, words

        said = words.read(state.transcript, ledger).before(last.number)
        context.append(restore.block(said, config, last.after_rewind).text)
    state.attempts += 1 if any(context) else _ATTEMPTS
    state.attempts_after, state.attempt_tip = ledger.compactions, ledger.tip
    return context


def _before_compaction(state: "State", config: "Config", trigger: object) -> str:
    from claude_canary.context.subagents import is_compacting

    time.sleep(states.FLUSH_SECONDS)  # so that the last thing the user said is on disk for the hooks that follow
    state.subagent_compacting = trigger == "auto" and is_compacting(state.transcript)
    return _TO_THE_SUMMARISER if config.restore and not state.subagent_compacting else ""


def _during_compaction(state: "State", config: "Config") -> list[str]:
    """Neither the compaction nor its summary is on disk yet, but no later hook can reach the model in mid-turn."""
    if state.subagent_compacting:
        return []
    context, quoted = [], None
    if config.restore:
        from claude_canary.context import restore, words

        history = words.read(state.transcript)
        state.ledger = history.ledger
        context.append(restore.block(history.now(), config).text)
        quoted = marks.quoted_in(context[0])
    state.catch_up(patient=False)
    ledger = state.ledger
    number = (state.latest.number if state.latest else 0) + 1
    anchors = state.offered if state.awaited or not ledger.watched else ledger.anchors
    state.awaited = Compaction(number, anchors, dict(ledger.pins))
    state.awaited_since, state.awaited_reply = time.time(), ledger.reply
    if quoted:
        state.awaited.receive(*quoted)
    if config.replant:
        state.offered = marks.new_anchors(config.anchor_count)
        context.insert(0, marks.anchor_block(state.offered))
    return context


def _after_compaction(state: "State", reply: str) -> None:
    """Prints nothing: after a manual compaction, what it printed would go back into the context."""
    from claude_canary.context.survival import summary_in

    if state.subagent_compacting:
        state.subagent_compacting = False
    elif awaited := state.awaited:
        summary = summary_in(reply)
        awaited.lost = [anchor for anchor in awaited.anchors if anchor not in summary]
        awaited.absent_pins = [pin for pin in awaited.absent_pins if awaited.pins[pin] not in summary]
        state.awaited_since = time.time()


def _loss_notice(state: "State") -> list[str]:
    last = state.latest
    if not last or not last.lost or last.told or state.told == last.number:
        return []
    from claude_canary.context.health import counted

    state.told = last.number
    lost = f"lost {len(last.lost)} of {counted(len(last.anchors), 'anchor')}, so other details may be gone too"
    advice = "repeat what matters, or /canary:pin it"
    if last.handed_back:
        advice = (
            f"{counted(last.handed_back, 'message')} of yours went back to Claude, so repeat only what else matters"
        )
    return [f"{marks.LOSS_NOTICE}{last.number} {lost}; {advice} (see /canary:status)."]


def _settle_in(state: "State", config: "Config", project: str) -> list[str]:
    from claude_canary.context import wiring

    state.plugin_root = os.path.dirname(__file__)
    notices = [f"Canary: {problem}" for problem in config.problems]
    try:
        notices += wiring.on_start(config, project)
    except OSError as error:
        _log(error)
    return notices


def _log(error: OSError) -> None:
    from claude_canary.context import failures

    failures.record(error)


def _reply(event: str, context: list[str], notices: list[str]) -> str:
    reply: dict[str, object] = {}
    if notices:
        reply["systemMessage"] = "\n".join(notices)
    if text := "\n".join(filter(None, context)):
        reply["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": text}
    return json.dumps(reply) if reply else ""
