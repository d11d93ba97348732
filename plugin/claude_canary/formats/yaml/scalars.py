"""YAML's plain, quoted and block scalars. `parent` is always the indentation of the enclosing block."""

from __future__ import annotations

import re

from claude_canary.formats import tree
from claude_canary.formats.yaml.cursor import BLANK, QUOTE_IT, Cursor, indent_after
from claude_canary.system import lazy

FLOW_BLANK = BLANK + ",[]{}"
INDICATORS = ",[]{}#&*!|>'\"%@`"
PLAIN_END = lazy.pattern(r":(?=[ \t\n])|[ \t]#|\n")

_FLOW_PLAIN_END = lazy.pattern(r":(?=[ \t\n,\[\]{}])|[ \t]#|[\n,\[\]{}]")
_QUOTED_STOP = {'"': re.compile(r'["\\\n]'), "'": re.compile(r"['\n]")}
_ESCAPES = dict(zip('0abt\tnvfre "/\\N_LP', '\0\a\b\t\t\n\v\f\r\x1b "/\\\x85\xa0\u2028\u2029'))
_CODE_POINT = lazy.pattern(
    r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})"
)
_BLOCK_HEADER = lazy.pattern(r"[|>]([1-9][-+]?|[-+][1-9]?|)(?:[ \t]+(?:#.*)?)?\n")

_WORDS = {
    **dict.fromkeys(("null", "Null", "NULL", "~"), None),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = lazy.pattern(
    r"(?P<decimal>[-+]?[0-9]+)|(?P<prefixed>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|(?P<fraction>[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
    r"|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)"
)


def separators(in_flow: bool) -> str:
    """What makes the "-", "?" or ":" before it an indicator."""
    if in_flow:
        return FLOW_BLANK
    return BLANK


def means_text(plain: str) -> bool:
    return plain not in _WORDS and not _NUMBER.fullmatch(plain)


def typed(plain: str, cursor: Cursor) -> bool | int | float | str | None:
    """What the core schema makes of a plain scalar."""
    number = _NUMBER.fullmatch(plain)
    if not number:
        return _WORDS.get(plain, plain)
    if len(plain) > tree.MAX_DIGITS:
        raise cursor.error(tree.TOO_MANY_DIGITS, QUOTE_IT)
    if number["decimal"]:
        return int(plain)
    if number["prefixed"]:
        return int(plain, 0)
    if number["fraction"]:
        return float(plain)
    return float(plain.replace(".", ""))  # .inf and .nan


def read_plain(cursor: Cursor, parent: int, in_flow: bool) -> str:
    first = cursor.char
    if first in INDICATORS or (first in "-?:" and cursor.at(first, separators(in_flow))):
        raise cursor.error(f"a value cannot start with {first!r} here", QUOTE_IT)
    parts = [_plain_line(cursor, in_flow)]
    while True:
        end = cursor.position
        blanks = cursor.skip_blanks()
        indent = indent_after(blanks)
        is_indented = indent is not None and indent > parent
        line = ""
        if is_indented and cursor.char != "#" and not cursor.at_document_end():
            line = _plain_line(cursor, in_flow)
        if not line:
            cursor.position = end
            return "".join(parts)
        parts += [_folded(blanks), line]


def _plain_line(cursor: Cursor, in_flow: bool) -> str:
    ending = PLAIN_END
    if in_flow:
        ending = _FLOW_PLAIN_END
    end = len(cursor.text)
    if found := ending.search(cursor.text, cursor.position):
        end = found.start()
    line = cursor.text[cursor.position : end].rstrip(" \t")
    cursor.position += len(line)
    return line


def _folded(blanks: str) -> str:
    """One line break reads as a space, and each further one as itself."""
    return "\n" * (blanks.count("\n") - 1) or " "


def read_quoted(cursor: Cursor, parent: int) -> str:
    quote = cursor.char
    hint = "close it, or indent the lines that continue the text"
    unclosed = cursor.error(f"this {quote} is not closed", hint)
    cursor.position += 1
    parts = []
    while stop := _QUOTED_STOP[quote].search(cursor.text, cursor.position):
        chunk = cursor.text[cursor.position : stop.start()]
        cursor.position = stop.start()
        if stop[0] == "\n" or cursor.text.startswith("\\\n", cursor.position):
            escaped = stop[0] == "\\"
            cursor.position += escaped
            blanks = cursor.skip_blanks()
            if cursor.at_document_end() or (indent_after(blanks) or 0) <= parent:
                break
            if escaped:
                parts += [chunk, _folded(blanks).strip(" ")]
            else:
                parts += [chunk.rstrip(" \t"), _folded(blanks)]
        elif stop[0] == "\\":
            parts += [chunk, _escape(cursor)]
        elif cursor.text.startswith("''", cursor.position):
            parts += [chunk, "'"]
            cursor.position += 2
        else:
            cursor.position += 1
            return _with_pairs_joined("".join([*parts, chunk]))
    raise unclosed


def _with_pairs_joined(text: str) -> str:
    """JSON spells a character above U+FFFF as two escapes."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def _escape(cursor: Cursor) -> str:
    if code := _CODE_POINT.match(cursor.text, cursor.position):
        cursor.position = code.end()
        return chr(int(code[0][2:], 16))
    letter = cursor.text[cursor.position + 1]
    if letter not in _ESCAPES:
        raise cursor.error(
            f"unknown escape \\{letter}", "write a backslash as \\\\, or use single quotes"
        )
    cursor.position += 2
    return _ESCAPES[letter]


def read_block(cursor: Cursor, parent: int) -> str:
    header = _BLOCK_HEADER.match(cursor.text, cursor.position)
    if not header:
        raise cursor.error(f'the text of a "{cursor.char}" block starts on the next line', QUOTE_IT)
    folds = cursor.char == ">"
    options = header[1]
    cursor.position = header.end()
    if stated := options.strip("+-"):
        indent = max(parent, 0) + int(stated)
    else:
        indent = _detect_indent(cursor, parent)
    text = "".join(line + "\n" for line in _block_lines(cursor, indent))
    body = text.rstrip("\n")
    ending = ""
    if "+" in options:
        ending = text[len(body) :]
    elif body and "-" not in options:
        ending = "\n"
    if folds:
        body = _fold_block(body)
    return body + ending


def _detect_indent(cursor: Cursor, parent: int) -> int:
    """A block is indented as far as its first line of text."""
    start = cursor.position
    widths = [len(line.partition("\t")[0]) for line in cursor.skip_blanks().split("\n")]
    leading = cursor.text[start : cursor.position].partition("\t")[0].count("\n")
    has_text = widths[leading] > parent and (
        leading < len(widths) - 1 or not cursor.at_document_end()
    )
    if has_text and max(widths[: leading + 1]) > widths[leading]:
        raise cursor.error(
            "an empty line at the start of this block is indented more than its text"
        )
    cursor.position = start
    if has_text:
        return widths[leading]
    return max(parent + 1, *widths[: leading + 1])


def _block_lines(cursor: Cursor, indent: int) -> list[str]:
    lines = []
    while not cursor.at_document_end():
        end = cursor.text.index("\n", cursor.position)
        margin = cursor.text[cursor.position : min(end, cursor.position + indent)].lstrip(" ")
        if margin.startswith("\t"):
            raise cursor.error("a tab cannot indent", "use spaces")
        if margin:
            break
        lines.append(cursor.text[cursor.position + indent : end])
        cursor.position = end + 1
    cursor.position -= 1
    return lines


def _fold_block(body: str) -> str:
    """Line breaks fold only between two lines that are not indented further."""
    parts = re.split(r"(\n+)", body)
    for index in range(1, len(parts), 2):
        before = parts[index - 1]
        after = parts[index + 1]
        if before and before[0] not in BLANK and after[0] not in BLANK:
            parts[index] = _folded(parts[index])
    return "".join(parts)
