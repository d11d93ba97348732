"""`canary bisect`."""

from __future__ import annotations

from argparse import Namespace

from claude_canary.bisect import bisection, candidates
from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser, whole_number
from claude_canary.report import Report
from claude_canary.scenarios.loading import load_scenario


def configure(parser: Parser) -> None:
    flags.add_scenario(parser)
    flags.add_from(parser, "the older end, on which the scenario passes", old_spelling="--good")
    flags.add_to(parser, "the newer end, on which it fails", old_spelling="--bad")
    parser.add_argument(
        "--commands", nargs="+", metavar="EXE", help="search these executables, from good to bad"
    )
    parser.add_argument(
        "--scan", action="store_true", help="run the whole range, and show every flip"
    )
    errors = "count a crash, a hang or a server that does not connect as bad, and not as a release to skip"
    parser.add_argument("--errors-are-bad", action="store_true", help=errors)
    runs = "the most runs that vote on one release (default: 1 if scripted, 3 if live)"
    parser.add_argument("--runs", type=whole_number(1, 50), metavar="N", help=runs)
    flags.add_platform(parser)
    flags.add_workspace(parser)
    flags.add_spending(parser)
    parser.runs(
        _bisect,
        example="canary bisect .canary/hook.canary.yml --from 2.1.200 --to latest",
        judges=True,
    )


def _bisect(args: Namespace) -> Report:
    runner = flags.runner(args)
    return bisection.find_change(
        runner,
        load_scenario(args.scenario),
        candidates.chosen(runner, args.from_release, args.to_release, args.commands or ()),
        runs=args.runs,
        scan=args.scan,
        errors_are_bad=args.errors_are_bad,
        dry_run=args.dry_run,
    )
