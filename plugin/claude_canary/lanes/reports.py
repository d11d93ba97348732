"""What is told and stored about lanes: the listing, a plan, results.json and green-run-explanation.json."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from claude_canary.lanes import metrics
from claude_canary.lanes.attempts import ORIGIN
from claude_canary.lanes.manifest import Case, Lane, Manifest
from claude_canary.lanes.plan import Plan, is_set, missing_variables
from claude_canary.report import SCHEMA_VERSION, Report, Result, overall

RESULTS = "results.json"
EXPLANATION = "green-run-explanation.json"
KIND = "lane"


def listing(manifest: Manifest) -> Report:
    lanes = list(manifest.lanes.values())
    lines = [line for lane in lanes for line in _lane_lines(lane)]
    data = {"manifest": manifest.path.as_posix(), "lanes": [_lane_json(lane) for lane in lanes]}
    return Report("lane-list", "pass", lines, data=data)


def dry_run(plan: Plan) -> Report:
    lane, cap = plan.lane, plan.max_budget_usd
    ready = [case for case in lane.cases if not missing_variables(case)]
    most = sum(case.most_attempts for case in ready)
    live = [name for name, scenario in plan.scenarios.items() if scenario.model == "live"]
    summary = [*_lane_lines(lane), f"Would run {len(ready)} of {len(lane.cases)}, in at most {most} attempts."]
    if live:
        limit = f"up to about ${cap:g}" if cap else "with no cap for the lane: set --max-budget-usd"
        summary.append(f"A live model spends money in {', '.join(live)}, {limit}.")
    data = {"dryRun": True, "runs": most, "maxBudgetUsd": cap, "gitCommit": plan.commit, "lane": _lane_json(lane)}
    return Report("plan", "pass", [*summary, *_commit_lines(plan)], data=data)


def attempt_folder(case: str, number: int) -> str:
    return f"cases/{case}/attempt-{number}"


def case_result(plan: Plan, case: Case, attempts: Sequence[Result], deciding: Result) -> Result:
    outcome = "flake" if deciding.verdict == "pass" else "exhausted"
    data = {
        **{key: deciding.data[key] for key in ORIGIN if key in deciding.data},
        "caseKind": case.kind,
        "retry_policy": case.settings.retry_policy,
        "retry_outcome": outcome if len(attempts) > 1 else None,
        "attempts": [_attempt_json(attempt, number) for number, attempt in enumerate(attempts, 1)],
    }
    used = metrics.total([attempt.metrics for attempt in attempts])
    return replace(deciding, metrics=used, file=deciding.file or plan.manifest.path.as_posix(), data=data)


def lane_report(plan: Plan, results: Sequence[Result], folder: Path) -> Report:
    data = {
        "lane": plan.lane.name,
        "provider": plan.lane.provider,
        "gitCommit": plan.commit,
        "dirty": plan.dirty,
        "previousCommit": plan.refs.previous if plan.refs else None,
        "variables": {name: is_set(name) for name in plan.manifest.variables},
        "counts": _counts(results),
        "metrics": metrics.total([result.metrics for result in results if result.data["attempts"]]),
        "artifactsDirectory": str(folder),
        "artifactPath": str(folder / RESULTS),
    }
    summary = [
        *(f"flake: {result.name} {_reason(result)}" for result in results if _standing(result) == "flakes"),
        *_warnings(results),
        *_commit_lines(plan),
        f"{plan.lane.name}: {_in_words(results)}",
        f"Artifacts: {folder.relative_to(plan.folder) if folder.is_relative_to(plan.folder) else folder}",
    ]
    return Report(KIND, overall(result.verdict for result in results), summary, results, data)


def explanation(report: Report) -> dict[str, Any]:
    """Why the run is green, or is not, with what only passed on a retry counted apart."""
    cases = [
        {
            "name": result.name,
            "verdict": result.verdict,
            "retry_outcome": result.data["retry_outcome"],
            "attempts": len(result.data["attempts"]),
            "reason": _reason(result),
        }
        for result in report.results
    ]
    return {
        "schemaVersion": SCHEMA_VERSION,
        "kind": "green-run-explanation",
        "createdAt": report.created_at,
        "lane": report.data["lane"],
        "provider": report.data["provider"],
        "green": report.verdict == "pass",
        "explanation": _in_words(report.results),
        "counts": report.data["counts"],
        "cases": cases,
    }


def _attempt_json(attempt: Result, number: int) -> dict[str, Any]:
    return {
        "attempt": number,
        "verdict": attempt.verdict,
        "finishedAt": attempt.created_at,
        **attempt.data,
        "checks": [check.to_json() for check in attempt.checks],
        "metrics": attempt.metrics,
        "artifacts": attempt_folder(attempt.name, number),
    }


def _standing(result: Result) -> str:
    if result.verdict == "pass":
        return "flakes" if result.data["retry_outcome"] else "firstAttemptPasses"
    return "failures" if result.verdict == "fail" else "errors"


def _counts(results: Sequence[Result]) -> dict[str, int]:
    standings = [_standing(result) for result in results]
    names = ("firstAttemptPasses", "flakes", "failures", "errors")
    return {"cases": len(results), **{name: standings.count(name) for name in names}}


def _in_words(results: Sequence[Result]) -> str:
    form = "{firstAttemptPasses} passed at once, {flakes} only on a retry, {failures} failed, {errors} not measured"
    return form.format(**_counts(results))


def _reason(result: Result) -> str:
    tried = len(result.data["attempts"])
    if result.verdict == "pass":
        return "passed on its first attempt" if tried == 1 else f"passed only on attempt {tried}"
    check = next(check for check in result.checks if check.verdict == result.verdict)
    first_line = check.actual.partition("\n")[0]
    return f"{check.id}: {first_line}"


def _warnings(results: Sequence[Result]) -> Iterator[str]:
    for result in results:
        texts = (text for attempt in result.data["attempts"] for text in attempt.get("warnings", ()))
        yield from (f"warning: {result.name}: {text}" for text in dict.fromkeys(texts))


def _commit_lines(plan: Plan) -> Iterator[str]:
    if plan.dirty and (plan.scenarios or plan.refs):
        yield "Scenarios and upgrades run in clones, which leave out your uncommitted edits"
    if plan.refs is None:
        return
    yield f"Upgrade: from commit {plan.refs.previous[:12]} to {plan.refs.current[:12]}"
    if plan.refs.previous == plan.refs.current:
        yield "warning: both refs name the same commit, so this shows nothing about an upgrade"


def _lane_lines(lane: Lane) -> Iterator[str]:
    yield f"{lane.name} (provider {lane.provider})" + (f": {lane.description}" if lane.description else "")
    width = max(len(case.name) for case in lane.cases)
    for case in lane.cases:
        needs = [name if is_set(name) else f"{name} (missing)" for name in case.settings.required_env]
        notes = [case.kind, "never retried" if case.most_attempts == 1 else f"up to {case.most_attempts} attempts"]
        yield f"  {case.name:<{width}}  {', '.join(notes)}" + (f"; needs {', '.join(needs)}" if needs else "")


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
    return {"name": lane.name, "description": lane.description, "provider": lane.provider, "cases": cases}
