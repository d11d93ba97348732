"""`canary init`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from claude_canary.cli.parsing import Parser
from claude_canary.report import Report
from claude_canary.scenarios.scenario import DEFAULT_PATH
from claude_canary.scenarios.starting import write_starters


def configure(parser: Parser) -> None:
    parser.add_argument(
        "scenario", nargs="?", type=Path, default=DEFAULT_PATH, help="default: %(default)s"
    )
    parser.add_argument(
        "-f", "--force", action="store_true", help="replace the starters if they exist"
    )
    parser.runs(_init, example="canary init && canary run")


def _init(args: Namespace) -> Report:
    return write_starters(args.scenario, force=args.force)
