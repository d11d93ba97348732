"""`canary team-run`."""

from __future__ import annotations

from argparse import Namespace

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.report import Report
from claude_canary.teams.running import run_team
from claude_canary.teams.team_file import load_team


def configure(parser: Parser) -> None:
    default = ".canary/team.team.yml"
    parser.add_argument(
        "team", nargs="?", type=flags.project_path, default=default, help="default: %(default)s"
    )
    flags.add_claude(parser, default="the file's", old_spelling="--version")
    flags.add_workspace(parser)
    flags.add_spending(parser)
    parser.runs(
        _run, example="canary team-run .canary/review.team.yml --release latest", judges=True
    )


def _run(args: Namespace) -> Report:
    team = load_team(args.team)
    return run_team(flags.runner(args), team, dry_run=args.dry_run)
