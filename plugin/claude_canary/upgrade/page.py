"""A check's findings as an HTML page, with the details that the terminal leaves out."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from html import escape

from claude_canary.probes.probe import Subject
from claude_canary.reports.page import page
from claude_canary.upgrade import reporting
from claude_canary.upgrade.differences import ReleaseDifference
from claude_canary.upgrade.findings import Findings

_STYLE = """
ul { padding: 0; list-style: none; }
li { margin: .5rem 0; padding: .5rem .8rem; border-radius: .3rem; overflow-wrap: anywhere;
  border: 1px solid var(--rule); }
li li { margin: .2rem 0; padding: 0 0 0 1rem; border: 0; }
summary { cursor: pointer; color: var(--faint); }
"""
_GRAVE = ("broken", "weaker", "lost")


def render(findings: Findings, has_setup: bool) -> str:
    parts = [f"<p>{escape(line)}</p>" for line in reporting.conclusion(findings, has_setup)]
    for category, heading in reporting.HEADINGS.items():
        items = []
        for index, entry in enumerate(findings.differences):
            if entry.category == category:
                items.append(_difference(findings, index))
        parts += _section(heading, items)
    parts += _section(reporting.UNCONFIRMED, map(_entry, findings.unconfirmed))
    for heading, notes in reporting.note_sections(findings).items():
        items = [f"<li>{_text(f'{one.name}: {reason}')}{_file(one)}</li>" for one, reason in notes]
        parts += _section(heading, items)
    parts += _section("Rewordings, additions and gains", map(_entry, findings.changes))
    parts.append("<p>The model was scripted, and the prompt cache is a simulation.</p>")
    title = f"Claude Code {findings.sides.old} to {findings.sides.new}, with this setup"
    return page(title, "\n".join(parts), _STYLE)


def _section(heading: str, items: Iterable[str]) -> Iterator[str]:
    if listed := "\n".join(items):
        yield f"<h2>{escape(heading)}</h2>\n<ul>\n{listed}\n</ul>"


def _difference(findings: Findings, index: int) -> str:
    entry = findings.differences[index]
    more = ""
    if index in findings.flips:
        more = f"<small>{escape(reporting.placed(findings.flips[index]))}</small>"
    if entry.category in _GRAVE:
        return _entry(entry, "bad", more)
    return _entry(entry, "fair", more)


def _entry(entry: ReleaseDifference, shade: str = "", more: str = "") -> str:
    if list(entry.details) != [entry.message]:
        lines = "".join(f"<li>{_text(line)}</li>" for line in entry.details)
        more += f"<details><summary>All that was seen</summary><ul>{lines}</ul></details>"
    return f'<li class="{shade}">{_text(entry.message)}{_file(entry.subject)}{more}</li>'


def _file(subject: Subject) -> str:
    if not subject.file:
        return ""
    return f"<small>{escape(subject.file)}</small>"


def _text(text: str) -> str:
    return re.sub("`([^`]+)`", r"<code>\1</code>", escape(text))
