"""Running a suite."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from types import MappingProxyType

from claude_canary.errors import CanaryError
from claude_canary.report import Report, Result
from claude_canary.scenarios.scenario import Scenario
from claude_canary.scenarios.writing import scenario_hash
from claude_canary.suites.report import Heading, suite_report
from claude_canary.suites.selection import EVERYTHING, Filters, select
from claude_canary.suites.suite_file import Member, Suite
from claude_canary.system import git
from claude_canary.trials.budget import Budget
from claude_canary.trials.pool import run_all
from claude_canary.trials.trial import Trial
from claude_canary.trials.workspace import commit_of

Progress = Callable[[str], None]

_MOST_BY_DEFAULT = 8  # each Claude Code takes a few hundred MB


def run_suite(
    suite: Suite,
    filters: Filters = EVERYTHING,
    *,
    executable: str | Path | None = None,
    env: Mapping[str, str] = MappingProxyType({}),
    label: str | None = None,
    ref: str = "HEAD",
    dirty: bool = False,
    progress: Progress = lambda message: None,
) -> Report:
    """Run in the repository of the current folder, and store no report. `Result.file` is each member's path.

    To override what the file says, pass for example `suite._replace(concurrency=4)`.
    """
    selection = select(suite, filters)
    check_run_budget(suite, len(selection.selected))
    repository = git.root(Path.cwd())
    trial_of = partial(Trial, executable=executable, repository=repository, dirty=dirty, env=env, label=label)
    commit = commit_of(trial_of(suite.members[0].scenario, ref=ref))
    trials = [trial_of(member.scenario, ref=commit or ref) for member in selection.selected]
    work: Callable[[Trial], Result] = Budget(suite.max_budget_usd).run
    if suite.reuse_results:
        from claude_canary.suites.reuse import reusing

        work = partial(reusing, work, repository or Path.cwd())
    results = run_trials(work, trials, suite.concurrency, progress, fail_fast=suite.fail_fast)
    cut_off = {member.path: "fail-fast" for member in selection.selected[len(results) :]}
    heading = Heading(
        suite=suite.name,
        path=suite.path,
        discovered=len(suite.members),
        selection_hash=_selection_hash(selection.all_shards),
        commit=commit,
        dirty=dirty,
        shard=filters.shard,
        tag=filters.tag,
        executable=None if executable is None else str(executable),
    )
    return suite_report(heading, results, {**selection.skipped, **cut_off})


def check_run_budget(suite: Suite, runs: int) -> None:
    if runs > suite.max_runs:
        message = f"{suite.path} selects {runs} scenarios, over its budget of {suite.max_runs} runs"
        raise CanaryError("OVER_BUDGET", message, hint="raise max_runs or --max-runs, or select fewer")


def run_trials(
    work: Callable[[Trial], Result],
    trials: Sequence[Trial],
    concurrency: int | None,
    progress: Progress,
    *,
    fail_fast: bool = False,
) -> list[Result]:
    finished = count(1)

    def announce(trial: Trial, result: Result) -> None:
        reused = " (reused)" if result.data.get("cacheHit") else ""
        progress(f"[{next(finished)}/{len(trials)}] {result.verdict} {trial.scenario.path or result.name}{reused}")

    return run_all(
        work,
        trials,
        concurrency=concurrency or default_concurrency([trial.scenario for trial in trials]),
        on_done=announce,
        stop=lambda result: fail_fast and result.verdict != "pass",
    )


def default_concurrency(scenarios: Sequence[Scenario]) -> int:
    """Live runs share a home and a rate limit, so they go one at a time. A scripted one idles for part of its time."""
    if any(scenario.model == "live" for scenario in scenarios):
        return 1
    return min((os.cpu_count() or 1) + 1, _MOST_BY_DEFAULT)


def _selection_hash(members: Sequence[Member]) -> str:
    listing = [(member.path, scenario_hash(member.scenario)) for member in members]
    return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
