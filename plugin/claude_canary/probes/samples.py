"""Paths, commands and names that a pattern evidently means, and some that it nearly does."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats import braces, globs

NESTED = "packages/app"
WORD = "canary"

_REAL_PATHS = 2
_SPELLINGS = 2
_WILDCARDS = re.compile(r"\*+|\?|\[[^]]*\]|\{.*\}")


class Sample(NamedTuple):
    text: str
    meant: bool = True  # False: on the other side of the pattern, or releases may differ about it


def paths(glob: str, repository: Sequence[str] = ()) -> list[Sample]:
    """The first is the plainest. None leads out of the folder that the pattern starts from."""
    if glob.endswith("/") or not glob:
        glob = f"{glob}**"
    spellings = list(islice(braces.expand(glob), _SPELLINGS))
    top = _path(spellings[0], "")
    if not is_inside(top):
        return []
    first, slash, rest = top.partition("/")
    meant = [*(_path(one, "") for one in spellings), _path(spellings[0], "deep/er/")]
    found = dict.fromkeys(meant, True)
    for other in (
        *islice(_real(glob, repository), _REAL_PATHS),
        f"{NESTED}/{top}",
        f"{first}-other{slash}{rest}",
    ):
        found.setdefault(other, _matches(glob, other) or _matches(f"{glob}/**", other))
    return [Sample(path, meant) for path, meant in found.items() if is_inside(path)]


def is_inside(path: str) -> bool:
    names = path.split("/")
    unsafe = names[0] == "~" or re.search(r"[\\\x00-\x1f]|\{\{|^[A-Za-z]:", path)
    return not unsafe and all(
        name not in ("", ".", "..") and len(name.encode(errors="replace")) < 200 for name in names
    )


def command(pattern: str) -> str:
    line = re.sub(r":\*$", " *", pattern).replace("\\(", "(").replace("\\)", ")").replace("*", WORD)
    unclosed = re.search("[\"']", re.sub(r"""\\.|"(?:\\.|[^"\\])*"|'[^']*'""", "", line))
    if unclosed:
        return line + unclosed[0]
    return line


def names(matcher: str) -> list[str]:
    """One name for each alternative of a hook's matcher, where a name can be told from it."""
    grouped = re.sub(
        r"\((?:\?:)?([^()]*)\)",
        lambda group: "{" + group[1].replace("|", ",") + ",}",
        matcher,
    )
    spellings = islice(braces.expand(grouped.replace(",}", "}")), 20)
    alternatives = (
        part.strip(" ^${}") for spelling in spellings for part in re.split("[|,]", spelling)
    )
    plain = (
        re.sub(r"(?:\.|\\w|\[[^]]*\])[*+]|\*", WORD, part).replace("\\", "")
        for part in alternatives
    )
    return list(dict.fromkeys(name for name in plain if re.fullmatch(r"[\w:.-]+", name)))


def selects(matcher: str, name: str) -> bool:
    """Whether the matcher evidently means the name, however Claude Code reads it."""
    if matcher in ("", "*") or name.lower() in (one.lower() for one in names(matcher)):
        return True
    open_ended = [one for one in names(matcher) if WORD in one]
    return any(re.fullmatch(re.escape(one).replace(WORD, ".*"), name) for one in open_ended)


def _path(glob: str, depth: str) -> str:
    glob = re.sub(r"(^|/)\*\*$", r"\1**/*", glob)
    glob = re.sub(r"(^|/)\*$", r"\1a.txt", glob).replace("**/", depth, 1).replace("**/", "")
    glob = re.sub(r"\[([^]!^])[^]]*\]", r"\1", glob)
    return _WILDCARDS.sub("a", glob).replace("\\", "")


def _real(glob: str, repository: Sequence[str]) -> Iterator[str]:
    literal = max(_WILDCARDS.split(glob), key=len).strip("/")
    for path in repository:
        if literal in path and (_matches(f"**/{glob}", path) or _matches(f"{glob}/**", path)):
            yield path


def _matches(glob: str, path: str) -> bool:
    try:
        return globs.matches(glob, path)
    except CanaryError:  # past the limits of a glob; Claude Code has its own
        return False
