"""What a program's output leaves on a terminal: enough of a VT100 to read the text."""

from __future__ import annotations

import codecs
import re
import unicodedata
from collections import deque

_PIECE = re.compile(
    r"(?P<text>[^\x00-\x1f\x7f]+)"
    r"|\x1b\[(?P<arguments>[0-?]*)[ -/]*(?P<command>[@-~])"
    r"|\x1b[\]P_^X](?P<string>[^\x07\x1b]*)(?:\x07|\x1b\\)"
    r"|\x1b[ -/]*(?P<escape>[0-OQ-WYZ\\`-~])"
    r"|(?P<control>[\x00-\x1a\x1c-\x1f\x7f])"
)
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|[\]P_^X][^\x07\x1b]*\x1b?|[ -/]*)\Z")
_LONGEST_SEQUENCE = 1024 * 1024
_TAB = 8
_SCROLLBACK = 1000


class Screen:
    def __init__(self, columns: int, rows: int) -> None:
        self.title = ""
        self.received = 0  # bytes, by which a reader knows that nothing has changed
        self.scrolled_off: deque[str] = deque(maxlen=_SCROLLBACK)
        self._columns = columns
        self._height = rows
        self._rows = [self._blank() for _ in range(rows)]
        self._row = 0
        self._column = 0
        self._saved = (0, 0)
        self._top = 0  # of the part that scrolls
        self._bottom = rows - 1
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unfinished = ""

    @property
    def lines(self) -> list[str]:
        return ["".join(row).replace("\xa0", " ").rstrip() for row in self._rows]

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip("\n")

    def draw(self, output: bytes) -> None:
        self.received += len(output)
        text = self._unfinished + self._decoder.decode(output)
        self._unfinished = ""
        position = 0
        while position < len(text):
            piece = _PIECE.match(text, position)
            if piece:
                self._obey(piece)
                position = piece.end()
            elif _UNFINISHED.match(text, position) and len(text) < _LONGEST_SEQUENCE:
                self._unfinished = text[position:]
                return
            else:
                position += 1

    def _obey(self, piece: re.Match[str]) -> None:
        if piece["text"]:
            for character in piece["text"]:
                self._write(character)
        elif piece["command"]:
            self._command(piece["command"], piece["arguments"])
        elif piece["control"]:
            self._control(piece["control"])
        elif piece["escape"] == "7":
            self._saved = (self._row, self._column)
        elif piece["escape"] == "8":
            self._move(*self._saved)
        elif piece["string"] and piece["string"].startswith(("0;", "2;")):
            self.title = piece["string"][2:]

    def _write(self, character: str) -> None:
        if unicodedata.category(character) in ("Mn", "Me", "Cf"):
            self._rows[self._row][max(0, self._column - 1)] += character
            return
        cells = [character]
        if unicodedata.east_asian_width(character) in "WF":
            cells.append("")
        if self._column + len(cells) > self._columns:
            self._column = 0
            self._line_feed()
        self._rows[self._row][self._column : self._column + len(cells)] = cells
        self._column += len(cells)

    def _control(self, character: str) -> None:
        if character == "\r":
            self._column = 0
        elif character == "\n":
            self._line_feed()
        elif character == "\b":
            self._move(self._row, self._column - 1)
        elif character == "\t":
            self._move(self._row, (self._column // _TAB + 1) * _TAB)

    def _command(self, command: str, arguments: str) -> None:
        if arguments == "?1049":  # to the second screen or back
            self._erase_rows(0, self._height)
            self._move(0, 0)
        if not re.fullmatch("[0-9;]{0,20}", arguments):
            return
        numbers = [int(number or 0) for number in f"{arguments};".split(";")]
        first = max(1, numbers[0])
        targets = {
            "A": (self._row - first, self._column),
            "B": (self._row + first, self._column),
            "C": (self._row, self._column + first),
            "D": (self._row, self._column - first),
            "E": (self._row + first, 0),
            "F": (self._row - first, 0),
            "G": (self._row, first - 1),
            "H": (first - 1, numbers[1] - 1),
            "d": (first - 1, self._column),
        }
        if command in targets:
            self._move(*targets[command])
        elif command == "K":
            self._erase_in_line(numbers[0])
        elif command == "J":
            self._erase_in_screen(numbers[0])
        elif command == "S":
            self._scroll(first, leaving=self._top, entering=self._bottom)
        elif command == "T":
            self._scroll(first, leaving=self._bottom, entering=self._top)
        elif command == "r":
            self._bottom = min(numbers[1] or self._height, self._height) - 1
            self._top = min(first - 1, self._bottom)
            self._move(0, 0)

    def _move(self, row: int, column: int) -> None:
        self._row = max(0, min(row, self._height - 1))
        self._column = max(0, min(column, self._columns - 1))

    def _line_feed(self) -> None:
        if self._row == self._bottom:
            self.scrolled_off.append("".join(self._rows[self._top]).rstrip())
            self._scroll(1, leaving=self._top, entering=self._bottom)
        elif self._row < self._height - 1:
            self._row += 1

    def _scroll(self, count: int, leaving: int, entering: int) -> None:
        for _ in range(min(count, self._height)):
            del self._rows[leaving]
            self._rows.insert(entering, self._blank())

    def _erase_in_line(self, part: int) -> None:
        """0: from the cursor on, 1: up to it, 2: all."""
        row = self._rows[self._row]
        if part in (0, 2):
            row[self._column :] = self._blank()[self._column :]
        if part in (1, 2):
            row[: self._column + 1] = self._blank()[: self._column + 1]

    def _erase_in_screen(self, part: int) -> None:
        self._erase_in_line(part)
        if part in (0, 2):
            self._erase_rows(self._row + 1, self._height)
        if part in (1, 2):
            self._erase_rows(0, self._row)

    def _erase_rows(self, start: int, end: int) -> None:
        for index in range(start, end):
            self._rows[index] = self._blank()

    def _blank(self) -> list[str]:
        return [" "] * self._columns
