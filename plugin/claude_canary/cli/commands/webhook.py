"""`canary webhook`."""

from __future__ import annotations

from argparse import Namespace

from claude_canary.cli.commands.monitor import add_limit
from claude_canary.cli.parsing import Parser
from claude_canary.monitors import deliveries, reports, webhooks
from claude_canary.monitors.database import opened
from claude_canary.report import Report


def webhook(parser: Parser) -> None:
    stating = parser.subcommand("set", "State a whole webhook")
    stating.add_argument("name", metavar="NAME", help="a new webhook's signing secret is shown once")
    stating.add_argument("--url", required=True, help="where events are posted")
    stating.add_argument(
        "--event",
        action="append",
        default=[],
        help=f"{', '.join(webhooks.EVENTS)}, or a pattern with * (repeatable; {' '.join(webhooks.DEFAULT_EVENTS)})",
    )
    stating.runs(_set, example="canary webhook set ops --url http://localhost:9000/hook --event 'incident.*'")
    parser.subcommand("list", "List the webhooks").runs(_list, example="canary webhook list")
    for name, summary, handler in (
        ("get", "Show a webhook", _get),
        ("delete", "Delete a webhook and its deliveries", _delete),
        ("deliveries", "List a webhook's deliveries, newest first", _deliveries),
    ):
        command = parser.subcommand(name, summary)
        command.add_argument("id", metavar="ID", help="the webhook's name or id")
        command.runs(handler, example=f"canary webhook {name} ops")
    add_limit(parser.subcommands["deliveries"])


def _set(args: Namespace) -> Report:
    with opened() as database:
        answer = webhooks.put(database, args.name, args.url.strip(), args.event)
    summary = reports.webhook_lines(answer["webhook"])
    if answer["created"]:
        summary.append(f"Created. Its signing secret is shown only this once: {answer['secret']}")
        summary.append("`canary serve` or `canary monitor run` sends its events.")
    else:
        summary.append("Updated; the signing secret is the same." if answer["changed"] else "Unchanged.")
    return Report("webhook-set", "pass", summary, data=answer)


def _list(_: Namespace) -> Report:
    with opened() as database:
        found = webhooks.listing(database)
    return Report("webhook-list", "pass", reports.webhook_table(found), data={"webhooks": found})


def _get(args: Namespace) -> Report:
    with opened() as database:
        found = webhooks.get(database, args.id)
    return Report("webhook-get", "pass", reports.webhook_lines(found), data={"webhook": found})


def _delete(args: Namespace) -> Report:
    with opened() as database:
        answer = webhooks.delete(database, args.id)
    return Report("webhook-delete", "pass", [f"Webhook {answer['name']} deleted."], data=answer)


def _deliveries(args: Namespace) -> Report:
    with opened() as database:
        found = deliveries.listing(database, args.id, args.limit)
    return Report("webhook-deliveries", "pass", reports.delivery_table(found), data={"deliveries": found})
