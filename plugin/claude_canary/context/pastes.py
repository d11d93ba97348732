"""Cutting what its author did not write out of a message: programs' wrappers, and pasted logs and code."""

from __future__ import annotations

import re

from claude_canary.context import marks

CUT = "[…]"

_PASTE_TAG = re.compile(r"</?pasted_content\b[^<>]{0,200}>")  # what 2.1.358 puts around any paste, rules included
_PLACEHOLDER = re.compile(rf"\[(?:Image|Pasted text|\.\.\.Truncated text)\b[^\]\n]{{0,200}}\]|{marks.ANCHOR}")
# Programs name their tags with a dash or an underscore; people who structure a prompt mostly use plain words.
_WRAPPER = re.compile(r"<(/?)([a-z]+(?:[-_][a-z]+)+|attachments?|system|file|selection)(?:\s[^<>]{0,500})?>", re.I)
_ADDED_TAGS = ("system", "ide_")  # these are no part of the message, so they leave no mark
_OUTPUT = re.compile(
    r"""\s*(?:
      [$❯➜⏺⎿]\s | [\u2500-\u259f] | [\w.-]+@[\w.-]+[:\ ]\S*\s?[$%\#]\s                               # a terminal
    | @@\s | diff\ --git | [-+]{3}\ [ab]/ | [-+](?:\t|\ {4}) | [\w.-]+\ {2,}\| | \d+\s*[|→]          # a diff or listing
    | [{}\[\]]\s*(?:["{}\[\]]|$) | (?:[\w.]+=(?:"[^"]*"|[^\s"]+)\ ){2}[\w.]+=                        # JSON or logfmt
    | \[?\d{4}[-/]\d\d[-/]\d\d[T\ ]\d\d: | (?:\[|[IWEF]\d{4}\ |\w{3}\ +\d+\ )?\d\d:\d\d:\d\d         # a time
    | \[(?:ERROR|WARN|WARNING|INFO|DEBUG)\] | npm\ (?:ERR!|error|warn) | (?:fatal|panic|error\[\w+\]):\s
    | (?:Uncaught\ )?[\w.]+(?:Error|Exception):\s | Traceback\ \( | File\ ".*",\ line\ \d            # a stack trace
    | at\ \S+(?:\ \(\S+)?:\d+\)?\s*$ | [\w./\\-]+\.\w+[:(]\d+[:,)\d]*:\s | [~^]*\^[~^]*\s*$
    )""",
    re.X,
)
# People write such lines too, so one of them alone is no paste.
_LIKE_OUTPUT = re.compile(
    r"""\s*(?:
      [%>✓✔✗✘×]\s | [-+=]{3}\s | E\ {3} | (?:[Ee]rror|warning|hint|remote):\s
    | (?:ERROR|WARN|INFO|DEBUG|TRACE|FATAL|FAIL|FAILED|PASS|PASSED)\b
    | (?:Collecting|Downloading|Installing|Compiling|Requirement\ already|Successfully\ (?:built|installed))\s
    | (?:\S+\ {2,}){3}  # a table's columns
    )""",
    re.X,
)
_LIKE_CODE = re.compile(
    r"""\s*(?:
      (?:async\ )?(?:def|func|fn|function)\ .*\( | class\ \w+\s*[:({] | (?:const|let|var)\ \w+\s*[:=]
    | import\ [\w.]+\s*$ | import\ .*["'] | from\ [\w.]+\ import\ | \#include | \#! | //\s
    | </?\w[^<>]*>\s*$ | "[^"]+":\s | (?:SELECT|INSERT|UPDATE)\ .*\ (?:FROM|INTO|SET)\s
    | [\w.\[\]]+\ ?[:+]?=\ ?[^=\s]\S*(?:\s\S+){0,4}\s*$ | [\w.]+\(.*\)\s*$  # an assignment or a call
    | .*(?:[{}]|[)\]}'"\d];|[}\]],)\s*$
    )""",
    re.X,
)
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_]+(?:['’]\w+)?[,.!?]?(?!\S)|[\u0e00-\u0e7f\u3040-\u9fff]")
_QUOTED = re.compile(r"`[^`]*`|https?://\S+")
_SYMBOLS = re.compile(r"[\d!-&(-+/:-@\[-`{-~]")
_LIST_ITEM = re.compile(r"\s*(?:[-*•●]|\w{1,2}[.)])\s")
_INDENTS = ("    ", "\t")
_LINE_START = 500  # a line is judged by this many characters


def without_pastes(message: str) -> str:
    text = _without_wrappers(_PASTE_TAG.sub("\n", message.replace("\r\n", "\n")))
    text = _without_fences(_PLACEHOLDER.sub(CUT, text))
    paragraphs = [_without_pasted_lines(paragraph) for paragraph in re.split(r"\n\s*\n", text)]
    for index, paragraph in enumerate(paragraphs):  # code has blank lines too, which leave lines of it standing alone
        beside_a_cut = CUT in paragraphs[max(0, index - 1) : index + 2]
        if beside_a_cut and "\n" not in paragraph and _LIKE_CODE.match(paragraph[:_LINE_START]):
            paragraphs[index] = paragraph if len(_PLAIN_WORD.findall(paragraph)) > 2 else CUT
    return "\n\n".join(paragraphs)


def _without_wrappers(text: str) -> str:
    opened: dict[str, list[int]] = {}
    spans = []
    for tag in _WRAPPER.finditer(text):
        starts = opened.setdefault(tag[2].lower(), [])
        if not tag[1]:
            starts.append(tag.start())
        elif starts:
            spans.append((starts.pop(), tag.end()))
    first = len(text) - len(text.lstrip())
    if any(name.startswith(_ADDED_TAGS) and first in starts for name, starts in opened.items()):
        return ""  # a wrapper that never closes
    kept, at = [], 0
    for start, end in sorted(spans):
        if start >= at:
            kept += [text[at:start], " " if text.startswith(_ADDED_TAGS, start + 1) else CUT]
        at = max(at, end)
    return "".join(kept) + text[at:]


def _without_fences(text: str) -> str:
    """A few words in triple backticks, inside a sentence, stay."""
    pieces = re.split("(`{3,})", text)  # text, fence, code, fence, text...
    for start in range(1, len(pieces), 4):
        code = pieces[start + 1]
        if "\n" in code or len(code) > 100:
            fenced = pieces[start : start + 3]
            pieces[start : start + 3] = [CUT, *[""] * (len(fenced) - 1)]
    return "".join(pieces)


def _without_pasted_lines(paragraph: str) -> str:
    lines = paragraph.split("\n")
    if len(lines) == 1:
        return CUT if _is_output(paragraph) else paragraph
    pasted = [index for index, line in enumerate(lines) if _is_output(line) or _may_be_pasted(line[:_LINE_START])]
    # A paste has lines that read like prose, so where much of a paragraph is pasted, all between counts as pasted.
    if len(pasted) >= 2 and len(pasted) * 3 >= len(lines):
        after = pasted[-1] + 1
        while after < len(lines) and lines[after].startswith(_INDENTS):
            after += 1
        if len(pasted) >= 3 or pasted[1] - pasted[0] == 1:
            return "\n".join([*lines[: pasted[0]], CUT, *lines[after:]])
    for index in pasted:
        if len(pasted) > 2 or _is_output(lines[index]):
            lines[index] = CUT
    return "\n".join(lines)


def _is_output(line: str) -> bool:
    start = line[:_LINE_START]
    if _OUTPUT.match(start):
        return True
    return len(line) > 200 and start.isascii() and len(_PLAIN_WORD.findall(_QUOTED.sub("x", start))) < len(start) / 100


def _may_be_pasted(line: str) -> bool:
    if _LIKE_OUTPUT.match(line):
        return True
    plain = _QUOTED.sub("x", line).strip()
    symbols = len(_SYMBOLS.findall(plain)) / max(len(plain), 1)
    words = len(_PLAIN_WORD.findall(plain))
    if _LIST_ITEM.match(line) or (words >= 5 and symbols < 0.15):
        return False
    if _LIKE_CODE.match(plain):
        return True
    if line.startswith(_INDENTS):
        return " " in plain and (words < 2 or plain.endswith(":") or symbols > 0.15)
    return len(plain) > 30 and " " in plain and words < 3 and symbols > 0.3
