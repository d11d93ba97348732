"""What a name under `deny` may mean, in the ways that people write one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from claude_canary.errors import CanaryError
from claude_canary.formats import globs
from claude_canary.mcp.policy import matches
from claude_canary.system import patterns
from claude_canary.system.text import is_slip

_PREFIX_IN_A_HOST = re.compile(r"^mcp__.+?__")
_PLAIN_NAME = re.compile(r"[\w.-]+")  # unlike a URI, it holds nothing that a glob takes for its own
_REGULAR_EXPRESSION = re.compile(r"/(?P<between_slashes>[^/]+)/i?|\^.+|.+\$")


def denies(denial: str, name: str) -> bool:
    """Also by a wildcard, in a list or another style, or as Claude Code calls it."""
    parts = [denial, *re.split(r", |\|", denial)]
    if any(matches(_folded(part), _folded(name)) for part in parts):
        return True
    if not _PLAIN_NAME.fullmatch(name):
        return False
    return _is_found_in(denial, name) or any(_is_glob_for(glob, name) for glob in _globs(denial))


def nearly_denies(denial: str, name: str) -> bool:
    """Whether it is a slip for the name, a word of it, or the name after a server's."""
    if is_slip(denial, name):
        return True
    if not _PLAIN_NAME.fullmatch(name):
        return False
    return denial in re.split(r"[_.-]", name) or name == re.split(r"[.:/]", denial)[-1]


def _globs(denial: str) -> Iterator[str]:
    with suppress(CanaryError):
        yield from globs.expanded(denial.removesuffix("()"))


def _is_glob_for(glob: str, name: str) -> bool:
    return fnmatchcase(name.casefold(), glob.strip().casefold()) or matches(
        _folded(glob), _folded(name)
    )


def _is_found_in(denial: str, name: str) -> bool:
    written = _REGULAR_EXPRESSION.fullmatch(denial)
    if not written:
        return False
    pattern = written["between_slashes"] or denial
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError):
        return False
    return bool(patterns.search(pattern, [name], re.IGNORECASE))


def _folded(name: str) -> str:
    own_name = _PREFIX_IN_A_HOST.sub("", name.strip())
    return re.sub(r"[\s_-]", "", own_name.casefold()).replace(".*", "*")
