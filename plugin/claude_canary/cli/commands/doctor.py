"""`canary doctor`."""

from __future__ import annotations

import argparse
from pathlib import Path

from claude_canary.cli.parsing import Parser
from claude_canary.report import Report


def doctor(parser: Parser) -> None:
    described = "the Claude Code to look at (default: %(default)s)"
    parser.add_argument("-e", "--executable", default="claude", metavar="PATH", help=described)
    described = "also examine the plugin in this folder (default: the project, if it is one)"
    parser.add_argument("--plugin", action="extend", nargs="+", type=Path, metavar="DIR", help=described)
    parser.runs(_doctor, example="canary doctor --plugin ./my-plugin", judges=True)


def _doctor(args: argparse.Namespace) -> Report:
    from claude_canary.doctor.diagnosis import diagnose

    return diagnose(Path.cwd(), args.executable, args.plugin or ())
