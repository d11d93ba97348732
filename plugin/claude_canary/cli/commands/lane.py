"""`canary lane` and `canary scrub`."""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path

from claude_canary.cli.commands.scenario import add_executable, dollars
from claude_canary.cli.parsing import Parser, whole_number
from claude_canary.errors import CanaryError
from claude_canary.lanes import manifest as manifests
from claude_canary.lanes.manifest import Lane, Manifest
from claude_canary.report import Report


def lane(parser: Parser) -> None:
    listing = parser.subcommand("list", "Show the lanes, their cases and the variables that they lack")
    listing.runs(_list, example="canary lane list")

    running = parser.subcommand("run", "Run a lane, and keep every attempt")
    add = running.add_argument
    add("name", nargs="?", metavar="NAME", help="the lane (default: the variable LANE)")
    add("--cases", metavar="A,B", help="only these cases (default: the variable CASES, or all)")
    add("--provider", metavar="NAME", help="instead of the lane's; commands get it as CANARY_PROVIDER")
    add("--artifacts", type=Path, metavar="DIR", help="where to keep the run (default: .canary/results/lanes)")
    retries = whole_number(0, manifests.MOST_RETRIES)
    add("--retries", type=retries, metavar="N", help="instead of the manifest's; `retry_policy: never` still holds")
    add(
        "--previous-ref", metavar="REF", help="an upgrade case creates its data here (default: the lane's previous_ref)"
    )
    add("--current-ref", metavar="REF", help="and verifies it here (default: HEAD)")
    add_executable(running)
    add("--max-budget-usd", type=dollars, metavar="USD", help="start no attempt once this cost has been reported")
    add("--dry-run", action="store_true", help="say what would run, and run nothing")
    running.runs(_run, example="canary lane run smoke --cases login,search", judges=True)

    for command in (listing, running):
        command.add_argument(
            "--manifest", type=Path, default=manifests.DEFAULT_PATH, metavar="FILE", help="default: %(default)s"
        )


def scrub(parser: Parser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="the artifacts")
    add("--strict", action="store_true", help="fail unless all is clean; prune suspect copies of the commit's files")
    add("--commit", metavar="REF", help="the tested commit (default: the one in the lane's results.json, or HEAD)")
    manifest_help = f"also search for the values of its lanes' variables (default: {manifests.DEFAULT_PATH}, if there)"
    add("--manifest", type=Path, metavar="FILE", help=manifest_help)
    parser.runs(_scrub, example="canary scrub .canary/results --strict", judges=True)


def _list(args: Namespace) -> Report:
    from claude_canary.lanes import reports

    return reports.listing(manifests.load_manifest(args.manifest))


def _run(args: Namespace) -> Report:
    from claude_canary.lanes import reports
    from claude_canary.lanes.plan import make_plan
    from claude_canary.lanes.runner import run_lane
    from claude_canary.system.terminal import progress
    from claude_canary.trials.results import results_folder

    manifest = manifests.load_manifest(args.manifest)
    chosen = _overridden(_chosen(manifest, args), args)
    plan = make_plan(
        manifest, chosen, current_ref=args.current_ref, executable=args.executable, max_budget_usd=args.max_budget_usd
    )
    if plan.refs is None and (args.previous_ref or args.current_ref):
        raise CanaryError("USAGE", "--previous-ref and --current-ref are for cases with `create` and `verify`")
    if args.dry_run:
        return reports.dry_run(plan)
    return run_lane(plan, args.artifacts or results_folder(plan.repository or plan.folder) / "lanes", progress)


def _chosen(manifest: Manifest, args: Namespace) -> Lane:
    name = args.name or os.environ.get("LANE", "").strip()
    if not name:
        raise CanaryError("USAGE", "name a lane, or set LANE", hint=f"there are {', '.join(manifest.lanes)}")
    listed = os.environ.get("CASES", "") if args.cases is None else args.cases
    return manifests.select(manifest, name, listed.replace(",", " ").split())


def _overridden(lane: Lane, args: Namespace) -> Lane:
    if args.provider and not manifests.NAME.fullmatch(args.provider):
        raise CanaryError("USAGE", f"--provider must be {manifests.NAME_RULE}")
    cases = lane.cases
    if args.retries is not None:
        cases = tuple(case._replace(settings=case.settings._replace(retries=args.retries)) for case in cases)
    return lane._replace(
        provider=args.provider or lane.provider, previous_ref=args.previous_ref or lane.previous_ref, cases=cases
    )


def _scrub(args: Namespace) -> Report:
    from claude_canary.sharing.scrub import scrubbing

    args.gates = args.strict
    path = args.manifest or manifests.DEFAULT_PATH
    names = manifests.load_manifest(path).variables if args.manifest or path.exists() else []
    return scrubbing.scrub(args.folder, names, strict=args.strict, commit=args.commit)
