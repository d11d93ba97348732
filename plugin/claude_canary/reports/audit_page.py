"""A context audit as a page: the context's size over time, and a grid of instructions by compaction."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from claude_canary.report import Report
from claude_canary.reports.page import page

_WIDTH, _HEIGHT, _LEFT, _TOP, _BOTTOM = 960, 260, 56, 24, 28
_TONES = {"kept": "good", "reworded": "fair", "lost": "bad"}


def render(report: Report, sizes: Sequence[tuple[int, int]]) -> str:
    """`sizes` holds the tokens at each reply, and the number of compactions before that reply."""
    body = [
        f'<p dir="auto">{escape(report.data["transcript"])}</p>',
        "<h2>Context size over time</h2>",
        _plot(sizes) if sizes else "<p>The transcript records no sizes.</p>",
        "<h2>Instructions by compaction</h2>",
        _grid(report.data["instructions"], report.data["compactions"]),
        "<p>Kept: present word for word. Reworded: its key words stand together in the summary. Lost: neither. "
        "Present is all that this shows; it does not show what Claude did with an instruction.</p>",
    ]
    return page("What each compaction kept", "\n".join(body))


def _plot(sizes: Sequence[tuple[int, int]]) -> str:
    largest = max(tokens for tokens, _ in sizes)
    decade = int(10 ** (len(str(largest)) - 1))
    step = max(1, decade // 2 if largest < 3 * decade else decade)
    top = math.ceil(largest / step) * step
    floor = _HEIGHT - _BOTTOM

    def x(reply: float) -> float:
        return round(_LEFT + (_WIDTH - _LEFT - 12) * (reply + 0.5) / len(sizes), 1)

    def y(tokens: int) -> float:
        return round(floor - (floor - _TOP) * tokens / top, 1)

    shapes = []
    for tokens in range(0, top + 1, step):
        shapes.append(f'<line x1="{_LEFT}" x2="{_WIDTH}" y1="{y(tokens)}" y2="{y(tokens)}"/>')
        shapes.append(f'<text x="{_LEFT - 6}" y="{y(tokens) + 4}" text-anchor="end">{tokens / 1000:g}k</text>')
    for reply, ((_, before), (_, after)) in enumerate(zip(sizes, sizes[1:])):
        if after != before:
            shapes.append(f'<line class="mark" x1="{x(reply + 0.5)}" x2="{x(reply + 0.5)}" y1="{_TOP}" y2="{floor}"/>')
            shapes.append(f'<text x="{x(reply + 0.5)}" y="{_TOP - 8}" text-anchor="middle">{after}</text>')
    points = [f"{x(reply)},{y(tokens)}" for reply, (tokens, _) in enumerate(sizes)]
    shapes.append(f'<polyline points="{points[0]} {" ".join(points)}"/>')
    caption = f"Tokens at each of {len(sizes):,} replies; dashed lines are compactions"
    shapes.append(f'<text x="{_WIDTH / 2}" y="{_HEIGHT - 6}" text-anchor="middle">{caption}</text>')
    return f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{caption}">{"".join(shapes)}</svg>'


def _grid(instructions: Sequence[Mapping[str, Any]], compactions: Sequence[Mapping[str, Any]]) -> str:
    if not compactions:
        return "<p>This conversation has not been compacted.</p>"
    heads = "".join(
        f"<th>Compaction {each['number']}<small>{escape(each['description'])}</small></th>" for each in compactions
    )
    columns = [{finding["text"]: finding for finding in each["tracked"]} for each in compactions]
    rows = [
        f'<tr><th dir="auto">{escape(instruction["text"])}<small>{instruction["source"]}</small></th>'
        + "".join(_cell(column.get(instruction["text"]), each) for column, each in zip(columns, compactions))
        + "</tr>"
        for instruction in instructions
    ] or [f'<tr><td colspan="{len(compactions) + 1}">Nothing is pinned, tracked or rule-like.</td></tr>']
    table = f"<table><thead><tr><th>Instruction</th>{heads}</tr></thead><tbody>{''.join(rows)}</tbody></table>"
    return f'<div class="scrolls">{table}</div>'


def _cell(finding: Mapping[str, Any] | None, compaction: Mapping[str, Any]) -> str:
    if finding is None:
        return f"<td><small>{'not said yet' if compaction['summarySeen'] else 'no summary'}</small></td>"
    note = "<small>handed back</small>" if finding["handedBack"] else ""
    return f'<td class="{_TONES[finding["status"]]}">{finding["status"]}{note}</td>'
