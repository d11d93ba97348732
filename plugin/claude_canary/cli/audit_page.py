"""A context audit as a page: its size over time, and what became of each tracked thing."""

from __future__ import annotations

import math
from collections.abc import Sequence
from html import escape

from claude_canary.context.audit import Audit, Audited, Size
from claude_canary.context.fates import Fate
from claude_canary.context.ledger import DETAIL, Tracked
from claude_canary.context.status import circumstances
from claude_canary.reports.page import page

_WIDTH = 960
_HEIGHT = 260
_LEFT = 56
_TOP = 24
_FLOOR = _HEIGHT - 28
_LEGEND = (
    "Kept: present word for word. Reworded: its key words stand together in the summary. "
    "Lost: neither, and then Canary either handed it back or it is missing from the next request. "
    "Present is all that this shows; it does not show what Claude did with an instruction."
)


def render(path: str, audit: Audit, sizes: Sequence[Size]) -> str:
    instructions = [each for each in audit.tracked if each.kind != DETAIL]
    details = [each for each in audit.tracked if each.kind == DETAIL]
    body = [
        f'<p dir="auto">{escape(path)}</p>',
        "<h2>Context size over time</h2>",
        _plot(sizes),
        "<h2>Instructions by compaction</h2>",
        f"<p>{_LEGEND}</p>",
        _grid("Instruction", instructions, audit.compactions),
    ]
    if details and audit.compactions:
        body += ["<h2>Exact details</h2>", _grid("Detail", details, audit.compactions)]
    return page("What each compaction kept", "\n".join(body))


def _plot(sizes: Sequence[Size]) -> str:
    if not sizes:
        return "<p>The transcript records no sizes.</p>"
    largest = max(size.tokens for size in sizes)
    step = int(10 ** (len(str(largest)) - 1))
    if largest < 3 * step:
        step = max(1, step // 2)
    top = math.ceil(largest / step) * step

    def x(reply: float) -> float:
        return round(_LEFT + (_WIDTH - _LEFT - 12) * (reply + 0.5) / len(sizes), 1)

    def y(tokens: int) -> float:
        return round(_FLOOR - (_FLOOR - _TOP) * tokens / top, 1)

    shapes = []
    for tokens in range(0, top + 1, step):
        shapes.append(f'<line x1="{_LEFT}" x2="{_WIDTH}" y1="{y(tokens)}" y2="{y(tokens)}"/>')
        shapes.append(_label(_LEFT - 6, y(tokens) + 4, f"{tokens / 1000:g}k", "end"))
    for reply, (before, after) in enumerate(zip(sizes, sizes[1:])):
        if after.compactions != before.compactions:
            at = x(reply + 0.5)
            shapes.append(f'<line class="mark" x1="{at}" x2="{at}" y1="{_TOP}" y2="{_FLOOR}"/>')
            shapes.append(_label(at, _TOP - 8, str(after.compactions)))
    points = [f"{x(reply)},{y(size.tokens)}" for reply, size in enumerate(sizes)]
    shapes.append(f'<polyline points="{points[0]} {" ".join(points)}"/>')
    caption = f"Tokens at each of {len(sizes):,} replies; dashed lines are compactions"
    shapes.append(_label(_WIDTH / 2, _HEIGHT - 6, caption))
    opening = f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{caption}">'
    return f"{opening}{''.join(shapes)}</svg>"


def _label(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{text}</text>'


def _grid(title: str, tracked: Sequence[Tracked], compactions: Sequence[Audited]) -> str:
    if not compactions:
        return "<p>This conversation has not been compacted.</p>"
    if not tracked:
        return "<p>Nothing in it looks meant to last.</p>"
    heads = [f"<th>{title}</th>"]
    rows = {each.text: [_row_head(each)] for each in tracked}
    for compaction, fates in compactions:
        details = f"<small>{escape(circumstances(compaction))}</small>"
        heads.append(f"<th>Compaction {compaction.number}{details}</th>")
        cells = {fate.tracked.text: _cell(fate) for fate in fates or ()}
        blank = "no summary" if fates is None else "not in it"
        for text, row in rows.items():
            row.append(cells.get(text, f"<td><small>{blank}</small></td>"))
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows.values())
    table = f"<table><thead><tr>{''.join(heads)}</tr></thead><tbody>{body}</tbody></table>"
    return f'<div class="scrolls">{table}</div>'


def _row_head(tracked: Tracked) -> str:
    return f'<th dir="auto">{escape(tracked.text)}<small>{tracked.kind}</small></th>'


def _cell(fate: Fate) -> str:
    if fate.missing:
        return '<td class="bad">lost<small>missing</small></td>'
    tone = "good" if fate.status == "kept" else "fair"
    note = "<small>handed back</small>" if fate.handed_back else ""
    return f'<td class="{tone}">{fate.status}{note}</td>'
