"""Path globs, as minimatch reads them with dotfiles on."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Optional

from claude_canary.errors import CanaryError
from claude_canary.formats import braces, fields, wildcards
from claude_canary.formats.tree import Node, quoted

MAX_LENGTH = 1024
MAX_SPELLINGS = 1000
MAX_EXPANDED_LENGTH = 100_000

_Step = Optional[Callable[[str], bool]]  # matches one name; None is "**"


def matches(pattern: str, path: str) -> bool:
    """Whether the whole of `path`, written with forward slashes, matches."""
    negated = (len(pattern) - len(pattern.lstrip("!"))) % 2 == 1
    names = _names(path)
    return any(_walk(steps, names) for steps in _compile(pattern)) != negated


def matcher(pattern: str) -> Callable[[str], bool]:
    """As `matches`, with a leading "!" as any other character. Raises if the pattern is refused."""
    compiled = _compile(f"./{pattern}")
    return lambda path: any(_walk(steps, _names(path)) for steps in compiled)


def expanded(pattern: str) -> list[str]:
    """One pattern for each choice in its braces."""
    try:
        return _spellings(pattern)
    except ValueError as error:
        raise _refused(pattern, error) from error


def as_glob(node: Node, name: str) -> str:
    """Checked now, so that a refused pattern is reported with its line."""
    pattern = fields.as_text(node, name)
    try:
        _compile(pattern)
    except CanaryError as error:
        raise node.error(error.message) from error
    return pattern


@lru_cache(maxsize=1024)
def _compile(pattern: str) -> list[list[_Step]]:
    try:
        return [_steps(spelling) for spelling in _spellings(pattern.lstrip("!"))]
    except ValueError as error:
        raise _refused(pattern, error) from error


def _refused(pattern: str, reason: ValueError) -> CanaryError:
    return CanaryError("INVALID_GLOB", f"cannot use the pattern {quoted(pattern)}: {reason}")


def _spellings(pattern: str) -> list[str]:
    if len(pattern.removeprefix("./")) > MAX_LENGTH:
        raise ValueError(f"it is over the limit of {MAX_LENGTH:,} characters")
    spellings = []
    length = 0
    for spelling in braces.expand(pattern):
        spellings.append(spelling)
        length += len(spelling)
        if len(spellings) > MAX_SPELLINGS or length > MAX_EXPANDED_LENGTH:
            limits = f"{MAX_SPELLINGS:,} patterns or {MAX_EXPANDED_LENGTH:,} characters"
            raise ValueError(f"its braces expand past the limit of {limits}")
    return spellings


def _names(path: str) -> list[str]:
    # minimatch keeps a leading "./", with which a pattern would silently match nothing.
    return re.split("/+", path.removeprefix("./"))


def _steps(pattern: str) -> list[_Step]:
    steps: list[_Step] = []
    for name in _names(pattern):
        if name == "**":
            steps.append(None)
        else:
            steps.append(wildcards.matcher(name))
    if steps[-1] is None:  # "a/**" is what lies in a, not a itself
        steps.append(_may_cross)
    return steps


def _may_cross(name: str) -> bool:
    return name not in (".", "..")


def _walk(steps: Sequence[_Step], names: Sequence[str]) -> bool:
    reached = {0}  # how many names the steps so far can have matched
    for step in steps:
        if step is None:
            for index in range(min(reached), len(names)):
                if index in reached and _may_cross(names[index]):
                    reached.add(index + 1)
        else:
            reached = {index + 1 for index in reached if index < len(names) and step(names[index])}
        if not reached:
            return False
    return len(names) in reached
