"""The slash commands that the prompt hook answers by itself, with no model request.

Claude Code records each answer in the transcript. That is all the storage an unpin or a drop has,
so a fork inherits it and a rewind undoes it.
"""

from __future__ import annotations

import os
import re
import time

from claude_canary.context import marks, restore, settings, status, wiring, words
from claude_canary.context import state as states
from claude_canary.context.config import Config
from claude_canary.context.state import State

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_WITHDRAWN = "Claude hears of that with your next message, and it is no longer handed back:"


def answer(prompt: str, state: State, config: Config, project: str) -> str:
    """The answer to show in place of a model turn, or nothing if the prompt is for the model."""
    name, *rest = prompt.split(None, 1)
    argument = "".join(rest).strip()
    if name in ("/canary:wire", "/canary:unwire"):
        return _wire(name, project)
    if name not in ("/canary:status", marks.PIN_COMMAND, "/canary:unpin", "/canary:drop"):
        return ""
    time.sleep(states.FLUSH_SECONDS)
    new_fork = config.enabled and not (state.offered or os.path.isfile(state.transcript))
    if name == marks.PIN_COMMAND:
        text = _objection_to_pin(argument, words.read(state.transcript), config)
    elif new_fork:
        text = "Canary: a fork is written with its first message, so send one and try again."
    elif name == "/canary:status":
        text = _status(state, config, project)
    elif name == "/canary:unpin":
        text = _unpin(argument, words.read(state.transcript).ledger.pins, state)
    else:
        text = _drop(argument, words.read(state.transcript), state)
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def _wire(name: str, project: str) -> str:
    try:
        if name == "/canary:wire":
            return f"Canary: {wiring.wire(project)}"
        return f"Canary: {wiring.unwire()}"
    except (settings.Untouchable, OSError) as error:
        return f"Canary: {error}. Your settings are left untouched."


def _status(state: State, config: Config, project: str) -> str:
    found = status.gather(state, config, project)
    lines = [marks.STATUS, *found.lines]
    if found.health and found.health.held:
        lines += [
            "",
            "You have seen this now, so from your next message size and nearness set the light.",
        ]
    if state.latest:
        state.ledger.looked = state.latest.number
    return "\n".join(lines)


def _objection_to_pin(text: str, history: words.History, config: Config) -> str:
    """An accepted pin goes on to the model, which should hear it now."""
    if not (config.enabled and config.restore):
        return 'Canary: nothing was pinned, as the setting "enabled" or "restore" is false.'
    if not text:
        return "Canary: say what to pin, as in /canary:pin Never touch billing/."
    pins = {**history.ledger.pins, str(history.ledger.pins_made + 1): text}
    if not restore.always_fit(pins, config):
        return (
            "Canary: nothing was pinned, as the pins would not fit into "
            f"{config.restore_characters:,} characters. "
            "Shorten it, /canary:unpin another, or raise restoreCharacters."
        )
    return ""


def _unpin(argument: str, pins: dict[str, str], state: State) -> str:
    if not pins:
        return "Canary: there are no pins."
    everything = argument == "all" or (not argument and len(pins) == 1)
    chosen = pins if everything else _choose(argument, pins)
    if not chosen:
        return _listing("Canary: name one pin by its number or its words, or say all:", pins)
    return _withdraw(marks.UNPINNED, chosen, state)


def _drop(argument: str, history: words.History, state: State) -> str:
    messages = {str(message.number): message.text for message in history.now().messages}
    if chosen := _choose(argument, messages):
        return _withdraw(marks.DROPPED, chosen, state)
    if argument and not argument.isdecimal() and _choose(argument, history.ledger.pins):
        return _unpin(argument, history.ledger.pins, state)
    if similar := _containing(argument, messages):
        return _listing("Canary: several messages have those words, so give the number:", similar)
    return "Canary: name a message by its words, or by the number that /canary:status shows."


def _withdraw(opening: str, chosen: dict[str, str], state: State) -> str:
    state.withdrawn_at = time.time()
    return _listing(f"{opening}{', '.join(chosen)}. {_WITHDRAWN}", chosen)


def _choose(argument: str, texts: dict[str, str]) -> dict[str, str]:
    """By numbers, or by words that only one of the texts has."""
    numbers = argument.replace(",", " ").split()
    if numbers and all(map(str.isdecimal, numbers)):
        if not texts.keys() >= set(numbers):
            return {}
        return {number: texts[number] for number in numbers}
    exact = {number: text for number, text in texts.items() if argument and text == argument}
    matches = exact or _containing(argument, texts)
    return matches if len(matches) == 1 else {}


def _containing(argument: str, texts: dict[str, str]) -> dict[str, str]:
    wanted = argument.casefold()
    return {number: text for number, text in texts.items() if wanted and wanted in text.casefold()}


def _listing(heading: str, texts: dict[str, str]) -> str:
    lines = [f"  {number}. {' '.join(text.split())[:100]}" for number, text in texts.items()]
    return "\n".join([heading, *lines])
