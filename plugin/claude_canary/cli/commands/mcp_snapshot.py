"""`canary mcp-snapshot`."""

from __future__ import annotations

import argparse

from claude_canary.cli import flags, mcp_flags
from claude_canary.cli.parsing import Parser
from claude_canary.mcp import checking
from claude_canary.report import Report


def configure(parser: Parser) -> None:
    mcp_flags.add_target(parser)
    mcp_flags.add_connection(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=flags.project_path,
        metavar="FILE",
        help=f"default: {mcp_flags.DEFAULT_SNAPSHOT}",
    )
    parser.runs(_snapshot, example="canary mcp-snapshot github")


def _snapshot(args: argparse.Namespace) -> Report:
    return checking.store(args.target, mcp_flags.options(args), args.output)
