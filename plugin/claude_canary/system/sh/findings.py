"""What speaks against a shell text that succeeded, and what becomes of its verdict."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

# `fail`: a failure was lost. `error`: nothing was tested. `pass`: it may be meant, so it only warns.
Weight = Literal["pass", "fail", "error"]


class Doubt(NamedTuple):
    text: str  # it follows the command in a sentence
    verdict: Weight = "pass"


def gravest(doubts: Sequence[Doubt]) -> Doubt | None:
    """The one that takes the pass away, if any does."""
    certain = (one for verdict in ("fail", "error") for one in doubts if one.verdict == verdict)
    return next(certain, None)


def warnings(doubts: Sequence[Doubt]) -> list[str]:
    return [one.text for one in doubts if one.verdict == "pass"]
