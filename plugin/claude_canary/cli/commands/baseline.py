"""`canary baseline`."""

from __future__ import annotations

import argparse
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from claude_canary.cli.commands.compare import add_dirty, add_runs, kept, plan_of, trial_of, workspace_notes
from claude_canary.cli.commands.scenario import add_executable, add_scenario
from claude_canary.cli.parsing import Parser
from claude_canary.report import Report, Result, now, overall
from claude_canary.system import files, git
from claude_canary.system.terminal import progress

if TYPE_CHECKING:
    from claude_canary.trials.trial import Trial

_FILE = "the baseline's file (default: .canary/baselines/NAME.json)"
_IMPORTED = (
    "warning: claude-code-canary made this baseline. It left out subagents' tokens and most denials, "
    "so those may seem to rise; `canary baseline update` renews it"
)


def baseline(parser: Parser) -> None:
    update = _running(parser.subcommand("update", "Run a scenario and, if it passes, store it as the baseline"))
    update.add_argument("-o", "--output", type=Path, metavar="FILE", help=_FILE)
    update.runs(_update, example="canary baseline update .canary/basic.canary.yml --runs 3", judges=True)
    check = _running(parser.subcommand("check", "Run a scenario and compare it with its baseline"))
    check.add_argument("--baseline", type=Path, metavar="FILE", help=_FILE)
    check.runs(_check, example="canary baseline check .canary/basic.canary.yml", judges=True)
    propose = _running(parser.subcommand("propose", "Write a new baseline for review, and leave the old one"))
    propose.add_argument("--target", type=Path, metavar="FILE", help=_FILE)
    propose.runs(_propose, example="canary baseline propose .canary/basic.canary.yml", judges=True)
    apply = parser.subcommand("apply", "Make a proposal the baseline")
    apply.add_argument("proposal", type=Path, help="the file that `baseline propose` wrote")
    apply.add_argument("--target", type=Path, metavar="FILE", help=_FILE)
    apply.runs(_apply, example="canary baseline apply PROPOSAL.json --target .canary/baselines/basic.json")


def _running(parser: Parser) -> Parser:
    add_scenario(parser)
    add_executable(parser)
    add_dirty(parser)
    add_runs(parser)
    return parser


def _project() -> Path:
    return git.root(Path.cwd()) or Path.cwd()


def _run(trial: Trial, args: argparse.Namespace) -> list[Result]:
    from claude_canary.compare.report import run_interleaved
    from claude_canary.trials.budget import Budget

    return run_interleaved(Budget(args.max_budget_usd).run, [trial], args.runs, progress)[0]


def _recorded(kind: str, trial: Trial, runs: Sequence[Result], path: Path) -> Report:
    """Write the runs to `path` if they all passed."""
    from claude_canary.compare import baselines
    from claude_canary.compare.comparison import telling
    from claude_canary.suites.report import spending, warnings

    verdict, notes = overall(run.verdict for run in runs), [*warnings(runs), *spending(runs), *workspace_notes(trial)]
    data = {"run": telling(runs).to_json()}
    if verdict != "pass":
        return Report(kind, verdict, [*notes, "Nothing was written, as not every run passed."], runs, data)
    snapshot = baselines.snapshot(trial.scenario, runs, _project())
    files.write_json(path, snapshot)
    return Report(kind, verdict, [*notes, f"Wrote {os.path.relpath(path)}"], runs, {**data, "snapshot": snapshot})


def _update(args: argparse.Namespace) -> Report:
    from claude_canary.compare import baselines

    trial, project = trial_of(args), _project()
    path = args.output or baselines.usual_path(project, trial.scenario.name)
    baselines.check_replaceable(path, baselines.source_of(trial.scenario, project), project)
    if args.dry_run:
        return plan_of(trial, [str(path)], args)
    report = _recorded("baseline-update", trial, _run(trial, args), path)
    return kept(replace(report, data={**report.data, "baselinePath": str(path.absolute())}), trial)


def _check(args: argparse.Namespace) -> Report:
    from claude_canary.compare import baselines
    from claude_canary.compare.report import Side, comparison_report

    trial = trial_of(args)
    known = baselines.load_baseline(args.baseline or baselines.usual_path(_project(), trial.scenario.name))
    baselines.check_current(known, trial.scenario, _project())
    if args.dry_run:
        return plan_of(trial, [str(known.path)], args)
    sides = Side(str(known.path), known.runs, paid_now=False), Side("this run", _run(trial, args))
    report = comparison_report("baseline-check", trial.scenario, *sides)
    notes = [_IMPORTED] if known.imported and report.data["regressions"]["failures"] else []
    report = replace(report, data={**report.data, "baselinePath": str(known.path.absolute())})
    return kept(report, trial, [*notes, *workspace_notes(trial)], markdown=True)


def _propose(args: argparse.Namespace) -> Report:
    from claude_canary.compare import baselines
    from claude_canary.compare.report import Side, figures
    from claude_canary.trials.results import results_folder, slug

    trial = trial_of(args)
    target = args.target or baselines.usual_path(_project(), trial.scenario.name)
    old = baselines.load_baseline(target).runs if target.exists() else ()
    if args.dry_run:
        return plan_of(trial, [str(target)], args)
    name = f"{re.sub('[:.]', '-', now())}-{slug(trial.scenario.name)}.json"
    path = results_folder(_project()) / "baseline-proposals" / name
    report = _recorded("baseline-propose", trial, _run(trial, args), path)
    if report.verdict != "pass":
        return kept(report, trial)
    command = shlex.join(["canary", "baseline", "apply", os.path.relpath(path), "--target", str(target)])
    changes = [f"Against {target}:", *figures(Side("", old), Side("", report.results))] if old else []
    data = {**report.data, "proposalPath": str(path), "targetPath": str(target.absolute())}
    return kept(replace(report, data=data), trial, [*changes, f"To accept it: {command}"], markdown=True)


def _apply(args: argparse.Namespace) -> Report:
    from claude_canary.compare import baselines
    from claude_canary.scenarios.loading import load_scenario

    proposal, project = baselines.load_baseline(args.proposal), _project()
    target = args.target or baselines.usual_path(project, proposal.scenario)
    if (project / proposal.source).is_file():
        baselines.check_current(proposal, load_scenario(project / proposal.source), project)
    baselines.check_replaceable(target, proposal.source, project)
    files.write_text(target, files.read_text(args.proposal))
    return Report("baseline-apply", "pass", [f"Wrote {target}"], data={"baselinePath": str(target.absolute())})
