"""What is told and stored about lanes: the listing, a plan, results.json and green-run-explanation.json."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from claude_canary.lanes import metrics
from claude_canary.lanes.attempts import Outcome
from claude_canary.lanes.cases import CaseRun, Standing
from claude_canary.lanes.manifest import Command, Lane, Manifest
from claude_canary.lanes.plan import Plan, is_set, missing_variables
from claude_canary.report import SCHEMA_VERSION, Report, Result, overall
from claude_canary.system.project import from_here
from claude_canary.trials import plans

RESULTS = "results.json"
EXPLANATION = "green-run-explanation.json"
KIND = "lane"


def listing(manifest: Manifest) -> Report:
    lanes = list(manifest.lanes.values())
    lines = [line for lane in lanes for line in _lane_lines(lane)]
    data = {"manifest": manifest.path.as_posix(), "lanes": [_lane_json(lane) for lane in lanes]}
    return Report("lane-list", "pass", lines, data=data)


def dry_run(plan: Plan) -> Report:
    """`runs` counts attempts, those of commands too."""
    lane = plan.lane
    ready = [case for case in lane.cases if not missing_variables(case)]
    attempts = sum(case.most_attempts for case in ready)
    lines = [
        *_lane_lines(lane),
        f"Would run {len(ready)} of {len(lane.cases)}, in at most {attempts} attempts.",
    ]
    runs = []
    for case in ready:
        if case.name in plan.scenarios:
            runs += [plan.scenarios[case.name]] * case.most_attempts
    lines += plans.warnings([plan.runner.trial(scenario) for scenario in plan.scenarios.values()])
    report = plan.runner.plan(runs, [*lines, *_plan_lines(plan)])
    data: dict[str, Any] = {"runs": attempts, "gitCommit": plan.commit, "lane": _lane_json(lane)}
    # Canary cannot tell what a command will spend
    if any(case.name not in plan.scenarios for case in ready):
        summary = [
            *report.summary[:-1],
            "Its commands may spend money, which counts as far as they report it.",
        ]
        if runs:
            summary.append(f"Its scenarios: {report.summary[-1]}")
        report = replace(report, summary=summary)
        data["maxBudgetUsd"] = plan.runner.max_budget_usd
    return report.with_data(data)


def attempt_folder(case: str, number: int) -> str:
    return f"cases/{case}/attempt-{number}"


def lane_report(plan: Plan, cases: Sequence[CaseRun], folder: Path) -> Report:
    results = [_case_result(plan, run) for run in cases]
    attempted = [result.metrics for result, run in zip(results, cases) if run.attempts]
    data = {
        "lane": plan.lane.name,
        "provider": plan.lane.provider,
        "gitCommit": plan.commit,
        "dirty": plan.dirty,
        "previousCommit": plan.refs.previous if plan.refs else None,
        "variables": {name: is_set(name) for name in plan.manifest.variables},
        "counts": _counts(cases),
        "metrics": metrics.total(attempted),
        "artifactsDirectory": str(folder),
        "artifactPath": str(folder / RESULTS),
    }
    summary = [
        *(f"flake: {run.case.name} {run.reason}" for run in cases if run.standing == "flakes"),
        *_warnings(cases),
        *_plan_lines(plan),
        f"{plan.lane.name}: {_in_words(cases)}",
        f"Artifacts: {from_here(folder)}",
    ]
    return Report(KIND, overall(result.verdict for result in results), summary, results, data)


def explanation(plan: Plan, cases: Sequence[CaseRun], report: Report) -> dict[str, Any]:
    """Why the run is green, or is not, with what only passed on a retry counted apart."""
    entries = [
        {
            "name": run.case.name,
            "verdict": run.deciding.result.verdict,
            "retry_outcome": run.retry_outcome,
            "attempts": len(run.attempts),
            "reason": run.reason,
        }
        for run in cases
    ]
    return {
        "schemaVersion": SCHEMA_VERSION,
        "kind": "green-run-explanation",
        "createdAt": report.created_at,
        "lane": plan.lane.name,
        "provider": plan.lane.provider,
        "green": report.passed,
        "explanation": _in_words(cases),
        "counts": _counts(cases),
        "cases": entries,
    }


def _case_result(plan: Plan, run: CaseRun) -> Result:
    deciding = run.deciding
    data = {
        **deciding.origin,
        "caseKind": run.case.kind,
        "retry_policy": run.case.settings.retry_policy,
        "retry_outcome": run.retry_outcome,
        "attempts": [
            _attempt_json(attempt, number) for number, attempt in enumerate(run.attempts, 1)
        ],
    }
    return replace(
        deciding.result,
        metrics=metrics.total([attempt.result.metrics for attempt in run.attempts]),
        file=deciding.result.file or plan.manifest.path.as_posix(),
        data=data,
    )


def _attempt_json(attempt: Outcome, number: int) -> dict[str, Any]:
    result = attempt.result
    return {
        "attempt": number,
        "verdict": result.verdict,
        "finishedAt": result.created_at,
        **result.data,
        "warnings": list(attempt.warnings),
        "checks": [check.to_json() for check in result.checks],
        "metrics": result.metrics,
        "artifacts": attempt_folder(result.name, number),
    }


def _counts(cases: Sequence[CaseRun]) -> dict[str, int]:
    standings = [run.standing for run in cases]
    return {"cases": len(cases), **{name: standings.count(name) for name in get_args(Standing)}}


def _in_words(cases: Sequence[CaseRun]) -> str:
    form = "{firstAttemptPasses} passed at once, {flakes} only on a retry, {failures} failed, {errors} not measured"
    return form.format(**_counts(cases))


def _warnings(cases: Sequence[CaseRun]) -> Iterator[str]:
    for run in cases:
        texts = [text for attempt in run.attempts for text in attempt.warnings]
        for text in dict.fromkeys([*run.case.warnings, *texts]):
            yield f"warning: {run.case.name}: {text}"


def _plan_lines(plan: Plan) -> Iterator[str]:
    yield from (f"warning: {text}" for text in plan.warnings)
    if plan.dirty and (plan.refs or (plan.scenarios and not plan.runner.dirty)):
        yield "Scenarios and upgrades run in clones, which leave out your uncommitted edits"
    yield from plans.unjudged(plan.scenarios.values())
    if left_out := len(plan.manifest.lanes[plan.lane.name].cases) - len(plan.lane.cases):
        yield f"Not run: {left_out} that --cases or CASES leaves out"
    lines = [case.work.line for case in plan.lane.cases if isinstance(case.work, Command)]
    if plan.runner.names_its_claude and any(
        re.search(r"(?<![\w./-])claude ", line) for line in lines
    ):
        yield "warning: --release and -e are for scenarios; a command runs the claude on your PATH"
    if plan.refs is None:
        return
    yield f"Upgrade: from commit {plan.refs.previous[:12]} to {plan.refs.current[:12]}"
    if plan.refs.previous == plan.refs.current:
        yield "warning: both refs name the same commit, so this shows nothing about an upgrade"


def _lane_lines(lane: Lane) -> Iterator[str]:
    heading = f"{lane.name} (provider {lane.provider})"
    if lane.description:
        heading += f": {lane.description}"
    yield heading
    width = max(len(case.name) for case in lane.cases)
    for case in lane.cases:
        needs = [
            name if is_set(name) else f"{name} (missing)" for name in case.settings.required_env
        ]
        line = f"  {case.name:<{width}}  {case.kind}"
        if case.most_attempts == 1:
            line += ", never retried"
        else:
            line += f", up to {case.most_attempts} attempts"
        if needs:
            line += f"; needs {', '.join(needs)}"
        yield line


def _lane_json(lane: Lane) -> dict[str, Any]:
    cases = [
        {
            "name": case.name,
            "kind": case.kind,
            "retry_policy": case.settings.retry_policy,
            "maxAttempts": case.most_attempts,
            "requiredEnv": list(case.settings.required_env),
            "missingEnv": missing_variables(case),
        }
        for case in lane.cases
    ]
    return {
        "name": lane.name,
        "description": lane.description,
        "provider": lane.provider,
        "cases": cases,
    }
