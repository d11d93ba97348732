"""`canary team-compare`."""

from __future__ import annotations

from argparse import Namespace

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.report import Report
from claude_canary.teams.comparison import compare_teams


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "baseline",
        type=flags.project_path,
        metavar="BASELINE.json",
        help="the stored team run that was good",
    )
    add(
        "candidate",
        type=flags.project_path,
        metavar="CANDIDATE.json",
        help="the stored team run to judge",
    )
    parser.runs(_compare, example="canary team-compare before.json after.json", judges=True)


def _compare(args: Namespace) -> Report:
    return compare_teams(args.baseline, args.candidate)
