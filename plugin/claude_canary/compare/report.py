"""Running the sides of a comparison, and its report."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from claude_canary.compare.comparison import Comparison, compare, faults, measured, telling
from claude_canary.compare.thresholds import INCONCLUSIVE, growth, mean_of
from claude_canary.report import Check, Report, Result
from claude_canary.reports import rates
from claude_canary.reports.rates import Rate
from claude_canary.scenarios.scenario import Scenario
from claude_canary.suites.report import spending, warnings
from claude_canary.trials.trial import Trial

# metric -> (its name for people, the name of its mean in JSON)
_FIGURES = {
    "totalTokens": ("tokens", "avgTotalTokens"),
    "toolCalls": ("tool calls", "avgToolCalls"),
    "costUsd": ("cost in USD", "avgCostUsd"),
    "durationMs": ("duration in ms", "avgDurationMs"),
}


class Side(NamedTuple):
    name: str  # a release, a ref, a folder or a file
    runs: Sequence[Result]
    paid_now: bool = True  # False: the runs were stored earlier


def run_interleaved(
    work: Callable[[Trial], Result], trials: Sequence[Trial], runs: int, progress: Callable[[str], None]
) -> list[list[Result]]:
    """The results of each trial, run in the order AB, BA, AB..., so that drift and warm caches favour no side.

    It stops once a side's first two runs could not be measured, as the others' would be paid for in vain.
    """
    results: list[list[Result]] = [[] for _ in trials]
    sides = list(zip(trials, results))
    for attempt in range(1, runs + 1):
        for trial, own in sides if attempt % 2 else reversed(sides):
            own.append(work(replace(trial, attempt=attempt)))
            position = f"{sum(map(len, results))}/{runs * len(trials)}"
            progress(f"[{position}] {trial.label or trial.scenario.name}: {own[-1].verdict}")
        if attempt > 1 and not all(map(measured, results)):
            break
    return results


def comparison_report(kind: str, scenario: Scenario, baseline: Side, candidate: Side) -> Report:
    """Its one result is the comparison, with the evidence of the candidate's most telling run."""
    found = compare(baseline.runs, candidate.runs, scenario.regressions)
    reasons = faults(candidate.runs, "fail") if found.verdict == "fail" else []
    run = telling(candidate.runs)
    failures = [_failure(one) for one in (*found.checks, *reasons) if one.verdict != "pass"]
    own = {**run.data, "label": kind, "failures": failures}
    result = replace(run, verdict=found.verdict, checks=[*found.checks, *reasons], data=own)
    broken = [one for one in found.checks if one.id.startswith("regressions.") and one.verdict != "pass"]
    data = {
        "scenario": scenario.name,
        "baseline": _side_json("baseline", baseline),
        "candidate": _side_json("candidate", candidate),
        "change": rates.change(found.baseline, found.candidate),
        "inconclusive": found.inconclusive,
        "regressions": {
            "passed": not broken and bool(found.baseline.runs and found.candidate.runs),
            "failures": list(map(_failure, broken)),
        },
        "delta": _delta(_aggregate(baseline.runs), _aggregate(candidate.runs)),
    }
    paid = [run for side in (baseline, candidate) if side.paid_now for run in side.runs]
    summary = [
        f"Baseline:  {described(baseline)}",
        f"Candidate: {described(candidate)}",
        *figures(baseline, candidate),
        *warnings(paid),
        _conclusion(found),
        *spending(paid),
    ]
    return Report(kind, found.verdict, summary, [result], data)


def described(side: Side) -> str:
    release = next((run.release for run in side.runs if run.release and run.release not in side.name), None)
    outcome = {"pass": "passed", "fail": "failed", "error": "could not be measured"}[side.runs[0].verdict]
    rate = rates.rate_of(side.runs)
    told = f"passed {rate}" if len(side.runs) > 1 and rate.runs else outcome
    return f"{side.name}{f' on {release}' if release else ''}: {told}"


def figures(baseline: Side, candidate: Side) -> Iterator[str]:
    for metric, (title, _) in _FIGURES.items():
        before, after = (mean_of(measured(side.runs), metric) for side in (baseline, candidate))
        if before and after and not (metric == "costUsd" and candidate.runs[0].model == "scripted"):
            yield f"  {title}: {before} → {after}: {growth(before, after)}"


def _failure(check: Check) -> str:
    return f"{check.id}: expected {check.expected}; actual: {check.actual}"


def _conclusion(found: Comparison) -> str:
    before, after = found.baseline, found.candidate
    if found.inconclusive:
        return "The result is inconclusive: the candidate looks worse, but chance could explain it. Use more --runs."
    if found.verdict == "error":
        return "Not everything could be measured, so there is no verdict."
    if found.verdict == "fail":
        return _why_it_fails(before, after)
    if unclear := [one.id for one in found.checks if one.actual.startswith(INCONCLUSIVE)]:
        return f"No regression was seen, but the runs vary so much that this is inconclusive: {', '.join(unclear)}"
    if rates.change(before, after) == "inconclusive" and after.runs > 1:
        return "No regression was seen. Whether the pass rates differ is inconclusive."
    return "The candidate passes more often." if rates.fell(after, before) else "No regression was seen."


def _why_it_fails(before: Rate, after: Rate) -> str:
    if after.passes or before.passes == before.runs or rates.change(before, after) == "lower":
        return "The candidate regressed."
    if before.passes:
        return "The candidate never passes. Whether the pass rates differ is inconclusive."
    return "The candidate fails, and so does the baseline."


def _side_json(label: str, side: Side) -> dict[str, Any]:
    """One run's fields stand at the top, where readers of claude-code-canary's comparisons look for them."""
    return {
        **telling(side.runs).to_json(),
        "label": label,
        "configName": side.name,
        "aggregate": _aggregate(side.runs),
        "runs": [run.to_json() for run in side.runs],
    }


def _aggregate(runs: Sequence[Result]) -> dict[str, Any]:
    rate = rates.rate_of(runs)
    means = {name: mean_of(measured(runs), metric) for metric, (_, name) in _FIGURES.items()}
    return {
        "runs": len(runs),
        "passed": rate.passes,
        "failed": rate.runs - rate.passes,
        "errors": len(runs) - rate.runs,
        "passRate": rate.value,
        "interval": rate.to_json()["interval"],
        **{name: float(mean.value) if mean else None for name, mean in means.items()},
    }


def _delta(before: dict[str, Any], after: dict[str, Any]) -> dict[str, float | None]:
    def gap(key: str, scale: int = 1) -> float | None:
        return None if None in (before[key], after[key]) else round((after[key] - before[key]) * scale, 6)

    return {"passRatePoints": gap("passRate", 100), **{name: gap(name) for _, name in _FIGURES.values()}}
