"""`canary suite` and `canary suite combine`."""

from __future__ import annotations

from argparse import BooleanOptionalAction, Namespace
from pathlib import Path

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser, whole_number
from claude_canary.report import Report
from claude_canary.suites import running, selection, suite_file

_OVERRIDES = ("max_runs", "fail_fast", "reuse_results")


def configure(parser: Parser) -> None:
    add = parser.add_argument
    default = suite_file.DEFAULT_PATH.as_posix()
    add("suite", nargs="?", type=flags.project_path, default=default, help="default: %(default)s")
    add(
        "--list",
        action="store_true",
        help="show what is selected and what is skipped, and run nothing",
    )
    flags.add_tag(parser)
    changes = parser.add_mutually_exclusive_group()
    changes.add_argument(
        "--since", metavar="REF", help="only those that the changes since this commit affect"
    )
    parted = "likewise for these paths, parted by commas, spaces or line ends"
    changes.add_argument("--changed", action="append", default=[], metavar="PATHS", help=parted)
    flags.add_shard(parser)
    add(
        "--max-runs",
        type=whole_number(1, suite_file.MAX_RUNS),
        metavar="N",
        help="refuse to start if there are more",
    )
    add("--fail-fast", action=BooleanOptionalAction, help="start no more once one has not passed")
    add("--reuse-results", action=BooleanOptionalAction, help="skip what passed on the same inputs")
    flags.add_concurrency(parser)
    flags.add_claude(parser)
    flags.add_workspace(parser)
    flags.add_spending(parser)
    parser.runs(
        _suite,
        example="canary suite .canary/release.suite.yml --since origin/main --shard 1/2",
        judges=True,
    )

    combine = parser.subcommand(
        "combine", "Join the results of all of a suite's shards into one verdict"
    )
    combine.add_argument(
        "results", nargs="+", type=Path, metavar="RESULT", help="each shard's JSON"
    )
    combine.add_argument("--output", type=Path, metavar="FILE", help="write the joined JSON here")
    combine.runs(_combine, example="canary suite combine shard-1.json shard-2.json", judges=True)


def _suite(args: Namespace) -> Report:
    given = {name: getattr(args, name) for name in _OVERRIDES if getattr(args, name) is not None}
    suite = suite_file.load_suite(args.suite)._replace(**given)
    changed = selection.listed_paths("\n".join(args.changed))
    filters = selection.filters(
        suite,
        tag=args.tag,
        changed=changed,
        since=args.since,
        shard=args.shard,
        at=args.ref,
        dirty=args.dirty,
    )
    if args.list:
        return selection.list_report(suite, filters)
    return running.run_suite(flags.runner(args), suite, filters, dry_run=args.dry_run)


def _combine(args: Namespace) -> Report:
    from claude_canary.suites.combining import combine

    return combine(args.results, args.output)
