"""The body of a skill, an agent or an instruction file, in the replica.

Every letter and digit is overwritten, except where Claude Code acts on the text. So the body keeps
its length, lines, markup, placeholders and inline commands, and says nothing.
"""

from __future__ import annotations

import re
import string
from typing import NamedTuple

from claude_canary.probes.kinds.texts import Rendered, end_of
from claude_canary.probes.stand_ins import OWN
from claude_canary.upgrade.replica.draft import Draft

LIMIT = 100_000  # characters

_PLACEHOLDER = r"\$\{[\w.]{1,80}\}|\$\w{1,80}(?:\[\d{1,3}\])?"
_COMMAND = r"!`[^`\n]{1,2000}`|^```!\n(?:.*\n){1,100}?```"
_ACTED_ON = re.compile(f"(?m)({_COMMAND}|{_PLACEHOLDER})")
# An @ could name a file outside the replica.
_ASCII_WORD = dict.fromkeys(map(ord, f"{string.ascii_letters}{string.digits}@"), "x")
_OTHER_WORD = re.compile(r"[^\W\x00-\x7f]")


class Body(NamedTuple):
    marker: str
    overwritten: str
    original: str

    @property
    def text(self) -> str:
        return "\n".join([self.marker, "", self.overwritten, "", end_of(self.marker)])

    def watch(self, argument: str = "") -> Rendered:
        return Rendered(self.marker, self.overwritten, self.original, argument)


def replicate(draft: Draft, marker: str, written: str, has_commands: bool = False) -> Body:
    """With `has_commands` the inline commands stay. They go to the stand-in shell."""
    original = draft.redacted(written[:LIMIT]).strip("\n")
    pieces = []
    for index, piece in enumerate(_ACTED_ON.split(original)):
        is_kept = index % 2 == 1 and OWN not in piece and (has_commands or piece.startswith("$"))
        if not is_kept:
            piece = _OTHER_WORD.sub("é", piece.translate(_ASCII_WORD))
        pieces.append(piece)
    return Body(marker, "".join(pieces), original)
