"""Repeating a scenario, or each of a suite's, to see how steadily it passes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from claude_canary.report import Check, Report, Result, Verdict, overall
from claude_canary.reports.fingerprint import grouped
from claude_canary.reports.rates import Rate
from claude_canary.scenarios.scenario import Scenario
from claude_canary.suites.report import spending, total_cost, warnings
from claude_canary.suites.running import Progress, run_trials
from claude_canary.suites.stability import BEST_TO_WORST, Steadiness, judged, steadiness
from claude_canary.trials.budget import Budget
from claude_canary.trials.trial import Trial
from claude_canary.trials.workspace import pinned


class Finding(NamedTuple):
    scenario: Scenario
    seen: Steadiness
    checks: Sequence[Check]

    @property
    def verdict(self) -> Verdict:
        return overall(check.verdict for check in self.checks)


def repeated(trials: Sequence[Trial], runs: int) -> list[Trial]:
    """Round by round, so that a budget that runs out has measured every scenario about as often."""
    return [replace(trial, attempt=attempt) for attempt in range(1, runs + 1) for trial in trials]


def repeat(
    trials: Sequence[Trial],
    runs: int,
    *,
    concurrency: int | None = None,
    max_budget_usd: float | None = None,
    progress: Progress = lambda message: None,
) -> list[Finding]:
    results = run_trials(Budget(max_budget_usd).run, repeated(pinned(trials), runs), concurrency, progress)
    findings = []
    for index, trial in enumerate(trials):
        seen = steadiness(results[index :: len(trials)])
        findings.append(Finding(trial.scenario, seen, list(judged(seen, trial.scenario.stability))))
    return findings


def flake_report(finding: Finding) -> Report:
    return _report("flake", [finding], [], {"scenario": _path(finding), **_fields(finding)})


def suite_flake_report(suite_path: str, findings: Sequence[Finding]) -> Report:
    """The suite is as steady as its worst scenario. Its rate is that of the rounds in which all passed."""
    rounds = [overall(each.verdict for each in row) for row in zip(*(finding.seen.results for finding in findings))]
    rate = Rate(rounds.count("pass"), len(rounds) - rounds.count("error"))
    worst = max(filter(None, (each.seen.classification for each in findings)), key=BEST_TO_WORST.index, default=None)
    data = {
        "suitePath": suite_path,
        "classification": worst,
        "runs": len(rounds),
        "passRate": rate.value,
        "interval": rate.to_json()["interval"],
        "scenarioStability": [
            {"path": _path(each), "appearances": len(rounds), "passes": each.seen.rate.passes, **_fields(each)}
            for each in findings
        ],
    }
    line = f"Suite {suite_path}: {worst or 'not measured'}. Rounds in which all passed: {rate}"
    return _report("suite-flake", findings, [line], data)


def _report(kind: str, findings: Sequence[Finding], conclusion: Sequence[str], data: dict[str, Any]) -> Report:
    results = [result for finding in findings for result in finding.seen.results]
    summary = [*(line for finding in findings for line in _described(finding)), *warnings(results), *conclusion]
    if any(result.model == "scripted" for result in results):
        summary.append("A scripted model always says the same, so its runs show only how steady the setup is.")
    commit = next(filter(None, (result.data["gitCommit"] for result in results)), None)
    data = {**data, "gitCommit": commit, "costUsd": total_cost(results)}
    verdict = overall(finding.verdict for finding in findings)
    return Report(kind, verdict, summary + spending(results), results, data, list_results=False)


def _path(finding: Finding) -> str:
    return finding.seen.results[0].file or finding.scenario.name


def _fields(finding: Finding) -> dict[str, Any]:
    return {
        **finding.seen.to_json(),
        "verdict": finding.verdict,
        "checks": [check.to_json() for check in finding.checks],
        "policyPassed": finding.verdict == "pass",
        "policyFailures": [_unmet(check) for check in finding.checks if check.verdict != "pass"],
    }


def _described(finding: Finding) -> Iterator[str]:
    seen, scenario = finding.seen, finding.scenario
    outcome = f"{seen.classification}, passes {seen.rate}" if seen.classification else "not measured"
    yield f"{finding.verdict.upper()} {scenario.name} ({scenario.model}): {outcome}"
    if differences := list(_differences(seen)):
        yield f"  Between runs: {', '.join(differences)}"
    yield from (f"  {_unmet(check)}" for check in finding.checks if check.verdict != "pass")
    for mark, alike in grouped(seen.results).items():
        yield f"  {len(alike)} of {len(seen.results)} runs ({mark.id}):"
        yield from _reasons(alike[0])


def _differences(seen: Steadiness) -> Iterator[str]:
    variants = {
        "sets of changed files": seen.changed_file_variants,
        "hook sequences": seen.hook_sequence_variants,
        "permission sequences": seen.permission_sequence_variants,
    }
    yield from (f"{number} {what}" for what, number in variants.items() if number and number > 1)
    for metric, what in (("totalTokens", "tokens"), ("toolCalls", "tool calls")):
        spread = seen.spreads[metric]
        if spread and round(spread.cv, 2):
            yield f"{spread.least:,} to {spread.most:,} {what} (CV {spread.cv:.2f})"


def _reasons(result: Result) -> Iterator[str]:
    return ("    " + _unmet(check).replace("\n", "\n      ") for check in result.checks if check.verdict != "pass")


def _unmet(check: Check) -> str:
    return f"{check.id}: expected {check.expected}; actual: {check.actual}"
