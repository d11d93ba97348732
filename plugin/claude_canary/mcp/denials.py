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

_PREFIX_IN_A_HOST = re.compile(r"^/?mcp__.+?__")
_WHOLE_SERVER = re.compile(r"mcp__(?!.*__).+")
_PLAIN_NAME = re.compile(r"[\w.-]+")  # unlike a URI, it holds nothing that a glob takes for its own
_REGULAR_EXPRESSION = re.compile(r"/(?P<between_slashes>[^/]+)/i?|\^.+|.+\$")
# A server's name or a slash before a name, and arguments after it.
_AROUND_A_NAME = re.compile(r"^(?:[\w*-]*[:/])+(?=\w)|(?<=\w)\([^|]*\)$")


def denies(denial: str, name: str) -> bool:
    """Also by a wildcard, in a list or another style, or as Claude Code calls it."""
    parts = [denial, *re.split(r", |\||\n", denial)]
    if any(names(part, name) for part in parts):
        return True
    if not _PLAIN_NAME.fullmatch(name):
        return any(names(glob, name) for part in parts for glob in _as_a_place(part))
    if _WHOLE_SERVER.fullmatch(denial) or _is_found_in(denial, name):
        return True
    words = [word for word in denial.split() if word != "-"]
    known_as = (name, name.replace(".", "_"))
    return any(
        _is_glob_for(glob, known)
        for word in (denial, *words)
        for glob in _globs(word)
        for known in known_as
    )


def names(denial: str, name: str) -> bool:
    """With `*` for any text, in any style."""
    return matches(_folded(denial), _folded(name))


def nearly_denies(denial: str, name: str) -> bool:
    """Whether it is a slip for the name, a word of it, or the name after a server's."""
    if is_slip(denial, name):
        return True
    if not _PLAIN_NAME.fullmatch(name):
        return False
    return denial in re.split(r"[_.-]", name) or name == re.split(r"[.:/]", denial)[-1]


def _as_a_place(denial: str) -> Iterator[str]:
    """For a URI: a scheme or a folder stands for all in it, and a path needs no scheme."""
    place = denial.strip().replace("\\", "/").removeprefix("./").rstrip("/")
    if place.endswith(":"):
        yield f"{place}*"
        return
    if not re.match(r"\w[\w+.-]+:", place):
        place = f"*/{place.lstrip('/')}"
    yield place
    yield f"{place}/*"


def _globs(denial: str) -> Iterator[str]:
    with suppress(CanaryError):
        yield from globs.expanded(_bare(denial))


def _bare(denial: str) -> str:
    if "://" in denial:
        return denial
    return _AROUND_A_NAME.sub("", denial)


def _is_glob_for(glob: str, name: str) -> bool:
    return fnmatchcase(name.casefold(), glob.strip().casefold()) or matches(
        _folded(glob), _folded(name)
    )


def _is_found_in(denial: str, name: str) -> bool:
    written = _REGULAR_EXPRESSION.fullmatch(denial)
    if written:
        pattern = written["between_slashes"] or denial
    elif re.search(r"\(.*\|.*\)|\.\+|\\[wd]", denial):
        pattern = f"^(?:{denial})$"
    else:
        return False
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError):
        return False
    return bool(patterns.search(pattern, [name], re.IGNORECASE))


def _folded(name: str) -> str:
    own_name = _PREFIX_IN_A_HOST.sub("", name.strip())
    own_name = re.sub(r"\{\w+\}", "{}", own_name)  # a template's variable may have any name
    return re.sub(r"[\s_-]", "", own_name.casefold()).replace(".*", "*")
