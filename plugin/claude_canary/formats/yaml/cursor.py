"""A position in YAML text, and the white space and comments between its tokens."""

from __future__ import annotations

import re

from claude_canary.errors import CanaryError
from claude_canary.formats import tree

BLANK = " \t\n"
QUOTE_IT = "if this is meant as text, put it in quotes"

_BLANKS = re.compile(r"[ \t\n]*")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f]")


class Cursor:
    def __init__(self, text: str, source: str) -> None:
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        # With a line break at each end, looking one character back or ahead needs no special case.
        self.text = "\n" + text.removesuffix("\n") + "\n"
        self.source = source
        self.position = 0
        # What `skip` found before the token, on its line.
        self.indent: int | None = None  # the spaces, if the token is the first there
        self.after_tab = False
        self._skipped_to = -1
        self._counted_to = 0
        self._line = 0
        if control := _CONTROL.search(self.text):
            self.position = control.start()
            demand = "must be written as an escape in double quotes"
            raise self.error(f"the control character {control[0]!r} {demand}")

    @property
    def char(self) -> str:
        return self.text[self.position : self.position + 1]

    @property
    def line(self) -> int:
        position = min(self.position, len(self.text) - 1)
        self._line += self.text.count("\n", self._counted_to, position)
        self._line -= self.text.count("\n", position, self._counted_to)
        self._counted_to = position
        return self._line

    @property
    def column(self) -> int:
        return self.position - self.text.rfind("\n", 0, self.position) - 1

    def at(self, indicator: str, followers: str = BLANK) -> bool:
        if not self.text.startswith(indicator, self.position):
            return False
        return self.text[self.position + len(indicator)] in followers

    def at_marker(self, marker: str) -> bool:
        return self.text[self.position - 1] == "\n" and self.at(marker)

    def at_document_end(self) -> bool:
        return not self.char or self.at_marker("---") or self.at_marker("...")

    def skip_blanks(self) -> str:
        """Pass over spaces, tabs and line breaks, and return them."""
        match = _BLANKS.match(self.text, self.position)
        assert match
        self.position = match.end()
        return match[0]

    def skip(self) -> None:
        """Move to the next token."""
        if self.position == self._skipped_to:
            return
        blanks = self.skip_blanks()
        while self.char == "#" and self.text[self.position - 1] in BLANK:
            self.position = self.text.index("\n", self.position)
            blanks = self.skip_blanks()
        self.indent = indent_after(blanks)
        self.after_tab = "\t" in blanks.rpartition("\n")[2]
        self._skipped_to = self.position

    def error(self, message: str, hint: str = "") -> CanaryError:
        return tree.invalid(self.source, self.line, message, hint)


def indent_after(blanks: str) -> int | None:
    """The spaces that follow the last line break, if there is one."""
    _, line_break, last = blanks.rpartition("\n")
    if not line_break:
        return None
    return len(last) - len(last.lstrip(" "))
