"""`canary lane`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from claude_canary.cli import flags
from claude_canary.cli.parsing import Joined, Parser, whole_number
from claude_canary.lanes import reports
from claude_canary.lanes.manifest import DEFAULT_PATH, MOST_RETRIES, load_manifest
from claude_canary.lanes.plan import Choice, make_plan
from claude_canary.lanes.running import run_lane
from claude_canary.report import Report


def configure(parser: Parser) -> None:
    listing = parser.subcommand(
        "list", "Show the lanes, their cases and the variables that they lack"
    )
    _add_manifest(listing)
    listing.runs(_list, example="canary lane list")

    running = parser.subcommand("run", "Run a lane, and keep every attempt")
    add = running.add_argument
    add("name", nargs="?", metavar="NAME", help="the lane (default: the variable LANE)")
    _add_manifest(running)
    add(
        "--cases",
        action=Joined,
        metavar="A,B",
        help="only these cases (default: the variable CASES, or all)",
    )
    add(
        "--provider",
        metavar="NAME",
        help="instead of the lane's; commands get it as CANARY_PROVIDER",
    )
    add(
        "--artifacts",
        type=Path,
        metavar="DIR",
        help="where to keep the run (default: .canary/results/lanes)",
    )
    retries = "instead of the manifest's; `retry_policy: never` still holds"
    add("--retries", type=whole_number(0, MOST_RETRIES), metavar="N", help=retries)
    previous = (
        "an upgrade case creates its data here (default: the variable PREVIOUS_REF, or the lane's)"
    )
    add("--previous-ref", metavar="REF", help=previous)
    add(
        "--current-ref",
        metavar="REF",
        help="and verifies it here (default: the variable CURRENT_REF, or HEAD)",
    )
    flags.add_claude(running)
    flags.add_workspace(running)
    flags.add_spending(running)
    running.runs(_run, example="canary lane run smoke --cases login,search", judges=True)


def _add_manifest(parser: Parser) -> None:
    default = DEFAULT_PATH.as_posix()
    parser.add_argument(
        "--manifest",
        type=flags.project_path,
        default=default,
        metavar="FILE",
        help="default: %(default)s",
    )


def _list(args: Namespace) -> Report:
    return reports.listing(load_manifest(args.manifest))


def _run(args: Namespace) -> Report:
    choice = Choice(
        args.name, args.cases, args.provider, args.retries, args.previous_ref, args.current_ref
    )
    plan = make_plan(flags.runner(args), load_manifest(args.manifest), choice)
    if args.dry_run:
        return reports.dry_run(plan)
    return run_lane(plan, args.artifacts)
