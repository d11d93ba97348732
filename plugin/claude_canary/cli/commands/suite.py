"""`canary suite`, `canary suite combine` and `canary flake`."""

from __future__ import annotations

import argparse
import re
from dataclasses import replace
from pathlib import Path

from claude_canary.cli.commands.scenario import add_executable, add_spending, add_workspace, trial_of
from claude_canary.cli.parsing import Parser, whole_number
from claude_canary.report import Report
from claude_canary.reports.stored_page import with_page
from claude_canary.scenarios.loading import load_scenario
from claude_canary.scenarios.scenario import DEFAULT_PATH
from claude_canary.suites import suite_file as suites
from claude_canary.suites.running import check_run_budget, run_suite
from claude_canary.suites.selection import Filters, list_report, parse_shard, select
from claude_canary.system import files
from claude_canary.system.terminal import progress
from claude_canary.trials import plans, results
from claude_canary.trials.trial import Trial

_OVERRIDES = ("concurrency", "max_runs", "max_budget_usd", "fail_fast", "reuse_results")


def suite(parser: Parser) -> None:
    add = parser.add_argument
    add("suite", nargs="?", type=Path, default=suites.DEFAULT_PATH, help="default: %(default)s")
    add("--list", action="store_true", help="show what is selected and what is skipped, and run nothing")
    add("--tag", help="only the scenarios with this tag")
    add("--changed", metavar="PATHS", help="only those that these paths affect, with commas or line ends between")
    add("--shard", metavar="N/M", help="only the Nth of M shares, for a CI job matrix")
    add("--max-runs", type=whole_number(1, suites.MAX_RUNS), metavar="N", help="refuse to start if more are selected")
    add("--fail-fast", action=argparse.BooleanOptionalAction, help="start no more once one has not passed")
    add("--reuse-results", action=argparse.BooleanOptionalAction, help="skip what passed on the same inputs")
    _add_running(parser)
    parser.runs(_suite, example="canary suite .canary/release.suite.yml --tag hooks --shard 1/2", judges=True)

    combine = parser.subcommand("combine", "Join the results of all of a suite's shards into one verdict")
    combine.add_argument("results", nargs="+", type=Path, metavar="RESULT", help="each shard's JSON")
    combine.add_argument("--output", type=Path, metavar="FILE", help="write the joined JSON here")
    combine.runs(_combine, example="canary suite combine shard-1.json shard-2.json", judges=True)


def flake(parser: Parser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument("scenario", nargs="?", type=Path, help=f"default: {DEFAULT_PATH}")
    what.add_argument("--suite", type=Path, metavar="FILE", help="repeat each scenario of this suite")
    parser.add_argument("--runs", type=whole_number(2, 100), metavar="N", help="default: 10, or 5 with --suite")
    _add_running(parser)
    parser.runs(_flake, example="canary flake .canary/live.canary.yml --runs 20 --max-budget-usd 2", judges=True)


def _add_running(parser: Parser) -> None:
    parser.add_argument(
        "--concurrency",
        type=whole_number(1, suites.MAX_CONCURRENCY),
        metavar="N",
        help="runs at once (default: the suite's; else by the cores, or 1 if any is live)",
    )
    add_executable(parser)
    add_workspace(parser)
    add_spending(parser)


def _suite(args: argparse.Namespace) -> Report:
    chosen = _load(args)
    changed = [path.strip() for path in re.split("[,\n]", args.changed or "") if path.strip()]
    filters = Filters(args.tag, changed or None, None if args.shard is None else parse_shard(args.shard))
    selection = select(chosen, filters)
    if args.list:
        return list_report(chosen, selection)
    trial = trial_of(chosen.members[0].scenario, args)
    if args.dry_run:
        check_run_budget(chosen, len(selection.selected))
        trials = [replace(trial, scenario=member.scenario) for member in selection.selected]
        return plans.plan(trials, chosen.max_budget_usd)
    report = run_suite(chosen, filters, executable=args.executable, ref=args.ref, dirty=args.dirty, progress=progress)
    return _stored(report, trial, f"{chosen.name}-suite")


def _combine(args: argparse.Namespace) -> Report:
    from claude_canary.suites.combining import combine

    report = combine(args.results)
    if args.output is None:
        return report
    files.write_json(args.output, report.to_json())
    return replace(report, summary=[*report.summary, f"Result: {args.output}"])


def _flake(args: argparse.Namespace) -> Report:
    from claude_canary.suites.flake import flake_report, repeat, repeated, suite_flake_report

    chosen = _load(args) if args.suite else None
    if chosen:
        check_run_budget(chosen, len(chosen.members))
        trials = [trial_of(member.scenario, args) for member in chosen.members]
    else:
        trials = [trial_of(load_scenario(args.scenario or DEFAULT_PATH), args)]
    runs, options = args.runs or (5 if chosen else 10), chosen or args
    if args.dry_run:
        return plans.plan(repeated(trials, runs), options.max_budget_usd)
    findings = repeat(
        trials, runs, concurrency=options.concurrency, max_budget_usd=options.max_budget_usd, progress=progress
    )
    report = suite_flake_report(chosen.path, findings) if chosen else flake_report(findings[0])
    return _stored(report, trials[0], f"{(chosen or trials[0].scenario).name}-flake")


def _load(args: argparse.Namespace) -> suites.Suite:
    """A flag that is left out leaves the file's own setting as it is."""
    given = {name: value for name, value in vars(args).items() if name in _OVERRIDES and value is not None}
    return suites.load_suite(args.suite)._replace(**given)


def _stored(report: Report, trial: Trial, name: str) -> Report:
    if any(result.metrics for result in report.results):
        report = replace(report, summary=[*report.summary, *plans.setting(trial, report.data["gitCommit"])])
    report = results.stored(report, trial.repository or Path.cwd(), name)
    return with_page(report)
