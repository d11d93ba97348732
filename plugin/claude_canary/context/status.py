"""The explanation behind the status line."""

from __future__ import annotations

import os
from typing import NamedTuple

from claude_canary.context import failures, restore, settings, statusline, wiring, words
from claude_canary.context.config import Config
from claude_canary.context.health import Health, absent_pins, counted, verdict
from claude_canary.context.ledger import Compaction
from claude_canary.context.state import State

_LISTED = 20


class Status(NamedTuple):
    health: Health | None  # None: Canary is not watching this conversation
    compactions: list[Compaction]
    block: restore.Block | None  # None: handing back is turned off
    lines: list[str]


def gather(state: State, config: Config, project: str) -> Status:
    history = words.read(state.transcript)
    state.ledger = history.ledger
    state.catch_up()
    for compaction in history.compactions:
        compaction.judge()
    compactions = history.compactions + ([state.awaited] if state.awaited else [])
    watching = config.enabled and (state.saved or state.ledger.watched)
    health = statusline.measure(state, config, {}) if watching else None
    block = restore.block(history.now(), config) if config.restore else None
    sections = [
        _health(health, state, config) if health else [_why_not(config)],
        _compactions(compactions),
        _block(block, state, config),
        setup(config, project),
    ]
    return Status(health, compactions, block, "\n\n".join(map("\n".join, sections)).split("\n"))


def setup(config: Config, project: str) -> list[str]:
    try:
        line = f"wired.{wiring.hidden_by(project)}" if wiring.is_wired() else "not wired; /canary:wire adds it."
    except settings.Untouchable as error:
        line = f"not wired, because {error}."
    logged = failures.read()
    log = f"{len(logged)} in {failures.path()}, the last: {logged[-1]}" if logged else f"none in {failures.path()}"
    if os.path.exists(os.path.dirname(failures.path())) and not os.access(os.path.dirname(failures.path()), os.W_OK):
        log += ", which cannot be written"
    return [
        f"Status line: {line}",
        *(f"Configuration: {problem}" for problem in config.problems),
        f"Hook failures: {log}",
    ]


def _why_not(config: Config) -> str:
    if not config.enabled:
        return 'Canary is turned off here by "enabled": false.'
    return "Canary is not watching this conversation yet. Once the plugin is installed, it starts with the next prompt."


def _health(health: Health, state: State, config: Config) -> list[str]:
    return [
        statusline.render(health, statusline.handed_back(state), 200),
        f"The number is the lowest of these scores: yellow below {config.warning_below}, "
        f"red below {config.critical_below}.",
        *(f"  {part.name:<9}{'?' if part.score is None else part.score:>4}  {part.reason}" for part in health.parts),
        f"The size marks (a notice at {config.notice_tokens:,} tokens, a warning at {config.warning_tokens:,}) are a "
        "judgement, not a measurement.",
        "Anchors are a smoke alarm: they show what is present in the context, not how well Claude uses it.",
    ]


def _compactions(compactions: list[Compaction]) -> list[str]:
    lines = [f"Compactions: {len(compactions) or 'none'}" + (f", the last {_LISTED}:" if compactions[_LISTED:] else "")]
    for compaction in compactions[-_LISTED:]:
        handed = f"; {counted(compaction.handed_back, 'message')} handed back" if compaction.handed_back else ""
        lines.append(f"  {compaction.number}. {circumstances(compaction)}: {verdict(compaction)}{handed}")
    return lines


def circumstances(compaction: Compaction) -> str:
    trigger = {"auto": "automatic", "manual": "manual"}.get(str(compaction.trigger), "trigger unknown")
    return trigger + (f", at {compaction.tokens:,} tokens" if isinstance(compaction.tokens, int) else "")


def _block(block: restore.Block | None, state: State, config: Config) -> list[str]:
    pins = state.ledger.pins
    lines = [
        f"Pin {pin} is not present since the last compaction: {pins[pin]}" for pin in absent_pins(state.latest, pins)
    ]
    if block is None:
        return [*lines, 'Handing back is turned off by "restore": false.']
    if not block.text:
        return [*lines, "Nothing would be handed back after a compaction yet."]
    size = f"{restore.size(block.text):,} characters; the limit with the anchors is {config.restore_characters:,}"
    return [
        *lines,
        f"After a compaction, this would be handed back ({size}):",
        block.text,
        "/canary:drop N leaves out a message, /canary:pin TEXT adds a pin and /canary:unpin N removes one.",
    ]
