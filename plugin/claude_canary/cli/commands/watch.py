"""`canary watch`."""

from __future__ import annotations

from argparse import Namespace

from claude_canary.bisect import watching
from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.suites import selection
from claude_canary.suites.suite_file import DEFAULT_PATH, load_suite

_STATE = ".canary/watch-state.json"
_SETUP_STATE = ".canary/watch-setup-state.json"


def configure(parser: Parser) -> None:
    subject = parser.add_mutually_exclusive_group()
    suite = "default: %(default)s"
    usual = DEFAULT_PATH.as_posix()
    subject.add_argument(
        "--suite", type=flags.project_path, default=usual, metavar="FILE", help=suite
    )
    setup = "watch your own hooks, rules and other setup as upgrade-check does, with no suite"
    subject.add_argument("--setup", action="store_true", help=setup)
    state = f"where it remembers what it has tested (default: {_STATE}, or {_SETUP_STATE})"
    parser.add_argument("--state", type=flags.project_path, metavar="FILE", help=state)
    flags.add_from(
        parser, "while no release is known to be good, test this one first", old_spelling="--good"
    )
    action = parser.add_mutually_exclusive_group()
    check = "say what is new and what would run; fetch, run and store nothing"
    action.add_argument("--dry-run", "--check-only", action="store_true", help=check)
    action.add_argument(
        "--accept", action="store_true", help="accept the failures that are open, and run nothing"
    )
    flags.add_tag(parser)
    flags.add_shard(parser)
    flags.add_concurrency(parser)
    flags.add_platform(parser)
    flags.add_workspace(parser)
    flags.add_budget(parser)
    parser.runs(
        _watch, example="canary watch --suite .canary/release.suite.yml --from 2.1.200", judges=True
    )


def _watch(args: Namespace) -> Report:
    runner = flags.runner(args)
    state = args.state or flags.project_path(_SETUP_STATE if args.setup else _STATE)
    if args.accept and (args.setup or not (args.tag or args.shard)):
        return watching.accept_failures(runner, state)
    if args.setup:
        from claude_canary.bisect.watch_setup import watch_setup

        if args.tag or args.shard or args.platform or runner.ref != "HEAD":
            message = "--setup checks the files as they are here, so it takes no --tag, --shard, --platform or --ref"
            raise CanaryError("USAGE", message)
        return watch_setup(runner, state, good=args.from_release, dry_run=args.dry_run)
    suite = load_suite(args.suite)
    filters = selection.filters(suite, tag=args.tag, shard=args.shard or None)
    if args.accept:
        paths = [member.path for member in selection.select(suite, filters).selected]
        return watching.accept_failures(runner, state, paths)
    return watching.watch_suite(
        runner, suite, filters, state, good=args.from_release, dry_run=args.dry_run
    )
