"""Results as one HTML page: each failure with its evidence, then the matrix and the plots."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from html import escape

from claude_canary.report import Report, Result
from claude_canary.reports import history, matrix, plots, wording
from claude_canary.reports.page import page
from claude_canary.system.terminal import printable

_UNFOLDED = 12
_TONES = {"pass": "good", "fail": "bad", "error": "fair"}
_STYLE = """
a { color: inherit; } h1, summary, dt { overflow-wrap: anywhere; }
/* A wide matrix starts scrolled to its newest release, with the names kept in view. */
.scrolls { direction: rtl; max-height: 80vh; overflow: auto; } table { direction: ltr; }
th { background: var(--paper); position: sticky; } thead th { top: 0; z-index: 1; }
@media (min-width: 40rem) { th:first-child { left: 0; } thead th:first-child { z-index: 2; } }
td { white-space: nowrap; }
details { border: 1px solid var(--rule); border-radius: 6px; margin: .5rem 0; padding: .4rem .7rem;
  content-visibility: auto; contain-intrinsic-size: auto 2rem; }
summary { cursor: pointer; } summary small { display: inline; margin-inline-start: .5rem; }
details > div { scroll-margin-top: 4rem; }
b { border-radius: 4px; color: var(--ink); padding: .1rem .4rem; }
dt { font-weight: 600; margin-top: .7rem; } dd { margin: 0; }
pre { border-inline-start: 3px solid var(--rule); font-size: 13px; margin: .3rem 0; max-height: 24rem; overflow: auto;
  overflow-wrap: anywhere; padding-inline-start: .7rem; white-space: pre-wrap; }
"""


def render(report: Report, title: str) -> str:
    results = wording.judged(report)
    bad = [result for result in reversed(results) if result.verdict != "pass"]
    anchors = {id(result): f"failure-{number}" for number, result in enumerate(bad, 1)}
    parts = [f"<p>{_label(report.verdict)} {wording.tally(results)}.</p>"]
    if report.summary:
        parts.append(_block("\n".join(report.summary)))
    if any(result.model == "scripted" for result in results):
        parts.append(
            "<p>A scripted run tests Claude Code and its setup, never the model's judgement.</p>"
        )
    if bad:
        parts += ["<h2>What did not pass, newest first</h2>", *_failures(bad, anchors)]
    if on_a_release := [result for result in results if result.release]:
        parts += ["<h2>By scenario and release</h2>", *_matrix(on_a_release, anchors)]
    if on_none := [result for result in results if not result.release]:
        parts += ["<h2>Not tied to a release</h2>", *_matrix(on_none, anchors)]
    if periods := history.periods(history.runs_among(results)):
        parts += ["<h2>Over time</h2>", plots.render(periods)]
    return page(printable(title), "\n".join(parts), _STYLE + plots.STYLE)


def _failures(bad: Sequence[Result], anchors: Mapping[int, str]) -> Iterator[str]:
    """A long list is folded, so that the matrix stays within reach."""
    entries = [_failure(result, anchors[id(result)]) for result in bad]
    yield from entries[:_UNFOLDED]
    if earlier := entries[_UNFOLDED:]:
        yield f"<details><summary>{len(earlier):,} earlier</summary>"
        yield from earlier
        yield "</details>"


def _matrix(results: Sequence[Result], anchors: Mapping[int, str]) -> Iterator[str]:
    grid = matrix.of(results)
    columns = grid.releases[-matrix.MOST_COLUMNS :]
    if len(columns) < len(grid.releases):
        yield f"<p>The newest {len(columns)} of {len(grid.releases):,} releases. Failures on the rest are above.</p>"
    titles = "".join(f'<th scope="col">{_text(release or "Verdict")}</th>' for release in columns)
    subject = "Scenario" if any(columns) else "Result"
    yield f'<div class="scrolls"><table><thead><tr><th scope="col">{subject}</th>{titles}</tr></thead><tbody>'
    for row, cells in grid.rows.items():
        name = f'<th scope="row">{_text(row.title)}<small>{row.model or ""}</small></th>'
        yield f"<tr>{name}{''.join(_cell(cells.get(release), anchors) for release in columns)}</tr>"
    yield "</tbody></table></div>"


def _cell(cell: matrix.Cell | None, anchors: Mapping[int, str]) -> str:
    if cell is None:
        return "<td></td>"
    verdict = cell.verdict
    content: str = verdict
    if verdict != "pass":
        latest = next(result for result in reversed(cell.results) if result.verdict == verdict)
        content = f'<a href="#{anchors[id(latest)]}">{verdict}</a>'
    if len(cell.results) > 1:
        content += f"<small>{cell.share}</small>"
    if verdict != "pass" and cell.results[-1].passed:
        content += "<small>the latest passed</small>"
    return f'<td class="{_TONES[verdict]}">{content}</td>'


def _failure(result: Result, anchor: str) -> str:
    """A browser opens a <details> when a link leads inside it, so the anchor is on its content."""
    time = result.created_at[:19].replace("T", " ")
    about = "; ".join(filter(None, [result.file, wording.usage(result)]))
    entries = []
    for check in wording.problems(result):
        sides = ""
        if check.expected or check.actual:
            sides = wording.explained(check).removeprefix(check.id + "\n")
        entries.append(f"<dt>{_text(check.id)}</dt><dd>{_block(sides)}</dd>")
    entries += (
        f"<dt>Evidence: {_text(name)}</dt><dd>{_block(text)}</dd>"
        for name, text in result.evidence.items()
    )
    return (
        f"<details><summary>{_label(result.verdict)} {_text(wording.heading(result))}<small>{time}</small></summary>"
        f'<div id="{anchor}"><p>{_text(about)}</p><dl>{"".join(entries)}</dl></div></details>'
    )


def _label(verdict: str) -> str:
    return f'<b class="{_TONES[verdict]}">{verdict}</b>'


def _block(text: str) -> str:
    if not text:
        return ""
    return f"<pre>{_text(text)}</pre>"


def _text(text: str) -> str:
    return escape(printable(text))
