"""One scenario with two configurations."""

from __future__ import annotations

from pathlib import Path

from claude_canary.compare import running
from claude_canary.compare.configurations import are_alike, configured, refuse_misplaced, unused
from claude_canary.compare.running import Contender
from claude_canary.report import Report
from claude_canary.scenarios.scenario import Scenario
from claude_canary.trials.runner import Runner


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
    if dry_run:
        return running.plan(runner, scenario, [side.name for side in sides], runs)

    report = running.run_both(runner, "experiment", sides[0], sides[1], runs)
    report = report.with_data({"runsPerVariant": runs, "gitCommit": runner.commit})
    if are_alike(baseline, candidate):
        report = report.with_lines(
            "warning: both configurations are the same, so this shows nothing about a change"
        )
    if not runner.dirty:
        report = report.with_lines(*running.edits_in_neither(runner, baseline, candidate))
    return running.store(runner, report, scenario)
