"""`canary upgrade-check`."""

from __future__ import annotations

import argparse
from pathlib import Path

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.report import Report

_INTERRUPTED = 130


def configure(parser: Parser) -> None:
    flags.add_from(parser, "the release to start from (default: yours, or the one before it)")
    flags.add_to(parser, "the release to compare it with (default: latest)")
    parser.add_argument(
        "--bisect",
        action="store_true",
        help="find the release that brought each difference",
    )
    parser.add_argument(
        "--save",
        nargs="?",
        type=flags.project_path,
        const=".canary/upgrade",
        metavar="DIR",
        help="keep the probes as scenarios that expect what --from does (default: %(const)s)",
    )
    parser.add_argument(
        "--html",
        nargs="?",
        type=Path,
        const="canary-upgrade.html",
        metavar="PAGE",
        help="also write a page with every detail (default: %(const)s)",
    )
    flags.add_plugins(parser, "also probe the plugin in DIR")
    flags.add_shard(parser)
    flags.add_concurrency(parser)
    flags.add_dry_run(parser)
    parser.runs(
        _check,
        example="canary upgrade-check --from 2.1.212 --to latest --bisect",
        judges=True,
    )


def _check(args: argparse.Namespace) -> Report:
    from claude_canary.cli.output import deliver
    from claude_canary.trials.shards import parse_shard
    from claude_canary.upgrade.check import Interrupted, upgrade_check

    try:
        return upgrade_check(
            flags.runner(args),
            args.from_release,
            args.to_release,
            plugins=args.plugins,
            bisect=args.bisect,
            save=args.save,
            shard=parse_shard(args.shard),
            html=args.html,
            dry_run=args.dry_run,
        )
    except Interrupted as interrupted:
        deliver(interrupted.report, args)
        raise SystemExit(_INTERRUPTED) from None
