"""A message reduced to what is worth handing back: its author's own words, cut down if they are many."""

from __future__ import annotations

import re

from claude_canary.context.lasting import RULE_LIKE, score
from claude_canary.context.pastes import CUT, without_pastes

LONG = 800  # characters; a longer message is cut down to about this
LONGEST = 2_400  # what it may keep when many of its sentences look like rules
READ_LIMIT = 200_000  # of a longer message only the two ends are read
RANK_LIMIT = 30_000  # and likewise of what is left without its pastes

_WRAPPED = re.compile(r"\n(?= *[a-z(])(?<=.{70}\n)")
_CUTS = re.compile(rf"{re.escape(CUT)}(?:\s*{re.escape(CUT)})+")
_SENTENCE_END = re.compile(r"[.!?؟।。！？\n](?<!\b\w\.)(?:(?<=[。！？\n])|(?=\s))")  # not after "1." or "e.g."
_GO_AHEAD = re.compile(
    r"\W*(?:(?:y|n|k+|yes|yeah?|yep|yup|no|nope|ok(?:ay|ey)?|sure|fine|good|great|cool|nice|perfect|right|alright|agreed?"
    r"|approved?|correct|go|ahead|on|for|it|that|this|so|do|let'?s|continue|proceed|carry|keep|going|next|done|resume"
    r"|try|again|retry|please|pls|thanks?|thx|you|lgtm|sounds|looks|to|me|and|now|all|both|option|\d+|[a-d]|hi|hello"
    r"|ja|nein|weiter|mach|bitte|danke|oui|non|vas|merci|d'accord|s[ií]|sim|vale|dale|sigue|contin[uú]a|continuar"
    r"|adelante|gracias|да|нет|ок|хорошо|давай|дальше|продолжай|спасибо|はい|続けて|お願いします|了解|好的?|是的?|可以"
    r"|请?继续|谢谢|네|응|계속|좋아요?)(?:\W+|$))*"
)


def own_words(message: str) -> str:
    """Word for word, with the cuts marked; empty if nothing is worth handing back."""
    text = _tidy(without_pastes(_ends(message, READ_LIMIT)))
    if len(text) < 80 and _GO_AHEAD.fullmatch(text.lower().replace("’", "'")):
        return ""
    return _tidy(_cut_down(_ends(text, RANK_LIMIT))) if len(text) > LONG else text


def sentences(text: str) -> list[str]:
    return [piece[start:end] for piece in text.split(CUT) for start, end in _spans(piece)]


def _ends(text: str, limit: int) -> str:
    return f"{text[: limit // 2]} {CUT} {text[-limit // 2 :]}" if len(text) > limit else text


def _spans(text: str) -> list[tuple[int, int]]:
    """Where the sentences are. A line break ends one, unless the line was only wrapped."""
    spans, start = [], 0
    for end in [*(match.end() for match in _SENTENCE_END.finditer(_WRAPPED.sub(" ", text))), len(text)]:
        if sentence := text[start:end].strip():
            first = text.index(sentence[0], start)
            spans.append((first, first + len(sentence)))
        start = end
    return spans


def _cut_down(text: str) -> str:
    spans = _spans(text)
    ranks = [score(text[start:end]) for start, end in spans]
    # In any language, people say what they want at the start or the end.
    for edge in (0, -1):
        ranks[edge] += 1
    chosen, size, seen = [], 0, set()
    for index in sorted(range(len(spans)), key=lambda index: -ranks[index]):
        sentence = text[slice(*spans[index])]
        if sentence not in seen and size + len(sentence) <= (LONGEST if ranks[index] >= RULE_LIKE else LONG):
            chosen.append(index)
            seen.add(sentence)
            size += len(sentence) + 1
    if not chosen:  # one endless sentence
        return _ends(text, LONG)
    pieces, previous = [], -1
    for index in sorted(chosen):
        start, end = spans[index]
        if index != previous + 1:
            pieces.append(f" {CUT} ")
        elif index:
            start = spans[previous][1]  # neighbours keep the space between them
        pieces.append(text[start:end])
        previous = index
    return "".join(pieces) + (f" {CUT}" if previous < len(spans) - 1 else "")


def _tidy(text: str) -> str:
    return _CUTS.sub(CUT, text).strip()
