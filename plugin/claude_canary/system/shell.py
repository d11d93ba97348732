"""Running a user's shell text, the same way for setup, verify, lanes and rules."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claude_canary.system.shell_claims import Role

_UNQUOTED_TEST = re.compile(r"(?:\btest|(?<!\[)\[) -[defnsx] (\$[A-Z][A-Z0-9_]*)(?![^\s;])")
_SEARCHED_VARIABLE = re.compile(r'\bgrep(?: -[a-zA-Z]+)* "\$\{?([A-Z][A-Z0-9_]*)\}?"')


def command(text: str, role: Role | None = None) -> Sequence[str] | str:
    """What to start. The text stops at its first failure, so that it cannot pass on its last line alone.

    With a role it also fails where a `!`, an `&&`, a pipe or a substitution would hide that something went wrong.
    Where it `asserts`, each statement is a claim. Where it `decides` a verdict or `prepares` a run,
    `test -f a && rm a` is a condition. One line that `prepares`, as `pkill old; start new`, goes on after a failure.
    """
    if sys.platform == "win32":
        return for_cmd(text)
    from claude_canary.system import shell_claims, shell_syntax

    text = text.replace("\r\n", "\n")
    goes_on = role == "prepares" and _is_one_line(text)
    statements = shell_syntax.parse(text)
    if role and statements:
        text = shell_claims.without_hidden_failures(text, statements, role)
    elif "$?" in text:
        goes_on = True
    if goes_on:
        return ["/bin/sh", "-c", text]
    return ["/bin/sh", "-ec", text]


def weakness(text: str, role: Role) -> str:
    """Why the text would succeed although something in it failed, and the cure. Empty if it would not."""
    from claude_canary.system import shell_slips, shell_statuses, shell_syntax

    statements = shell_syntax.parse(text.replace("\r\n", "\n"))
    if sys.platform == "win32":
        return ""
    if statements is None:
        return "is not plain POSIX sh, so a failure in a pipe or before && can go unseen; put it in a script"
    if role == "prepares":
        if _is_one_line(text) and shell_statuses.hides_all_but_the_last(statements):
            return 'goes on after a failure; join its commands with "&&", or give each a line'
        return ""
    if not any(map(shell_statuses.can_fail, statements)) or any(
        map(shell_statuses.only_complains, statements)
    ):
        return 'succeeds whatever it finds; use "test" or "grep -q", and end a branch that reports with "exit 1"'
    if variable := _UNQUOTED_TEST.search(text):
        return f"holds if {variable[1]} is not set; put it in double quotes"
    if variable := _SEARCHED_VARIABLE.search(text):
        return f'finds every line if ${variable[1]} is not set; write "${{{variable[1]}:?}}"'
    return next(shell_slips.doubts(statements), "")


def broken_test(text: str) -> str:
    """The cure for a `test` in the text that compares nothing, and so always holds. Empty if there is none."""
    if sys.platform == "win32" or not ("[ " in text or "test " in text):
        return ""
    from claude_canary.system import shell_slips, shell_syntax

    return shell_slips.broken_test(shell_syntax.parse(text.replace("\r\n", "\n")) or ())


def _is_one_line(text: str) -> bool:
    return "\n" not in text.strip()


def for_cmd(text: str) -> str:
    """One command line: from a list, Python would put in backslashes that cmd.exe does not know.

    cmd.exe also reads only the first line that it is given, so the lines are chained.
    """
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if len(lines) > 1:
        lines = [f"({line})" for line in lines]  # or an || in one of them would take in the next
    return f'"{os.environ.get("COMSPEC", "cmd.exe")}" /d /s /c "{" && ".join(lines)}"'
