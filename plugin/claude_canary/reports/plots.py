"""Pass rate, tokens and duration over time, as inline SVG."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from claude_canary.reports.history import Figures, Period
from claude_canary.reports.json_fields import moment

STYLE = """
.plots { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fit, minmax(18rem, 1fr)); }
figure { margin: 0; } figcaption { font-weight: 600; }
.live, .other { color: var(--line); } .scripted { color: #c26a00; } .other { color: var(--faint); }
.plots polyline { stroke: currentColor; } .plots circle { fill: currentColor; }
.scripted polyline { stroke-dasharray: 2 5; }
"""

_LEFT = 74
_RIGHT = 322
_TOP = 12
_BOTTOM = 142


class _Plot(NamedTuple):
    title: str
    value: Callable[[Figures], float | None]
    form: str
    top: float | None = None
    unit: int = 1


_PLOTS = (
    _Plot("Pass rate", lambda figures: figures.pass_rate, "{:.1%}", top=1),
    _Plot("Tokens a run, median", lambda figures: figures.total_tokens.median, "{:,.0f}"),
    _Plot("Duration, median", lambda figures: figures.duration_ms.median, "{:,.1f} s", unit=1000),
)


def render(periods: Sequence[Period]) -> str:
    models = sorted({_series(period) for period in periods})
    names = {"live": "live model", "scripted": "scripted model (dotted)", "other": "no model"}
    legend = " ".join(f'<span class="{model}">● {names[model]}</span>' for model in models)
    figures = "".join(
        f"<figure><figcaption>{plot.title}</figcaption>{_svg(plot, periods)}</figure>"
        for plot in _PLOTS
    )
    note = "Times are UTC. Runs that could not be measured are left out."
    return f'<p>{legend}. {note}</p><div class="plots">{figures}</div>'


def _series(period: Period) -> str:
    return period.model or "other"


def _svg(plot: _Plot, periods: Sequence[Period]) -> str:
    points = [
        (period, value) for period in periods if (value := plot.value(period.figures)) is not None
    ]
    if not points:
        return "<p>Not reported.</p>"
    top = plot.top or max(value for _, value in points) or 1
    first, last = (moment(period.start) for period in (periods[0], periods[-1]))
    parts = list(_axes(plot, top, periods[0].title, periods[-1].title))
    for model in sorted({_series(period) for period, _ in points}):
        line = []
        dots = []
        for period, value in points:
            if _series(period) == model:
                across = 0.5
                if last > first:
                    across = (moment(period.start) - first) / (last - first)
                x = _LEFT + across * (_RIGHT - _LEFT)
                y = _BOTTOM - value / top * (_BOTTOM - _TOP)
                tip = f"{period.title}: {plot.form.format(value / plot.unit)}; runs: {period.figures.runs:,}"
                line.append(f"{x:.1f},{y:.1f}")
                dots.append(
                    f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3"><title>{tip}</title></circle>'
                )
        parts.append(f'<g class="{model}"><polyline points="{" ".join(line)}"/>{"".join(dots)}</g>')
    return f'<svg viewBox="0 0 330 165" role="img" aria-label="{plot.title} over time">{"".join(parts)}</svg>'


def _axes(plot: _Plot, top: float, first: str, last: str) -> Iterator[str]:
    for share in (0, 0.5, 1):
        y = _BOTTOM - share * (_BOTTOM - _TOP)
        label = plot.form.format(share * top / plot.unit).replace(".0%", "%")
        yield f'<line x1="{_LEFT}" x2="{_RIGHT}" y1="{y}" y2="{y}"/>'
        yield f'<text x="{_LEFT - 6}" y="{y + 4}" text-anchor="end">{label}</text>'
    yield f'<text x="{_LEFT if len(first) <= 10 else 0}" y="161">{first}</text>'
    if last != first:
        yield f'<text x="{_RIGHT}" y="161" text-anchor="end">{last}</text>'
