"""The slash commands that the prompt hook answers by itself, with no model request.

Claude Code records each answer in the transcript. That is all the storage an unpin or a drop has, so a fork inherits
it and a rewind undoes it.
"""

from __future__ import annotations

import os
import re
import time

from claude_canary.context import marks, restore, settings, status, wiring, words
from claude_canary.context.config import Config
from claude_canary.context.state import FLUSH_SECONDS, State

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def answer(prompt: str, state: State, config: Config, project: str) -> str:
    """The answer to show in place of a model turn, or nothing where the prompt should go on to the model."""
    name, argument = (*prompt.split(None, 1), "")[:2]
    argument = argument.strip()
    if name in ("/canary:wire", "/canary:unwire"):
        try:
            return f"Canary: {wiring.wire(project) if name == '/canary:wire' else wiring.unwire()}"
        except (settings.Untouchable, OSError) as error:
            return f"Canary: {error}. Your settings are left untouched."
    if name not in ("/canary:status", marks.PIN_COMMAND, "/canary:unpin", "/canary:drop"):
        return ""
    time.sleep(FLUSH_SECONDS)
    if name != marks.PIN_COMMAND and config.enabled and not (state.offered or os.path.isfile(state.transcript)):
        return "Canary: Claude Code writes a fork's transcript with its first message, so send one and try again."
    if name == "/canary:status":
        text = "\n".join(status.gather(state, config, project).lines)
    elif name == marks.PIN_COMMAND:
        text = _objection_to_pin(argument, words.read(state.transcript), config)
    elif name == "/canary:unpin":
        text = _unpin(argument, words.read(state.transcript).ledger.pins)
    else:
        text = _drop(argument, words.read(state.transcript))
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def _objection_to_pin(text: str, history: words.History, config: Config) -> str:
    """An accepted pin goes on to the model, which should hear it now and not only after a compaction."""
    if not (config.enabled and config.restore):
        return 'Canary: nothing was pinned, because "enabled" or "restore" is false in the configuration.'
    if not text:
        return "Canary: say what to pin, as in /canary:pin Never touch billing/."
    pins = {**history.ledger.pins, str(history.ledger.pins_made + 1): text}
    if not restore.always_fit(pins, config):
        return (
            f"Canary: nothing was pinned, as the pins would not fit into {config.restore_characters:,} characters. "
            "Shorten it, /canary:unpin another, or raise restoreCharacters."
        )
    return ""


def _unpin(argument: str, pins: dict[str, str]) -> str:
    if not pins:
        return "Canary: there are no pins."
    everything = argument == "all" or (not argument and len(pins) == 1)
    chosen = pins if everything else _choose(argument, pins)
    if not chosen:
        return _listing("Canary: name one pin by its number or its words, or say all:", pins)
    return _listing(f"{marks.UNPINNED}{', '.join(chosen)}. No longer handed back after a compaction:", chosen)


def _drop(argument: str, history: words.History) -> str:
    messages = {str(message.number): message.text for message in history.now().messages}
    if chosen := _choose(argument, messages):
        return _listing(f"{marks.DROPPED}{', '.join(chosen)}. No longer handed back after a compaction:", chosen)
    if argument and not argument.isdecimal() and _choose(argument, history.ledger.pins):
        return _unpin(argument, history.ledger.pins)
    if similar := _containing(argument, messages):
        return _listing("Canary: several messages have those words, so give the number:", similar)
    return "Canary: name a message by the number that /canary:status shows, or by its words, as in /canary:drop 3."


def _choose(argument: str, texts: dict[str, str]) -> dict[str, str]:
    """By numbers, or by words that only one of the texts has."""
    numbers = argument.replace(",", " ").split()
    if numbers and all(number.isdecimal() for number in numbers):
        return {number: texts[number] for number in numbers} if all(number in texts for number in numbers) else {}
    matches = {number: text for number, text in texts.items() if text == argument} or _containing(argument, texts)
    return matches if len(matches) == 1 else {}


def _containing(argument: str, texts: dict[str, str]) -> dict[str, str]:
    return {number: text for number, text in texts.items() if argument and argument.casefold() in text.casefold()}


def _listing(heading: str, texts: dict[str, str]) -> str:
    return "\n".join([heading, *(f"  {number}. {' '.join(text.split())[:100]}" for number, text in texts.items())])
