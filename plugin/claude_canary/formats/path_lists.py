"""A list of path patterns, in which "!" starts an exception, as in .gitignore."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from claude_canary.formats.path_patterns import anchored, example, may_name, names, plain

Names = Callable[[str, str], bool]


class Entry(NamedTuple):
    """An item of a list that is checked on its own."""

    written: str
    pattern: str | None  # None: every path
    exceptions: Sequence[str]

    def covers(self, path: str, reading: Names = may_name) -> bool:
        if path == self.written:
            return True
        if self.pattern is None:
            return not any(names(exception, path) for exception in self.exceptions)
        if not reading(self.pattern, path):
            return False
        return not any(may_name(exception, path) for exception in self.exceptions)

    @property
    def place(self) -> str:
        """The file or folder that it names from the top, if it is no glob."""
        return plain(self.pattern or "").removesuffix("/**").strip("/")

    def is_cancelled(self) -> bool:
        """Whether one exception takes away all that the pattern names."""
        if self.pattern is None:
            return False
        whole = plain(self.pattern).removeprefix("./").rstrip("/")
        spellings = [whole] if whole.endswith("*") else [whole, f"{whole}/**"]
        return any(may_name(one, spelling) for one in self.exceptions for spelling in spellings)

    def __str__(self) -> str:
        if self.pattern is None:
            return f"anything but {', '.join(self.exceptions)}"
        if self.exceptions:
            return f"{self.pattern} except {', '.join(self.exceptions)}"
        return self.pattern


def negated(item: str) -> str | None:
    """The pattern after a leading "!". In "!(a|b)" the mark belongs to the group."""
    text = anchored(item)
    if not text.startswith("!") or text.startswith("!("):
        return None
    return text[1:].strip()


def entries(items: Sequence[str]) -> list[Entry]:
    """A negation is an exception to the earlier patterns that it lies in.

    Those that lie in none say together what is left out of everything.
    """
    found: list[Entry] = []
    left_out: list[str] = []
    for item in items:
        exception = negated(item)
        if exception is None:
            found.append(Entry(item, item, ()))
        elif not _add_exception(found, exception):
            left_out.append(exception)
            found.append(Entry(item, None, left_out))
    return found


def permitting(items: Sequence[str]) -> Callable[[str], bool]:
    """The test of a list of what is allowed.

    A negation takes away from every pattern, except a later one that lies inside it. If the list
    has no other patterns than those, it takes away from everything.
    """
    negations: list[str] = []
    overruled: dict[str, set[str]] = {}  # by pattern, the negations that it lies in
    for item in items:
        exception = negated(item)
        if exception is None:
            overruled[item] = {one for one in negations if _lies_in(item, one)}
        else:
            negations.append(exception)
        if item.startswith("!("):  # it may as well be an exception for a folder named (auth)
            negations.append(item[1:])
    starts_with_all = bool(negations) and all(overruled.values())
    as_written = set(items)

    def permits(path: str) -> bool:
        if path in as_written:
            return True
        against = {one for one in negations if may_name(one, path)}
        if starts_with_all and not against:
            return True
        return any(against <= ones and names(item, path) for item, ones in overruled.items())

    return permits


def _add_exception(found: list[Entry], exception: str) -> bool:
    bare_name = "/" not in exception and "\\" not in exception
    added = False
    for index, entry in enumerate(found):
        if entry.pattern is not None and (bare_name or _lies_in(exception, entry.pattern)):
            found[index] = entry._replace(exceptions=[*entry.exceptions, exception])
            added = True
    return added


def _lies_in(inner: str, outer: str) -> bool:
    path = example(inner)
    if may_name(outer, path):
        return True
    return inner.endswith(("/", "\\")) and may_name(outer, f"{path}/x")
