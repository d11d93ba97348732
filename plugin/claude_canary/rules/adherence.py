"""How often each rule is followed: against its bar, against a baseline, and without the instructions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import count
from typing import Any, NamedTuple

from claude_canary.compare.comparison import faults, telling, unmeasured
from claude_canary.report import Check, Report, Result, Verdict, overall
from claude_canary.reports import rates
from claude_canary.reports.checks import check
from claude_canary.reports.rates import Rate, percent
from claude_canary.rules.runs import Setting, run_probe
from claude_canary.rules.spec import Probe
from claude_canary.suites.report import spending, total_cost, warnings
from claude_canary.trials.budget import Budget
from claude_canary.trials.pool import run_all

_STEEP = Fraction(1, 2)
_OUTCOMES = {"pass": "passed", "fail": "failed", "error": "could not be measured"}


class Measured(NamedTuple):
    probe: Probe
    runs: Sequence[Result]
    ablated: Sequence[Result] = ()  # the runs without the instructions

    @property
    def rate(self) -> Rate:
        return rates.rate_of(self.runs)

    @property
    def at_best(self) -> Rate:
        """Had each run that could not be measured passed."""
        return Rate(sum(run.verdict != "fail" for run in self.runs), len(self.runs))


class _Job(NamedTuple):
    probe: Probe
    ablated: bool


def measure_rules(
    setting: Setting,
    *,
    ablate: bool = False,
    concurrency: int = 1,
    max_budget_usd: float | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> list[Measured]:
    """A round at a time, so that an outage or the end of the budget falls on all rules alike."""
    spec, arms = setting.spec, (False, True) if ablate else (False,)
    jobs = [_Job(probe, ablated) for _ in range(spec.runs) for probe in spec.probes for ablated in arms]
    budget, numbers = Budget(max_budget_usd), count(1)

    def work(job: _Job) -> Result:
        return run_probe(job.probe, setting, budget, ablated=job.ablated)

    def announce(job: _Job, result: Result) -> None:
        arm = " without the instructions" if job.ablated else ""
        progress(f"[{next(numbers)}/{len(jobs)}] {job.probe.id}{arm}: {_OUTCOMES[result.verdict]}")

    by_arm: dict[tuple[str, bool], list[Result]] = {}
    for job, result in zip(jobs, run_all(work, jobs, concurrency=concurrency, on_done=announce)):
        by_arm.setdefault((job.probe.id, job.ablated), []).append(result)
    return [Measured(probe, by_arm[probe.id, False], by_arm.get((probe.id, True), ())) for probe in spec.probes]


def adherence_report(rules: Sequence[Measured], baseline: Mapping[str, Rate], *, accept: bool = False) -> Report:
    """With `accept`, the rates are about to become the baseline, so a drop is shown and does not fail."""
    results = [_result(rule, None if accept else baseline.get(rule.probe.id)) for rule in rules]
    entries = [_entry(rule, baseline.get(rule.probe.id), result) for rule, result in zip(rules, results)]
    runs = [run for rule in rules for run in (*rule.runs, *rule.ablated)]
    summary = [
        "",
        *(line for rule in rules for line in _lines(rule)),
        *(_changes(rules, baseline) if baseline else ()),
        *warnings(runs),
        f"{sum(result.verdict == 'pass' for result in results)} of {len(results)} rules passed",
        *spending(runs),
    ]
    data = {"scenarios": entries, "costUsd": total_cost(runs)}
    return Report("rules", overall(result.verdict for result in results), summary, results, data)


def dropped(before: Rate, rule: Measured) -> bool:
    """Beyond chance, or by 50 points: with the few runs that people pay for, no test could call even that a drop."""
    steep = Fraction(*before) - Fraction(*rule.at_best) >= _STEEP
    return steep or rates.change(before, rule.rate) == "lower"


def passes_anyway(rule: Measured) -> bool:
    """Without the instructions the probe does as well, or well enough and not really worse."""
    without = rates.rate_of(rule.ablated)
    if not (without.passes and rule.rate.runs) or rates.change(rule.rate, without) == "lower":
        return False
    return not rates.fell(rule.rate, without) or without.passes / without.runs >= rule.probe.min_pass_rate


def _result(rule: Measured, before: Rate | None) -> Result:
    checks = list(_checks(rule, before))
    if any(one.verdict == "fail" and one.id != "ablation" for one in checks):
        checks += faults(rule.runs, "fail")
    verdict = overall(one.verdict for one in checks)
    shown = telling(rule.runs)
    data = {"rule": rule.probe.rule, "modelName": shown.data.get("modelName"), **rule.rate.to_json()}
    return replace(shown, verdict=verdict, checks=checks, data=data)


def _checks(rule: Measured, before: Rate | None) -> Iterator[Check]:
    rate, bar = rule.rate, rule.probe.min_pass_rate
    yield from unmeasured("rule", rule.runs)
    if rate.runs:
        at_best = rule.at_best.passes / rule.at_best.runs
        verdict: Verdict = "fail" if at_best < bar else "pass" if rate.passes / rate.runs >= bar else "error"
        yield Check("adherence", verdict, f"followed in at least {percent(bar)} of the runs", str(rate))
    if rate.runs and before:
        yield check("baseline", not dropped(before, rule), f"no real drop from {before}", str(rate))
    if rule.ablated:
        yield from unmeasured("ablation", rule.ablated)
    if rate.runs and (without := rates.rate_of(rule.ablated)).runs:
        anyway = passes_anyway(rule)
        actual = f"it passes anyway, so it does not test the rule: {without}" if anyway else str(without)
        yield check("ablation", not anyway, "the probe fails without the instructions", actual)


def _change(before: Rate, rule: Measured) -> rates.Change:
    return "lower" if dropped(before, rule) else rates.change(before, rule.rate)


def _entry(rule: Measured, before: Rate | None, result: Result) -> dict[str, Any]:
    ablation = {**rates.rate_of(rule.ablated).to_json(), "passesAnyway": passes_anyway(rule)}
    return {
        "id": rule.probe.id,
        "rule": rule.probe.rule,
        **rule.rate.to_json(),
        "errors": len(rule.runs) - rule.rate.runs,
        "minPassRate": rule.probe.min_pass_rate,
        "ok": result.verdict == "pass",
        "verdict": result.verdict,
        "baseline": {**before.to_json(), "change": _change(before, rule)} if before else None,
        "ablation": ablation if rule.ablated else None,
    }


def _lines(rule: Measured) -> Iterator[str]:
    yield f"{rule.probe.id}: {rule.probe.rule}"
    yield f"  followed: {rule.rate}; required: {percent(rule.probe.min_pass_rate)}"
    if rule.ablated:
        without = rates.rate_of(rule.ablated)
        unclear = "; inconclusive" if rates.change(rule.rate, without) == "inconclusive" else ""
        yield f"  without the instructions: {without}{'; it passes anyway' if passes_anyway(rule) else unclear}"


def _changes(rules: Sequence[Measured], baseline: Mapping[str, Rate]) -> Iterator[str]:
    yield "Against the baseline:"
    for rule in rules:
        before, name = baseline.get(rule.probe.id), rule.probe.id
        if before is None or not rule.rate.runs:
            yield f"  ? {name}: {'not measured' if before else 'not in the baseline'}"
            continue
        mark = "▼" if rates.fell(before, rule.rate) else "▲" if rates.fell(rule.rate, before) else "="
        unclear = mark != "=" and _change(before, rule) == "inconclusive"
        note = " (inconclusive: chance could explain it, so use more runs)" if unclear else ""
        yield f"  {mark} {name}: {percent(before.value)} → {percent(rule.rate.value)}{note}"
    probed = {rule.probe.id for rule in rules}
    yield from (f"  ? {name}: no longer has a probe" for name in baseline if name not in probed)
