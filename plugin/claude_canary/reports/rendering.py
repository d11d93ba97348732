"""The formats of a report by name, and rendering stored results in one of them."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.reports import (
    history,
    junit,
    markdown,
    outputs,
    results_page,
    sarif,
    stored,
    text,
    wording,
)
from claude_canary.system import files

TITLE = "Canary results"


class FileFormat(NamedTuple):
    file_name: str
    kind: outputs.Kind


FILE_FORMATS = {
    "html": FileFormat("index.html", outputs.PAGE),
    "markdown": FileFormat("report.md", outputs.MARKDOWN),
    "junit": FileFormat("junit.xml", outputs.JUNIT),
    "sarif": FileFormat("canary.sarif", outputs.SARIF),
}
_BY_ENDING = {".md": "markdown", ".xml": "junit", ".sarif": "sarif"}


class Rendered(NamedTuple):
    report: Report  # of what was done
    content: str | None = None  # unless it went to a file


def render(report: Report, form: str, title: str = TITLE) -> str:
    if form == "text":
        return text.render(report)
    if form == "json":
        return json.dumps(report.to_json(), indent=2)
    if form == "html":
        return results_page.render(report, title)
    if form == "markdown":
        return markdown.render(report, title, markdown.SUMMARY_LIMIT)
    if form == "junit":
        return junit.render(report)
    if form == "sarif":
        return sarif.render(report)
    raise CanaryError(
        "USAGE", f'unknown format "{form}"', hint=f"there are text, json, {', '.join(FILE_FORMATS)}"
    )


def render_stored(
    paths: Sequence[Path],
    form: str | None,
    output: Path | None,
    title: str,
    progress: Callable[[str], None],
) -> Rendered:
    """With no `output`, HTML goes beside the results, and the other formats are given back."""
    paths = paths or [stored.default_folder()]
    if form is None:
        form = _BY_ENDING.get((output or Path()).suffix.lower(), "html")
    found = stored.require_reports(paths, progress)
    whole = history.merged(found)
    content = render(whole, form, title)
    results = wording.judged(whole)
    data = {
        "format": form,
        "total": len(results),
        "outcome": whole.verdict,
        "unreadable": found.unreadable,
    }
    if output is None and form != "html":
        return Rendered(Report("report", "pass", data={**data, "content": content}), content)

    target = _target(output or _beside(paths[0]), form)
    outputs.check_replaceable(target, FILE_FORMATS[form].kind)
    files.write_text(target, content)
    summary = [f"{wording.tally(results)}.", f"Wrote {target}"]
    return Rendered(Report("report", "pass", summary, data={**data, "output": str(target)}))


def _beside(results: Path) -> Path:
    if results.is_dir():
        return results / "html"
    return results.parent / "html"


def _target(output: Path, form: str) -> Path:
    """claude-code-canary takes any --output for the page's folder."""
    names_a_file = bool(output.suffix)
    if form == "html":
        names_a_file = output.suffix.lower() in (".html", ".htm")
    if output.is_file() or (names_a_file and not output.is_dir()):
        return output
    return output / FILE_FORMATS[form].file_name
