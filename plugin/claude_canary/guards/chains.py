"""The commands of a chain such as `a && b`, which Claude Code refuses whole for any one of them."""

from __future__ import annotations

import re

from claude_canary.guards.slips import QUOTATION

_JOINT = re.compile(r"&&|\|\||(?<!\\)[;\n]")
_IS_NESTED = re.compile(r"<<|[(`#]|\{\s|(?:^|[;&|\n])\s*(?:if|for|while|until|case)\s")
_ONLY_PREPARES = re.compile(r"(?:cd|pushd|export|set|unset)(?:\s|$)|\w+=\S*$")


def parts(command: str) -> list[str]:
    """Those that do something, if there are several. A script has none that could stand alone."""
    blanked = QUOTATION.sub(lambda quotation: "_" * len(quotation[0]), command)
    if _IS_NESTED.search(blanked):
        return []
    found = []
    start = 0
    for joint in _JOINT.finditer(f"{blanked} ;"):
        found.append(command[start : joint.start()].strip())
        start = joint.end()
    acting = [part for part in dict.fromkeys(found) if part and not _ONLY_PREPARES.match(part)]
    if len(acting) < 2:
        return []
    return acting
