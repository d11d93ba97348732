"""`canary plugin-init`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from claude_canary.cli.parsing import Parser
from claude_canary.plugins.testing import write_suite
from claude_canary.report import Report


def configure(parser: Parser) -> None:
    parser.add_argument("plugin", type=Path, metavar="DIR", help="the plugin's folder")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="DIR", help="default: .canary/plugins/NAME"
    )
    parser.add_argument(
        "-f", "--force", action="store_true", help="replace the files that were generated before"
    )
    parser.runs(_init, example="canary plugin-init ./my-plugin")


def _init(args: Namespace) -> Report:
    return write_suite(args.plugin, args.output, force=args.force)
