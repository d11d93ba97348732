"""`canary report` and `canary trend`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from claude_canary.cli.parsing import Parser
from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.system import files

if TYPE_CHECKING:
    from claude_canary.reports.stored import Found

_FILE_NAMES = {"html": "index.html", "markdown": "report.md", "junit": "junit.xml", "sarif": "canary.sarif"}
_ENDINGS = {".md": "markdown", ".xml": "junit", ".sarif": "sarif"}
_RESULTS = Path(".canary", "results")


def report(parser: Parser) -> None:
    _add_results(parser)
    parser.add_argument("--format", choices=list(_FILE_NAMES), help="default: by the ending of --output, else html")
    where = "a file, or a folder to put it in (default: html/ beside the results for HTML, and stdout for the rest)"
    parser.add_argument("-o", "--output", type=Path, metavar="PATH", help=where)
    parser.add_argument("--title", default="Canary results", help="the heading of HTML and Markdown")
    parser.runs(_report, example='canary report --format markdown >> "$GITHUB_STEP_SUMMARY"')


def trend(parser: Parser) -> None:
    _add_results(parser)
    parser.runs(_trend, example="canary trend .canary/results")


def _add_results(parser: Parser) -> None:
    described = f"folders of results, or result files (default: {_RESULTS.as_posix()})"
    parser.add_argument("results", nargs="*", type=Path, metavar="PATH", help=described)


def _report(args: argparse.Namespace) -> Report | None:
    from claude_canary.reports import history, wording

    paths = args.results or [_default_folder()]
    form = args.format or _ENDINGS.get(args.output.suffix.lower() if args.output else "", "html")
    found = _find(paths)
    whole = history.merged(found)
    content = _rendered(whole, form, args.title)
    results = wording.judged(whole)
    data = {"format": form, "total": len(results), "outcome": whole.verdict, "unreadable": found.unreadable}
    if args.output is None and form != "html":
        if args.json:
            return Report("report", "pass", data={**data, "content": content})
        sys.stdout.write(content)
        return None
    target = _target(args.output or (paths[0] if paths[0].is_dir() else paths[0].parent) / "html", form)
    if target.exists() and any(map(target.samefile, paths)):
        raise CanaryError("USAGE", f"{target} is one of the results", hint="choose another --output")
    files.write_text(target, content)
    summary = [f"{wording.tally(results)}.", f"Wrote {target}"]
    return Report("report", "pass", summary, data={**data, "output": str(target)})


def _trend(args: argparse.Namespace) -> Report:
    from claude_canary.reports import trend

    return trend.trend(_find(args.results or [_default_folder()]))


def _default_folder() -> Path:
    from claude_canary.system import git

    folder = _RESULTS if _RESULTS.is_dir() else (git.root(Path.cwd()) or Path()) / _RESULTS
    if not folder.is_dir():
        raise CanaryError("NO_RESULTS", f"{folder} does not exist yet", hint="run a scenario first", unmeasured=True)
    return folder


def _find(paths: list[Path]) -> Found:
    from claude_canary.reports.stored import find_reports
    from claude_canary.system.terminal import progress

    found = find_reports(paths)
    for problem in found.unreadable:
        progress(f"warning: left out {problem}")
    if not found.reports:
        message = f"there are no results in {', '.join(map(str, paths))}"
        raise CanaryError("NO_RESULTS", message, hint="run a scenario first", unmeasured=True)
    return found


def _rendered(whole: Report, form: str, title: str) -> str:
    from claude_canary.reports import junit, markdown, results_page, sarif

    if form == "html":
        return results_page.render(whole, title)
    if form == "markdown":
        return markdown.render(whole, title, markdown.SUMMARY_LIMIT)
    return junit.render(whole) if form == "junit" else sarif.render(whole)


def _target(output: Path, form: str) -> Path:
    """claude-code-canary takes any --output for the page's folder."""
    names_file = output.suffix.lower() in (".html", ".htm") if form == "html" else bool(output.suffix)
    return output if output.is_file() or (names_file and not output.is_dir()) else output / _FILE_NAMES[form]
