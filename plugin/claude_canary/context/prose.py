"""A message reduced to what its author wrote: without wrappers, pasted logs and code, and cut down if it is long."""

from __future__ import annotations

import re

from claude_canary.context import marks
from claude_canary.context.lasting import RULE_LIKE, score

CUT = "[…]"
LONG = 800  # characters; a longer message is cut down to about this
LONGEST = 2_400  # what it may keep when many of its sentences look like rules
READ_LIMIT = 50_000  # of a longer message, only this much of each end is read

# Programs name their tags with a dash or an underscore; people who structure a prompt mostly use plain words.
_WRAPPER = re.compile(r"<([a-z]+(?:[-_][a-z]+)+|attachments?|system|file|selection)(?:\s[^<>]{0,500})?>", re.I)
_PLACEHOLDER = re.compile(rf"\[(?:Image|Pasted text|\.\.\.Truncated text)\b[^\]\n]{{0,200}}\]|{marks.ANCHOR}")
_FENCE = re.compile(r"(`{3,}|~{3,})(?:.*?\1|[\w+-]*\n.*)", re.S)
_OUTPUT = re.compile(
    r"""\s*(?:
      [$%>❯➜⏺⎿●✓✔✗✘×]\s | [\u2500-\u259f] | [\w.-]+@[\w.-]+[:\ ]\S*\s?[$%\#]\s                     # a terminal
    | (?:[-+=]{3}|@@)\s | diff\ --git | [-+](?:\t|\ {4}) | \d+\s*[|→]                               # a diff or listing
    | [{}\[\]]\s*(?:["{}\[\]]|$)                                                                    # JSON
    | \[?\d{4}[-/]\d\d[-/]\d\d[T\ ]\d\d: | \[?\d\d:\d\d:\d\d | \w{3}\ +\d+\ \d\d:\d\d:\d\d          # a time
    | \[?(?:ERROR|WARN|INFO|DEBUG|TRACE|FATAL|FAIL|FAILED|PASS|PASSED)\b(?!\ [A-Z]+\b) | \[WARNING  # a log level
    | (?:npm\ (?:ERR!|error|warn)|(?:error|fatal|panic|remote)(?:\[\w+\])?:)\s | E\ {3}
    | (?:Uncaught\ )?[\w.]*(?:Error|Exception):\s | Traceback\ \( | File\ ".*",\ line\ \d           # a stack trace
    | at\ \S.*:\d+\)?\s*$ | [\w./\\-]+\.\w+[:(]\d+[:,)\d]*:\s
    )""",
    re.X,
)
_CODE = re.compile(
    r"""\s*(?:
      (?:async\ )?(?:def|func|fn|function)\ .*\( | class\ \w+\s*[:({] | (?:const|let|var)\ \w+\s*[:=]
    | import\ [\w.]+\s*$ | import\ .*["'] | from\ [\w.]+\ import\ | \#include | \#! | //\s
    | </?\w[^<>]*>\s*$ | "[^"]+":\s | (?:SELECT|INSERT|UPDATE)\ .*\ (?:FROM|INTO|SET)\s
    | [\w.\[\]]+\ ?[:+]?=\ ?[^=\s]\S*(?:\s\S+){0,4}\s*$ | [\w.]+\(.*\)\s*$  # an assignment or a call
    | .*(?:[{}]|[)\]}'"\d];|[}\]],)\s*$
    )""",
    re.X,
)
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_][^\W\d_]*(?:['’]\w+)?[,.!?]?(?!\S)|[\u0e00-\u0e7f\u3040-\u9fff]")
_WRAPPED = re.compile(r"\n(?= *[a-z(])(?<=.{70}\n)")
_QUOTED = re.compile(r"`[^`]*`|https?://\S+")
_SYMBOLS = re.compile(r"[\d!-&(-+/:-@\[-`{-~]")
_CUTS = re.compile(rf"{re.escape(CUT)}(?:\s*{re.escape(CUT)})+")
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\w{1,2}[.)])\s")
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
    """What is worth handing back, word for word with the cuts marked; empty if nothing is."""
    if len(message) > 2 * READ_LIMIT:
        message = f"{message[:READ_LIMIT]}{CUT}{message[-READ_LIMIT:]}"
    text = _FENCE.sub(CUT, _PLACEHOLDER.sub(CUT, _without_wrappers(message.replace("\r\n", "\n"))))
    text = _tidy("\n\n".join(map(_without_pastes, re.split(r"\n\s*\n", text))))
    if len(text) < 80 and _GO_AHEAD.fullmatch(text.lower().replace("’", "'")):
        return ""
    return _tidy(_cut_down(text)) if len(text) > LONG else text


def sentences(text: str) -> list[str]:
    return [piece[start:end] for piece in text.split(CUT) for start, end in _spans(piece)]


def _without_wrappers(text: str) -> str:
    kept, at, unclosed = [], 0, set()
    while match := _WRAPPER.search(text, at):
        closing = f"</{match[1]}>"
        end = -1 if closing in unclosed else text.find(closing, match.end())
        if end >= 0:
            kept.append(text[at : match.start()])
            at = end + len(closing)
            if kept[-1].strip() and text[at : at + 100].strip():  # around a message it is no part of it
                kept.append(CUT)
        elif not text[: match.start()].strip():
            return ""
        else:
            unclosed.add(closing)
            kept.append(text[at : match.end()])
            at = match.end()
    return "".join(kept) + text[at:]


def _without_pastes(paragraph: str) -> str:
    """Output has lines that read like prose, so where much of a paragraph is pasted, all between counts as pasted."""
    lines = paragraph.split("\n")
    pasted = [index for index, line in enumerate(lines) if _is_pasted(line[:500], alone=len(lines) == 1)]
    if not pasted:
        return paragraph
    if len(pasted) >= 3 and len(pasted) * 3 >= len(lines):
        return "\n".join([*lines[: pasted[0]], CUT, *lines[pasted[-1] + 1 :]])
    for index in pasted:
        lines[index] = CUT
    return "\n".join(lines)


def _is_pasted(line: str, alone: bool) -> bool:
    if _OUTPUT.match(line):
        return True
    if alone and not _SYMBOLS.search(line) and line.count(" ") > 2:  # as most messages are
        return False
    plain = _QUOTED.sub("x", line).strip()
    symbols = len(_SYMBOLS.findall(plain)) / max(len(plain), 1)
    words = len(_PLAIN_WORD.findall(plain))
    if len(plain) > 30 and words < 3 and (symbols > 0.3 or (plain.isascii() and " " not in plain)):
        return True
    if _LIST_ITEM.match(line) or (words >= (3 if alone else 6) and symbols < 0.15):
        return False
    return bool(_CODE.match(plain)) or (line.startswith(("    ", "\t")) and (symbols > 0.05 or words < 4))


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
        return f"{text[: LONG // 2]} {CUT} {text[-LONG // 2 :]}"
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
