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
_A_PATTERN = re.compile(r"\\[dsw][*+{]|\\b\w+\\b|\w\.[*+]\w|\][*+{]|^\(\?i\)|^/[^/]+/g?i$")
_ALTERNATIVES = re.compile(r"\w[\w ]+\w(?:\|\w[\w ]+\w)+")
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


def as_meant(needle: str, texts: Texts, workspace: Workspace, *, in_reply: bool) -> str | None:
    """The near misses that are not what a correct file looks like.

    ERROR may be forbidden beside "no error", and `SELECT *` beside `SELECT id`. A request holds
    most single words somewhere in Claude Code's own instructions.
    """

    def matches(pattern: str, any_case: bool = False) -> bool:
        return bool(
            searching.matching(pattern, texts, workspace, forbidding=True, any_case=any_case)
        )

    words = needle.split()
    is_phrase = len(words) > 1 and not needle.isupper() and not re.search("[*`]|  ", needle)
    with suppress(CanaryError, re.error):  # it took too long, or is no pattern
        if is_phrase or (in_reply and needle.islower() and needle.isalpha()):
            loose = "[*`]* +[*`]*".join(map(_with_markup, words))
            if matches(rf"(?<!\w){loose}(?!\w)", any_case=True):
                return "is there in another case or markup; write it as it is there"
        if _A_PATTERN.search(needle) or (in_reply and _ALTERNATIVES.fullmatch(needle)):
            re.compile(needle)
            if matches(needle):
                return "is plain text here, and would be found as a regular expression"
    return None


def _with_markup(word: str) -> str:
    return "[*`]*".join(map(re.escape, re.findall(r"\w+|\W", word)))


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
