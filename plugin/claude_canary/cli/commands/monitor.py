"""`canary monitor` and `canary incident`."""

from __future__ import annotations

import time
from argparse import Namespace
from typing import Any

from claude_canary.cli.parsing import Parser, whole_number
from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.formats.fields import Fields
from claude_canary.mcp.targets import header_variables
from claude_canary.monitors import checks, deliveries, incidents, registry, reports, schedule, settings
from claude_canary.monitors.database import opened
from claude_canary.monitors.retention import DEFAULT_LIMIT, LARGEST_LIMIT
from claude_canary.monitors.times import seconds_in, spelled, stamp
from claude_canary.report import Report, overall

_SET_EXAMPLE = "canary monitor set docs --url http://localhost:8000/mcp --tool health --assert '$.status == \"ok\"'"


def monitor(parser: Parser) -> None:
    stating = parser.subcommand("set", "State a whole monitor, and check it")
    _add_settings(stating)
    stating.runs(_set, example=_SET_EXAMPLE, judges=True)
    parser.subcommand("list", "List the monitors").runs(_list, example="canary monitor list")
    _about_one(parser, "get", "Show a monitor").runs(_get, example="canary monitor get docs")
    _about_one(parser, "delete", "Delete a monitor and its checks").runs(_delete, example="canary monitor delete docs")
    testing = _about_one(parser, "test", "Check now, without opening or resolving an incident")
    testing.runs(_test, example="canary monitor test docs", judges=True)
    history = _about_one(parser, "checks", "List a monitor's checks, newest first")
    add_limit(history)
    history.runs(_checks, example="canary monitor checks docs --limit 5")
    running = parser.subcommand("run", "Run the checks and send the events that are due, then exit")
    running.runs(_run, example="canary monitor run", judges=True)


def incident(parser: Parser) -> None:
    listing = parser.subcommand("list", "List incidents, newest first")
    listing.add_argument("--status", choices=incidents.STATUSES, help="only these")
    listing.add_argument("--monitor", metavar="ID", help="only those of the monitor with this name or id")
    add_limit(listing)
    listing.runs(_list_incidents, example="canary incident list --status open")
    showing = parser.subcommand("get", "Show an incident")
    showing.add_argument("id", metavar="ID", help="the incident's id")
    showing.runs(_get_incident, example="canary incident get inc_5f0c1d2e3a4b5c6d7e8f")


def add_limit(parser: Parser) -> None:
    limit = whole_number(1, LARGEST_LIMIT)
    parser.add_argument("--limit", type=limit, default=DEFAULT_LIMIT, metavar="N", help="at most N (%(default)s)")


def _about_one(parser: Parser, name: str, summary: str) -> Parser:
    command = parser.subcommand(name, summary)
    command.add_argument("id", metavar="ID", help="the monitor's name or id")
    return command


def _add_settings(parser: Parser) -> None:
    parser.description = f"{parser.description}. What is left out returns to its default, except the header variables."
    add = parser.add_argument
    add("name", metavar="NAME", help="the monitor's name")
    add("--url", required=True, help="the MCP server's http or https URL; write a secret in it as ${VAR}")
    add("--tool", help="call this tool; without it a check only connects and lists")
    add("--args", metavar="JSON", default="{}", help="the tool's arguments, as a JSON object")
    add(
        "--assert",
        dest="assertions",
        action="append",
        default=[],
        metavar="EXPR",
        help="$.path with ==, !=, exists, contains or matches, or duration < 3000ms (repeatable)",
    )
    add("--interval", default=spelled(settings.DEFAULT_INTERVAL), help="such as 90, 30s, 15m or 1h (%(default)s)")
    add("--timeout", default=spelled(settings.DEFAULT_TIMEOUT), help="for one whole check (%(default)s)")
    add("--allow-side-effects", action="store_true", help="call the tool even if it is not declared read-only")
    add("--alert-on-change", action="store_true", help="open an incident when the server's contract changes")
    add("--bearer-env", metavar="VAR", help="send this variable's value as a bearer token")
    add("--header-env", action="append", default=[], metavar="Name=VAR", help="send a header from VAR (repeatable)")
    add("--clear-headers", action="store_true", help="forget the header variables that were set before")


def _set(args: Namespace) -> Report:
    wanted = settings.Settings(
        url=args.url.strip(),
        tool=args.tool,
        args=_tool_arguments(args.args),
        assertions=args.assertions,
        interval=seconds_in(args.interval),
        timeout=seconds_in(args.timeout),
        allow_side_effects=args.allow_side_effects,
        alert_on_change=args.alert_on_change,
        bearer_env=args.bearer_env,
        header_env=header_variables(args.header_env),
    )
    keep_bearer = args.bearer_env is None and not args.clear_headers
    keep_headers = not args.header_env and not args.clear_headers
    with opened() as database:
        stated = registry.put(database, args.name, wanted, keep_bearer=keep_bearer, keep_headers=keep_headers)
        answer = checks.run_first(database, stated)
    outcome = "created" if stated.created else "updated" if stated.changed else "unchanged"
    summary = [
        *reports.check_lines(answer["check"]),
        f"Monitor {stated.monitor.name} {outcome}. `canary serve` or `canary monitor run` checks it "
        f"every {spelled(wanted.interval)}.",
    ]
    result = reports.check_result(answer["check"])
    return Report("monitor-set", result.verdict, summary, [result], answer)


def _tool_arguments(text: str) -> dict[str, Any]:
    try:
        return dict(Fields(documents.parse(text, "--args", "json")).node.plain())
    except CanaryError as error:
        raise CanaryError("INVALID_ARGUMENT", error.message, hint=error.hint) from error


def _list(_: Namespace) -> Report:
    with opened() as database:
        monitors = registry.listing(database)
    return Report("monitor-list", "pass", reports.monitor_table(monitors), data={"monitors": monitors})


def _get(args: Namespace) -> Report:
    with opened() as database:
        found = registry.get(database, args.id)
    return Report("monitor-get", "pass", reports.monitor_lines(found), data={"monitor": found})


def _delete(args: Namespace) -> Report:
    with opened() as database:
        answer = registry.delete(database, args.id)
    return Report("monitor-delete", "pass", [f"Monitor {answer['name']} deleted."], data=answer)


def _test(args: Namespace) -> Report:
    with opened() as database:
        check = checks.run_manual(database, args.id)
    result = reports.check_result(check)
    return Report("monitor-test", result.verdict, reports.check_lines(check), [result], check)


def _checks(args: Namespace) -> Report:
    with opened() as database:
        found = checks.listing(database, args.id, args.limit)
    return Report("monitor-checks", "pass", reports.check_table(found), data={"checks": found})


def _run(_: Namespace) -> Report:
    began = stamp(time.time())
    with opened() as database:
        schedule.run_once(database)
        monitors, pending = registry.listing(database), deliveries.pending(database)
        ran = checks.since(database, began)
    checked = len({check["monitorId"] for check in ran})
    summary = [f"{check['monitorName']}: {line}" for check in ran for line in reports.change_lines(check)]
    if monitors:
        summary.append(f"Checked {checked} of {reports.counted(len(monitors), 'monitor')}.")
    else:
        summary.append("There are no monitors, so nothing was checked. `canary monitor set` adds one.")
    if checked < len(monitors):
        summary.append("Where no check was due, the last one counts.")
    if pending:
        summary.append(f"{reports.counted(pending, 'event')} not yet delivered; see `canary webhook deliveries`.")
    results = [reports.monitor_result(each) for each in monitors]
    verdict = overall(result.verdict for result in results)
    return Report("monitor-run", verdict, summary, results, {"checks": ran, "pendingDeliveries": pending})


def _list_incidents(args: Namespace) -> Report:
    with opened() as database:
        found = incidents.listing(database, args.status, args.monitor, args.limit)
    return Report("incident-list", "pass", reports.incident_table(found), data={"incidents": found})


def _get_incident(args: Namespace) -> Report:
    with opened() as database:
        found = incidents.get(database, args.id)
    return Report("incident-get", "pass", reports.incident_lines(found), data={"incident": found})
