"""`canary bisect`."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from claude_canary.cli.commands.scenario import add_scenario, add_spending, trial_of
from claude_canary.cli.parsing import Parser, whole_number
from claude_canary.errors import CanaryError
from claude_canary.report import Report

if TYPE_CHECKING:
    from claude_canary.bisect.candidates import Candidate
    from claude_canary.scenarios.scenario import Scenario


def bisect(parser: Parser) -> None:
    add_scenario(parser)
    parser.add_argument("--good", metavar="VERSION", help="the older end: a release on which the scenario passes")
    parser.add_argument("--bad", metavar="VERSION", help="the newer end: one on which it fails, or latest")
    parser.add_argument("--commands", nargs="+", metavar="EXE", help="search these executables, from good to bad")
    parser.add_argument("--scan", action="store_true", help="run the whole range, and show every flip")
    runs = "the most runs that vote on one release (default: 1 if scripted, 3 if live)"
    parser.add_argument("--runs", type=whole_number(1, 50), metavar="N", help=runs)
    parser.add_argument("--dirty", action="store_true", help="run on HEAD with your uncommitted edits")
    parser.add_argument("--platform", help="the build to fetch, such as linux-x64-musl (default: this machine's)")
    add_spending(parser)
    parser.set_defaults(executable=None, ref="HEAD")
    parser.runs(_bisect, example="canary bisect .canary/hook.canary.yml --good 2.1.200 --bad latest", judges=True)


def _bisect(args: argparse.Namespace) -> Report:
    from claude_canary.bisect import bisection
    from claude_canary.bisect.candidates import Prober, default_runs
    from claude_canary.scenarios.loading import load_scenario
    from claude_canary.system.terminal import progress
    from claude_canary.trials import plans, results
    from claude_canary.trials.budget import Budget
    from claude_canary.trials.workspace import commit_of

    scenario = load_scenario(args.scenario)
    candidates = _candidates(args)
    trial = trial_of(scenario, args)
    commit = commit_of(trial)
    runs = args.runs or default_runs(scenario)
    if args.dry_run:
        plan = _plan(scenario, candidates, runs, args)
        return replace(plan, summary=[*plan.summary, *plans.setting(trial, commit)])
    for note in plans.setting(trial, commit):
        progress(note)
    # A commit made during the search must not pass for a change between two releases.
    prober = Prober(replace(trial, ref=commit or "HEAD"), runs, Budget(args.max_budget_usd), progress)
    report = (bisection.scan if args.scan else bisection.bisect)(prober, candidates)
    return results.stored(report, trial.repository or Path.cwd(), f"{scenario.name}-bisect")


def _candidates(args: argparse.Namespace) -> list[Candidate]:
    from claude_canary.bisect.candidates import Candidate

    if args.commands and not (args.good or args.bad or args.platform):
        found = [Candidate(name, is_release=False) for name in args.commands]
    elif args.good and args.bad and not args.commands:
        from claude_canary.host import releases

        found = [Candidate(version, platform=args.platform) for version in releases.between(args.good, args.bad)]
    else:
        message = "give --good and --bad for releases, or only --commands for executables"
        raise CanaryError("USAGE", message, hint="see `canary bisect --help`")
    if len(found) < 2:
        raise CanaryError("USAGE", f"a search needs two ends, and {found[0].name} is the only one")
    return found


def _plan(scenario: Scenario, candidates: list[Candidate], runs: int, args: argparse.Namespace) -> Report:
    from claude_canary.bisect.bisection import expected_runs
    from claude_canary.host import releases
    from claude_canary.trials.estimates import cost
    from claude_canary.trials.search import most_judgements

    count = len(candidates)
    tried = count if args.scan else most_judgements(count)
    absent = sum(each.is_release and not releases.find(each.name, each.platform) for each in candidates)
    expected, downloads = expected_runs(tried, runs), min(absent, tried)
    summary = [
        f"Would try up to {tried} of the {count} from {candidates[0].name} to {candidates[-1].name}.",
        f"That is about {expected} runs of {scenario.name} with a {scenario.model} model; skips and flakes add more.",
        *([f"Would download up to {downloads} of them, at up to 330 MB each."] if downloads else []),
        cost(scenario.model == "live", args.max_budget_usd),
    ]
    data = {
        "dryRun": True,
        "candidates": count,
        "runs": expected,
        "downloads": downloads,
        "model": scenario.model,
        "maxBudgetUsd": args.max_budget_usd,
    }
    return Report("plan", "pass", summary, data=data)
