"""`canary inspect`."""

from __future__ import annotations

import argparse

from claude_canary.cli import mcp_flags
from claude_canary.cli.parsing import Parser
from claude_canary.mcp import inspection
from claude_canary.mcp.lookup import DEFAULT_CONTRACT
from claude_canary.report import Report


def configure(parser: Parser) -> None:
    explained = f"{mcp_flags.TARGET}; default: {DEFAULT_CONTRACT}, or with --host all your servers"
    parser.add_argument("target", nargs="?", metavar="TARGET", help=explained)
    mcp_flags.add_connection(parser)
    mcp_flags.add_host(parser)
    parser.runs(_inspect, example="canary inspect http://localhost:3001/mcp --host")


def _inspect(args: argparse.Namespace) -> Report:
    return inspection.inspect(
        mcp_flags.target(args),
        mcp_flags.options(args),
        mcp_flags.hosts(args),
    )
