"""Running a suite."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.reports.runs import RunResult
from claude_canary.scenarios.scenario import Scenario
from claude_canary.scenarios.writing import scenario_hash
from claude_canary.suites.report import Heading, suite_report
from claude_canary.suites.selection import EVERYTHING, Filters, select, warning_lines
from claude_canary.suites.suite_file import Member, Suite
from claude_canary.system.project import FOLDER, package_of
from claude_canary.trials.plans import unjudged
from claude_canary.trials.runner import Runner
from claude_canary.trials.trial import Trial


class SuiteRun(NamedTuple):
    results: Sequence[RunResult]  # in the order of the selected members; `file` is each one's path
    report: Report


def run_suite(
    runner: Runner, suite: Suite, filters: Filters = EVERYTHING, *, dry_run: bool = False
) -> Report:
    runner = with_settings_of(suite, runner)
    if dry_run:
        selected = select(suite, filters).selected
        check_run_count(suite, len(selected))
        return runner.plan_trials([runner.trial(member.scenario) for member in selected])
    ran = run_members(runner, suite, filters, runner.trial)
    scenarios = [member.scenario for member in select(suite, filters).selected]
    report = ran.report.with_lines(*unjudged(scenarios), *_guards_apart(suite))
    if not ran.results:
        # or JSON would lack the warnings
        report = report.with_data({"summaryLines": list(report.summary)})
    return store(runner, report, ran.results, f"{suite.name}-suite")


def _guards_apart(suite: Suite) -> list[str]:
    """No warning, as a project may well run both commands."""
    guards = (package_of(suite.folder / suite.path) or suite.folder) / FOLDER / "guards.yml"
    if not guards.is_file():
        return []
    return [f"{guards.as_posix()} is no part of a suite; `canary guard-check` checks it"]


def with_settings_of(suite: Suite, runner: Runner) -> Runner:
    return runner.with_defaults(max_budget_usd=suite.max_budget_usd, concurrency=suite.concurrency)


def run_members(
    runner: Runner, suite: Suite, filters: Filters, trial_of: Callable[[Scenario], Trial]
) -> SuiteRun:
    """With the runner's budget and concurrency as they are, and storing nothing."""
    selection = select(suite, filters)
    check_run_count(suite, len(selection.selected))
    commit = runner.commit
    work: Callable[[Trial], RunResult] = runner.run
    if suite.reuse_results:
        from claude_canary.suites.reuse import run_or_reuse

        work = partial(run_or_reuse, runner)
    trials = [trial_of(member.scenario) for member in selection.selected]
    results = runner.run_many(trials, work=work, fail_fast=suite.fail_fast)

    skipped = dict(selection.skipped)
    for member in selection.selected[len(results) :]:
        skipped[member.path] = "fail-fast"
    heading = Heading(
        suite=suite.name,
        path=suite.path,
        discovered=len(suite.members),
        selection_hash=_selection_hash(selection.all_shards),
        commit=commit,
        dirty=runner.dirty,
        shard=filters.shard,
        tag=filters.tag,
        executable=_chosen_executable(runner, trials, results),
    )
    report = suite_report(heading, results, skipped)
    return SuiteRun(results, report.with_lines(*warning_lines(suite, filters, selection)))


def check_run_count(suite: Suite, runs: int) -> None:
    if runs > suite.max_runs:
        message = f"{suite.path} selects {runs} scenarios, over its budget of {suite.max_runs} runs"
        raise CanaryError(
            "OVER_BUDGET", message, hint="raise max_runs or --max-runs, or select fewer"
        )


def store(runner: Runner, report: Report, results: Sequence[RunResult], name: str) -> Report:
    if any(result.started for result in results):
        report = report.with_lines(*runner.workspace_lines())
    return runner.store(report, name, page=True)


def _chosen_executable(
    runner: Runner, trials: Sequence[Trial], results: Sequence[RunResult]
) -> str | None:
    """None where each scenario has its own."""
    if runner.executable:
        return str(runner.executable)
    if results and trials[0].release:
        return results[0].executable
    return None


def _selection_hash(members: Sequence[Member]) -> str:
    listing = [(member.path, scenario_hash(member.scenario)) for member in members]
    return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
