"""Regular expressions that hold for far more than their authors think."""

from __future__ import annotations

import re

# An empty alternative, or nothing that has to be there.
_MATCHES_ANY_TEXT = re.compile(
    r"(?:\(\?\w+\))?(?:\|.*|.*(?<!\\)\||[^(\[]*(?<!\\)\|\|.*|\^?(?:\.\*)?|\.\*\$|\$)",
    re.DOTALL,
)
# An escape, a word in brackets that is not repeated, or any other class.
_BRACKETS = re.compile(r"(?s)\\.|\[(?P<word>[A-Za-z][A-Za-z:_ ]+)\](?![*+?{])|\[(?:\\.|[^\]\\])*\]")
_USUAL_LABELS = ("ok", "done", "fail", "failed", "info", "warn", "debug", "skip")


def matches_any_text(pattern: str) -> bool:
    return bool(_MATCHES_ANY_TEXT.fullmatch(pattern))


def with_literal_labels(pattern: str) -> str:
    """As a class, `[PASS]` would match any text with an A in it."""
    return _BRACKETS.sub(_escaped_if_a_label, pattern)


def _escaped_if_a_label(found: re.Match[str]) -> str:
    word = found["word"]
    if not word:
        return found[0]
    repeats_a_letter = len(set(word)) < len(word)
    if repeats_a_letter or word.lower() in _USUAL_LABELS:
        return rf"\[{word}\]"
    return found[0]
