"""`canary plugin-matrix`."""

from __future__ import annotations

from argparse import Namespace

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.plugins.testing import run_plugin_scenario
from claude_canary.report import Report
from claude_canary.scenarios.loading import load_scenario


def configure(parser: Parser) -> None:
    flags.add_scenario(parser, default=".canary/plugin-smoke.canary.yml")
    flags.add_plugin(parser, "the plugin's folder", required=True)
    flags.add_release_matrix(parser)
    flags.add_concurrency(parser)
    flags.add_plugin_source(parser)
    flags.add_spending(parser)
    example = "canary plugin-matrix .canary/plugins/my-plugin/load.canary.yml --plugin ./my-plugin --last 5"
    parser.runs(_matrix, example=example, judges=True)


def _matrix(args: Namespace) -> Report:
    return run_plugin_scenario(
        flags.runner(args),
        args.plugin,
        load_scenario(args.scenario),
        flags.release_choice(args),
        allow_incompatible=args.allow_incompatible,
        dry_run=args.dry_run,
    )
