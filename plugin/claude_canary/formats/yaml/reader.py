"""A YAML document, and the lists and mappings that indentation gives it."""

from __future__ import annotations

from functools import partial

from claude_canary.errors import CanaryError
from claude_canary.formats.tree import Node, quoted
from claude_canary.formats.yaml import scalars
from claude_canary.formats.yaml.anchors import NAME, Anchors
from claude_canary.formats.yaml.cursor import QUOTE_IT, Cursor
from claude_canary.formats.yaml.flow import COMPLEX_KEY, ONE_ANCHOR, Entries, FlowReader
from claude_canary.system import lazy

LONGEST_KEY = 1024  # the specification's limit for a key that has no "?" before it

_ANCHOR = lazy.pattern(rf"&{NAME}[ \t]+")
_DELIMITED_KEY = lazy.pattern(
    rf"""(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\n]|'')*'|\*{NAME}[ \t])[ \t]*:[ \t\n]"""
)
_NO_BREAK_SPACE = lazy.pattern(r"(?m)(?:^ *|[-:])\xa0")
_COLON_HINT = (
    'put text that holds ": " in quotes, or if this is a key, line it up with the other keys'
)


def parse(text: str, source: str) -> Node:
    cursor = Cursor(text, source)
    cursor.skip()
    if cursor.char == "%" and cursor.column == 0:
        message = 'directives (a line that starts with "%") are not supported'
        raise cursor.error(message, "remove the line")
    if cursor.at_marker("---"):
        cursor.position += 3
    reader = _BlockReader(cursor)
    root = reader.value(parent=-1, depth=0)
    reader.end_line()
    if not cursor.at_document_end():
        raise _misplaced(cursor)
    while cursor.at_marker("..."):
        cursor.position += 3
        reader.end_line()
    if cursor.char:
        message = "multiple documents in one file are not supported"
        raise cursor.error(message, "give each its own file")
    return root


class _BlockReader:
    """`parent` is the indentation of the enclosing block, and `depth` the number of enclosing collections."""

    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        self._anchors = Anchors(cursor)
        self._flow = FlowReader(cursor, self._anchors)

    def value(
        self,
        parent: int,
        depth: int,
        *,
        compact: bool = False,
        under_key: bool = False,
        anchored: bool = False,
    ) -> Node:
        """`compact`: a list or mapping may start on this line. `under_key`: a list need not be indented."""
        cursor = self._cursor
        line = max(cursor.line, 1)
        cursor.skip()
        least = parent + 1
        if under_key and cursor.at("-"):
            least = parent
        if cursor.at_document_end() or (cursor.indent is not None and cursor.indent < least):
            return self._flow.empty(depth, line)
        if compact or cursor.indent is not None:
            if cursor.at("-"):
                return self._list(depth)
            if cursor.at("?") or self._at_key():
                return self._mapping(depth)
        if anchored and cursor.char in "&*":
            raise cursor.error(ONE_ANCHOR, QUOTE_IT)
        if cursor.char == "&":
            read = partial(self.value, parent, depth, under_key=under_key, anchored=True)
            return self._anchors.define(depth, read)
        if cursor.char in "|>":
            self._anchors.count(depth)
            line = cursor.line
            start = cursor.text.index("\n", cursor.position)
            text = scalars.read_block(cursor, parent)
            return Node(text, cursor.source, line, spelling=cursor.text[start : cursor.position])
        return self._flow.value(parent, depth)

    def end_line(self) -> None:
        """After a value, only a comment may follow on its line."""
        cursor = self._cursor
        last = cursor.text[cursor.position - 1]
        cursor.skip()
        if cursor.indent is not None:
            return
        if cursor.char != ":":
            rest = cursor.text[cursor.position : cursor.text.index("\n", cursor.position)]
            message = f"unexpected {quoted(rest)} after the value"
            raise cursor.error(message, "put the whole value in quotes")
        if last in "]}":
            raise cursor.error(COMPLEX_KEY, QUOTE_IT)
        _refuse_no_break_space(cursor)
        raise cursor.error('unexpected ":"', _COLON_HINT)

    def _list(self, depth: int) -> Node:
        cursor = self._cursor
        self._anchors.count(depth)
        items: list[Node] = []
        node = Node(items, cursor.source, cursor.line)
        indent = cursor.column
        while True:
            items.append(self._after_indicator(indent, depth + 1))
            if not (self._goes_on(indent) and cursor.at("-")):
                return node

    def _mapping(self, depth: int) -> Node:
        cursor = self._cursor
        self._anchors.count(depth)
        entries = Entries(cursor.source, cursor.line)
        indent = cursor.column
        while True:
            line = cursor.line
            if cursor.at("?"):
                key, value = self._explicit_entry(indent, depth + 1)
            else:
                key, value = self._entry(indent, depth + 1)
            entries.add(key, line, value)
            if not self._goes_on(indent):
                return entries.node

    def _entry(self, indent: int, depth: int) -> tuple[Node, Node]:
        cursor = self._cursor
        _refuse_tab(cursor)
        if cursor.at("-"):
            raise cursor.error("a list item stands among keys", "put it under a key of its own")
        if cursor.char in "[{":
            raise cursor.error(COMPLEX_KEY, QUOTE_IT)
        if cursor.char != "!" and not self._at_key():
            _refuse_no_break_space(cursor)
            hint = "put a space after the colon, or indent text that continues"
            raise cursor.error('expected "key: value"', hint)
        key = self._flow.value(indent, depth, is_key=True)
        cursor.skip()
        cursor.position += 1
        return key, self.value(indent, depth, under_key=True)

    def _explicit_entry(self, indent: int, depth: int) -> tuple[Node, Node]:
        line = self._cursor.line
        key = self._after_indicator(indent, depth, under_key=True)
        if self._goes_on(indent) and self._cursor.at(":"):
            return key, self._after_indicator(indent, depth, under_key=True)
        return key, self._flow.empty(depth, line)

    def _after_indicator(self, indent: int, depth: int, under_key: bool = False) -> Node:
        _refuse_tab(self._cursor)
        self._cursor.position += 1
        return self.value(indent, depth, compact=True, under_key=under_key)

    def _goes_on(self, indent: int) -> bool:
        """Move to the next line, and tell whether it belongs to the block at `indent`."""
        cursor = self._cursor
        self.end_line()
        if cursor.at_document_end():
            return False
        if (cursor.indent or 0) > indent:
            raise _misplaced(cursor)
        return cursor.indent == indent

    def _at_key(self) -> bool:
        text, start = self._cursor.text, self._cursor.position
        if anchor := _ANCHOR.match(text, start):
            start = anchor.end()
        limit = start + LONGEST_KEY + len(": ")
        if text[start] in scalars.INDICATORS:
            return bool(_DELIMITED_KEY.match(text, start, limit))
        end = scalars.PLAIN_END.search(text, start, limit)
        return end is not None and end[0] == ":"


def _refuse_tab(cursor: Cursor) -> None:
    if cursor.after_tab:
        raise cursor.error("a tab cannot indent", "use spaces")


def _refuse_no_break_space(cursor: Cursor) -> None:
    """Text pasted from a web page can fail, on this line or the one before, for a reason that nobody can see."""
    previous_line = cursor.text.rfind("\n", 0, cursor.position - cursor.column - 1) + 1
    line_end = cursor.text.index("\n", cursor.position)
    if space := _NO_BREAK_SPACE.search(cursor.text, previous_line, line_end):
        cursor.position = space.start()
        message = "a no-break space (U+00A0) is not white space in YAML"
        raise cursor.error(message, "replace it with a plain space")


def _misplaced(cursor: Cursor) -> CanaryError:
    _refuse_tab(cursor)
    return cursor.error("this line fits no list or mapping above it", "check its indentation")
