"""`canary repro`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.report import Report


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "result",
        type=flags.project_path,
        help="a result file that holds a failed run, or latest for the newest such",
    )
    add(
        "--scenario",
        type=flags.project_path,
        metavar="FILE",
        help="default: the one that the result names",
    )
    flags.add_plugin(parser, "the plugin of a plugin-suite or plugin-matrix run")
    add("-o", "--output", type=Path, metavar="DIR", help="default: .canary/repro/NAME-COMMIT")
    add("-f", "--force", action="store_true", help="replace the bundle that is there")
    parser.runs(_bundle, example="canary repro latest --output ../bundle")

    run = parser.subcommand("run", "Run a bundle, as its launchers do")
    run.add_argument("bundle", type=flags.project_path, metavar="DIR", help="the bundle's folder")
    flags.add_claude(run, default="the release that failed")
    flags.add_spending(run)
    run.runs(_run, example="canary repro run ../bundle", judges=True)


def _bundle(args: Namespace) -> Report:
    from claude_canary.sharing.bundles.bundling import bundle

    return bundle(args.result, args.scenario, args.plugin, args.output, args.force)


def _run(args: Namespace) -> Report:
    from claude_canary.sharing.bundles.running import reproduce

    return reproduce(flags.runner(args), args.bundle, dry_run=args.dry_run)
