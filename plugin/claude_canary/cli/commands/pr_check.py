"""`canary pr-check`."""

from __future__ import annotations

from argparse import Namespace

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.compare.commits import check_change
from claude_canary.report import Report
from claude_canary.scenarios.loading import load_scenario


def configure(parser: Parser) -> None:
    flags.add_scenario(parser)
    base = "the branch that the change is for (default: %(default)s)"
    parser.add_argument("--base", default="origin/main", metavar="REF", help=base)
    parser.add_argument(
        "--head", default="HEAD", metavar="REF", help="the change (default: %(default)s)"
    )
    flags.add_dirty(parser)
    flags.add_claude(parser)
    flags.add_runs_per_side(parser)
    flags.add_spending(parser)
    parser.runs(
        _pr_check, example="canary pr-check .canary/hook.canary.yml --base main", judges=True
    )


def _pr_check(args: Namespace) -> Report:
    scenario = load_scenario(args.scenario)
    return check_change(
        flags.runner(args), scenario, args.base, args.head, runs=args.runs, dry_run=args.dry_run
    )
