"""Running the two sides of a comparison."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from claude_canary.compare.comparison import MoreChecks
from claude_canary.compare.report import Side, comparison_report
from claude_canary.report import Report
from claude_canary.reports.checks import listing
from claude_canary.reports.many_runs import measured
from claude_canary.reports.runs import RunResult
from claude_canary.scenarios.scenario import Scenario
from claude_canary.system import git
from claude_canary.trials import plans
from claude_canary.trials.runner import Runner
from claude_canary.trials.trial import Trial


class Contender(NamedTuple):
    """One side, before it has run."""

    name: str
    trial: Trial


def plan(runner: Runner, scenario: Scenario, names: Sequence[str], runs: int) -> Report:
    lines = [
        f"{scenario.name}: {' against '.join(names)}",
        *plans.warnings([runner.trial(scenario)]),
    ]
    return runner.plan([scenario] * len(names) * runs, lines)


def run_both(
    runner: Runner,
    kind: str,
    baseline: Contender,
    candidate: Contender,
    runs: int,
    work: Callable[[Trial], RunResult] | None = None,
    more_checks: MoreChecks | None = None,
) -> Report:
    trials = [
        baseline.trial._replace(label="baseline"),
        candidate.trial._replace(label="candidate"),
    ]
    before, after = run_interleaved(runner, trials, runs, work)
    return comparison_report(
        kind,
        baseline.trial.scenario,
        Side(baseline.name, before),
        Side(candidate.name, after),
        more_checks,
    )


def run_interleaved(
    runner: Runner,
    trials: Sequence[Trial],
    runs: int,
    work: Callable[[Trial], RunResult] | None = None,
) -> list[list[RunResult]]:
    """The results of each trial, run in the order AB, BA, AB..., so that drift and warm caches favour no side.

    It stops once a side's first two runs could not be measured, as the others' would be paid for in vain.
    """
    run = work or runner.run
    results: list[list[RunResult]] = [[] for _ in trials]
    order = list(zip(trials, results))
    for attempt in range(1, runs + 1):
        for trial, own in order:
            own.append(run(trial._replace(attempt=attempt)))
            position = f"{sum(map(len, results))}/{runs * len(trials)}"
            runner.progress(f"[{position}] {trial.label or trial.scenario.name}: {own[-1].verdict}")
        if attempt > 1 and not all(map(measured, results)):
            break
        order.reverse()
    return results


def store(runner: Runner, report: Report, scenario: Scenario, *, page: bool = False) -> Report:
    return runner.store(report, f"{scenario.name[:60]}-{report.kind}", page=page)


def edits_in_neither(runner: Runner, *read_in_place: Path) -> list[str]:
    """A line that names the uncommitted edits, but for those in the folders that the comparison reads as they are."""
    repository = runner.repository
    if repository is None:
        return []
    exempt = {repository / ".canary", *(folder.resolve() for folder in read_in_place)}
    paths = [
        path
        for path in git.uncommitted(repository)
        if exempt.isdisjoint((repository / path).parents)
    ]
    if not paths:
        return []
    return [f"Uncommitted, so in neither side: {listing(paths)}"]
