"""`canary doctor`."""

from __future__ import annotations

from argparse import SUPPRESS, Namespace
from pathlib import Path

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.doctor.diagnosis import diagnose_with
from claude_canary.report import Report


def configure(parser: Parser) -> None:
    flags.add_claude(parser, default="claude")
    # Unlike the shared flag, this one takes several folders at once.
    meaning = "also examine this plugin or marketplace (default: the project, if it is a plugin)"
    for spelling, shown in (("--plugin", meaning), ("--plugin-dir", SUPPRESS)):
        parser.add_argument(
            spelling,
            dest="plugin",
            action="extend",
            nargs="+",
            type=Path,
            metavar="DIR",
            help=shown,
        )
    parser.runs(_doctor, example="canary doctor --plugin ./my-plugin", judges=True)


def _doctor(args: Namespace) -> Report:
    return diagnose_with(flags.runner(args), args.plugin or ())
