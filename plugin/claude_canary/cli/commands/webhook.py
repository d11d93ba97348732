"""`canary webhook`."""

from __future__ import annotations

from claude_canary.cli.monitor_flags import about_one, add_limit
from claude_canary.cli.parsing import Parser
from claude_canary.monitors import reports
from claude_canary.monitors.webhooks import DEFAULT_EVENTS, EVENTS, FORMATS


def configure(parser: Parser) -> None:
    command = parser.subcommand("set", "State a whole webhook")
    command.add_argument(
        "name",
        metavar="NAME",
        help="a new webhook's signing secret is shown once",
    )
    command.add_argument("--url", required=True, help="where events are posted")
    command.add_argument(
        "--event",
        action="append",
        default=[],
        help=f"{', '.join(EVENTS)}, or a pattern with * (repeatable; {' '.join(DEFAULT_EVENTS)})",
    )
    command.add_argument(
        "--format",
        choices=FORMATS,
        help="default: slack for Slack's URLs, else json",
    )
    command.runs(
        lambda args: reports.set_webhook(args.name, args.url.strip(), args.event, args.format),
        example="canary webhook set ops --url http://localhost:9000/hook --event 'incident.*'",
    )

    command = parser.subcommand("list", "List the webhooks")
    command.runs(lambda _: reports.list_webhooks(), example="canary webhook list")

    command = about_one(parser, "get", "Show a webhook")
    command.runs(lambda args: reports.get_webhook(args.id), example="canary webhook get ops")

    command = about_one(parser, "delete", "Delete a webhook and its deliveries")
    command.runs(lambda args: reports.delete_webhook(args.id), example="canary webhook delete ops")

    command = about_one(parser, "test", "Send a test event now, and say what the receiver answered")
    command.runs(lambda args: reports.test_webhook(args.id), example="canary webhook test ops")

    command = about_one(parser, "deliveries", "List a webhook's deliveries, newest first")
    add_limit(command)
    command.runs(
        lambda args: reports.list_deliveries(args.id, args.limit),
        example="canary webhook deliveries ops",
    )
