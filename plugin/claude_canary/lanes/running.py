"""Running a lane: its cases in turn, their retries, and the folder that keeps every attempt."""

from __future__ import annotations

from pathlib import Path

from claude_canary.lanes import reports
from claude_canary.lanes.attempts import Attempt, run_attempt, unmeasured
from claude_canary.lanes.cases import CaseRun
from claude_canary.lanes.manifest import Case
from claude_canary.lanes.plan import Plan, missing_variables
from claude_canary.report import Report, now
from claude_canary.reports import store
from claude_canary.system import files


def run_lane(plan: Plan, artifacts: Path | None) -> Report:
    artifacts = artifacts or store.results_folder(plan.runner.project) / "lanes"
    folder = store.new_folder(
        artifacts.absolute() / plan.lane.name / plan.lane.provider, store.stamp(now())
    )
    cases = [CaseRun(case) for case in plan.lane.cases]
    # so a run that is killed outright reads as one that could not be measured
    _save(plan, cases, folder)
    with files.scratch_folder() as scratch:
        try:
            for case in cases:
                _run_case(plan, case, folder, scratch)
        finally:
            report = _save(plan, cases, folder)
            plan.runner.finished.clear()  # they are stored, even after an interruption
    return report


def _run_case(plan: Plan, run: CaseRun, folder: Path, scratch: Path) -> None:
    case = run.case
    if missing := missing_variables(case):
        needed = f"{', '.join(case.settings.required_env)} set"
        run.refusal = unmeasured(case, "required_env", needed, f"missing: {', '.join(missing)}")
        return
    for number in range(1, case.most_attempts + 1):
        plan.runner.progress(_starting(case, number))
        run.attempts.append(unmeasured(case, "attempt", "it runs to its end", "it was interrupted"))
        artifacts = folder / reports.attempt_folder(case.name, number)
        outcome = run_attempt(Attempt(plan, case, number, artifacts, scratch))
        if outcome.prevented:
            run.attempts.pop()
            run.refusal = outcome
            return
        run.attempts[-1] = outcome
        if outcome.result.passed:
            return


def _starting(case: Case, number: int) -> str:
    if number == 1:
        return f"Running {case.name}"
    return f"Running {case.name} again (attempt {number})"


def _save(plan: Plan, cases: list[CaseRun], folder: Path) -> Report:
    report = reports.lane_report(plan, cases, folder)
    files.write_json(folder / reports.RESULTS, report.to_json())
    files.write_json(folder / reports.EXPLANATION, reports.explanation(plan, cases, report))
    return report
