"""The Markdown page that some commands leave beside their stored JSON."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.reports import markdown
from claude_canary.system import files


def with_page(report: Report) -> Report:
    """For a report from `results.stored`. It names both files as claude-code-canary does."""
    stored, page, summary = report.data.get("artifactPath"), None, report.summary
    if stored:
        page = str(Path(stored).with_suffix(".md"))
        try:
            files.write_text(Path(page), markdown.render(report))
        except CanaryError as error:
            page, summary = None, [*summary, f"warning: {error}"]
    data = {**report.data, "jsonArtifactPath": stored, "markdownArtifactPath": page}
    return replace(report, summary=summary, data=data)
