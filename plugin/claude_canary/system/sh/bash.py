"""Telling a text that was written for bash, whose braces and `**` match nothing in a plain sh."""

from __future__ import annotations

import re
from collections.abc import Sequence

from claude_canary.system.sh import statuses
from claude_canary.system.sh.syntax import Command, Statement, all_commands

# macOS's bash knows neither option.
OPTIONS = "shopt -s globstar inherit_errexit 2>/dev/null || :; "

_FIRST_LINE = re.compile(r"\s*#!.*\bbash\b")
_BUILTINS = ("source", "shopt", "declare", "pushd", "mapfile", "let")
_IN_SINGLE_QUOTES = re.compile(r"'[^']*'")
_IN_QUOTES = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""")
_UNQUOTED = re.compile(r"(?<!\$)\{[^{}\s]*(?:,|\.\.)[^{}\s]*\}|\*\*/|/\*\*|^pipefail$")
_EXPANSION = re.compile(r"\$\{\w+(?:[/^,\[]|:\d)|\$\{?PIPESTATUS")


def is_meant(statements: Sequence[Statement], source: str) -> bool:
    return bool(_FIRST_LINE.match(source)) or any(map(_needs_it, all_commands(statements)))


def _needs_it(command: Command) -> bool:
    if command.has_bash_syntax or statuses.needs_bash(command):
        return True
    if statuses.program(command) in _BUILTINS:
        return True
    if statuses.program(command) == "echo":  # `echo {a,b}` may be meant as it stands
        return False
    return any(
        _UNQUOTED.search(_IN_QUOTES.sub("", word))
        or _EXPANSION.search(_IN_SINGLE_QUOTES.sub("", word))
        for word in command.words
    )
