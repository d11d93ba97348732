"""Running one scenario once, as `canary run` and `canary replay` do.

What reports the run is loaded while Claude Code works, and so is not imported at the top.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from claude_canary.scenarios.scenario import Scenario
from claude_canary.system.background import meanwhile, preload
from claude_canary.trials.runner import Runner

if TYPE_CHECKING:
    from claude_canary.report import Report
    from claude_canary.reports.runs import RunResult


def run_once(
    runner: Runner, scenario: Scenario, *, dry_run: bool = False, save_script: str | None = None
) -> Report:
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
    workspace_lines = cache(runner.workspace_lines)

    def prepare_report() -> None:
        workspace_lines()
        preload("claude_canary.trials.run_report", "claude_canary.reports.store")

    def reported(result: RunResult) -> Report:
        from claude_canary.trials.plans import unjudged
        from claude_canary.trials.run_report import run_report

        if not result.started:
            return run_report(result)
        return run_report(result, [*unjudged([scenario]), *workspace_lines()])

    trial = trial._replace(alongside=prepare_report)
    if target is None:
        report = reported(runner.run(trial))
    else:
        result, script = saved_script.run_and_script(runner, trial)
        report = saved_script.with_saved(reported(result), runner, script, target)
    return runner.store(report, scenario.name)
