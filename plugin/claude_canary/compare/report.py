"""The report of a comparison."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from claude_canary.compare import unjudged
from claude_canary.compare.comparison import Comparison, MoreChecks, compare
from claude_canary.compare.means import growth, mean_of
from claude_canary.compare.thresholds import is_threshold
from claude_canary.report import Report, failures
from claude_canary.reports import rates
from claude_canary.reports.many_runs import faults, measured, most_telling, spending, warnings
from claude_canary.reports.rates import Rate
from claude_canary.reports.runs import Metrics, RunResult
from claude_canary.reports.wording import OUTCOMES
from claude_canary.scenarios.scenario import Scenario


class _Figure(NamedTuple):
    title: str
    json_name: str  # of its mean
    read: Callable[[Metrics], float | None]


_TOKENS = _Figure("tokens", "avgTotalTokens", lambda used: used.total_tokens)
_COST = _Figure("cost in USD", "avgCostUsd", lambda used: used.cost_usd)
_FIGURES = (
    _TOKENS,
    _Figure("tool calls", "avgToolCalls", lambda used: used.tool_calls),
    _COST,
    _Figure("duration in ms", "avgDurationMs", lambda used: used.duration_ms),
)


class Side(NamedTuple):
    name: str  # a release, a ref, a folder or a file
    runs: Sequence[RunResult]
    paid_now: bool = True  # False: the runs were stored earlier


def comparison_report(
    kind: str,
    scenario: Scenario,
    baseline: Side,
    candidate: Side,
    more_checks: MoreChecks | None = None,
) -> Report:
    """Its one result is the comparison, with the evidence of the candidate's most telling run."""
    found = compare(
        baseline.runs,
        candidate.runs,
        scenario.regressions,
        more_checks,
        scenario.expect.hooks.max_failures,
    )
    checks = list(found.checks)
    if found.verdict == "fail":
        checks += faults(candidate.runs, "fail")
    result = replace(most_telling(candidate.runs), verdict=found.verdict, checks=checks, label=kind)

    broken = failures(check for check in found.checks if is_threshold(check.id))
    both_measured = bool(found.baseline.runs and found.candidate.runs)
    data = {
        "scenario": scenario.name,
        "baseline": _side_json("baseline", baseline),
        "candidate": _side_json("candidate", candidate),
        "change": rates.change(found.baseline, found.candidate),
        "inconclusive": found.inconclusive,
        "regressions": {"passed": both_measured and not broken, "failures": broken},
        "delta": _delta(_aggregate(baseline.runs), _aggregate(candidate.runs)),
        "differences": [one.to_json() for one in found.differences],
    }
    named = [one for one in found.differences if one.verdict == "pass"]
    paid = [run for side in (baseline, candidate) if side.paid_now for run in side.runs]
    summary = [
        f"Baseline:  {_described(baseline)}",
        f"Candidate: {_described(candidate)}",
        *figures(baseline.runs, candidate.runs),
        *warnings(paid),
        *unjudged.warnings(scenario, measured(baseline.runs), measured(candidate.runs)),
        *(f"warning: the sides differ in {one}" for one in named),
        _conclusion(found),
        *spending(paid),
    ]
    return Report(kind, found.verdict, summary, [result], data)


def figures(baseline: Sequence[RunResult], candidate: Sequence[RunResult]) -> Iterator[str]:
    for figure in _FIGURES:
        if figure is _COST and candidate[0].model == "scripted":
            continue
        before = mean_of(measured(baseline), figure.read)
        after = mean_of(measured(candidate), figure.read)
        if before and after:
            yield f"  {figure.title}: {before} → {after}: {growth(before, after)}"


def _described(side: Side) -> str:
    title = side.name
    releases = [run.release for run in side.runs if run.release and run.release not in side.name]
    if releases:
        title += f" on {releases[0]}"
    rate = rates.rate_of(side.runs)
    if len(side.runs) > 1 and rate.runs:
        return f"{title}: passed {rate}"
    return f"{title}: {OUTCOMES[side.runs[0].verdict]}"


def _conclusion(found: Comparison) -> str:
    before = found.baseline
    after = found.candidate
    if found.inconclusive:
        return "The result is inconclusive: the candidate looks worse, but chance could explain it. Use more --runs."
    if found.verdict == "error":
        return "Not everything could be measured, so there is no verdict."
    if found.verdict == "fail":
        return _why_it_fails(before, after)
    unclear = [check.id for check in found.checks if check.reason == "inconclusive"]
    if any(one.is_excused for one in found.differences):
        return "The checks now hold, but a call ends worse than in the baseline: see the warnings."
    if found.differences and (unclear or not rates.fell(after, before)):
        return _with_differences(unclear)
    if unclear:
        return f"No regression was seen, but the runs vary so much that this is inconclusive: {', '.join(unclear)}"
    if rates.change(before, after) == "inconclusive" and after.runs > 1:
        return "No regression was seen. Whether the pass rates differ is inconclusive."
    if rates.fell(after, before):
        return "The candidate passes more often."
    return "No regression was seen."


def _with_differences(unclear: Sequence[str]) -> str:
    line = "The checks hold, but the sides did not behave alike: see the warnings."
    if unclear:
        line += f" The runs vary so much that this is inconclusive: {', '.join(unclear)}"
    return line


def _why_it_fails(before: Rate, after: Rate) -> str:
    if after.passes or before.passes == before.runs or rates.change(before, after) == "lower":
        return "The candidate regressed."
    if before.passes:
        return "The candidate never passes. Whether the pass rates differ is inconclusive."
    return "The candidate fails, and so does the baseline."


def _side_json(label: str, side: Side) -> dict[str, Any]:
    """One run's fields stand at the top, where readers of claude-code-canary's comparisons look for them."""
    return {
        **most_telling(side.runs).to_json(),
        "label": label,
        "configName": side.name,
        "aggregate": _aggregate(side.runs),
        "runs": [run.to_json() for run in side.runs],
    }


def _aggregate(runs: Sequence[RunResult]) -> dict[str, Any]:
    rate = rates.rate_of(runs)
    aggregate = {
        "runs": len(runs),
        "passed": rate.passes,
        "failed": rate.runs - rate.passes,
        "errors": len(runs) - rate.runs,
        "passRate": rate.value,
        "interval": rate.to_json()["interval"],
    }
    for figure in _FIGURES:
        mean = mean_of(measured(runs), figure.read)
        aggregate[figure.json_name] = float(mean.value) if mean else None
    return aggregate


def _delta(before: dict[str, Any], after: dict[str, Any]) -> dict[str, float | None]:
    def gap(key: str, scale: int = 1) -> float | None:
        if before[key] is None or after[key] is None:
            return None
        return float(round((after[key] - before[key]) * scale, 6))

    gaps = {figure.json_name: gap(figure.json_name) for figure in _FIGURES}
    return {"passRatePoints": gap("passRate", 100), **gaps}
