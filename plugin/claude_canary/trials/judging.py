"""From what was seen of a trial to its result."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace

from claude_canary.errors import CanaryError
from claude_canary.formats.tree import quoted
from claude_canary.host.provider import needs_login
from claude_canary.host.session import HOOKS_SHOWN_SINCE
from claude_canary.report import Check, Reason, overall
from claude_canary.reports.checks import check
from claude_canary.reports.runs import CommandRun, Metrics, RunResult
from claude_canary.reports.scripted_calls import ScriptedCall
from claude_canary.scenarios import weaknesses
from claude_canary.scenarios.writing import scenario_hash
from claude_canary.system.sh import findings
from claude_canary.trials import checks, evidence, step_outcomes, unloaded
from claude_canary.trials.checks import refusals, unreported
from claude_canary.trials.checks.script import with_doubts
from claude_canary.trials.conversation import stopped_by_limit
from claude_canary.trials.metrics import measure
from claude_canary.trials.observation import Observation, Ran, ending, run_command
from claude_canary.trials.trial import Trial

MoreChecks = Callable[[Observation], Iterable[Check]]

_FINISHES = "Claude Code runs to its end"
_CAPS: dict[str, Reason] = {"claude.max_turns": "max-turns", "claude.max_budget_usd": "max-budget"}
_WITHOUT_TOKEN = (
    "Claude Code does not pass CLAUDE_CODE_OAUTH_TOKEN on to the commands that it runs, "
    "so run this in a terminal of your own, or log in with /login"
)
_LONGEST_ID = 200
_LONGEST_TEXT = 1000


def unmeasured(trial: Trial, reason: CanaryError) -> RunResult:
    clean = evidence.cleaner(trial, None)
    return cut_short(_unjudged(trial), reason.code, clean(str(reason), _LONGEST_TEXT))


def cut_short(result: RunResult, code: str, reason: str) -> RunResult:
    """The result as one that could not be measured, so with none of its checks."""
    unfinished = Check("claude", "error", _FINISHES, reason)
    return replace(result, verdict="error", checks=[unfinished], error_code=code)


def judge(seen: Observation, more_checks: MoreChecks | None = None) -> RunResult:
    """Evaluate the scenario's checks and the caller's, then run `verify`. A run with a problem gets none of them."""
    metrics = measure(seen)
    complete = seen.conversation.problem is None
    found = [_finished(seen)]
    calls = None
    if complete:
        found += _evaluate(seen, metrics, more_checks)
    if complete and seen.trial.scenario.model == "scripted":
        calls = step_outcomes.scripted_calls(seen)
        found += step_outcomes.checks(seen, calls)

    diff = ""
    if seen.trial.scenario.verify or seen.stream.undecided or not _all_pass(found):
        diff = evidence.diff(seen)  # before verify can touch the files
    verified: list[Ran] = []
    doubts: list[str] = []
    if complete:
        verified = _verify(seen)
        found += map(_verified, verified)
        found = with_doubts(unreported.with_doubts(found, seen), seen)
        found, doubts = refusals.with_doubts(found, seen)

    kept = {}
    if not _all_pass(found):
        kept = evidence.collect(seen, diff, verified)
    result = _result(seen, found, verified, metrics, calls, kept, doubts)
    if result.verdict == "fail" and evidence.lacked_allow_rules(seen):
        # nothing else is to blame
        return cut_short(result, "UNTRUSTED_PROJECT", evidence.WITHOUT_ALLOW_RULES)
    return result


def _all_pass(found: Sequence[Check]) -> bool:
    return all(each.verdict == "pass" for each in found)


def _finished(seen: Observation) -> Check:
    problem = seen.conversation.problem
    if problem and problem.code == "SETUP_FAILED":
        return Check("setup", "error", "each command exits with 0", str(problem))
    if problem and _token_was_withheld(seen):
        return Check("claude", "error", _FINISHES, f"{problem}; {_WITHOUT_TOKEN}")
    if problem:
        return Check("claude", "error", _FINISHES, str(problem))
    if cap := stopped_by_limit(seen.stream):
        return Check("claude", "fail", _FINISHES, f"it was stopped by {cap}", _CAPS[cap])
    return Check("claude", "pass", _FINISHES, "it did")


def _token_was_withheld(seen: Observation) -> bool:
    """Claude Code's Bash tool, through which a skill starts Canary, strips that variable."""
    if (
        seen.trial.scenario.model == "scripted"
        or "CLAUDECODE" not in os.environ
        or not needs_login(os.environ)
    ):
        return False
    return any(event.get("error") == "authentication_failed" for event in seen.stream.events())


def _evaluate(seen: Observation, metrics: Metrics, more_checks: MoreChecks | None) -> list[Check]:
    found = list(checks.evaluate(seen, metrics))
    scenario = seen.trial.scenario
    if not any(each.id.startswith("plugins_loaded") and each.verdict == "fail" for each in found):
        found += unloaded.checks(seen, scenario.claude.args)
    if more_checks:
        found += more_checks(seen)
    if seen.conversation.hooks_shown:
        return found
    return [_without_hook_events(each) for each in found]


def _without_hook_events(found: Check) -> Check:
    if not found.id.startswith("hooks."):
        return found
    return replace(
        found, verdict="error", actual=f"Claude Code reports hooks only from {HOOKS_SHOWN_SINCE}"
    )


def _verify(seen: Observation) -> list[Ran]:
    ran: list[Ran] = []
    with ExitStack() as services:
        for line in seen.trial.scenario.verify:
            ran.append(run_command(line, ran, seen.trial, seen.workspace, services, asserts=True))
    return ran


def _verified(ran: Ran) -> Check:
    name = f"verify: {ran.command}"
    if ran.code is None:
        return Check(name, "error", "exit status 0", ending(ran))
    if doubt := findings.gravest(ran.doubts):
        return Check(name, doubt.verdict, "exit status 0", f"{ending(ran)}, but it {doubt.text}")
    return check(name, ran.code == 0, "exit status 0", ending(ran))


def _unjudged(trial: Trial) -> RunResult:
    """All that is known before the run."""
    scenario = trial.scenario
    return RunResult(
        name=scenario.name,
        verdict="error",
        file=scenario.path.as_posix() if scenario.path else None,
        release=trial.release,
        model=scenario.model,
        scenario=scenario.name,
        scenario_hash=scenario_hash(scenario),
        executable=str(trial.executable or scenario.claude.executable),
        dirty=trial.dirty,
        label=trial.label,
        attempt=trial.attempt,
    )


def _result(
    seen: Observation,
    found: Sequence[Check],
    verified: Sequence[Ran],
    metrics: Metrics,
    calls: Sequence[ScriptedCall] | None,
    kept: dict[str, str],
    doubts: Sequence[str],
) -> RunResult:
    clean = evidence.cleaner(seen.trial, seen.workspace, seen.files)
    if calls is not None:
        cleaned = [call._replace(call=clean(call.call, _LONGEST_ID)) for call in calls]
        metrics = metrics._replace(scripted_calls=[call.to_json() for call in cleaned])
    problem = seen.conversation.problem
    model_name = seen.stream.init.get("model")
    warnings = [
        *_warnings(seen, found, verified),
        *step_outcomes.doubts(seen, calls or ()),
        *doubts,
    ]
    return replace(
        _unjudged(seen.trial),
        verdict=overall(each.verdict for each in found),
        checks=[_cleaned(each, clean) for each in found],
        metrics=metrics.to_json(),
        used=metrics,
        evidence={name: clean(text, evidence.LIMIT) for name, text in kept.items() if text},
        release=seen.trial.release or seen.stream.init.get("claude_code_version"),
        executable=str(seen.executable),
        model_name=model_name and clean(str(model_name), _LONGEST_ID),
        git_commit=seen.workspace.commit,
        error_code=problem.code if problem else None,
        warnings=[clean(warning, _LONGEST_TEXT) for warning in warnings],
        exit_code=seen.conversation.exit_code,
        changed_files=[clean(path, evidence.LIMIT) for path in seen.changed_files],
        setup=[_command(ran, clean) for ran in seen.setup],
        verification=[_command(ran, clean) for ran in verified],
    )


def _warnings(seen: Observation, found: Sequence[Check], verified: Sequence[Ran]) -> list[str]:
    warnings = [*evidence.warnings(seen), *unloaded.warnings(seen)]
    for ran in verified:
        doubts = findings.warnings(ran.doubts)
        warnings += [f"verify: {quoted(ran.command.strip())} {doubt}" for doubt in doubts]
    only_ran = _all_pass(found) and all(each.id in ("claude", "script") for each in found)
    if only_ran and weaknesses.has_no_check(seen.trial.scenario):
        warnings.append(weaknesses.NO_CHECK)
    return warnings


def _cleaned(found: Check, clean: evidence.Cleaner) -> Check:
    return replace(
        found,
        id=clean(found.id, _LONGEST_ID),
        expected=clean(found.expected, _LONGEST_TEXT),
        actual=clean(found.actual, _LONGEST_TEXT),
    )


def _command(ran: Ran, clean: evidence.Cleaner) -> CommandRun:
    return CommandRun(clean(ran.command, _LONGEST_TEXT), ran.code, ran.duration_ms)
