"""One team, run in a pseudo-terminal and judged."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from claude_canary import __version__
from claude_canary.errors import CanaryError
from claude_canary.host import releases
from claude_canary.host.model import ScriptedModel
from claude_canary.report import Check, Report, Result, failures, overall
from claude_canary.reports.checks import check, listing
from claude_canary.system import pseudo_terminal
from claude_canary.teams import checks, failed_hooks, starting, structure
from claude_canary.teams.script import TeamScript
from claude_canary.teams.session import Activity, Limits, watch
from claude_canary.teams.team_file import Team
from claude_canary.trials import evidence, hook_scripts, plans
from claude_canary.trials.conversation import scripted_reply
from claude_canary.trials.executable import find_executable
from claude_canary.trials.runner import Runner
from claude_canary.trials.trial import Trial, Workspace
from claude_canary.trials.workspace import disposable

_STATUS = {"pass": "passed", "fail": "failed", "error": "error"}
_FINISHES = "the team works until it is at rest"


@dataclass
class _Seen:
    activity: Activity = field(default_factory=Activity)
    release: str | None = None
    workspace: Workspace | None = None
    unplayed: Mapping[str, int] = field(default_factory=dict)
    problem: CanaryError | None = None
    turned_down: Sequence[str] = ()
    unknown_types: Sequence[str] = ()
    dead_gates: Sequence[str] = ()
    warnings: Sequence[str] = ()
    over_own_cap: bool = False  # the file's cap ended it, which is a failure that was measured


def run_team(runner: Runner, team: Team, *, dry_run: bool = False) -> Report:
    """Trouble in the surroundings is the verdict `error`."""
    lead = team.lead
    trial = runner.trial(lead)
    if dry_run:
        return runner.plan_trials([trial])
    trial = runner.ready(trial)
    runner.progress(f"Running the team {lead.name} with a {lead.model} model")
    seen = _Seen()
    began = time.monotonic()
    try:
        _observe_within_budget(runner, team, trial, seen)
    except CanaryError as error:
        if not error.unmeasured:
            raise
        seen.problem = error
    report = _report(team, trial, seen, round((time.monotonic() - began) * 1000))
    if seen.activity.records:
        report = report.with_lines(*plans.warnings([trial]), *runner.workspace_lines())
    report = report.with_lines(*(f"warning: {text}" for text in seen.warnings))
    return runner.store(report, f"{lead.name}-agent-team")


def _observe_within_budget(runner: Runner, team: Team, trial: Trial, seen: _Seen) -> None:
    if team.lead.model == "scripted":
        _observe(team, trial, seen, None)
        return
    with runner.spending(team.lead.claude.max_budget_usd) as allowed:
        try:
            _observe(team, trial, seen, allowed.dollars)
        except CanaryError as error:
            if error.code == "OVER_BUDGET" and allowed.is_shortened:
                raise allowed.ran_out() from error
            seen.over_own_cap = error.code == "OVER_BUDGET"
            raise
        finally:
            allowed.pay(seen.activity.cost_usd)


def _observe(team: Team, trial: Trial, seen: _Seen, dollars: float | None) -> None:
    executable = find_executable(trial)
    live = trial.scenario.model == "live"
    seen.release = releases.version_of(executable)
    limits = Limits(trial.scenario.claude.timeout_seconds, dollars)
    with disposable(trial) as workspace:
        seen.workspace = workspace
        script = _script(team, workspace)
        log = workspace.scratch / "team.jsonl"
        log.touch()
        with nullcontext() if live else ScriptedModel(script) as model:
            start = starting.prepare(trial, workspace, model.url if model else None, log)
            argv = [str(executable), *start.args]
            with pseudo_terminal.started(
                argv, env=start.env, cwd=workspace.root, joined=start.joined
            ) as terminal:
                watch(
                    terminal, log, seen.activity, limits, more_is_due=lambda: bool(script.unplayed)
                )
        seen.unplayed = script.unplayed
        seen.turned_down = sorted(script.turned_down)
        seen.unknown_types = sorted(script.unknown_types)
        is_own = partial(hook_scripts.is_own, trial, workspace)
        failed = failed_hooks.failures(workspace.scratch / failed_hooks.LOG, is_own)
        seen.dead_gates = [one.text for one in failed if one.is_dead_gate]
        seen.warnings = _warnings(trial, workspace, script, failed)


def _warnings(
    trial: Trial, workspace: Workspace, script: TeamScript, failed: Sequence[failed_hooks.Failure]
) -> list[str]:
    """A team's counts can be right though none of its work was done."""
    found = [one.text for one in failed if not one.is_dead_gate]
    for caller, tool in sorted(script.failed_calls):
        if tool not in script.turned_down:
            found.append(f"a scripted {tool} call of {caller} was refused or failed")
    clean = evidence.cleaner(trial, workspace)
    return [clean(warning, 1000) for warning in found]


def _script(team: Team, workspace: Workspace) -> TeamScript:
    teammates = {
        name: [scripted_reply(step, workspace) for step in steps]
        for name, steps in team.teammates.items()
    }
    return TeamScript(
        [scripted_reply(step, workspace) for step in team.lead.script or ()], teammates
    )


def _checks(team: Team, seen: _Seen, metrics: Mapping[str, Any]) -> Iterator[Check]:
    if seen.over_own_cap:
        yield Check("claude", "fail", _FINISHES, str(seen.problem), "max-budget")
        return
    if seen.problem:
        yield Check("claude", "error", _FINISHES, str(seen.problem))
        return
    yield Check("claude", "pass", _FINISHES, "it did")
    if team.lead.script or team.teammates:
        left = listing(f"{count} of {name}" for name, count in seen.unplayed.items())
        yield check(
            "script", not seen.unplayed, "every step is played", f"steps never asked for: {left}"
        )
    if seen.turned_down:
        actual = f"it knows no such tool, or turned down its input: {listing(seen.turned_down)}"
        yield Check("script calls", "error", "Claude Code takes up each scripted call", actual)
    if seen.unknown_types:
        actual = f"it knows no agent {listing(seen.unknown_types)}, and starts a plain teammate"
        yield Check("subagent_type", "error", "Claude Code has each teammate's agent", actual)
    if seen.dead_gates:
        yield Check("hooks", "fail", "each hook of a team event starts", listing(seen.dead_gates))
    yield from checks.evaluate(team.expect, metrics)


def _report(team: Team, trial: Trial, seen: _Seen, duration_ms: int) -> Report:
    lead = trial.scenario
    code = seen.problem.code if seen.problem else None
    clean = evidence.cleaner(trial, seen.workspace)
    events = [
        {key: clean(str(text), 200) for key, text in one.items()}
        for one in structure.events_of(seen.activity.records)
    ]
    measured = structure.measure(events)
    found = [
        replace(each, actual=clean(each.actual, 1000)) for each in _checks(team, seen, measured)
    ]
    verdict = overall(one.verdict for one in found)
    if code:
        measured = dict.fromkeys(measured)
    metrics = {**measured, "costUsd": seen.activity.cost_usd, "durationMs": duration_ms}
    data = {
        "canaryVersion": __version__,
        "status": "unsupported" if code == "UNSUPPORTED" else _STATUS[verdict],
        "scenario": lead.name,
        "executable": str(trial.executable or lead.claude.executable),
        "claudeVersion": seen.release,
        "gitCommit": seen.workspace.commit if seen.workspace else None,
        "errorCode": code,
        "timedOut": code == "HOST_TIMEOUT",
        "failures": failures(found),
        "warnings": list(seen.warnings),
    }
    file = lead.path.as_posix() if lead.path else None
    result = Result(
        lead.name, verdict, found, metrics, {}, file, seen.release, lead.model, data=data
    )
    top = {
        **result.to_json(),
        "events": events,
    }  # where readers of claude-code-canary's team runs look
    return Report(
        "agent-team-run",
        verdict,
        _summary(metrics, code),
        [result],
        top,
        created_at=result.created_at,
    )


def _summary(metrics: Mapping[str, Any], code: str | None) -> list[str]:
    if metrics["costUsd"] is None:
        cost = []
    else:
        cost = [f"Cost: ${metrics['costUsd']:.4f}"]
    if code:
        if code == "UNSUPPORTED":
            return ["Status: unsupported. No team can run here, so nothing was measured."]
        return cost
    return [
        f"Teammates: {listing(member['name'] for member in metrics['teammates'])}",
        f"Tasks: {metrics['tasksCreated']} created, {metrics['tasksCompleted']} completed",
        f"Messages: {metrics['messagesSent']}, stop failures: {metrics['stopFailures']}",
        *cost,
    ]
