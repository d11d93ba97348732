"""`canary flake`."""

from __future__ import annotations

from argparse import Namespace

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser, whole_number
from claude_canary.report import Report
from claude_canary.scenarios.loading import load_scenario
from claude_canary.scenarios.scenario import DEFAULT_PATH
from claude_canary.suites import flake
from claude_canary.suites.suite_file import load_suite
from claude_canary.system.project import in_project


def configure(parser: Parser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument(
        "scenario", nargs="?", type=flags.project_path, help=f"default: {DEFAULT_PATH}"
    )
    what.add_argument(
        "--suite",
        type=flags.project_path,
        metavar="FILE",
        help="repeat each scenario of this suite",
    )
    parser.add_argument(
        "--runs", type=whole_number(2, 100), metavar="N", help="default: 10, or 5 with --suite"
    )
    flags.add_concurrency(parser)
    flags.add_claude(parser)
    flags.add_workspace(parser)
    flags.add_spending(parser)
    parser.runs(
        _flake,
        example="canary flake .canary/live.canary.yml --runs 20 --max-budget-usd 2",
        judges=True,
    )


def _flake(args: Namespace) -> Report:
    if args.suite:
        return flake.repeat_suite(
            flags.runner(args), load_suite(args.suite), args.runs or 5, dry_run=args.dry_run
        )
    scenario = load_scenario(args.scenario or in_project(DEFAULT_PATH))
    return flake.repeat_scenario(
        flags.runner(args), scenario, args.runs or 10, dry_run=args.dry_run
    )
