"""From a trial to its result."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.host.session import HOOKS_SHOWN_SINCE
from claude_canary.report import Check, Result, overall
from claude_canary.scenarios.writing import scenario_hash
from claude_canary.trials import checks, evidence
from claude_canary.trials.metrics import measure
from claude_canary.trials.observation import Observation, Ran, ending, observe, run_command, stopped_by_limit
from claude_canary.trials.trial import Trial

MoreChecks = Callable[[Observation], Iterable[Check]]

STOPPED_BY = "it was stopped by {}"
_FINISHES = "Claude Code runs to its end"


def run_trial(trial: Trial, more_checks: MoreChecks | None = None) -> Result:
    """Trouble in the surroundings is a result with the verdict `error`; only wrong usage, such as a bad ref, raises."""
    try:
        with observe(trial) as seen:
            return judge(seen, more_checks)
    except CanaryError as error:
        if not error.unmeasured:
            raise
        return not_run(trial, error)


def not_run(trial: Trial, reason: CanaryError) -> Result:
    return _result(trial, None, [Check("claude", "error", _FINISHES, str(reason))], [], {}, {}, reason)


def judge(seen: Observation, more_checks: MoreChecks | None = None) -> Result:
    """Evaluate the scenario's checks and the caller's, then run `verify`. A run with a problem gets none of them."""
    metrics, problem = measure(seen), seen.conversation.problem
    found, verified = [_finished(seen)], []
    if problem is None:
        found += checks.evaluate(seen, metrics)
        found += more_checks(seen) if more_checks else ()
    if not seen.conversation.hooks_shown:
        found = [_unseen(check) if check.id.startswith("hooks.") else check for check in found]
    may_fail = seen.trial.scenario.verify or overall(check.verdict for check in found) != "pass"
    diff = evidence.diff(seen) if may_fail else ""  # before verify can touch the files
    if problem is None:
        with ExitStack() as services:
            verified = [run_command(line, seen.trial, seen.workspace, services) for line in seen.trial.scenario.verify]
        found += map(_verified, verified)
    passed = all(check.verdict == "pass" for check in found)
    kept = {} if passed else evidence.collect(seen, diff, verified)
    return _result(seen.trial, seen, found, verified, metrics, kept, problem)


def _finished(seen: Observation) -> Check:
    problem = seen.conversation.problem
    if problem and problem.code == "SETUP_FAILED":
        return Check("setup", "error", "each command exits with 0", str(problem))
    if problem:
        return Check("claude", "error", _FINISHES, str(problem))
    if cap := stopped_by_limit(seen.stream):
        return Check("claude", "fail", _FINISHES, STOPPED_BY.format(cap))
    return Check("claude", "pass", _FINISHES, "it did")


def _unseen(check: Check) -> Check:
    return replace(check, verdict="error", actual=f"Claude Code reports hooks only from {HOOKS_SHOWN_SINCE}")


def _verified(ran: Ran) -> Check:
    name = f"verify: {ran.command}"
    if ran.code is None:
        return Check(name, "error", "exit status 0", ending(ran))
    return Check(name, "fail" if ran.code else "pass", "exit status 0", ending(ran))


def _result(
    trial: Trial,
    seen: Observation | None,
    found: Sequence[Check],
    verified: Sequence[Ran],
    metrics: dict[str, Any],
    kept: dict[str, str],
    problem: CanaryError | None,
) -> Result:
    scenario, init = trial.scenario, seen.stream.init if seen else {}
    clean = evidence.cleaner(trial, seen.workspace if seen else None)
    shown = [Check(clean(c.id, 200), c.verdict, clean(c.expected, 1000), clean(c.actual, 1000)) for c in found]
    data = {
        "scenario": scenario.name,
        "scenarioHash": scenario_hash(scenario),
        "executable": str(seen.executable if seen else trial.executable or scenario.claude.executable),
        "modelName": init.get("model"),
        "gitCommit": seen.workspace.commit if seen else None,
        "dirty": trial.dirty,
        "label": trial.label,
        "attempt": trial.attempt,
        "errorCode": problem.code if problem else None,
        "failures": [f"{c.id}: expected {c.expected}; actual: {c.actual}" for c in shown if c.verdict != "pass"],
        "warnings": [clean(warning, 1000) for warning in (evidence.warnings(seen) if seen else ())],
        "claudeExitCode": seen.conversation.exit_code if seen else None,
        "claudeTimedOut": problem is not None and problem.code == "HOST_TIMEOUT",
        "durationMs": metrics.get("durationMs"),
        "changedFiles": [clean(path, evidence.LIMIT) for path in (seen.changed_files if seen else ())],
        "setup": [_command(ran, clean) for ran in (seen.setup if seen else ())],
        "verification": [_command(ran, clean) for ran in verified],
    }
    return Result(
        name=scenario.name,
        verdict=overall(check.verdict for check in found),
        checks=shown,
        metrics=metrics,
        evidence={name: clean(text, evidence.LIMIT) for name, text in kept.items() if text},
        file=scenario.path.as_posix() if scenario.path else None,
        release=init.get("claude_code_version"),
        model=scenario.model,
        data=data,
    )


def _command(ran: Ran, clean: evidence.Cleaner) -> dict[str, Any]:
    timed_out = ran.code is None
    return {"command": clean(ran.command, 1000), "code": ran.code, "durationMs": ran.duration_ms, "timedOut": timed_out}
