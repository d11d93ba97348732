"""The body of a skill, an agent or an instruction file, in the replica.

Every letter and digit is overwritten, except where Claude Code acts on the text. So the body keeps
its length, lines, markup, placeholders and inline commands, and says nothing.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from claude_canary.probes.kinds.texts import Rendered, end_of
from claude_canary.probes.stand_ins import OWN
from claude_canary.upgrade.replica.draft import Draft

LIMIT = 100_000  # characters

_PLACEHOLDER = r"\$\{[\w.]{1,80}\}|\$\w{1,80}(?:\[\d{1,3}\])?"
_COMMAND = r"!`[^`\n]{1,2000}`|^```!\n(?:.*\n){1,100}?```"
_ACTED_ON = re.compile(f"(?m)({_COMMAND}|{_PLACEHOLDER})")
_ASCII_WORD = re.compile(r"[A-Za-z0-9@]")  # an @ could name a file outside the replica
_OTHER_WORD = re.compile(r"[^\W\x00-\x7f]")


class Body(NamedTuple):
    marker: str
    lines: list[str]
    originals: list[str]

    @property
    def text(self) -> str:
        return "\n".join([self.marker, "", *self.lines, "", end_of(self.marker)])

    def watch(self, argument: str = "") -> Rendered:
        return Rendered(self.marker, self.lines, self.originals, argument)


def replicate(draft: Draft, marker: str, written: str, has_commands: bool = False) -> Body:
    """With `has_commands` the inline commands stay. They go to the stand-in shell."""
    original = draft.redacted(written[:LIMIT]).strip("\n")
    pieces = []
    for index, piece in enumerate(_ACTED_ON.split(original)):
        is_kept = index % 2 == 1 and OWN not in piece and (has_commands or piece.startswith("$"))
        if not is_kept:
            piece = _OTHER_WORD.sub("é", _ASCII_WORD.sub("x", piece))
        pieces.append(piece)
    return Body(marker, "".join(pieces).split("\n"), original.split("\n"))
