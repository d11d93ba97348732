"""Running a user's shell text, the same way for setup, verify, lanes and rules."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Sequence

from claude_canary.system.shell_claims import without_hidden_failures

# `sh -e` lets a negated command fail, and all but the last of an && list.
_EXEMPT_FROM_E = re.compile(r"^! |&&")
_GOES_ON = re.compile(r"(?:\\|&&|\||&|\bthen|\bdo|\bin|[{(]|;;)\s*$")
_PART_OF_A_BLOCK = re.compile(r"\s|(?:if|elif|while|until|for|case|#)(?:\s|$)")
_STOP_IF_FAILED = 'canary_status=$?; [ "$canary_status" = 0 ] || exit "$canary_status"'


def command(text: str, *, asserts: bool = False, decides: bool = False, prepares: bool = False) -> Sequence[str] | str:
    """What to start. The text stops at its first failure, so that it cannot pass on its last line alone.

    A text that reads `$?` deals with failures itself. Where it `asserts`, each line is a claim, so that
    `! grep x file` and `test -f a && test -f b` must hold too, wherever they stand. Such a text, and one that
    `decides` a verdict, also fails where a `!` or a pipe would hide that something went wrong.
    Where it `prepares`, one line such as `pkill old; start new` means what it does at a prompt.
    """
    if sys.platform == "win32":
        return for_cmd(text)
    text = text.replace("\r\n", "\n")
    is_one_line = "\n" not in text.strip()
    if "$?" in text or (prepares and is_one_line):
        return ["/bin/sh", "-c", text]
    if asserts:
        text = _with_every_line_checked(text)
    if asserts or decides:
        text = without_hidden_failures(text)
    return ["/bin/sh", "-ec", text]


def for_cmd(text: str) -> str:
    """One command line: from a list, Python would put in backslashes that cmd.exe does not know.

    cmd.exe also reads only the first line that it is given, so the lines are chained.
    """
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if len(lines) > 1:
        lines = [f"({line})" for line in lines]  # or an || in one of them would take in the next
    return f'"{os.environ.get("COMSPEC", "cmd.exe")}" /d /s /c "{" && ".join(lines)}"'


def _with_every_line_checked(text: str) -> str:
    lines = text.split("\n")
    checked = []
    for number, line in enumerate(lines, 1):
        checked.append(line)
        if _EXEMPT_FROM_E.search(line) and _ends_a_command(lines[:number]):
            checked.append(_STOP_IF_FAILED)
    return "\n".join(checked)


def _ends_a_command(lines: Sequence[str]) -> bool:
    """Whether the last line surely ends a command at the top level, and is not inside a quote or a here-document."""
    so_far = "\n".join(lines)
    if "<<" in so_far or _GOES_ON.search(lines[-1]) or _PART_OF_A_BLOCK.match(lines[-1]):
        return False
    try:
        shlex.split(so_far, comments=True)
    except ValueError:
        return False
    return True
