"""`canary compare`."""

from __future__ import annotations

from argparse import Namespace

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.compare.releases import Program, compare_releases
from claude_canary.report import Report
from claude_canary.scenarios.loading import load_scenario


def configure(parser: Parser) -> None:
    flags.add_scenario(parser)
    baseline = parser.add_mutually_exclusive_group(required=True)
    flags.add_from(baseline, "the baseline release")
    baseline.add_argument("--baseline", metavar="PATH", help="the baseline executable")
    candidate = parser.add_mutually_exclusive_group()
    flags.add_to(candidate, "the candidate release (default with --from: latest)")
    candidate.add_argument("--candidate", metavar="PATH", help="the candidate executable")
    parser.add_argument(
        "--requests", action="store_true", help="show how they differ in what the model is shown"
    )
    flags.add_platform(parser)
    flags.add_workspace(parser)
    flags.add_runs_per_side(parser)
    flags.add_spending(parser)
    parser.runs(
        _compare, example="canary compare --from 2.1.179 --to latest --requests", judges=True
    )


def _compare(args: Namespace) -> Report:
    return compare_releases(
        flags.runner(args),
        load_scenario(args.scenario),
        Program(args.from_release, args.baseline),
        Program(args.to_release, args.candidate),
        runs=args.runs,
        requests=args.requests,
        dry_run=args.dry_run,
    )
