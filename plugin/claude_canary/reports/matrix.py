"""Results by scenario and release."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from claude_canary.report import Result, Verdict, overall
from claude_canary.reports import wording

MOST_COLUMNS = (
    50  # a full grid of many scenarios and releases would grow faster than the results do
)


class Row(NamedTuple):
    title: str
    model: str | None  # a scripted pass must not cover for a live failure


class Cell(NamedTuple):
    results: list[Result]  # in the order given

    @property
    def verdict(self) -> Verdict:
        """A pass only if they all passed."""
        return overall(result.verdict for result in self.results)

    @property
    def share(self) -> str:
        return f"{sum(result.verdict == 'pass' for result in self.results):,} of {len(self.results):,} passed"


class Matrix(NamedTuple):
    releases: Sequence[str | None]  # oldest first
    rows: dict[Row, dict[str | None, Cell]]  # those that did not pass come first


def of(results: Iterable[Result]) -> Matrix:
    rows: dict[Row, dict[str | None, Cell]] = {}
    for result in results:
        label = wording.label(result)
        row = Row(f"{result.name} ({label})" if label else result.name, result.model)
        rows.setdefault(row, {}).setdefault(result.release, Cell([])).results.append(result)
    releases = sorted({release for cells in rows.values() for release in cells}, key=release_order)
    order = sorted(
        rows,
        key=lambda row: (all(cell.verdict == "pass" for cell in rows[row].values()), row.title),
    )
    return Matrix(releases, {row: rows[row] for row in order})


def release_order(release: str | None) -> tuple[list[int], str]:
    """Also for a build with a suffix, and for none."""
    return [int(number) for number in re.findall("[0-9]{1,9}", release or "")], release or ""
