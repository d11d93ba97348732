"""Repeating a scenario, or each of a suite's, to see how steadily it passes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from claude_canary.report import Check, Report, Verdict, failures, overall
from claude_canary.reports.fingerprint import grouped
from claude_canary.reports.many_runs import spending, total_cost, warnings
from claude_canary.reports.rates import rate_among
from claude_canary.scenarios.scenario import Scenario
from claude_canary.suites import running
from claude_canary.suites.stability import BEST_TO_WORST, Steadiness, judged, steadiness
from claude_canary.suites.suite_file import Suite
from claude_canary.trials.plans import unjudged
from claude_canary.trials.runner import Runner
from claude_canary.trials.trial import Trial


class Repeated(NamedTuple):
    """A scenario, and how steady its runs were."""

    scenario: Scenario
    seen: Steadiness
    checks: Sequence[Check]

    @property
    def verdict(self) -> Verdict:
        return overall(check.verdict for check in self.checks)

    @property
    def path(self) -> str:
        return self.seen.results[0].file or self.scenario.name

    def to_json(self) -> dict[str, Any]:
        return {
            **self.seen.to_json(),
            "verdict": self.verdict,
            "checks": [check.to_json() for check in self.checks],
            "policyPassed": self.verdict == "pass",
            "policyFailures": failures(self.checks),
        }


def repeat_scenario(
    runner: Runner, scenario: Scenario, runs: int, *, dry_run: bool = False
) -> Report:
    if dry_run:
        return runner.plan_trials(_rounds(runner, [scenario], runs))
    [repeated] = _repeat(runner, [scenario], runs)
    data = {"scenario": repeated.path, **repeated.to_json()}
    return _stored_report(runner, "flake", scenario.name, [repeated], [], data)


def repeat_suite(runner: Runner, suite: Suite, runs: int, *, dry_run: bool = False) -> Report:
    """The suite is as steady as its worst scenario. Its rate is that of the rounds in which all passed."""
    running.check_run_count(suite, len(suite.members))
    runner = running.with_settings_of(suite, runner)
    scenarios = [member.scenario for member in suite.members]
    if dry_run:
        return runner.plan_trials(_rounds(runner, scenarios, runs))
    members = _repeat(runner, scenarios, runs)

    rounds = [
        overall(member.seen.results[index].verdict for member in members) for index in range(runs)
    ]
    rate = rate_among(rounds)
    classes = [member.seen.classification for member in members if member.seen.classification]
    worst = max(classes, key=BEST_TO_WORST.index, default=None)
    data = {
        "suitePath": suite.path,
        "classification": worst,
        "runs": runs,
        "passRate": rate.value,
        "interval": rate.to_json()["interval"],
        "scenarioStability": [
            {
                "path": member.path,
                "appearances": runs,
                "passes": member.seen.rate.passes,
                **member.to_json(),
            }
            for member in members
        ],
    }
    line = f"Suite {suite.path}: {worst or 'not measured'}. Rounds in which all passed: {rate}"
    return _stored_report(runner, "suite-flake", suite.name, members, [line], data)


def _rounds(runner: Runner, scenarios: Sequence[Scenario], runs: int) -> list[Trial]:
    """Round by round, so that a budget that runs out has measured every scenario about as often."""
    trials = [runner.trial(scenario) for scenario in scenarios]
    return [trial._replace(attempt=attempt) for attempt in range(1, runs + 1) for trial in trials]


def _repeat(runner: Runner, scenarios: Sequence[Scenario], runs: int) -> list[Repeated]:
    results = runner.run_many(_rounds(runner, scenarios, runs))
    repeated = []
    for index, scenario in enumerate(scenarios):
        seen = steadiness(results[index :: len(scenarios)])
        repeated.append(Repeated(scenario, seen, list(judged(seen, scenario.stability))))
    return repeated


def _stored_report(
    runner: Runner,
    kind: str,
    name: str,
    members: Sequence[Repeated],
    conclusion: Sequence[str],
    data: dict[str, Any],
) -> Report:
    results = [result for member in members for result in member.seen.results]
    summary = [line for member in members for line in _described(member)]
    summary += [*warnings(results), *conclusion]
    summary += unjudged((member.scenario for member in members), repeated=True)
    if any(result.model == "scripted" for result in results):
        summary.append(
            "A scripted model always says the same, so its runs show only how steady the setup is."
        )
    summary += spending(results)
    data = {**data, "gitCommit": runner.commit, "costUsd": total_cost(results)}
    verdict = overall(member.verdict for member in members)
    report = Report(kind, verdict, summary, results, data, list_results=False)
    return running.store(runner, report, results, f"{name}-flake")


def _described(repeated: Repeated) -> Iterator[str]:
    seen = repeated.seen
    outcome = "not measured"
    if seen.classification:
        outcome = f"{seen.classification}, passes {seen.rate}"
    yield f"{repeated.verdict.upper()} {repeated.scenario.name} ({repeated.scenario.model}): {outcome}"
    if differences := list(_differences(seen)):
        yield f"  Between runs: {', '.join(differences)}"
    for one in seen.unsteady:
        yield f"  {one}"
    for failure in failures(repeated.checks):
        yield f"  {failure}"
    for mark, alike in grouped(seen.results).items():
        yield f"  {len(alike)} of {len(seen.results)} runs ({mark.id}):"
        for failure in failures(alike[0].checks):
            yield "    " + failure.replace("\n", "\n      ")


def _differences(seen: Steadiness) -> Iterator[str]:
    variants = {
        "sets of changed files": seen.changed_file_variants,
        "hook sequences": seen.hook_sequence_variants,
        "permission sequences": seen.permission_sequence_variants,
    }
    for what, number in variants.items():
        if number and number > 1:
            yield f"{number} {what}"
    for what, spread in (("tokens", seen.tokens), ("tool calls", seen.tool_calls)):
        if spread and round(spread.cv, 2):
            yield f"{spread.least:,} to {spread.most:,} {what} (CV {spread.cv:.2f})"
