"""`canary report`."""

from __future__ import annotations

import sys
from argparse import Namespace
from pathlib import Path

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.report import Report
from claude_canary.reports import rendering
from claude_canary.system.terminal import progress


def configure(parser: Parser) -> None:
    add = parser.add_argument
    flags.add_stored_results(parser)
    add(
        "--format",
        choices=list(rendering.FILE_FORMATS),
        help="default: by the ending of --output, else html",
    )
    where = "a file, or a folder to put it in (default: html/ beside the results for HTML, and stdout for the rest)"
    add("-o", "--output", type=Path, metavar="PATH", help=where)
    add("--title", default=rendering.TITLE, help="the heading of HTML and Markdown")
    parser.runs(_report, example='canary report --format markdown >> "$GITHUB_STEP_SUMMARY"')


def _report(args: Namespace) -> Report | None:
    rendered = rendering.render_stored(args.results, args.format, args.output, args.title, progress)
    if rendered.content is not None and not args.json:
        sys.stdout.write(rendered.content)
        return None
    return rendered.report
