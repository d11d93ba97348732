"""One scenario with two configurations."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from claude_canary.compare import broken_parts, ineffective, running, unexercised
from claude_canary.compare.configurations import (
    are_alike,
    change_between,
    configured,
    refuse_misplaced,
    unused,
)
from claude_canary.compare.running import Contender
from claude_canary.report import Report
from claude_canary.reports.runs import RunResult
from claude_canary.scenarios.scenario import Scenario
from claude_canary.trials import unloaded
from claude_canary.trials.runner import Runner
from claude_canary.trials.trial import Trial


def run_experiment(
    runner: Runner,
    scenario: Scenario,
    baseline: Path,
    candidate: Path,
    *,
    runs: int,
    dry_run: bool = False,
) -> Report:
    trial = runner.trial(scenario)
    sides = [Contender(str(folder), configured(trial, folder)) for folder in (baseline, candidate)]
    refuse_misplaced(baseline, candidate, runner.project)
    refuse_misplaced(candidate, baseline, runner.project)
    for warning in (*unused(baseline), *unused(candidate)):
        runner.progress(warning)
    change = change_between(baseline, candidate)
    notes = list(ineffective.warnings(scenario, change))
    if dry_run:
        plan = running.plan(runner, scenario, [side.name for side in sides], runs)
        return plan.with_lines(*notes)

    ran: list[RunResult] = []

    def run(trial: Trial) -> RunResult:
        ran.append(runner.run(trial, lambda seen: unloaded.checks(seen, trial.args)))
        return ran[-1]

    outranked = scenario._replace(files={})  # by a folder's files
    broken = partial(broken_parts.checks, outranked, change)
    report = running.run_both(runner, "experiment", sides[0], sides[1], runs, run, broken)
    if report.passed:
        notes += unexercised.never_reached(outranked, change, ran)
    report = report.with_lines(*notes)
    report = report.with_data({"runsPerVariant": runs, "gitCommit": runner.commit})
    if are_alike(baseline, candidate):
        report = report.with_lines(
            "warning: both configurations are the same, so this shows nothing about a change"
        )
    if not runner.dirty:
        report = report.with_lines(*running.edits_in_neither(runner, baseline, candidate))
    return running.store(runner, report, scenario)
