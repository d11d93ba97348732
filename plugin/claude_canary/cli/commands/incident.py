"""`canary incident`."""

from __future__ import annotations

from claude_canary.cli.monitor_flags import add_limit
from claude_canary.cli.parsing import Parser
from claude_canary.monitors import incidents, reports


def configure(parser: Parser) -> None:
    command = parser.subcommand("list", "List incidents, newest first")
    command.add_argument("--status", choices=incidents.STATUSES, help="only these")
    command.add_argument(
        "--monitor",
        metavar="ID",
        help="only those of this monitor, by name or id",
    )
    add_limit(command)
    command.runs(
        lambda args: reports.list_incidents(args.status, args.monitor, args.limit),
        example="canary incident list --status open",
    )

    command = parser.subcommand("get", "Show an incident")
    command.add_argument("id", metavar="ID", help="the incident's id")
    command.runs(
        lambda args: reports.get_incident(args.id),
        example="canary incident get inc_5f0c1d2e3a4b5c6d7e8f",
    )
