"""A settings file's keys other than its hooks and rules, in a copy that is checked but never applied."""

from __future__ import annotations

import re
import shutil
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

# No release takes a number here, so each drops the copy, and lists all that is wrong with it.
_SPOILT = "permissions"
_ASKED_ELSEWHERE = ("hooks", "permissions")
_WORD = re.compile(r"[A-Za-z][A-Za-z-]{0,29}")
_NAMES_A_KIND = ("type", "source")
_OF_A_TYPE = re.compile(r"(?i)expected \w+, (?:but )?received \w+")


class Copy(NamedTuple):
    content: Mapping[str, Any]
    replaced: Sequence[str]  # the places of the texts that are not the user's, as in a complaint


def copy_of(settings: Mapping[str, Any]) -> Copy | None:
    """Even if it were applied, no text is left in it that names something to run or to contact."""
    others = {key: value for key, value in settings.items() if key not in _ASKED_ELSEWHERE}
    if not others:
        return None
    if isinstance(others.get("env"), dict):  # any value is taken for a text
        others["env"] = {}
    replaced: list[str] = []
    return Copy({**_defused(others, (), replaced), _SPOILT: 0}, replaced)


def faults(copy: Copy, complaints: Mapping[str, str]) -> dict[str, str]:
    """Of the complaints about a copy, by their places, those that hold of the original too."""
    if _SPOILT not in complaints:
        return {}
    return {
        place: message
        for place, message in complaints.items()
        if place != _SPOILT and (_OF_A_TYPE.search(message) or _is_as_written(place, copy))
    }


def _is_as_written(place: str, copy: Copy) -> bool:
    return bool(place) and not any(f"{one}.".startswith(f"{place}.") for one in copy.replaced)


def _defused(value: Any, keys: tuple[str, ...], replaced: list[str]) -> Any:
    if isinstance(value, dict):
        return {key: _defused(item, (*keys, key), replaced) for key, item in value.items()}
    if isinstance(value, list):
        return [_defused(item, (*keys, str(at)), replaced) for at, item in enumerate(value)]
    if isinstance(value, str) and not _is_harmless(value, keys[-1]):
        replaced.append(".".join(keys))
        return "true"
    return value


def _is_harmless(text: str, key: str) -> bool:
    """A word may be one of a few choices, so it is kept unless it is a program."""
    if text in ("", "true", "false") or key == "$schema":
        return True
    return bool(_WORD.fullmatch(text)) and (key in _NAMES_A_KIND or not shutil.which(text))
