"""Judging one scenario on one Claude Code after another, as good, bad or unmeasurable."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median_low
from typing import Any

from claude_canary.compare.thresholds import check_thresholds
from claude_canary.errors import CanaryError
from claude_canary.host import releases
from claude_canary.report import Check, Verdict, overall
from claude_canary.reports import rates
from claude_canary.reports.many_runs import faults
from claude_canary.reports.runs import Metrics, RunResult
from claude_canary.scenarios.scenario import Regressions, Scenario
from claude_canary.trials.runner import Runner

LIVE_RUNS = 3
FEWEST_CONFIRMING = 3  # 3 of 3 against 0 of 3 is the smallest gap that chance does not explain
MOST_CONFIRMING = 10
WORDS = {"pass": "good", "fail": "bad", "error": "skipped"}
# The errors that Claude Code itself can cause. None: it ran to its end, and a check had no evidence.
_HOST_ERRORS = (
    None,
    "HOST_STOPPED",
    "HOST_TIMEOUT",
    "HOST_FAILED",
    "HOST_WAITING",
    "BROKEN_STREAM",
    "SERVER_NOT_CONNECTED",
)


@dataclass(frozen=True, eq=False)  # an executable may be named twice
class Candidate:
    name: str  # a version, or an executable as the user wrote it
    is_release: bool = True


def chosen(
    runner: Runner, first: str | None, last: str | None, executables: Sequence[str]
) -> list[Candidate]:
    """The releases from `first` to `last`, or the executables."""
    if executables and not (first or last or runner.platform):
        found = [Candidate(name, is_release=False) for name in executables]
    elif first and last and not executables:
        found = [Candidate(version) for version in releases.between(first, last)]
    else:
        message = "give --from and --to for releases, or only --commands for executables"
        raise CanaryError("USAGE", message, hint="see `canary bisect --help`")
    if len(found) < 2:
        raise CanaryError("USAGE", f"a search needs two ends, and {found[0].name} is the only one")
    return found


def default_runs(scenario: Scenario) -> int:
    if scenario.model == "live":
        return LIVE_RUNS
    return 1


def has_thresholds(scenario: Scenario) -> bool:
    return scenario.regressions != Regressions()


class Judge:
    """Owns the runs of one search. A release is fetched when it is first run.

    `regressions` are measured from the first candidate that is judged good, so that small rises add up.
    """

    def __init__(
        self, runner: Runner, scenario: Scenario, runs: int, errors_are_bad: bool = False
    ) -> None:
        self.runner = runner
        self.scenario = scenario
        self.runs = runs
        self.errors_are_bad = errors_are_bad
        self.verdicts: dict[Candidate, Verdict] = {}
        self.reference: Candidate | None = None
        self.stopped: str | None = None  # why the budget allows no further run
        self._results: dict[Candidate, list[RunResult]] = defaultdict(list)
        self._typical: Sequence[RunResult] = ()

    def verdict_of(self, candidate: Candidate) -> Verdict:
        """What most of `runs` runs say. It stops as soon as further runs could not change that."""
        if candidate not in self.verdicts and (self._results[candidate] or not self.stopped):
            verdict = self._vote(candidate)
            if verdict == "pass" and self.reference is None and has_thresholds(self.scenario):
                self._take_as_reference(candidate)
                verdict = self._vote(candidate)
            self.verdicts[candidate] = verdict
            self.runner.progress(f"{candidate.name}: {WORDS[verdict]}")
        return self.verdicts.get(candidate, "error")

    def confirm(self, good: Candidate, bad: Candidate) -> bool:
        """Whether the two really differ. The runs that led a search to them do not count, as luck may have led it."""
        if self.runs == 1 and self.scenario.model == "live":
            return True  # the user chose to pay for one run of each
        self.runner.progress(f"Confirming that {good.name} and {bad.name} differ")
        if self.runs == 1:
            # a busy machine can upset a script too
            return self._run(good) == "pass" and self._run(bad) == "fail"
        good_runs = []
        bad_runs = []
        for _ in range(max(MOST_CONFIRMING, self.runs)):
            if self.stopped:
                break
            good_runs.append(self._run(good))
            bad_runs.append(self._run(bad))
            if rates.change(rates.rate_among(good_runs), rates.rate_among(bad_runs)) == "lower":
                return True
        return False

    def add(self, candidate: Candidate, result: RunResult) -> None:
        """Count a run, which may have been made elsewhere."""
        self._results[candidate].append(result)

    def results(self, candidate: Candidate) -> list[RunResult]:
        return [self._with_thresholds(result) for result in self._results[candidate]]

    def all_results(self) -> list[RunResult]:
        return [result for candidate in self._results for result in self.results(candidate)]

    def faults(self, candidate: Candidate) -> list[Check]:
        """Why the candidate is bad, or could not be measured."""
        verdict = self.verdicts.get(candidate, "pass")
        if verdict == "pass":
            return []
        results = self.results(candidate)
        split = Check(
            "runs",
            "error",
            "most runs agree",
            f"its runs disagree: {rates.rate_of(results)} passed",
        )
        found = faults(results, verdict)
        if verdict == "fail":
            found += faults([result for result in results if self._is_bad_error(result)], "error")
        return found or [split]

    def _is_bad_error(self, result: RunResult) -> bool:
        return (
            self.errors_are_bad and result.verdict == "error" and result.error_code in _HOST_ERRORS
        )

    def _counted_as(self, result: RunResult) -> Verdict:
        if self._is_bad_error(result):
            return "fail"
        return result.verdict

    def _vote(self, candidate: Candidate) -> Verdict:
        majority = self.runs // 2 + 1
        while True:
            seen = [self._counted_as(result) for result in self.results(candidate)]
            leader: Verdict = "pass" if seen.count("pass") > seen.count("fail") else "fail"
            if seen.count(leader) >= majority:
                return leader
            if self.stopped or seen.count(leader) + self.runs - len(seen) < majority:
                return "error"
            self._run(candidate)

    def _run(self, candidate: Candidate) -> Verdict:
        attempt = len(self._results[candidate]) + 1
        trial = self.runner.trial(self.scenario)._replace(label=candidate.name, attempt=attempt)
        if candidate.is_release:
            trial = trial._replace(release=candidate.name)
        else:
            trial = trial._replace(executable=candidate.name)
        result = self.runner.run(trial)
        if result.error_code == "OVER_BUDGET":
            self.stopped = result.checks[0].actual
        self.add(candidate, result)
        return self._counted_as(self._with_thresholds(result))

    def _take_as_reference(self, candidate: Candidate) -> None:
        """Each figure becomes the median of its passing runs, so that one costly run does not set the bar."""
        while len(self._results[candidate]) < self.runs and not self.stopped:
            self._run(candidate)
        passed = [result for result in self._results[candidate] if result.passed]
        medians: dict[str, Any] = {}
        for name in Metrics._fields:
            values = [getattr(result.used, name) for result in passed]
            if numbers := [value for value in values if isinstance(value, (int, float))]:
                medians[name] = median_low(numbers)
        self.reference = candidate
        self._typical = [replace(result, used=result.used._replace(**medians)) for result in passed]

    def _with_thresholds(self, result: RunResult) -> RunResult:
        if result.verdict != "pass" or not self._typical:
            return result
        checks = [
            *result.checks,
            *check_thresholds(self._typical, [result], self.scenario.regressions),
        ]
        return replace(result, checks=checks, verdict=overall(check.verdict for check in checks))
