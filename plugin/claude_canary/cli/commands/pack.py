"""`canary pack`."""

from __future__ import annotations

import argparse
from pathlib import Path

from claude_canary.cli.parsing import Parser
from claude_canary.report import Report
from claude_canary.sharing import packs


def configure(parser: Parser) -> None:
    inspect = parser.subcommand(
        "inspect", "Check a pack's hashes, and show what its scenarios would run"
    )
    install = parser.subcommand("install", "Copy a pack's listed files into a folder")
    for command in (inspect, install):
        command.add_argument(
            "pack", type=Path, metavar="DIR", help=f"the folder that holds {packs.MANIFEST}"
        )
        command.add_argument(
            "--allow-unsafe", action="store_true", help="accept a pack that declares capabilities"
        )
    install.add_argument(
        "--target", type=Path, required=True, metavar="DIR", help="where the files go"
    )
    install.add_argument("-f", "--force", action="store_true", help="replace files that exist")
    inspect.runs(_inspect, example="canary pack inspect ../hook-pack", judges=True)
    install.runs(
        _install, example="canary pack install ../hook-pack --target .canary/hooks", judges=True
    )


def _inspect(args: argparse.Namespace) -> Report:
    return packs.inspect(args.pack, args.allow_unsafe)


def _install(args: argparse.Namespace) -> Report:
    return packs.install(args.pack, args.target, args.allow_unsafe, args.force)
