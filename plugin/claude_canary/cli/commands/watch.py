"""`canary watch`."""

from __future__ import annotations

from argparse import Namespace

from claude_canary.bisect import watching
from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.report import Report
from claude_canary.suites import selection
from claude_canary.suites.suite_file import DEFAULT_PATH, load_suite


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "--suite", type=flags.project_path, default=DEFAULT_PATH.as_posix(), metavar="FILE", help="default: %(default)s"
    )
    state = "where it remembers what it has tested (default: %(default)s)"
    add("--state", type=flags.project_path, default=".canary/watch-state.json", metavar="FILE", help=state)
    flags.add_from(parser, "while no release is known to be good, test this one first", old_spelling="--good")
    action = parser.add_mutually_exclusive_group()
    check = "say what is new and what would run; fetch, run and store nothing"
    action.add_argument("--dry-run", "--check-only", action="store_true", help=check)
    action.add_argument("--accept", action="store_true", help="accept the failures that are open, and run nothing")
    flags.add_tag(parser)
    flags.add_shard(parser)
    flags.add_concurrency(parser)
    flags.add_platform(parser)
    flags.add_workspace(parser)
    flags.add_budget(parser)
    parser.runs(_watch, example="canary watch --suite .canary/release.suite.yml --from 2.1.200", judges=True)


def _watch(args: Namespace) -> Report:
    runner = flags.runner(args)
    if args.accept:
        return watching.accept_failures(runner, args.state)
    suite = load_suite(args.suite)
    filters = selection.filters(suite, tag=args.tag, shard=args.shard or None)
    return watching.watch_suite(runner, suite, filters, args.state, good=args.from_release, dry_run=args.dry_run)
