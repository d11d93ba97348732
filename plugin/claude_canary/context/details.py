"""The exact details in what a user typed: names, paths, numbers, versions and addresses."""

from __future__ import annotations

import re

from claude_canary.context.masking import MASK
from claude_canary.context.presence import UNSPACED, Wording

_DETAIL = re.compile(
    r"""
      https?://[^\s<>"'`)\]]+
    | `(?P<quoted>[^`\n]{2,80})`
    | (?<![\w./~@<\\-])(?:
        [A-Z][A-Z\d_]+=\S+                                     # a setting
      | (?:[~.]{0,2}/|[A-Z]:\\)[\w.@-]+(?:[/\\][\w.@-]+)*/?    # a path from a root
      | [\w.@-]+(?:/[\w.@-]+){2,}/? | [\w.-]+/(?!\w)           # a deep path, or a folder
      | (?:[\w.-]+[/@]|\w)[\w-]+(?:\.[\w-]+)*\.[A-Za-z]\w+(?::\d+)?   # a file or a host
      | v?\d+(?:\.\d+)+\w* | \#\d+ | \d{2,}(?:[-:,]\d+)*[A-Za-z%]{0,3}    # a version or a number
      | --[a-z][\w-]+                                          # a flag
      | [A-Za-z]\w*(?:_\w+|[a-z][A-Z]\w*) | [A-Za-z]+(?:-[A-Za-z]+)*-\d+[\w-]*  # an identifier
      | (?<=[a-z,:]\ )[A-Z][a-z]{2,}(?:\ [A-Z][a-z]+)*(?![\w'’])           # a name
    )(?!\w)
    """,
    re.X,
)
_NOT_DETAILS = frozenset(("claude", "claude code", "the", "this", "that", "please", "image"))
_UNSPACED = re.compile(f"[{UNSPACED}]")
_LONGEST = 200


def details_in(text: str) -> list[str]:
    found = []
    wording = Wording(text)
    for match in _DETAIL.finditer(_UNSPACED.sub(" ", text)):
        detail = (match["quoted"] or match[0]).rstrip(".,;:!?")
        # One that cannot be found where it was typed would always count as missing.
        if 1 < len(detail) <= _LONGEST and MASK[:-1] not in detail and wording.contains(detail):
            found.append(detail)
    return [detail for detail in found if detail.lower() not in _NOT_DETAILS]
