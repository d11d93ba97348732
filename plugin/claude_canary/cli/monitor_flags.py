"""The flags that `monitor`, `incident` and `webhook` share."""

from __future__ import annotations

from claude_canary.cli.parsing import Parser, whole_number
from claude_canary.monitors.retention import DEFAULT_LIMIT, LARGEST_LIMIT


def about_one(parser: Parser, name: str, summary: str) -> Parser:
    """A subcommand that takes a monitor or a webhook, as `args.id`."""
    command = parser.subcommand(name, summary)
    command.add_argument("id", metavar="ID", help="its name or id")
    return command


def add_limit(parser: Parser) -> None:
    parser.add_argument(
        "--limit",
        type=whole_number(1, LARGEST_LIMIT),
        default=DEFAULT_LIMIT,
        metavar="N",
        help="at most N (%(default)s)",
    )
