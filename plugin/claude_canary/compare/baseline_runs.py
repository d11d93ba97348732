"""What the `baseline` commands do: run a scenario, then store it as its baseline or hold it against that."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from claude_canary.compare import baselines, broken_parts, running, unexercised
from claude_canary.compare.comparison import MoreChecks
from claude_canary.compare.differences import differences
from claude_canary.compare.report import Side, comparison_report, figures
from claude_canary.compare.thresholds import is_threshold
from claude_canary.errors import CanaryError
from claude_canary.report import Report, now, overall
from claude_canary.reports.many_runs import most_telling, spending, warnings
from claude_canary.reports.runs import RunResult
from claude_canary.reports.store import results_folder, slug, stamp
from claude_canary.scenarios.loading import load_scenario
from claude_canary.scenarios.scenario import Scenario
from claude_canary.scenarios.writing import scenario_hash
from claude_canary.system import files, git
from claude_canary.trials.runner import Runner

_IMPORTED = (
    "warning: claude-code-canary made this baseline. It left out subagents' tokens and most denials, "
    "so those may seem to rise; `canary baseline update` renews it"
)


def update(
    runner: Runner, scenario: Scenario, path: Path | None, *, runs: int, dry_run: bool = False
) -> Report:
    path = path or baselines.usual_path(runner.project, scenario.name)
    baselines.check_replaceable(path, baselines.source_of(scenario, runner.project), runner.project)
    if dry_run:
        return running.plan(runner, scenario, [str(path)], runs)
    old = None
    with suppress(CanaryError):  # there is none yet, or a damaged one
        old = baselines.load_baseline(path)
    results = _run(runner, scenario, runs)
    report = _write_if_passed(runner, "baseline-update", scenario, results, path)
    if old and report.passed:
        report = _with_differences(report, scenario, old, results)
    return running.store(runner, report.with_data({"baselinePath": str(path.absolute())}), scenario)


def check(
    runner: Runner, scenario: Scenario, path: Path | None, *, runs: int, dry_run: bool = False
) -> Report:
    known = baselines.load_baseline(path or baselines.usual_path(runner.project, scenario.name))
    baselines.check_current(known, scenario, runner.project)
    if dry_run:
        return running.plan(runner, scenario, [str(known.path)], runs)
    stored = Side(str(known.path), known.runs, paid_now=False)
    current = Side("this run", _run(runner, scenario, runs))
    since = _checks_of_the_change(runner, scenario, known)
    report = comparison_report("baseline-check", scenario, stored, current, since)
    [comparison] = report.results
    if known.imported and any(
        is_threshold(each.id) and each.verdict != "pass" for each in comparison.checks
    ):
        report = report.with_lines(_IMPORTED)
    report = report.with_lines(*runner.workspace_lines()).with_data(
        {"baselinePath": str(known.path.absolute())}
    )
    return running.store(runner, report, scenario, page=True)


def _checks_of_the_change(
    runner: Runner, scenario: Scenario, known: baselines.Baseline
) -> MoreChecks | None:
    made_at = known.runs[0].git_commit
    if runner.repository and runner.commit and made_at:
        with suppress(CanaryError):  # that commit was not fetched, or was squashed
            start = git.commit(runner.repository, made_at)
            change = unexercised.change_between(
                runner.repository, start, runner.commit, runner.dirty
            )
            return partial(broken_parts.without_their_scripts, scenario, change)
    return None


def propose(
    runner: Runner, scenario: Scenario, target: Path | None, *, runs: int, dry_run: bool = False
) -> Report:
    target = target or baselines.usual_path(runner.project, scenario.name)
    old = None
    if target.exists():
        old = baselines.load_baseline(target)
    if dry_run:
        return running.plan(runner, scenario, [str(target)], runs)
    path = (
        results_folder(runner.project)
        / "baseline-proposals"
        / f"{stamp(now())}-{slug(scenario.name)}.json"
    )
    results = _run(runner, scenario, runs)
    report = _write_if_passed(runner, "baseline-propose", scenario, results, path)
    if not report.passed:
        return running.store(runner, report, scenario)

    if old:
        report = report.with_lines(f"Against {target}:", *figures(old.runs, results))
        report = _with_differences(report, scenario, old, results)
    command = shlex.join(
        ["canary", "baseline", "apply", os.path.relpath(path), "--target", str(target)]
    )
    report = report.with_lines(f"To accept it: {command}")
    report = report.with_data({"proposalPath": str(path), "targetPath": str(target.absolute())})
    return running.store(runner, report, scenario, page=True)


def apply(project: Path, proposal_path: Path, target: Path | None) -> Report:
    proposal = baselines.load_baseline(proposal_path)
    target = target or baselines.usual_path(project, proposal.scenario)
    if (project / proposal.source).is_file():
        baselines.check_current(proposal, load_scenario(project / proposal.source), project)
    baselines.check_replaceable(target, proposal.source, project)
    files.write_text(target, files.read_text(proposal_path))
    return Report(
        "baseline-apply", "pass", [f"Wrote {target}"], data={"baselinePath": str(target.absolute())}
    )


def _with_differences(
    report: Report, scenario: Scenario, old: baselines.Baseline, runs: Sequence[RunResult]
) -> Report:
    """Once the runs are the baseline, no check will show these again."""
    found = differences(old.runs, runs, scenario.regressions, scenario.expect.hooks.max_failures)
    lines = [f"warning: it differs from the old baseline in {one}" for one in found]
    if found and not old.imported and old.scenario_hash != scenario_hash(scenario):
        lines.append("The scenario has changed too, so its steps may be other calls than before.")
    return report.with_lines(*lines).with_data({"differences": [one.to_json() for one in found]})


def _run(runner: Runner, scenario: Scenario, runs: int) -> list[RunResult]:
    [results] = running.run_interleaved(runner, [runner.trial(scenario)], runs)
    return results


def _write_if_passed(
    runner: Runner, kind: str, scenario: Scenario, runs: Sequence[RunResult], path: Path
) -> Report:
    notes = [*warnings(runs), *spending(runs), *runner.workspace_lines()]
    report = Report(
        kind,
        overall(run.verdict for run in runs),
        notes,
        runs,
        {"run": most_telling(runs).to_json()},
    )
    if not report.passed:
        return report.with_lines("Nothing was written, as not every run passed.")
    snapshot = baselines.snapshot(scenario, runs, runner.project)
    files.write_json(path, snapshot)
    return report.with_lines(f"Wrote {os.path.relpath(path)}").with_data({"snapshot": snapshot})
