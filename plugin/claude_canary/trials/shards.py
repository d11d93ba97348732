"""Dealing work out to the jobs of a CI matrix."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeVar, overload

from claude_canary.errors import CanaryError

T = TypeVar("T")


class Shard(NamedTuple):
    number: int
    of: int

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"

    def share(self, items: Sequence[T]) -> list[T]:
        """Every job must have the items in the same order."""
        return list(items[self.number - 1 :: self.of])


@overload
def parse_shard(text: str) -> Shard: ...


@overload
def parse_shard(text: str | None) -> Shard | None: ...


def parse_shard(text: str | None) -> Shard | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,4})/(\d{1,4})", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise CanaryError(
            "USAGE", f'"{text}" is not a shard', hint="write N/M, such as 2/4, with N from 1 to M"
        )
    return Shard(int(match[1]), int(match[2]))
