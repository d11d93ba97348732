"""The frame of a self-contained HTML page: no script, nothing fetched, light and dark."""

from __future__ import annotations

from html import escape

_STYLE = """
:root { color-scheme: light dark; --paper: #fff; --ink: #1c2128; --faint: #59636e; --rule: #d5dbe1; --line: #0b5cd5;
  --good: #d9f5df; --fair: #fff1bd; --bad: #ffdcd9; }
@media (prefers-color-scheme: dark) {
  :root { --paper: #12161c; --ink: #e4e9ee; --faint: #9aa4af; --rule: #353d47; --line: #6db1ff;
    --good: #16402a; --fair: #4a3d10; --bad: #5a2124; }
}
body { background: var(--paper); color: var(--ink); font: 15px/1.5 system-ui, sans-serif; margin: 2rem auto;
  max-width: 64rem; padding: 0 1rem; }
h1 { font-size: 1.5rem; } h2 { font-size: 1.15rem; margin-top: 2rem; }
p, small { color: var(--faint); overflow-wrap: anywhere; }
.scrolls { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; }
th, td { border: 1px solid var(--rule); padding: .35rem .6rem; text-align: center; }
tbody th { font-weight: normal; text-align: start; overflow-wrap: anywhere; min-width: 16rem; }
small { display: block; font-weight: normal; }
.good { background: var(--good); } .fair { background: var(--fair); } .bad { background: var(--bad); }
svg { width: 100%; } svg text { fill: var(--faint); font-size: 12px; }
svg line { stroke: var(--rule); } svg .mark { stroke: var(--faint); stroke-dasharray: 4 4; }
svg polyline { fill: none; stroke: var(--line); stroke-width: 2; stroke-linecap: round; stroke-linejoin: round; }
"""


def page(title: str, body: str, style: str = "") -> str:
    """`title` is text; `body` and `style` are markup that the caller has escaped."""
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">\n"""
        f"<title>{escape(title)}</title>\n<style>{_STYLE}{style}</style>\n<h1>{escape(title)}</h1>\n{body}\n</html>\n"
    )
