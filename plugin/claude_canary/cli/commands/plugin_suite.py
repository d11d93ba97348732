"""`canary plugin-suite`."""

from __future__ import annotations

from argparse import Namespace

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser, whole_number
from claude_canary.plugins.testing import MAX_RUNS, run_plugin_suite
from claude_canary.report import Report


def configure(parser: Parser) -> None:
    add = parser.add_argument
    flags.add_plugin(parser, "the plugin's folder", required=True)
    add("--suite", type=flags.project_path, metavar="DIR", help="default: .canary/plugins/NAME")
    flags.add_release_matrix(parser)
    most = "refuse more (default: %(default)s)"
    add("--max-runs", type=whole_number(1, 10_000), default=MAX_RUNS, metavar="N", help=most)
    flags.add_concurrency(parser)
    flags.add_workspace(parser)
    flags.add_spending(parser)
    parser.runs(_suite, example="canary plugin-suite --plugin ./my-plugin --last 3", judges=True)


def _suite(args: Namespace) -> Report:
    return run_plugin_suite(
        flags.runner(args),
        args.plugin,
        flags.release_choice(args),
        suite_folder=args.suite,
        max_runs=args.max_runs,
        allow_incompatible=args.allow_incompatible,
        dry_run=args.dry_run,
    )
