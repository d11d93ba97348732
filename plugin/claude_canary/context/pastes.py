"""Cutting what its author did not write out of a message: apps' wrappers, pasted logs and code."""

from __future__ import annotations

import re
from enum import Enum, auto

from claude_canary.context.marks import ANCHOR, CUT

LONG_PASTE = 600  # characters; a shorter one costs little and may well be typed

_PASTE_TAG = re.compile(r"</?pasted_content\b[^<>]{0,200}>")  # 2.1.358 puts it around any paste
_PLACEHOLDER = re.compile(rf"\[(?:Image:|Pasted text|\.+Truncated)[^\]\n]{{0,300}}\]|{ANCHOR}")
_PICTURES = re.compile(r"(?:\[Image #\d+\]\s*)+")
# What Claude Code, editors and agent front ends are known to add. Any other tag is the user's.
_WRAPPER = re.compile(
    r"<(/?)(system[-_](?:reminder|instructions?|message|notification|context)|ide_\w+"
    r"|environment_(?:details|context)|(?:app|editor|session|workspace)[-_]context"
    r"|additional_data|attached_files|user_info|local-command-\w+|task-notification"
    r"|available-deferred-tools|persisted-output|browser_instruction)(?:\s[^<>]{0,500})?>",
    re.I,
)
_FENCED = re.compile(r"(`{3,})(.*?)(?:\1|\Z)", re.S)
_CUTS = re.compile(rf"{re.escape(CUT)}(?:\s*{re.escape(CUT)})+")
_OUTPUT = re.compile(
    r"""\s*(?:
    # a terminal
      [❯➜⏺⎿]\s | [\u2500-\u259f] | [\w.-]+@[\w.-]+[:\ ]\S*\s?[$%\#]\s
    # a diff or a listing
    | @@\s | diff\ --git | [-+]{3}\ [ab]/ | [-+](?:\t|\ {4}) | [\w.-]+\ {2,}\| | \d+\s*[|→]
    # JSON or logfmt
    | [{}\[\]]\s*(?:["{}\[\]]|$) | (?:[\w.]+=(?:"[^"]*"|[^\s"]+)\ ){2}[\w.]+=
    # a log
    | \[?\d{4}[-/]\d\d[-/]\d\d[T\ ]\d\d: | (?:\[|[IWEF]\d{4}\ |\w{3}\ +\d+\ )?\d\d:\d\d:\d\d
    | \[(?:ERROR|WARN|WARNING|INFO|DEBUG)\] | npm\ (?:ERR!|error|warn)
    | (?:fatal|panic|error\[\w+\]):\s
    # a stack trace
    | (?:Uncaught\ )?[\w.]+(?:Error|Exception):\s | Traceback\ \( | File\ ".*",\ line\ \d
    | During\ handling\ of\ the\ above | The\ above\ exception\ was
    | at\ \S+(?:\ \(\S+)?:\d+\)?\s*$ | [\w./\\-]+\.\w+[:(]\d+[:,)\d]*:\s | [~^]*\^[~^]*\s*$
    # how a program ends
    | (?:exit(?:ed\ with)?|Process\ \w+\ with(?:\ exit)?)\ (?:status|code)\ \d+\W*$
    | make(?:\[\d+\])?:\ \*{3} | (?:Done|Finished|Ran)\ [^\n]{0,60}\b[\d.]+\ ?m?s\W*$
    | (?:Tests?|Test\ Suites|Test\ Files|Snapshots|Time|Duration):?\ +\d | \d+\ (?:passed|failed)\b
    )""",
    re.X,
)
# People write such lines too, so one of them alone is no paste.
_LIKE_OUTPUT = re.compile(
    r"""\s*(?:
      [%✓✔✗✘×]\s | [-+=]{3}\s | E\ {3} | (?:[Ee]rror|warning|hint|remote):\s | ok\ {2}
    | (?:ERROR|WARN|INFO|DEBUG|TRACE|FATAL|FAIL|FAILED|PASS|PASSED)\b
    | (?:Collecting|Downloading|Installing|Compiling|Requirement\ already|Successfully)\s
    | [^\s|]\S*\ {2,}(?:\S+\ {2,}){2}  # a table's columns
    | [-=]{2}\S*[=>](?:\s|$) | [=_]{8} | [\d/-]{5,10}\ \d\d:\d\d  # a prefix, a banner or a time
    )""",
    re.X,
)
_LIKE_CODE = re.compile(
    r"""\s*(?:
      (?:async\ )?(?:def|func|fn|function)\ .*\( | class\ \w+\s*[:({]
    | (?:const|let|var)\ \w+\s*[:=] | import\ [\w.]+\s*$ | import\ .*["']
    | from\ [\w.]+\ import\  | \#include | \#! | //\s
    | </?\w[^<>]*>\s*$ | "[^"]+":\s | (?:SELECT|INSERT|UPDATE)\ .*\ (?:FROM|INTO|SET)\s
    | [\w.\[\]]+\ ?[:+]?=\ ?[^=\s]\S*(?:\s\S+){0,4}\s*$ | [\w.]+\(.*\)\s*$  # assignment or call
    | .*(?:[{}]|[)\]}'"\d];|[}\]],)\s*$
    )""",
    re.X,
)
# A list item, a table's row, a setting or a command: people type these, whatever they hold.
_LISTED = re.compile(
    r"""\s*(?:
      (?:[-*•●]|\w{1,2}[.)])\ {1,3}(?:[^\W\d]|[`*\["]) | \|.*\|\s*$ | [A-Z][A-Z\d_]*= | \$\s
    )""",
    re.X,
)
_COLUMNS = re.compile(r"\S {4,}\S|\S {2,}[=:|] ")
_PERSONAL = re.compile(r"^\W*(?:never|always|don't|do not)\b|\b(?:i|we|please|pls)\b|\?\s*$", re.I)
_TALK = re.compile(
    r"\b(?:i|we|you|me|please|pls|fix|why|what|how|any|this|it|that|thanks|never|always|don't"
    r"|do not|use|keep)\b|\?\s*$|[^\W\x00-\x7f]",
    re.I,
)
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_]+(?:['’]\w+)?[,.:!?]?(?!\S)|[\u0e00-\u0e7f\u3040-\u9fff]")
_WORDS_BEFORE = re.compile(r"(?:[^\W\d_][\w'’]{0,30}[,.:!?]?\s)+")
_WORDS_AFTER = re.compile(r"(?:\s[^\W\d_][\w'’/-]{0,30}[,.!?]?)+$")
_QUOTED = re.compile(r"`[^`]*`|https?://\S+")
_SYMBOLS = re.compile(r"[\d!-&(-+/:-@\[-`{-~]")
_INDENTS = ("  ", "\t")
_WORDED_LINES = 4
_LINE_START = 500  # a line is judged by this many characters


class _Line(Enum):
    BLANK = auto()
    TYPED = auto()  # surely
    WORDS = auto()  # typed, unless it lies inside a paste
    UNCLEAR = auto()
    PASTED = auto()


def without_wrappers(message: str) -> str:
    if _PICTURES.fullmatch(message):
        return ""
    text = message.replace("\r\n", "\n")
    if "<" in text:
        text = _unwrapped(_PASTE_TAG.sub("\n", text))
    return tidy(_PLACEHOLDER.sub(CUT, text))


def without_pastes(text: str, longer_than: int = LONG_PASTE) -> str:
    """Word for word, with each cut marked. A paste goes whole or not at all."""
    if len(text) <= longer_than:
        return text
    pieces = []
    at = 0
    for fenced in _FENCED.finditer(text):
        pieces.append(_without_pasted_lines(text[at : fenced.start()], longer_than))
        pieces.append(CUT if _is_pasted(fenced[2], longer_than) else fenced[0])
        at = fenced.end()
    pieces.append(_without_pasted_lines(text[at:], longer_than))
    return tidy("".join(pieces))


def tidy(text: str) -> str:
    return _CUTS.sub(CUT, text).strip()


def _unwrapped(text: str) -> str:
    """A wrapper is no part of the message, so it leaves no mark."""
    opened: dict[str, list[int]] = {}
    spans = []
    for tag in _WRAPPER.finditer(text):
        starts = opened.setdefault(tag[2].lower(), [])
        if not tag[1]:
            starts.append(tag.start())
        elif starts:
            spans.append((starts.pop(), tag.end()))
    first = len(text) - len(text.lstrip())
    if any(first in starts for starts in opened.values()):
        return ""  # a wrapper that never closes
    kept = []
    at = 0
    for start, end in sorted(spans):
        if start >= at:
            kept.append(text[at:start])
        at = max(at, end)
    return " ".join([*kept, text[at:]])


def _is_pasted(fenced: str, longer_than: int) -> bool:
    """People put rules and commands into fences too."""
    if len(fenced) <= longer_than or ("\n" not in fenced and len(fenced) < 100):
        return False
    typed = [line for line in fenced.split("\n") if _kind(line) in (_Line.TYPED, _Line.WORDS)]
    return 2 * sum(map(len, typed)) < len(fenced)


def _without_pasted_lines(text: str, longer_than: int) -> str:
    lines = text.split("\n")
    kinds = list(map(_kind, lines))
    kept = []
    at = 0
    while at < len(lines):
        end = at + 1
        if kinds[at] is _Line.PASTED:
            end = _end_of_paste(kinds, at)
        stretch = "\n".join(lines[at:end])
        if len(stretch) > longer_than and _is_paste(stretch, kinds[at:end]):
            kept.append(_with_typed_ends(stretch))
        else:
            kept.append(stretch)
        at = end
    return "\n".join(kept)


def _with_typed_ends(paste: str) -> str:
    """People type on the same line as a paste that has no line breaks, such as packed JSON."""
    if "\n" in paste:
        return CUT
    pieces = [CUT]
    before = _WORDS_BEFORE.match(paste[:_LINE_START])
    if before and not _OUTPUT.match(paste[:_LINE_START]):
        pieces.insert(0, before[0].strip())
    after = _WORDS_AFTER.search(paste[-_LINE_START:])
    if after and _TALK.search(after[0]):
        pieces.append(after[0].strip())
    return " ".join(pieces)


def _end_of_paste(kinds: list[_Line], start: int) -> int:
    """A paste has blank lines and lines that read like prose, and often ends in a few words.

    A paragraph of words with nothing pasted in it lies between two pastes.
    """
    end = start + 1
    worded = 0  # lines of words since the last pasted one
    worded_paragraph = False
    apart = False
    for at in range(start + 1, len(kinds)):
        kind = kinds[at]
        if kind is _Line.PASTED or (kind is _Line.UNCLEAR and at == end):
            end = at + 1
            worded = 0
            worded_paragraph = apart = False
        elif kind is _Line.WORDS:
            worded += 1
            worded_paragraph = apart
        elif kind is _Line.BLANK and not worded_paragraph:
            apart = True
        elif kind is not _Line.UNCLEAR:
            break
        if worded > _WORDED_LINES:
            break
    return end


def _is_paste(stretch: str, kinds: list[_Line]) -> bool:
    pasted = kinds.count(_Line.PASTED)
    if pasted == 1:
        return _is_output(stretch.partition("\n")[0])
    lines = len(kinds) - kinds.count(_Line.BLANK)
    return pasted > max(1, kinds.count(_Line.WORDS)) and 3 * pasted >= lines


def _kind(line: str) -> _Line:
    start = line[:_LINE_START]
    if not start.strip():
        return _Line.BLANK
    if _is_output(line) or _LIKE_OUTPUT.match(start):
        return _Line.PASTED
    if _LISTED.match(start):
        return _Line.TYPED
    plain = _QUOTED.sub("x", start).strip()
    symbols = len(_SYMBOLS.findall(plain)) / max(len(plain), 1)
    words = len(_PLAIN_WORD.findall(plain))
    indented = start.startswith(_INDENTS)
    if _COLUMNS.search(plain):
        return _Line.PASTED
    comment = plain.startswith("//") or (indented and plain.startswith("#"))
    if words >= 5 and symbols < 0.15 and not comment:
        return _talk(start)
    if comment or _LIKE_CODE.match(plain):
        return _Line.PASTED
    wordless = words < 2 or (words < 3 and symbols > 0.1) or symbols > 0.2
    if indented and " " in plain and (wordless or plain.endswith(":")):
        return _Line.PASTED
    if len(plain) > 30 and " " in plain and words < 4 and symbols > 0.2:
        return _Line.PASTED
    like_a_sentence = words > 2 or (words > 1 and plain.endswith((".", "!", ":")))
    if start[0].isspace() and symbols > 0.1:
        like_a_sentence = False
    if like_a_sentence or (_TALK.search(plain) and not indented):
        return _talk(start)
    return _Line.UNCLEAR


def _talk(line: str) -> _Line:
    return _Line.TYPED if _PERSONAL.search(line) else _Line.WORDS


def _is_output(line: str) -> bool:
    start = line[:_LINE_START]
    if _OUTPUT.match(start):
        return True
    if len(line) <= 200 or not start.isascii():
        return False
    return len(_PLAIN_WORD.findall(_QUOTED.sub("x", start))) < len(start) / 100
