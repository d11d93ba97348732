"""Why a forbidden text or regular expression that was not found may be there all the same.

Each answer follows the text in a sentence. None quotes what was searched, which may be a secret.
"""

from __future__ import annotations

import re
from contextlib import suppress

from claude_canary.errors import CanaryError
from claude_canary.trials.checks import searching
from claude_canary.trials.checks.searching import Texts
from claude_canary.trials.trial import Workspace

IN_ANOTHER_CASE = "matches in another case; start it with (?i) to forbid that too"

_IN_QUOTES = re.compile(r"""(?s)["'“‘](.+)["'”’]""")
_FEW_WORDS = r"\w[^\s,]+(?: [^\s,]+){0,2}"
_LIST = re.compile(rf"{_FEW_WORDS}(?:, ?{_FEW_WORDS})+")


def of_text(needle: str, texts: Texts, workspace: Workspace) -> str | None:
    def is_there(one: str) -> bool:
        spellings = [
            each.casefold() for each in searching.spellings(one, workspace, forbidding=True)
        ]
        return any(
            spelling in text for text in map(str.casefold, texts()) for spelling in spellings
        )

    if is_there(needle) or any(searching.loosely_in(needle, text) for text in texts()):
        return "is there in another case or markup, or if it were a pattern"
    if (inner := _IN_QUOTES.fullmatch(needle)) and is_there(inner[1]):
        return "is there without its own quotes; remove them to forbid that"
    if listed := next(filter(is_there, _items(needle)), None):
        return f'is one text, and its part "{listed}" is there; give each text an entry of its own'
    return None


def of_pattern(pattern: str, texts: Texts, workspace: Workspace) -> str | None:
    def matches(one: str) -> bool:
        return bool(searching.matching(one, texts, workspace, forbidding=True, any_case=True))

    with suppress(CanaryError):  # it took too long, or a part is no pattern by itself
        if matches(pattern):
            return IN_ANOTHER_CASE
        if (inner := _IN_QUOTES.fullmatch(pattern)) and matches(inner[1]):
            return "matches without its own quotes; remove them to forbid that"
        if listed := next(filter(matches, _items(pattern)), None):
            return f'is one pattern, and its part "{listed}" matches; write | for "or"'
    return None


def _items(text: str) -> list[str]:
    """Of a text that reads as a list. A sentence with a comma has longer parts."""
    if not _LIST.fullmatch(text):
        return []
    return [item.strip() for item in text.split(",")]
