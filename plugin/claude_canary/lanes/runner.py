"""Running a lane: its cases in turn, their retries, and the folder that keeps every attempt."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable
from itertools import count
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.lanes import reports
from claude_canary.lanes.attempts import Attempt, run_attempt, unmeasured
from claude_canary.lanes.manifest import Case
from claude_canary.lanes.plan import Plan, missing_variables
from claude_canary.report import Report, Result, now
from claude_canary.system import files


class _Run:
    """What has been tried and spent so far."""

    def __init__(self, plan: Plan, folder: Path, progress: Callable[[str], None]) -> None:
        self._plan, self._folder, self._progress = plan, folder, progress
        self._attempts: dict[str, list[Result]] = {case.name: [] for case in plan.lane.cases}
        self._budget_left = plan.max_budget_usd
        self._refused: dict[str, Result] = {}

    def run_case(self, case: Case, scratch: Path) -> None:
        if missing := missing_variables(case):
            needed = f"{', '.join(case.settings.required_env)} set"
            self._refused[case.name] = unmeasured(case, "required_env", needed, f"missing: {', '.join(missing)}")
            return
        for number in range(1, case.most_attempts + 1):
            if self._budget_left is not None and self._budget_left <= 0:
                spent = f"the ${self._plan.max_budget_usd:g} of --max-budget-usd were spent"
                self._refused[case.name] = unmeasured(case, "budget", "the case runs", spent)
                return
            if self._attempt(case, number, scratch).verdict == "pass":
                return

    def save(self) -> Report:
        results = [reports.case_result(self._plan, case, *self._outcome(case)) for case in self._plan.lane.cases]
        report = reports.lane_report(self._plan, results, self._folder)
        files.write_json(self._folder / reports.RESULTS, report.to_json())
        files.write_json(self._folder / reports.EXPLANATION, reports.explanation(report))
        return report

    def _attempt(self, case: Case, number: int, scratch: Path) -> Result:
        self._progress(f"Running {case.name}" + (f" again (attempt {number})" if number > 1 else ""))
        attempts = self._attempts[case.name]
        attempts.append(unmeasured(case, "attempt", "it runs to its end", "it was interrupted"))
        artifacts = self._folder / reports.attempt_folder(case.name, number)
        result = attempts[-1] = run_attempt(Attempt(self._plan, case, number, artifacts, scratch, self._budget_left))
        if self._budget_left is not None:
            self._budget_left = round(self._budget_left - (result.metrics["costUsd"] or 0), 9)
        return result

    def _outcome(self, case: Case) -> tuple[list[Result], Result]:
        """The attempts, and the result that decides the case."""
        attempts = self._attempts[case.name]
        if not attempts:
            unreached = unmeasured(case, "attempt", "the case runs", "the lane stopped before it")
            return [], self._refused.get(case.name, unreached)
        failures = [attempt for attempt in attempts if attempt.verdict == "fail"]
        # A retry that could not be measured does not take back a failure that was seen.
        return attempts, failures[-1] if failures and attempts[-1].verdict == "error" else attempts[-1]


def run_lane(plan: Plan, artifacts: Path, progress: Callable[[str], None]) -> Report:
    run = _Run(plan, _new_folder(artifacts / plan.lane.name / plan.lane.provider), progress)
    run.save()  # so a run that is killed outright reads as one that could not be measured
    with tempfile.TemporaryDirectory(prefix="canary-lane-") as scratch:
        try:
            for case in plan.lane.cases:
                run.run_case(case, Path(scratch).resolve())
        finally:
            report = run.save()
    return report


def _new_folder(parent: Path) -> Path:
    stamp = re.sub("[:.]", "-", now())
    folder, numbers = parent.absolute() / stamp, count(2)
    try:
        parent.mkdir(parents=True, exist_ok=True)
        while not _claim(folder):
            folder = folder.with_name(f"{stamp}-{next(numbers)}")
    except OSError as error:
        raise CanaryError("UNWRITABLE_FILE", f"cannot make {parent}: {error.strerror}", unmeasured=True) from error
    return folder


def _claim(folder: Path) -> bool:
    try:
        folder.mkdir()
    except FileExistsError:
        return False
    return True
