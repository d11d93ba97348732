"""`canary monitor`."""

from __future__ import annotations

from argparse import Namespace

from claude_canary.cli import mcp_flags
from claude_canary.cli.monitor_flags import about_one, add_limit
from claude_canary.cli.parsing import Parser
from claude_canary.mcp.changes import FAILING
from claude_canary.mcp.targets import header_variables
from claude_canary.monitors import reports, settings
from claude_canary.monitors.registry import Keep
from claude_canary.monitors.times import seconds_in, spelled
from claude_canary.report import Report

_CALL_EXAMPLE = "--tool health --assert '$.status == \"ok\"'"
_SET_EXAMPLE = f"canary monitor set docs --url http://localhost:8000/mcp {_CALL_EXAMPLE}"


def configure(parser: Parser) -> None:
    command = parser.subcommand("set", "State a whole monitor, and check it")
    _add_settings(command)
    command.runs(_set, example=_SET_EXAMPLE, judges=True)

    command = parser.subcommand("list", "List the monitors")
    command.runs(lambda _: reports.list_monitors(), example="canary monitor list")

    command = about_one(parser, "get", "Show a monitor, with its uptime and p95")
    command.runs(lambda args: reports.get_monitor(args.id), example="canary monitor get docs")

    command = about_one(parser, "delete", "Delete a monitor and its checks")
    command.runs(lambda args: reports.delete_monitor(args.id), example="canary monitor delete docs")

    command = about_one(parser, "test", "Check now, without opening or resolving an incident")
    command.add_argument("--timeout", type=seconds_in, help="in place of the monitor's, this once")
    command.runs(
        lambda args: reports.test_monitor(args.id, args.timeout),
        example="canary monitor test docs --timeout 2m",
        judges=True,
    )

    command = about_one(parser, "checks", "List a monitor's checks, newest first")
    add_limit(command)
    command.runs(
        lambda args: reports.list_checks(args.id, args.limit),
        example="canary monitor checks docs --limit 5",
    )

    command = about_one(parser, "pause", "Stop a monitor's scheduled checks")
    command.add_argument(
        "--for",
        dest="seconds",
        type=seconds_in,
        metavar="TIME",
        help="such as 30m or 2h (default: until `monitor resume`)",
    )
    command.runs(
        lambda args: reports.pause_monitor(args.id, args.seconds),
        example="canary monitor pause docs --for 2h",
    )

    command = about_one(parser, "resume", "End a pause")
    command.runs(lambda args: reports.resume_monitor(args.id), example="canary monitor resume docs")

    command = about_one(parser, "accept", "Take the changed contract, and resolve its incident")
    command.runs(
        lambda args: reports.accept_contract(args.id),
        example="canary monitor accept docs",
    )

    command = parser.subcommand("run", "Run the checks and send the events that are due, then exit")
    command.runs(lambda _: reports.run_monitors(), example="canary monitor run", judges=True)


def _add_settings(parser: Parser) -> None:
    rule = "What is left out returns to its default, except headers and credentials"
    parser.description = f"{parser.description}. {rule}."
    add = parser.add_argument
    add("name", metavar="NAME", help="the monitor's name")
    add(
        "--url",
        required=True,
        help="the server's http or https URL; write a secret in it as ${VAR}",
    )
    add("--tool", help="call this tool; without it a check only connects and lists")
    add("--args", metavar="JSON", default="{}", help="the tool's arguments, as a JSON object")
    add(
        "--assert",
        dest="assertions",
        action="append",
        default=[],
        metavar="EXPR",
        help="$.path with ==, !=, <, >, exists, contains or matches, or duration < 3s (repeatable)",
    )
    add(
        "--interval",
        type=seconds_in,
        default=spelled(settings.DEFAULT_INTERVAL),
        help="such as 90, 30s, 15m or 1h (%(default)s)",
    )
    add(
        "--timeout",
        type=seconds_in,
        default=spelled(settings.DEFAULT_TIMEOUT),
        help="for one whole check (%(default)s)",
    )
    mcp_flags.add_protocol(parser)
    add(
        "--allow-side-effects",
        action="store_true",
        help="call a tool that is not declared read-only",
    )
    add(
        "--alert-on",
        action=mcp_flags.Classes,
        choices=FAILING,
        help="open an incident on a contract change of this class, or a breaking or undecided one",
    )
    add("--alert-on-change", action="store_true", help="the same as --alert-on any")
    add("--hold", action="store_true", help="keep that incident open until `monitor accept`")
    add(
        "--ignore",
        action="append",
        default=[],
        metavar="LIST[=PATTERN]",
        help=f"leave these out of the contract: {', '.join(settings.LISTS)} (repeatable)",
    )
    mcp_flags.add_access(parser)
    add(
        "--clear-headers",
        action="store_true",
        help="forget the headers and credentials set before",
    )


def _set(args: Namespace) -> Report:
    wanted = settings.Settings(
        url=args.url.strip(),
        tool=args.tool,
        args=settings.tool_arguments(args.args),
        assertions=args.assertions,
        interval=args.interval,
        timeout=args.timeout,
        protocol=args.protocol,
        allow_side_effects=args.allow_side_effects,
        alert_on=settings.alert_level(args.alert_on, args.alert_on_change, args.hold),
        hold=args.hold,
        ignore=settings.ignored(args.ignore),
        bearer_env=args.bearer_env,
        header_env=header_variables(args.header_env),
        credentials=mcp_flags.credentials(args),
    )
    names_authorization = wanted.bearer_env is not None or wanted.credentials.are_given
    keep = Keep(
        authorization=not (names_authorization or args.clear_headers),
        headers=not (wanted.header_env or args.clear_headers),
    )
    return reports.set_monitor(args.name, wanted, keep)
