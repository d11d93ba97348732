"""The hooks' one entry, and those of a start and a prompt. `compacting` has a compaction's."""

import json
import os

from claude_canary.context import config as configuration
from claude_canary.context import marks, transcript
from claude_canary.context import state as states
from claude_canary.context.ledger import STATEMENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_canary.context.config import Config
    from claude_canary.context.state import State
    from claude_canary.context.transcript import Record

_ATTEMPTS = 2  # so that a release which records no hook context does not get it at every prompt


def answer(given: "Record") -> str:
    """What the hook prints for this input."""
    event = given["hook_event_name"]
    project = os.environ.get("CLAUDE_PROJECT_DIR") or given.get("cwd") or "."
    config = configuration.load(project)
    if event == "PreToolUse":
        return _before_a_skill(given, config)
    state = states.load(given["session_id"], given.get("transcript_path") or "")
    if event == "SubagentStart" or given.get("agent_id"):  # a subagent has a context of its own
        return _for_a_subagent(state, config, given)
    if event == "SessionEnd":
        return _at_end(config, given)
    prompt = str(given.get("prompt", "")).lstrip()
    if event == "UserPromptSubmit" and prompt.split(None, 1)[:1] == [marks.CARRY_COMMAND]:
        return _carry(prompt.removeprefix(marks.CARRY_COMMAND).strip(), state, config)
    if event == "UserPromptSubmit" and prompt.startswith("/canary:"):
        from claude_canary.context import slash_commands

        if reason := slash_commands.answer(prompt, state, config, project):
            if config.enabled and state.saved:
                _save(state)
            return _in_place_of_a_turn(reason)
    if not config.enabled:
        return ""
    if event == "UserPromptSubmit":
        output = _at_prompt(state, config, project)
    elif event == "SessionStart" and given.get("source") != "compact":
        output = _at_start(state, config, project, given.get("source"))
    else:
        output = _at_compaction(state, config, given)
    _save(state, prune=event == "SessionStart")
    return output


def _before_a_skill(given: "Record", config: "Config") -> str:
    """Claude Code asks before the model uses any skill that brings allowed tools (2.1.113 to 358).

    A deny or ask rule of the user's still outranks this.
    """
    skill = str(transcript.part(given, "tool_input").get("skill")).lstrip("/")
    if not config.enabled or given.get("tool_name") != "Skill" or skill != marks.RECALL_SKILL:
        return ""
    decision = {"hookEventName": "PreToolUse", "permissionDecision": "allow"}
    return json.dumps({"hookSpecificOutput": decision})


def _for_a_subagent(state: "State", config: "Config", given: "Record") -> str:
    """At its start and after its own compaction. The conversation's state is not saved."""
    from claude_canary.context import subagents

    event = given["hook_event_name"]
    if event not in ("SubagentStart", "SessionStart"):
        return ""
    return _reply(event, subagents.pins_for(state, config), [])


def _at_end(config: "Config", given: "Record") -> str:
    if config.enabled and given.get("reason") == "clear":
        from claude_canary.context import clearing

        clearing.note_the_end(given)
    return ""


def _carry(argument: str, state: "State", config: "Config") -> str:
    """What else is due waits for the next prompt, as both might not fit into one hook's text."""
    from claude_canary.context import carrying

    handover = carrying.on_command(argument, state, config)
    if not handover.context:
        return _in_place_of_a_turn("\n".join(handover.notices))
    return _reply("UserPromptSubmit", handover.context, handover.notices)


def _at_start(state: "State", config: "Config", project: str, source: object) -> str:
    context = _context_at_start(state, config, source)
    notices = _settle_in(state, config, project)
    notices += _note_release(state, config, project)
    if source == "clear":
        from claude_canary.context import carrying

        try:
            handover = carrying.after_clear(state, config)
        except OSError as error:
            _log(error)
        else:
            context += handover.context
            notices += handover.notices
    return _reply("SessionStart", context, notices)


def _at_compaction(state: "State", config: "Config", given: "Record") -> str:
    from claude_canary.context import compacting

    event = given["hook_event_name"]
    if event == "PreCompact":
        return compacting.before(state, config, given.get("trigger"))
    if event == "SessionStart":
        return _reply(event, compacting.during(state, config), [])
    if event == "PostCompact":
        compacting.after(state, str(given["compact_summary"]))
    return ""


def _context_at_start(state: "State", config: "Config", source: object) -> list[str]:
    state.catch_up(patient=False)
    state.awaited = None
    # A fork's file does not exist yet, and the anchors that it inherits are not to be doubled.
    if source in ("fork", "resume") and not os.path.isfile(state.transcript):
        return []
    state.attempts = 0
    state.judge()
    return _undelivered(state, config)


def _at_prompt(state: "State", config: "Config", project: str) -> str:
    state.catch_up()
    if not (state.offered or state.attempts_after or state.ledger.watched):
        state.let_the_file_settle()  # a fork's file is written in several goes
    state.wait_for_withdrawal()
    state.judge()
    context = []
    if os.path.isfile(state.transcript) and not state.awaited:
        context = _undelivered(state, config) + _withdrawals(state)
    notices = _loss_notice(state)
    if state.plugin_root != os.path.dirname(__file__):  # just installed or updated
        notices += _settle_in(state, config, project)
    if config.check_after_update:
        from claude_canary.context import updates

        notices += updates.take_notice(project)
    return _reply("UserPromptSubmit", context, notices)


def _undelivered(state: "State", config: "Config") -> list[str]:
    """The blocks that should be in context by now and, going by the transcript, are not."""
    ledger = state.ledger
    last = ledger.last
    anchors = _anchors_wanted(state, config)
    wants_words = last and config.restore and (last.handed_back is None or last.after_rewind)
    if state.attempts_after != ledger.compactions or not (anchors or wants_words):
        state.attempts = 0
    if not (anchors or wants_words):
        return []
    if state.attempts >= _ATTEMPTS or (state.attempts and state.attempt_tip == ledger.tip):
        return []  # given up, or the last attempt cannot be on disk yet
    context = []
    if anchors:
        if not state.attempts or len(state.offered) != anchors:
            state.offered = marks.new_anchors(anchors)
        context.append(marks.anchor_block(state.offered))
    if wants_words:
        context.append(_words_delivered_late(state, config))
    state.attempts += 1
    state.attempts_after = ledger.compactions
    state.attempt_tip = ledger.tip
    return context


def _anchors_wanted(state: "State", config: "Config") -> int:
    """Only those that were lost are replaced, so that they do not pile up."""
    ledger = state.ledger
    if not ledger.asked:
        return config.anchor_count
    if ledger.last and ledger.watched and not config.replant:
        return 0
    return max(0, config.anchor_count - len(ledger.anchors))


def _words_delivered_late(state: "State", config: "Config") -> str:
    from claude_canary.context import fates, restore, words

    last = state.ledger.last
    assert last
    said = words.read(state.transcript, state.ledger).before(last.number)
    block = restore.block(said._replace(running=frozenset()), config, last.after_rewind).text
    if last.missing:
        last.missing = fates.Request(block=block).lacks(last.missing)
        for each in last.missing:
            each.matters &= each.kind != STATEMENT  # as in any block that overflows
    return block


def _withdrawals(state: "State") -> list[str]:
    ledger = state.ledger
    if not (ledger.unpinned or ledger.dropped):
        return []
    from claude_canary.context import notices

    notice = notices.of_withdrawals(ledger, state.transcript)
    ledger.unpinned = []
    ledger.dropped = []
    return [notice]


def _loss_notice(state: "State") -> list[str]:
    ledger = state.ledger
    last = state.latest
    known = max(ledger.told, ledger.looked)
    if not last or last.lost is None or last.number <= known:
        return []
    last.missing_is_final = not state.awaited  # with this prompt the conversation goes on
    if not (last.lost or last.missing or ledger.anchors_lost_in > known):
        return []
    from claude_canary.context.health import Losses

    losses = Losses(last, ledger, known)
    if not losses.alarming:
        return []
    from claude_canary.context import notices

    ledger.told = last.number
    return [notices.of_loss(last, losses)]


def _settle_in(state: "State", config: "Config", project: str) -> list[str]:
    from claude_canary.context import wiring

    state.plugin_root = os.path.dirname(__file__)
    notices = [f"Canary: {problem}" for problem in config.problems]
    try:
        notices += wiring.on_start(config, project)
    except OSError as error:
        _log(error)
    return notices


def _note_release(state: "State", config: "Config", project: str) -> list[str]:
    from claude_canary.context import updates

    try:
        return updates.on_start(state.session, project, config)
    except OSError as error:
        _log(error)
        return []


def _save(state: "State", prune: bool = False) -> None:
    try:
        state.save()
        if prune:
            states.prune()
    except OSError as error:  # the transcript still has all that matters
        _log(error)


def _log(error: OSError) -> None:
    from claude_canary.context import failures

    failures.record(error)


def _in_place_of_a_turn(answer: str) -> str:
    own = {"hookEventName": "UserPromptSubmit", "suppressOriginalPrompt": True}
    return json.dumps({"decision": "block", "reason": answer, "hookSpecificOutput": own})


def _reply(event: str, context: list[str], notices: list[str]) -> str:
    reply: dict[str, object] = {}
    if notices:
        reply["systemMessage"] = "\n".join(notices)
    if context:
        text = "\n".join(context)
        reply["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": text}
    return json.dumps(reply) if reply else ""
