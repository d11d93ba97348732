"""Running one scenario once, as `canary run` and `canary replay` do."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from claude_canary.report import Report
from claude_canary.reports.runs import RunResult
from claude_canary.scenarios.scenario import Scenario
from claude_canary.system.background import meanwhile
from claude_canary.trials import plans
from claude_canary.trials.runner import Runner


def run_once(runner: Runner, scenario: Scenario, *, dry_run: bool = False, save_script: str | None = None) -> Report:
    """`save_script` names the file for a live run's script, or is empty for the usual one."""
    trial = runner.trial(scenario)
    if dry_run:
        return runner.plan_trials([trial])
    meanwhile(lambda: runner.commit)  # git answers while the rest loads
    target: Path | None = None
    if save_script is not None:
        from claude_canary.trials import saved_script

        target = saved_script.target_for(scenario, save_script)

    runner.progress(f"Running {scenario.name} with a {scenario.model} model")
    left_out = meanwhile(runner.left_out)

    def reported(result: RunResult) -> Report:
        if not result.started:
            return run_report(result)
        contents = plans.contents(runner.repository, result.git_commit, runner.dirty)
        return run_report(result, [contents, *left_out()])

    if target is None:
        report = reported(runner.run(trial))
    else:
        result, script = saved_script.run_and_script(runner, trial)
        report = saved_script.with_saved(reported(result), runner, script, target)
    return runner.store(report, scenario.name)


def run_report(result: RunResult, notes: Sequence[str] = ()) -> Report:
    """The result's fields also stand at the top, where readers of claude-code-canary's runs look for them."""
    fields = result.to_json()
    del fields["evidence"]
    summary = [f"warning: {text}" for text in result.warnings]
    if usage := _usage(result):
        summary.insert(0, usage)
    return Report("run", result.verdict, [*summary, *notes], [result], fields, created_at=result.created_at)


def _usage(result: RunResult) -> str:
    used = result.used
    parts = []
    if used.tool_calls is not None:
        parts.append(f"tool calls: {used.tool_calls}")
        if used.permission_denied:
            parts[-1] += f" ({used.permission_denied} refused)"
    if used.total_tokens is not None:
        parts.append(f"tokens: {used.total_tokens:,}")
    if used.cost_usd is not None:
        parts.append("no cost" if result.model == "scripted" else f"${used.cost_usd:.4f}")
    if used.duration_ms is not None:
        parts.append(f"{used.duration_ms:,} ms")
    return ", ".join(parts)
