"""`canary trend`."""

from __future__ import annotations

from argparse import Namespace

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.report import Report
from claude_canary.reports.stored import require_reports
from claude_canary.reports.trend import trend
from claude_canary.system.terminal import progress


def configure(parser: Parser) -> None:
    flags.add_stored_results(parser)
    parser.runs(_trend, example="canary trend .canary/results")


def _trend(args: Namespace) -> Report:
    return trend(require_reports(args.results, progress))
