"""Hooks and rules that a change leaves in the settings, but where Claude Code no longer reads them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from claude_canary.compare.unexercised import Change
from claude_canary.formats.fields import did_you_mean
from claude_canary.formats.tree import quoted
from claude_canary.host.setup import repeated_keys
from claude_canary.report import Check
from claude_canary.scenarios.hook_names import EVENTS
from claude_canary.suites.named_scripts import SETTINGS
from claude_canary.system.text import is_slip

_SECTIONS = ("hooks", "permissions")
_RULE_LISTS = ("allow", "ask", "deny")
_HANDLERS = ("command", "prompt", "url")
_SYNONYMS = {"allowed": "allow", "denied": "deny"}
_SET_ASIDE = re.compile(r"(?i)^[^a-z ]|[^a-z ]$|^x")

_Keys = tuple[str, ...]  # from the top of the file, without the places in lists


def checks(change: Change, name: str) -> Iterator[Check]:
    """What was removed, or set aside under a key such as "_hooks", is meant to be gone."""
    before = set(_texts(change.before[name]))
    kept = {text for other in SETTINGS for text in _texts(change.after[other])}
    lost = {(keys, text) for keys, text in before - kept if _is_read(keys)}
    if not lost:
        return
    found = {}
    for place, written in _as_written(change.written.get(name, b"")):
        for keys in sorted(keys for keys, text in lost if text == written):
            if place == keys:
                found[keys[:2]] = f"a repeated key hides them; {repeated_keys.FIX}"
            elif (place, written) not in before and _is_garbled(place, keys):
                found[keys[:2]] = f"it does not read them under {_up_to_the_slip(place, keys)}"
    for keys, actual in found.items():
        shown = ".".join(keys)
        expected = f"Claude Code reads the entries of {shown} in {name}, as in the baseline"
        yield Check(f"candidate.settings: {shown}", "fail", expected, actual)


def _up_to_the_slip(place: _Keys, meant: _Keys) -> str:
    while len(place) > 2 and place[-1] in (*meant[2:], "hooks"):
        place = place[:-1]
    return quoted(".".join(place))


def _is_read(keys: _Keys) -> bool:
    if len(keys) == 2:
        return keys[0] == "permissions" and keys[1] in _RULE_LISTS
    is_a_handler = len(keys) == 4 and keys[0] == keys[2] == "hooks" and keys[3] in _HANDLERS
    return is_a_handler and keys[1] in EVENTS


def _is_garbled(place: _Keys, meant: _Keys) -> bool:
    """The same keys, but misspelt or nested otherwise."""
    is_named = any(_stands_for(key, meant[1]) for key in place)
    known = (*meant, *_SECTIONS)
    return is_named and all(any(_stands_for(key, one) for one in known) for key in place)


def _stands_for(key: str, meant: str) -> bool:
    if key == meant:
        return True
    if key in EVENTS or _SET_ASIDE.search(key):
        return False
    written = _SYNONYMS.get(key, key).lower()
    wanted = meant.lower()
    if written == wanted or is_slip(written, wanted):
        return True
    # With a word added, it is set aside or a newer release's.
    return wanted not in written and bool(did_you_mean(key, [meant], closeness=0.8))


def _as_written(content: bytes) -> list[tuple[_Keys, str]]:
    """With what a repeated key hides. A file that is not JSON fails the run itself."""

    def every_pair(pairs: list[tuple[str, Any]]) -> list[dict[str, Any]]:
        return [{key: value} for key, value in pairs]

    try:
        return list(_texts(json.loads(content, object_pairs_hook=every_pair)))
    except (ValueError, RecursionError):
        return []


def _texts(value: Any, keys: _Keys = ()) -> Iterator[tuple[_Keys, str]]:
    if isinstance(value, str):
        yield keys, value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, keys)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _texts(item, (*keys, key))
