"""`canary mcp-check`."""

from __future__ import annotations

import argparse

from claude_canary.cli import flags, mcp_flags
from claude_canary.cli.parsing import Parser
from claude_canary.mcp import checking
from claude_canary.report import Report


def configure(parser: Parser) -> None:
    mcp_flags.add_target(parser)
    mcp_flags.add_connection(parser)
    mcp_flags.add_host(parser)
    parser.add_argument(
        "--baseline",
        type=flags.project_path,
        metavar="FILE",
        help=f"the snapshot; default: {mcp_flags.DEFAULT_SNAPSHOT}",
    )
    parser.add_argument(
        "--require-baseline",
        action="store_true",
        help="never pass without a snapshot",
    )
    parser.add_argument(
        "--save-snapshot",
        type=flags.project_path,
        metavar="FILE",
        help="also store what the server offers now",
    )
    mcp_flags.add_fail_on(parser)
    parser.runs(_check, example="canary mcp-check github --host --fail-on wording", judges=True)


def _check(args: argparse.Namespace) -> Report:
    return checking.check(
        mcp_flags.target(args),
        mcp_flags.options(args),
        mcp_flags.hosts(args),
        baseline=args.baseline,
        require_baseline=args.require_baseline,
        save_snapshot=args.save_snapshot,
        fail_on=args.fail_on,
    )
