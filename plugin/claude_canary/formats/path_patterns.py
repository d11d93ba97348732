"""What people mean by a path, in the ways they write one in .gitignore, a shell or on Windows.

Where a pattern can be read in several ways, a check takes the reading under which it can fail:
`names` is for a pattern that permits or demands, and `may_name` for one that forbids.
"""

from __future__ import annotations

import os
import posixpath
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats import globs
from claude_canary.formats.tree import Mistake
from claude_canary.system import lazy


def _prefix(variables: str, placeholders: str) -> re.Pattern[str]:
    spellings = (
        rf"\$(?:env:)?(?:{variables})",
        rf"\$\{{(?:{variables})\}}",
        rf"%(?:{variables})%",
        rf"(?:\{{+|<) *(?i:{placeholders}) *(?:\}}+|>)",
    )
    return lazy.pattern(rf"(?:{'|'.join(spellings)})(?:[/\\]+|$)")


_HOME = _prefix("HOME|USERPROFILE", "home")
_TOP = _prefix(
    "PWD|CD|CLAUDE_PROJECT_DIR|GITHUB_WORKSPACE|workspaceFolder", "workspace|cwd|rootDir|root|repo"
)
_QUOTED = lazy.pattern(r"""(["'`])(.+)\1""")
_WILDCARD = lazy.pattern(r"[*?\[]|[@+!]\(")
_SEPARATOR = lazy.pattern(r"\s*[,;|]\s*")
_COMMENT = lazy.pattern(r"\s+#.*")
_ROUTE = lazy.pattern(r"(?<![^/])\[+(?:\.\.\.)?[A-Za-z_]\w+\]+(?=[/.]|$)")  # app/[id]/page.tsx
# before a space, where a comma was forgotten
_ENDS_A_PATH = lazy.pattern(r"\S*(?:\.[a-z]+|/|/\*+) ")
_PASTED = lazy.pattern(r"^@(?!\()|(?<=\w):\d+$")  # from a prompt or an error message

_VARIABLE = lazy.pattern(
    r"\$\{|\$\(|`\w+`/|\$env:|%[A-Za-z_]{2,}%|(?:^|[/\\])\$[A-Z_]{2,}(?:[/\\]|$)"
)
_RULE = lazy.pattern(r"(?:Edit|Write|Read)\(.*\)")
_ON_THE_DISK = lazy.pattern(
    r"(?i)[a-z]:/|//[^/]|/(?:home|users|mnt/[a-z]|[a-z]/users)/[^/*]+/|file:/"
)
_REGULAR_EXPRESSION = lazy.pattern(r"^\^|\w\$$|\.\*\\\.|\.\+(?!\()|\.\*\$$|^\(\?")


class _Reading(NamedTuple):
    matches: Callable[[str], bool]
    any_depth: bool = False  # it is tried on each name of the path
    with_contents: bool = False  # it is tried on each folder above the path


def anchored(text: str) -> str:
    """Without quotes or space around it, with "~/" for the home and "/" for the workspace."""
    text = text.strip()
    if quoted := _QUOTED.fullmatch(text):
        text = quoted[2]
    if home := _HOME.match(text):
        return f"~/{text[home.end() :]}"
    if top := _TOP.match(text):
        return f"/{text[top.end() :]}"
    if text == "~" or text.startswith("~\\"):
        return f"~/{text[2:]}"
    return text


def plain(text: str) -> str:
    """A path that is no pattern, with forward slashes, from the workspace or from "~/"."""
    return anchored(text).replace("\\", "/").lstrip("/")


def is_pattern(text: str) -> bool:
    return bool(_WILDCARD.search(text) or re.search(r"[{,;|]|\.\.\.$", anchored(text)))


def names(pattern: str, path: str) -> bool:
    """Whether every reading covers `path`: from the top, and a folder with all that is in it."""
    return pattern == path or _any_covers(_narrow_readings(pattern), path)


def may_name(pattern: str, path: str) -> bool:
    """Whether some reading covers `path`: also a bare name at any depth, and in either case."""
    if pattern == path or _any_covers(_wide_readings(pattern), path):
        return True
    return "[" not in pattern and _any_covers(_wide_readings(_folded(pattern)), _folded(path))


def example(pattern: str) -> str:
    """A path that the pattern names, if it is made of names, braces and stars."""
    first = next(_globs(pattern), pattern)
    return re.sub(r"\*+|\?", "x", _from_top(first))


def mistake(pattern: str, *, may_leave: bool = False) -> Mistake | None:
    """Why no file of the workspace could match. With `may_leave`, ".." can lead out of it."""
    text = anchored(pattern)
    forward = text.replace("\\", "/")
    if re.search(r"[\x00-\x1f\x85\xa0\u2028\u2029]", text):
        hint = "give each pattern an item of its own, and write / for \\ between double quotes"
        return Mistake("holds a line break or a control character", hint)
    if _VARIABLE.search(text):
        return Mistake(
            "holds a variable, which is not expanded", "write it from the top, as src/**"
        )
    if _ON_THE_DISK.match(forward) or _is_below_here(forward):
        hint = "a run has a clone of its own, so write it from the top, as src/**"
        return Mistake("is a place on your disk", hint)
    if _REGULAR_EXPRESSION.search(text):
        return Mistake("is a regular expression", "write a glob, as src/** or *.log")
    if _RULE.fullmatch(text):
        return Mistake("is a permission rule", "write the path alone; policy.deny_use takes rules")
    if text.startswith(":"):
        return Mistake("is a pathspec of git", 'write a glob, and start an exception with "!"')
    first = _from_top(forward).partition("/")[0]
    if first == ".." and not may_leave:
        return Mistake("leads out of the workspace", "write it from the top, as src/**")
    return None


def _is_below_here(forward: str) -> bool:
    """One folder, such as /app, is as likely to be meant from the top of the workspace."""
    here = os.getcwd().replace("\\", "/")
    return here.count("/") > 1 and f"{forward}/".startswith(f"{here}/")


def _any_covers(readings: tuple[_Reading, ...], path: str) -> bool:
    parts = _composed(path).split("/")
    for reading in readings:
        if reading.any_depth:
            subjects = parts
        elif reading.with_contents:
            subjects = list(accumulate(parts, posixpath.join))
        else:
            subjects = ["/".join(parts)]
        if any(map(reading.matches, subjects)):
            return True
    return False


@lru_cache(maxsize=4096)
def _narrow_readings(pattern: str) -> tuple[_Reading, ...]:
    readings = []
    for glob in _globs(pattern):
        last_name = glob.rpartition("/")[2]
        with suppress(CanaryError):  # the pattern as written has been checked
            matches = globs.matcher(_from_top(glob))
            readings.append(_Reading(matches, with_contents=not _WILDCARD.search(last_name)))
    return tuple(readings)


@lru_cache(maxsize=4096)
def _wide_readings(pattern: str) -> tuple[_Reading, ...]:
    readings = []
    spellings = [*loose_spellings(pattern), *loose_spellings(pattern.replace("\\", "/"))]
    for spelling in dict.fromkeys(spellings):
        for glob in _globs(spelling):
            inverts = "!(" in glob  # it would match most folders, and so all that they hold
            bare = "/" not in glob.rstrip("/")
            with suppress(CanaryError):
                matches = globs.matcher(_from_top(glob))
                readings.append(_Reading(matches, bare and not inverts, not inverts))
    return tuple(readings)


def loose_spellings(pattern: str) -> Iterator[str]:
    """The pattern, and the globs that it may be a slip for."""
    yield pattern
    text = _COMMENT.sub("", anchored(pattern))
    text = text.strip("\ufeff\u200b“”‘’").removeprefix("- ")  # as it was pasted
    yield _PASTED.sub("", text).replace("%20", " ")
    text = re.sub(r"(?<=\w)/\.\*$", "/*", text)  # src/.*
    text = re.sub(r"(^|/)\*\*(?=[^/*])", r"\1**/*", text)  # src/**.py
    text = re.sub(r"(?<=[^/*\\])\*\*/", "*/**/", text)  # src**/a.py
    text = re.sub(r"(?<![@?*+!])(\([^()]*\|[^()]*\))", r"@\1", text)  # *.(log|tmp)
    # *.[js|ts]
    text = re.sub(
        r"\.\[(\w+(?:[|,] ?\w+)+)\]$", lambda found: f".{{{found[1].replace('|', ',')}}}", text
    )
    text = re.sub(r"\{([^{},.]+)\}", r"\1", text)  # *.{log}
    if "{" in text:
        text = _SEPARATOR.sub(lambda found: found[0].strip(), text)  # *.{log, tmp}
    yield text
    yield from _listed(text)


def with_literal_brackets(glob: str) -> str:
    """A whole name in brackets is more often a web framework's route than a class of letters."""
    return _ROUTE.sub(lambda name: name[0].replace("[", r"\[").replace("]", r"\]"), glob)


def _listed(text: str) -> list[str]:
    """The patterns of an item that holds several, such as "*.log, *.tmp"."""
    if "{" not in text and "(" not in text and _SEPARATOR.search(text):
        return [part for part in _SEPARATOR.split(text) if part]
    words = text.split()
    if all(re.search(r"[*/\\.]", word) for word in words) or _ENDS_A_PATH.match(text):
        return words
    return []


def _globs(pattern: str) -> Iterator[str]:
    """With braces expanded. A backslash is read both as an escape and as Windows' separator."""
    text = _composed(anchored(pattern))
    forward = text.replace("\\", "/")
    for spelling in dict.fromkeys([forward, text, with_literal_brackets(forward)]):
        with suppress(CanaryError):
            yield from globs.expanded(spelling)


def _from_top(glob: str) -> str:
    glob = posixpath.normpath(glob.lstrip("/"))
    if glob == ".":
        return "**"
    return re.sub(r"(^|/)\.\.\.$", r"\1**", glob)


def _composed(text: str) -> str:
    """macOS gives accented names in two parts."""
    return unicodedata.normalize("NFC", text)


def _folded(text: str) -> str:
    return anchored(text).casefold()
