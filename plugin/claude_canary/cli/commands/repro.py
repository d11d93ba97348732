"""`canary repro`."""

from __future__ import annotations

import argparse
from pathlib import Path

from claude_canary.cli.commands.scenario import dollars
from claude_canary.cli.parsing import Parser
from claude_canary.report import Report


def repro(parser: Parser) -> None:
    parser.add_argument("result", type=Path, help="a result file that holds a failed run")
    parser.add_argument("--scenario", type=Path, metavar="FILE", help="default: the one that the result names")
    parser.add_argument("--plugin", type=Path, metavar="DIR", help="the plugin of a plugin-suite or plugin-matrix run")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="default: .canary/repro/NAME-COMMIT")
    parser.add_argument("-f", "--force", action="store_true", help="replace the bundle that is there")
    parser.runs(_bundle, example="canary repro result.json --output ../bundle")

    run = parser.subcommand("run", "Run a bundle, as its launchers do")
    run.add_argument("bundle", type=Path, metavar="DIR", help="the bundle's folder")
    run.add_argument("-e", "--executable", metavar="PATH", help="default: the release that failed")
    run.add_argument("--max-budget-usd", type=dollars, metavar="USD", help="have Claude Code stop at this cost")
    run.add_argument("--dry-run", action="store_true", help="say what would run, and run nothing")
    run.runs(_run, example="canary repro run ../bundle", judges=True)


def _bundle(args: argparse.Namespace) -> Report:
    from claude_canary.sharing.bundles.bundling import bundle

    return bundle(args.result, args.scenario, args.plugin, args.output, args.force)


def _run(args: argparse.Namespace) -> Report:
    from claude_canary.sharing.bundles import running as reproduction
    from claude_canary.system.terminal import progress
    from claude_canary.trials.estimates import estimate

    if not args.dry_run:
        return reproduction.reproduce(args.bundle, args.executable, args.max_budget_usd, progress)
    scenario, recorded = reproduction.load(args.bundle, args.max_budget_usd)
    return estimate([scenario], None, [f"{scenario.name} on {args.executable or recorded.release or 'claude'}"])
