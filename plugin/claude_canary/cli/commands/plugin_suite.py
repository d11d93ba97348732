"""`canary plugin-suite`."""

from __future__ import annotations

from argparse import Namespace

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser, whole_number
from claude_canary.plugins.testing import MAX_RUNS, run_plugin_suite
from claude_canary.report import Report
from claude_canary.trials.shards import parse_shard


def configure(parser: Parser) -> None:
    add = parser.add_argument
    flags.add_plugin(parser, "the folder of a plugin, or of a marketplace", required=True)
    saved = "default: .canary/plugins/NAME if it is there, else one generated for this run"
    add("--suite", type=flags.project_path, metavar="DIR", help=saved)
    flags.add_release_matrix(parser)
    most = "refuse more for one plugin (default: %(default)s)"
    add("--max-runs", type=whole_number(1, 10_000), default=MAX_RUNS, metavar="N", help=most)
    flags.add_shard(parser)
    flags.add_concurrency(parser)
    flags.add_plugin_source(parser)
    flags.add_spending(parser)
    parser.runs(_suite, example="canary plugin-suite --plugin ./my-plugin --last 3", judges=True)


def _suite(args: Namespace) -> Report:
    return run_plugin_suite(
        flags.runner(args),
        args.plugin,
        flags.release_choice(args),
        suite_folder=args.suite,
        shard=parse_shard(args.shard),
        max_runs=args.max_runs,
        allow_incompatible=args.allow_incompatible,
        dry_run=args.dry_run,
    )
