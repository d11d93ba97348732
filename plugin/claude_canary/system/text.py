"""Small pieces of English."""

from __future__ import annotations


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 run" and "1,200 runs"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {plural or noun + 's'}"


def is_slip(one: str, other: str) -> bool:
    """Whether they differ by one letter more, less, changed or swapped. Short or numbered names often do by design."""
    if (
        one == other
        or max(len(one.rpartition(".")[0] or one), len(other.rpartition(".")[0] or other)) < 4
    ):
        return False
    start = _shared_length(one, other)
    end = _shared_length(one[start:][::-1], other[start:][::-1])
    ours = one[start : len(one) - end]
    theirs = other[start : len(other) - end]
    if any(map(str.isdigit, ours + theirs)):
        return False
    return max(len(ours), len(theirs)) == 1 or (len(ours) == 2 and ours == theirs[::-1])


def _shared_length(one: str, other: str) -> int:
    differing = (index for index, (ours, theirs) in enumerate(zip(one, other)) if ours != theirs)
    return next(differing, min(len(one), len(other)))
