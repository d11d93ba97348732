"""A report for the terminal."""

from __future__ import annotations

from collections.abc import Iterator

from claude_canary.report import Report, Result, Verdict
from claude_canary.system.terminal import printable

_COLOURS = {"pass": 32, "fail": 31, "error": 33}


def render(report: Report, colour: bool = False) -> str:
    lines: list[str] = []
    if report.list_results:
        for result in report.results:
            lines += _result(result, colour)
    return "\n".join([*lines, *map(printable, report.summary)])


def _result(result: Result, colour: bool) -> Iterator[str]:
    setting = ", ".join(filter(None, (result.release, result.model)))
    title = result.name
    if setting:
        title += f" ({setting})"
    yield f"{_label(result.verdict, colour)} {printable(title)}"
    for check in result.checks:
        if check.verdict != "pass":
            yield f"  {_label(check.verdict, colour)} {printable(check.id)}"
            for title, value in (("expected:", check.expected), ("actual:  ", check.actual)):
                yield f"    {title} " + printable(value).replace("\n", "\n" + " " * 14)


def _label(verdict: Verdict, colour: bool) -> str:
    if colour:
        return f"\x1b[{_COLOURS[verdict]}m{verdict.upper()}\x1b[0m"
    return verdict.upper()
