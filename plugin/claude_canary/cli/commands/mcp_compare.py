"""`canary mcp-compare`."""

from __future__ import annotations

import argparse

from claude_canary.cli import mcp_flags
from claude_canary.cli.parsing import Parser
from claude_canary.errors import CanaryError
from claude_canary.mcp import checking
from claude_canary.report import Report


def configure(parser: Parser) -> None:
    parser.add_argument("old", nargs="?", metavar="OLD", help="the same as --from")
    parser.add_argument("new", nargs="?", metavar="NEW", help="the same as --to")
    parser.add_argument(
        "--from",
        dest="from_target",
        metavar="OLD",
        help=f"what callers rely on: a snapshot, {mcp_flags.TARGET}",
    )
    parser.add_argument(
        "--to",
        dest="to_target",
        metavar="NEW",
        help="what would replace it; its contract is checked too",
    )
    mcp_flags.add_connection(parser)
    mcp_flags.add_host(parser)
    mcp_flags.add_fail_on(parser)
    example = "canary mcp-compare --from released.mcp.yml --to http://localhost:3001/mcp"
    parser.runs(_compare, example=example, judges=True)


def _compare(args: argparse.Namespace) -> Report:
    old, new = _sides(args)
    return checking.compare_two(
        old,
        new,
        mcp_flags.options(args),
        mcp_flags.hosts(args),
        args.fail_on,
    )


def _sides(args: argparse.Namespace) -> list[str]:
    words = mcp_flags.targets(args, [args.old, args.new], most=2)
    sides = [side for side in (args.from_target, *words, args.to_target) if side is not None]
    if len(sides) != 2:
        raise CanaryError("USAGE", "give two sides to compare", hint="write --from OLD --to NEW")
    return sides
