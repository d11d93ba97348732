"""`canary versions`: the cache of Claude Code releases."""

from __future__ import annotations

import argparse

from claude_canary.cli.parsing import Parser, whole_number
from claude_canary.host.releases import managing, names
from claude_canary.report import Report
from claude_canary.system.terminal import progress

_VERSION_HELP = "x.y.z, latest or stable"


def configure(parser: Parser) -> None:
    install = parser.subcommand(
        "install", "Download and verify releases, apart from your own `claude`"
    )
    install.add_argument("versions", nargs="+", metavar="VERSION", help=_VERSION_HELP)
    install.runs(_install, example="canary versions install 2.1.179 latest")

    listing = parser.subcommand("list", "Show the releases at hand, and how each was verified")
    listing.add_argument(
        "--published", action="store_true", help="list every release that can be installed instead"
    )
    listing.runs(_list, example="canary versions list")

    path = parser.subcommand("path", "Print the path of an installed release's executable")
    path.add_argument("version", metavar="VERSION", help=_VERSION_HELP)
    path.runs(_path, example="canary versions path 2.1.179")

    prune = parser.subcommand(
        "prune", "Remove cached releases, and what interrupted downloads left"
    )
    prune.add_argument("versions", nargs="*", metavar="VERSION", help="remove just these releases")
    keep_help = f"keep the N newest releases and remove the rest (default: {managing.USUALLY_KEPT})"
    prune.add_argument("--keep", type=whole_number(0, 10_000), metavar="N", help=keep_help)
    prune.add_argument("--dry-run", action="store_true", help="show what would be removed")
    prune.runs(_prune, example="canary versions prune --keep 5")

    for command, default in (
        (install, "this machine's"),
        (path, "this machine's"),
        (listing, "all"),
        (prune, "all"),
    ):
        platform_help = f"one of {', '.join(names.PLATFORMS)} (default: {default})"
        command.add_argument(
            "--platform", choices=names.PLATFORMS, metavar="PLATFORM", help=platform_help
        )


def _install(args: argparse.Namespace) -> Report:
    return managing.install(args.versions, args.platform, progress)


def _list(args: argparse.Namespace) -> Report:
    if args.published:
        return managing.list_published()
    return managing.list_at_hand(args.platform)


def _path(args: argparse.Namespace) -> Report:
    return managing.locate(args.version, args.platform)


def _prune(args: argparse.Namespace) -> Report:
    return managing.prune(args.versions, args.keep, args.platform, progress, dry_run=args.dry_run)
