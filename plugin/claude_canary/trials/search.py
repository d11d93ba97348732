"""Finding where an ordered list turns from good to bad."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from claude_canary.report import Verdict

Item = TypeVar("Item")


@dataclass(frozen=True)
class Flip(Generic[Item]):
    """Two items that were judged differently, with nothing measurable between them."""

    before: Item
    after: Item
    to: Verdict  # the verdict of `after`
    skipped: tuple[Item, ...] = ()  # those between: the change is at one of them, or at `after`


def bisect(items: Sequence[Item], judge: Callable[[Item], Verdict]) -> Flip[Item] | None:
    """A flip from good (`pass`) to bad (`fail`). An item that cannot be measured (`error`) is skipped.

    The first item is judged first and the last one second: unless they are good and bad, the answer is None.
    No item is judged twice. With no skips, n items take at most 2 + ceil(log2(n - 1)) judgements.
    """
    if len(items) < 2 or judge(items[0]) != "pass" or judge(items[-1]) != "fail":
        return None
    good = 0
    bad = len(items) - 1
    skipped: set[int] = set()
    while (place := _next_place(good, bad, skipped)) is not None:
        verdict = judge(items[place])
        if verdict == "pass":
            good = place
        elif verdict == "fail":
            bad = place
        else:
            skipped.add(place)
    return Flip(items[good], items[bad], "fail", tuple(items[good + 1 : bad]))


def flips(items: Sequence[Item], judge: Callable[[Item], Verdict]) -> list[Flip[Item]]:
    """Every flip, in either direction. Each item is judged once, in order."""
    verdicts = [judge(item) for item in items]
    measured = [place for place, verdict in enumerate(verdicts) if verdict != "error"]
    return [
        Flip(items[before], items[after], verdicts[after], tuple(items[before + 1 : after]))
        for before, after in zip(measured, measured[1:])
        if verdicts[before] != verdicts[after]
    ]


def most_judgements(count: int) -> int:
    """What `bisect` needs for so many items, if it skips none."""
    return 2 + (count - 2).bit_length()


def _next_place(good: int, bad: int, skipped: set[int]) -> int | None:
    """The middle of the widest untried stretch, as the neighbours of a skipped item are often unmeasurable too."""
    tried = [good, *sorted(place for place in skipped if good < place < bad), bad]
    start, end = max(zip(tried, tried[1:]), key=lambda stretch: stretch[1] - stretch[0])
    if end - start > 1:
        return (start + end) // 2
    return None
