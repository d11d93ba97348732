"""How often each rule is followed: against its bar, against a baseline, and without the instructions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from claude_canary.report import Check, Report, Result, Verdict, overall
from claude_canary.reports import rates
from claude_canary.reports.checks import check
from claude_canary.reports.many_runs import (
    faults,
    most_telling,
    spending,
    total_cost,
    unmeasured,
    warnings,
)
from claude_canary.reports.rates import Rate, percent
from claude_canary.reports.runs import RunResult
from claude_canary.rules.runs import Setting, run_task, trial_of
from claude_canary.rules.spec import Task
from claude_canary.trials.runner import Runner
from claude_canary.trials.trial import Trial

_STEEP = Fraction(1, 2)
_ABLATED = "without the instructions"


class Measured(NamedTuple):
    task: Task
    runs: Sequence[RunResult]
    ablated: Sequence[RunResult] = ()  # the runs without the instructions

    @property
    def rate(self) -> Rate:
        return rates.rate_of(self.runs)

    @property
    def at_best(self) -> Rate:
        """Had each run that could not be measured passed."""
        return Rate(sum(run.verdict != "fail" for run in self.runs), len(self.runs))


def measure_rules(runner: Runner, setting: Setting, *, ablate: bool = False) -> list[Measured]:
    """A round at a time, so that an outage or the end of the budget falls on all rules alike."""
    spec = setting.spec
    tasks = {task.id: task for task in spec.tasks}
    one_round = []
    for task in spec.tasks:
        one_round.append(trial_of(runner, task, setting, ablated=False))
        if ablate:
            one_round.append(trial_of(runner, task, setting, ablated=True)._replace(label=_ABLATED))

    def work(trial: Trial) -> RunResult:
        return run_task(runner, trial, tasks[trial.scenario.name], setting)

    by_arm: dict[tuple[str, str | None], list[RunResult]] = defaultdict(list)
    for result in runner.run_many(one_round * spec.runs, work=work):
        by_arm[result.name, result.label].append(result)
    return [Measured(task, by_arm[task.id, None], by_arm[task.id, _ABLATED]) for task in spec.tasks]


def adherence_report(
    rules: Sequence[Measured], baseline: Mapping[str, Rate], *, accept: bool = False
) -> Report:
    """With `accept`, the rates are about to become the baseline, so a drop is shown and does not fail."""
    results = [rule_result(rule, None if accept else baseline.get(rule.task.id)) for rule in rules]
    entries = [
        _entry(rule, baseline.get(rule.task.id), result) for rule, result in zip(rules, results)
    ]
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
    """Without the instructions the task does as well, or well enough and not really worse."""
    without = rates.rate_of(rule.ablated)
    if not (without.passes and rule.rate.runs) or rates.change(rule.rate, without) == "lower":
        return False
    return (
        not rates.fell(rule.rate, without)
        or without.passes / without.runs >= rule.task.min_pass_rate
    )


def rule_result(rule: Measured, before: Rate | None) -> Result:
    checks = list(_checks(rule, before))
    if any(one.verdict == "fail" and one.id != "ablation" for one in checks):
        checks += faults(rule.runs, "fail")
    verdict = overall(one.verdict for one in checks)
    shown = most_telling(rule.runs)
    data = {"rule": rule.task.rule, "modelName": shown.model_name, **rule.rate.to_json()}
    return replace(shown.plain(), verdict=verdict, checks=checks, data=data)


def _checks(rule: Measured, before: Rate | None) -> Iterator[Check]:
    rate = rule.rate
    bar = rule.task.min_pass_rate
    yield from unmeasured("rule", rule.runs)
    if rate.runs:
        at_best = rule.at_best.passes / rule.at_best.runs
        verdict: Verdict = "error"  # the runs that could not be measured would decide
        if at_best < bar:
            verdict = "fail"
        elif rate.passes / rate.runs >= bar:
            verdict = "pass"
        yield Check(
            "adherence", verdict, f"followed in at least {percent(bar)} of the runs", str(rate)
        )
    if rate.runs and before:
        yield check("baseline", not dropped(before, rule), f"no real drop from {before}", str(rate))
    if rule.ablated:
        yield from unmeasured("ablation", rule.ablated)
    if rate.runs and (without := rates.rate_of(rule.ablated)).runs:
        anyway = passes_anyway(rule)
        if anyway:
            actual = f"it passes anyway, so it does not test the rule: {without}"
        else:
            actual = str(without)
        yield check("ablation", not anyway, "the task fails without the instructions", actual)


def _change(before: Rate, rule: Measured) -> rates.Change:
    if dropped(before, rule):
        return "lower"
    return rates.change(before, rule.rate)


def _entry(rule: Measured, before: Rate | None, result: Result) -> dict[str, Any]:
    ablation = {**rates.rate_of(rule.ablated).to_json(), "passesAnyway": passes_anyway(rule)}
    return {
        "id": rule.task.id,
        "rule": rule.task.rule,
        **rule.rate.to_json(),
        "errors": len(rule.runs) - rule.rate.runs,
        "minPassRate": rule.task.min_pass_rate,
        "ok": result.verdict == "pass",
        "verdict": result.verdict,
        "baseline": {**before.to_json(), "change": _change(before, rule)} if before else None,
        "ablation": ablation if rule.ablated else None,
    }


def _lines(rule: Measured) -> Iterator[str]:
    yield f"{rule.task.id}: {rule.task.rule}"
    yield f"  followed: {rule.rate}; required: {percent(rule.task.min_pass_rate)}"
    if rule.ablated:
        without = rates.rate_of(rule.ablated)
        line = f"  without the instructions: {without}"
        if passes_anyway(rule):
            line += "; it passes anyway"
        elif rates.change(rule.rate, without) == "inconclusive":
            line += "; inconclusive"
        yield line


def _changes(rules: Sequence[Measured], baseline: Mapping[str, Rate]) -> Iterator[str]:
    yield "Against the baseline:"
    for rule in rules:
        yield f"  {_change_line(rule, baseline.get(rule.task.id))}"
    measured = {rule.task.id for rule in rules}
    for name in baseline:
        if name not in measured:
            yield f"  ? {name}: no longer has a task"


def _change_line(rule: Measured, before: Rate | None) -> str:
    name = rule.task.id
    if before is None:
        return f"? {name}: not in the baseline"
    if not rule.rate.runs:
        return f"? {name}: not measured"
    figures = f"{name}: {percent(before.value)} → {percent(rule.rate.value)}"
    if rates.fell(before, rule.rate):
        line = f"▼ {figures}"
    elif rates.fell(rule.rate, before):
        line = f"▲ {figures}"
    else:
        return f"= {figures}"
    if _change(before, rule) == "inconclusive":
        line += " (inconclusive: chance could explain it, so use more runs)"
    return line
