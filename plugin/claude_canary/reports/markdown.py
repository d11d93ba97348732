"""A report as GitHub-flavoured Markdown, for a step summary or a pull request's comment."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from claude_canary.report import Report, Result
from claude_canary.reports import matrix, wording
from claude_canary.system.terminal import printable

LIMIT = 60_000  # GitHub takes 65,536 characters in a comment
SUMMARY_LIMIT = 250_000  # and 1 MiB in a step summary, where a character may take four bytes
_LONGEST_BLOCK = 4_000
_LONGEST_NAME = 300
_MARKS = {"pass": "✅ pass", "fail": "❌ fail", "error": "⚠️ error"}


def render(report: Report, title: str | None = None, limit: int = LIMIT) -> str:
    """At most `limit` characters. What is left out is counted, and failures are the last to go."""
    results = wording.judged(report)
    bad = [result for result in reversed(results) if result.verdict != "pass"]
    heading = f"## {_MARKS[report.verdict]}: {code(title or f'canary {report.kind}')}\n\n"
    summary = _block("\n".join(report.summary)) if report.summary else ""
    if wording.is_empty_pass(report):
        return f"{heading}Nothing was tested.\n\n{summary}"
    head = f"{heading}{wording.tally(results)}.\n\n{summary}"
    room = limit - len(head)
    table = _fitted(_table(results), room // 2, "rows")
    return (
        head
        + table
        + "\n"
        + _fitted([_failure(result) for result in bad], room - len(table) - 1, "failures")
    )


def code(text: str) -> str:
    """A user's text on one line. Only in a code span does GitHub leave markup, links and @mentions alone."""
    line = " ".join(_shown(text[:_LONGEST_NAME]).split()) or " "
    ticks = _fence(line, 1)
    if "`" in line:
        return f"{ticks} {line} {ticks}"
    return f"`{line}`"


def _table(results: Sequence[Result]) -> list[str]:
    grid = matrix.of(results)
    columns = grid.releases[-matrix.MOST_COLUMNS :]
    titles = [code(release) if release else "Verdict" for release in columns]
    if len(columns) < len(grid.releases):
        titles[0] += f" ({len(grid.releases) - len(columns)} older left out)"
    lines = [_row(["Name", "Model", *titles]) + _row(["---"] * (2 + len(columns)))]
    for row, cells in grid.rows.items():
        lines.append(
            _row(
                [
                    code(row.title),
                    row.model or "",
                    *(_cell(cells.get(release)) for release in columns),
                ]
            )
        )
    return lines


def _cell(cell: matrix.Cell | None) -> str:
    if cell is None:
        return ""
    if len(cell.results) > 1:
        return f"{_MARKS[cell.verdict]} ({cell.share})"
    return _MARKS[cell.verdict]


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


def _failure(result: Result) -> str:
    text = f"### {_MARKS[result.verdict]}: {code(wording.heading(result))}\n\n"
    if result.file:
        text += f"{code(result.file)}\n\n"
    if problems := wording.problems(result):
        text += _block("\n".join(map(wording.explained, problems)))
    if result.evidence:
        text += (
            "<details><summary>Evidence</summary>\n\n"
            + "".join(_evidence(result))
            + "</details>\n\n"
        )
    return text


def _evidence(result: Result) -> Iterator[str]:
    for name, text in result.evidence.items():
        yield f"{code(name)}\n\n{_block(text)}"


def _block(text: str) -> str:
    if len(text) > _LONGEST_BLOCK:
        half = _LONGEST_BLOCK // 2
        text = f"{text[:half]}\n[...]\n{text[-half:]}"
    shown = _shown(text)
    fence = _fence(shown, 3)
    return f"{fence}text\n{shown}\n{fence}\n\n"


def _shown(text: str) -> str:
    # JSON can hold half a character
    return printable(text).encode(errors="backslashreplace").decode()


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _fitted(parts: Sequence[str], room: int, noun: str) -> str:
    note = (
        "\n{:,} more " + noun + " are left out here; `canary report` writes a page with them all.\n"
    )
    room -= len(note.format(len(parts)))
    for index, part in enumerate(parts):
        room -= len(part)
        if room < 0:
            return "".join(parts[:index]) + note.format(len(parts) - index)
    return "".join(parts)
