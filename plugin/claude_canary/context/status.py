"""The explanation behind the status line, as a list for people."""

from __future__ import annotations

import os
from typing import NamedTuple

from claude_canary.context import audit, failures, restore, settings, statusline, wiring, words
from claude_canary.context.config import Config
from claude_canary.context.fates import Fate
from claude_canary.context.health import Health, anchors_lost, counted, tally
from claude_canary.context.ledger import DETAIL, PIN, RULE, Compaction, Tracked
from claude_canary.context.state import State
from claude_canary.context.tracking import tracked_in

_LISTED = 20  # compactions
_JUDGED = 5  # of those; each takes a moment in a very long conversation
_WIDE = 200


class Status(NamedTuple):
    health: Health | None  # None: Canary is not watching this conversation
    compactions: list[Compaction]
    fates: list[Fate]  # in the last compaction
    block: restore.Block | None  # None: handing back is turned off
    lines: list[str]


def gather(state: State, config: Config, project: str) -> Status:
    state.catch_up()
    history = words.read(state.transcript)
    state.ledger = history.ledger
    state.catch_up(patient=False)
    path = state.transcript
    audited = [audit.audit_one(each, history, path) for each in history.compactions[-_JUDGED:]]
    fates = (audited[-1].fates or []) if audited else []
    health = None
    if config.enabled and (state.saved or state.ledger.watched):
        health = statusline.measure(state, config, {}, project)
    said = history.now()
    block = restore.block(said, config) if config.restore else None
    sections = [
        _health(health, config) if health else [_why_not(config)],
        _compactions(audited, history.compactions),
        _tracked(fates, tracked_in(said, config.restore), len(history.compactions)),
        _to_be_handed_back(block, said, config),
        setup(config, project),
    ]
    text = "\n\n".join("\n".join(section) for section in sections if section)
    compactions = list(history.compactions)
    if state.awaited:
        compactions.append(state.awaited)
    return Status(health, compactions, fates, block, text.split("\n"))


def setup(config: Config, project: str) -> list[str]:
    return [
        f"Status line: {_wiring(project)}",
        *(f"Configuration: {problem}" for problem in config.problems),
        f"Hook failures: {_failures()}",
    ]


def circumstances(compaction: Compaction) -> str:
    triggers = {"auto": "automatic", "manual": "manual"}
    trigger = triggers.get(str(compaction.trigger), "trigger unknown")
    if not isinstance(compaction.tokens, int):
        return trigger
    return f"{trigger}, at {compaction.tokens:,} tokens"


def outcome(fate: Fate) -> str:
    if fate.missing:
        return "missing"
    return "handed back" if fate.status == "lost" else fate.status


def _wiring(project: str) -> str:
    try:
        if wiring.is_wired():
            return f"wired.{wiring.hidden_by(project)}"
        return "not wired; /canary:wire adds it."
    except settings.Untouchable as error:
        return f"not wired, because {error}."


def _failures() -> str:
    log = f"none in {failures.path()}"
    if logged := failures.read():
        log = f"{len(logged)} in {failures.path()}, the last: {logged[-1]}"
    folder = os.path.dirname(failures.path())
    if os.path.exists(folder) and not os.access(folder, os.W_OK):
        log += ", which cannot be written"
    return log


def _why_not(config: Config) -> str:
    if not config.enabled:
        return 'Canary is turned off here by "enabled": false.'
    return "Canary is not watching this conversation. Once installed, it starts with a prompt."


def _health(health: Health, config: Config) -> list[str]:
    lines = [
        statusline.render(health, _WIDE).replace(" · /canary:status", ""),
        "The number is health, not fullness: the lowest of these scores. "
        f"Yellow below {config.warning_below}, red below {config.critical_below}.",
    ]
    for part in health.parts:
        score = "?" if part.score is None else part.score
        lines.append(f"  {part.name:<11}{score:>4}  {part.reason}")
    lines.append(
        f"The size marks (a notice at {config.notice_tokens:,} tokens, a warning at "
        f"{config.warning_tokens:,}) are a judgement, not a measurement. "
        "Canary sees what is present in the context, not how well Claude uses it."
    )
    return lines


def _compactions(audited: list[audit.Audited], compactions: list[Compaction]) -> list[str]:
    lines = [f"Compactions: {len(compactions) or 'none'}"]
    if len(compactions) > len(audited):
        lines[0] += "; /canary:audit judges the earlier ones too."
    for compaction in compactions[-_LISTED:-_JUDGED]:
        lines.append(f"  {compaction.number}. {circumstances(compaction)}")
    for compaction, fates in audited:
        verdict = _verdict(compaction, fates)
        lines.append(f"  {compaction.number}. {circumstances(compaction)}: {verdict}")
    return lines


def _verdict(compaction: Compaction, fates: list[Fate] | None) -> str:
    if fates is None:
        return "no summary seen"
    if not compaction.has_history:
        return "what went into it is not on disk"
    missing = [fate.tracked for fate in fates if fate.missing]
    facts = [f"{tally(missing) or 'nothing'} missing"]
    if compaction.asked and compaction.lost:
        facts.append(anchors_lost(compaction))
    elif compaction.asked and compaction.anchors:
        facts.append(f"{counted(len(compaction.anchors), 'anchor')} kept")
    if compaction.handed_back:
        facts.append(f"{counted(compaction.handed_back, 'message')} handed back")
    return "; ".join(facts)


def _tracked(fates: list[Fate], now: list[Tracked], number: int) -> list[str]:
    groups: dict[str, list[Tracked]] = {
        "missing": [],
        "handed back": [],
        "reworded": [],
        "kept": [],
    }
    for fate in fates:
        groups[outcome(fate)].append(fate.tracked)
    judged = {fate.tracked.text for fate in fates}
    lines = []
    for name, heading in (
        ("missing", f"Missing since compaction {number}:"),
        ("handed back", "Left out of its summary, and handed back:"),
        ("reworded", "In its summary, in other words:"),
        ("kept", "Kept word for word:"),
    ):
        lines += _group(heading, groups[name])
    waiting = [each for each in now if each.text not in judged]
    return lines + _group("Tracked for the next compaction:", waiting)


def _group(heading: str, tracked: list[Tracked]) -> list[str]:
    labels = {PIN: "pin", RULE: "rule"}
    lines = []
    for each in tracked:
        if each.kind != DETAIL:
            lines.append(f"  {labels.get(each.kind, 'said'):<8}{_on_one_line(each.text)}")
    if details := [each.text for each in tracked if each.kind == DETAIL]:
        lines.append(f"  {'details':<8}{', '.join(details)}")
    return [heading, *lines] if lines else []


def _to_be_handed_back(block: restore.Block | None, said: words.Words, config: Config) -> list[str]:
    if block is None:
        return ['Handing back is turned off by "restore": false.']
    if not (block.messages or block.pins):
        return ["Nothing would be handed back after a compaction yet."]
    size = f"{restore.size(block.text):,} of {config.restore_characters:,} characters"
    lines = [f"After a compaction, this would be handed back ({size}):"]
    for message in block.messages:
        context = f"(to Claude's: {message.about}) " if message.about else ""
        text = _on_one_line(message.text) or "(you approved the plan)"
        lines.append(f"  {message.number}. {context}{text}")
    lines += [f"  Pin {pin}. {_on_one_line(said.pins[pin])}" for pin in block.pins]
    if block.left_out:
        lines.append(f"  {counted(block.left_out, 'more message')} would not fit.")
    lines.append("To change it: /canary:drop N, /canary:pin TEXT or /canary:unpin N.")
    return lines


def _on_one_line(text: str) -> str:
    return " ".join(text.split())
