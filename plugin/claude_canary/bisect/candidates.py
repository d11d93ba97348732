"""Judging one scenario on one Claude Code after another, as good, bad or unmeasurable."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import median_low

from claude_canary.compare.comparison import faults
from claude_canary.compare.thresholds import check_thresholds
from claude_canary.errors import CanaryError
from claude_canary.host import releases
from claude_canary.host.session import HOOKS_SHOWN_SINCE
from claude_canary.report import Check, Result, Verdict, overall
from claude_canary.reports import rates
from claude_canary.scenarios.scenario import Regressions, Scenario
from claude_canary.trials.budget import Budget
from claude_canary.trials.judging import not_run
from claude_canary.trials.trial import Trial

LIVE_RUNS = 3
FEWEST_CONFIRMING = 3  # 3 of 3 against 0 of 3 is the smallest gap that chance does not explain
MOST_CONFIRMING = 10
WORDS = {"pass": "good", "fail": "bad", "error": "skipped"}

Progress = Callable[[str], None]


@dataclass(frozen=True, eq=False)  # an executable may be named twice
class Candidate:
    name: str  # a version, or an executable as the user wrote it
    is_release: bool = True
    platform: str | None = None


def default_runs(scenario: Scenario) -> int:
    return LIVE_RUNS if scenario.model == "live" else 1


def has_thresholds(scenario: Scenario) -> bool:
    return scenario.regressions != Regressions()


class Prober:
    """Owns the runs of one search. A release is fetched when it is first run.

    `regressions` are measured from the first candidate that is judged good, so that small rises add up.
    """

    def __init__(self, trial: Trial, runs: int, budget: Budget, progress: Progress) -> None:
        self.trial = trial
        self.runs = runs
        self.verdicts: dict[Candidate, Verdict] = {}
        self.reference: Candidate | None = None
        self.stopped: str | None = None  # why the budget allows no further run
        self._budget = budget
        self._progress = progress
        self._results: dict[Candidate, list[Result]] = defaultdict(list)
        self._typical: Sequence[Result] = ()

    def judge(self, candidate: Candidate) -> Verdict:
        """What most of `runs` runs say. It stops as soon as further runs could not change that."""
        if candidate not in self.verdicts and (self._results[candidate] or not self.stopped):
            verdict = self._vote(candidate)
            if verdict == "pass" and self.reference is None and has_thresholds(self.trial.scenario):
                self._take_as_reference(candidate)
                verdict = self._vote(candidate)
            self.verdicts[candidate] = verdict
            self._progress(f"{candidate.name}: {WORDS[verdict]}")
        return self.verdicts.get(candidate, "error")

    def confirm(self, good: Candidate, bad: Candidate) -> bool:
        """Whether the two really differ. The runs that led a search to them do not count, as luck may have led it."""
        if self.runs == 1:
            return True
        self._progress(f"Confirming that {good.name} and {bad.name} differ")
        earlier = {side: len(self._results[side]) for side in (good, bad)}
        for _ in range(max(MOST_CONFIRMING, self.runs)):
            if self.stopped:
                break
            for side in (good, bad):
                self._run(side)
            if rates.change(*(rates.rate_of(self.results(side)[earlier[side] :]) for side in (good, bad))) == "lower":
                return True
        return False

    def add(self, candidate: Candidate, result: Result) -> None:
        """Count a run, which may have been made elsewhere."""
        self._results[candidate].append(replace(result, release=candidate.name) if candidate.is_release else result)

    def results(self, candidate: Candidate) -> list[Result]:
        return [self._with_thresholds(result) for result in self._results[candidate]]

    def all_results(self) -> list[Result]:
        return [result for candidate in self._results for result in self.results(candidate)]

    def faults(self, candidate: Candidate) -> list[Check]:
        """Why the candidate is bad, or could not be measured."""
        verdict, results = self.verdicts.get(candidate, "pass"), self.results(candidate)
        if verdict == "pass":
            return []
        split = Check("runs", "error", "most runs agree", f"its runs disagree: {rates.rate_of(results)} passed")
        return faults(results, verdict) or [split]

    def _vote(self, candidate: Candidate) -> Verdict:
        majority = self.runs // 2 + 1
        while True:
            seen = [result.verdict for result in self.results(candidate)]
            leader: Verdict = "pass" if seen.count("pass") > seen.count("fail") else "fail"
            if seen.count(leader) >= majority:
                return leader
            if self.stopped or seen.count(leader) + self.runs - len(seen) < majority:
                return "error"
            self._run(candidate)

    def _run(self, candidate: Candidate) -> None:
        trial = replace(self.trial, label=candidate.name, attempt=len(self._results[candidate]) + 1)
        if candidate.is_release and releases.order(candidate.name) < releases.order(HOOKS_SHOWN_SINCE):
            trial = replace(trial, show_hooks=False)
        try:
            result = self._budget.run(replace(trial, executable=self._executable(candidate)))
        except CanaryError as error:
            if error.code != "RELEASE_UNAVAILABLE":  # a download that fails its verification stops everything
                raise
            result = not_run(trial, error)
        if result.data["errorCode"] == "OVER_BUDGET":
            self.stopped = result.checks[0].actual
        self.add(candidate, result)

    def _executable(self, candidate: Candidate) -> str:
        if candidate.is_release:
            return str(releases.install(candidate.name, candidate.platform, self._progress).executable)
        return candidate.name

    def _take_as_reference(self, candidate: Candidate) -> None:
        """Each figure becomes the median of its passing runs, so that one costly run does not set the bar."""
        while len(self._results[candidate]) < self.runs and not self.stopped:
            self._run(candidate)
        passed = [result for result in self._results[candidate] if result.verdict == "pass"]
        figures = {key: [result.metrics.get(key) for result in passed] for key in passed[0].metrics}
        numbers = {key: [n for n in values if isinstance(n, (int, float))] for key, values in figures.items()}
        medians = {key: median_low(values) for key, values in numbers.items() if values}
        self.reference = candidate
        self._typical = [replace(result, metrics={**result.metrics, **medians}) for result in passed]

    def _with_thresholds(self, result: Result) -> Result:
        if result.verdict != "pass" or not self._typical:
            return result
        checks = [*result.checks, *check_thresholds(self._typical, [result], self.trial.scenario.regressions)]
        return replace(result, checks=checks, verdict=overall(check.verdict for check in checks))
