"""`canary team-run` and `canary team-compare`."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path

from claude_canary.cli.commands.scenario import add_spending, add_workspace, trial_of
from claude_canary.cli.parsing import Parser
from claude_canary.report import Report

_DEFAULT_PATH = Path(".canary", "team.team.yml")


def team_run(parser: Parser) -> None:
    parser.add_argument("team", nargs="?", type=Path, default=_DEFAULT_PATH, help="default: %(default)s")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--version", metavar="V", help="the Claude Code release to run: x.y.z, stable or latest")
    which.add_argument("-e", "--executable", metavar="PATH", help="the Claude Code to run, instead of the file's")
    parser.add_argument("--platform", help="the build of that release (default: this machine's)")
    add_workspace(parser)
    add_spending(parser)
    parser.runs(_run, example="canary team-run .canary/review.team.yml --version latest", judges=True)


def team_compare(parser: Parser) -> None:
    parser.add_argument("baseline", type=Path, metavar="BASELINE.json", help="the stored team run that was good")
    parser.add_argument("candidate", type=Path, metavar="CANDIDATE.json", help="the stored team run to judge")
    parser.runs(_compare, example="canary team-compare before.json after.json", judges=True)


def _run(args: argparse.Namespace) -> Report:
    from claude_canary.host import releases
    from claude_canary.system.terminal import progress
    from claude_canary.teams.running import run_team
    from claude_canary.teams.team_file import load_team
    from claude_canary.trials import plans, results

    team = load_team(args.team)
    lead = team.lead
    if args.max_budget_usd:
        lead = lead._replace(claude=lead.claude._replace(max_budget_usd=args.max_budget_usd))
    trial = trial_of(lead, args)
    if args.version:
        trial = replace(trial, executable=releases.install(args.version, args.platform, progress).executable)
    if args.dry_run:
        return plans.plan([trial])
    progress(f"Running the team {lead.name} with a {lead.model} model")
    report = run_team(team, trial)
    notes = plans.setting(trial, report.data["gitCommit"]) if report.data["events"] else []
    report = replace(report, summary=[*report.summary, *notes])
    return results.stored(report, trial.repository or Path.cwd(), f"{lead.name}-agent-team")


def _compare(args: argparse.Namespace) -> Report:
    from claude_canary.teams.comparison import compare_teams

    return compare_teams(args.baseline, args.candidate)
