"""`canary mcp-fixture`."""

from __future__ import annotations

import argparse
from pathlib import Path

from claude_canary.cli.parsing import Parser
from claude_canary.mcp.fixtures import FIXTURE_KINDS, write_fixture
from claude_canary.report import Report


def configure(parser: Parser) -> None:
    parser.add_argument(
        "kind",
        choices=FIXTURE_KINDS,
        metavar="KIND",
        help=", ".join(FIXTURE_KINDS),
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="DIR",
        help="the folder to write to",
    )
    parser.runs(_write, example="canary mcp-fixture pagination -o pages")


def _write(args: argparse.Namespace) -> Report:
    return write_fixture(args.kind, args.output)
