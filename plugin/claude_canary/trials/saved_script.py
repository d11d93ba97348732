"""Paying for a run once: save its script, and prove that the script replays."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from claude_canary.report import Check, Report, Result
from claude_canary.scenarios.loading import load_scenario
from claude_canary.scenarios.saving import save_scenario
from claude_canary.scenarios.scenario import Scenario
from claude_canary.system.redaction import MASK
from claude_canary.trials.budget import Budget
from claude_canary.trials.judging import run_trial
from claude_canary.trials.observation import Observation
from claude_canary.trials.scripting import scripted
from claude_canary.trials.trial import Trial

_WHY_IT_MAY_DIFFER = (
    "A scripted run has none of your own settings, plugins or MCP servers. "
    "Give the saved file what it needs, such as --allowedTools in claude.args."
)


def run_and_script(trial: Trial, budget: Budget) -> tuple[Result, Scenario | None]:
    """Only a run that passed gives a script."""
    scripts = []

    def take_script(seen: Observation) -> list[Check]:
        scripts.append(scripted(seen))
        return []

    result = budget.run(trial, take_script)
    return result, scripts[0] if result.verdict == "pass" else None


def with_saved(
    report: Report, trial: Trial, script: Scenario | None, target: Path, progress: Callable[[str], None]
) -> Report:
    """A script that does not replay is kept, as it was paid for, but the report is then no pass."""
    if script is None:
        return _amended(report, None, ["No script was saved, as the run did not pass."])
    save_scenario(script, target)
    progress(f"Replaying {target} with a scripted model")
    replayed = run_trial(replace(trial, scenario=load_scenario(target)))
    notes = [f"Saved {target}, which replays for free."]
    if replayed.verdict != "pass":
        report = replace(report, verdict="error")
        notes = [f"Saved {target}, but it does not replay yet. {_WHY_IT_MAY_DIFFER}"]
    if MASK in str(script.script):
        notes.append(f"warning: what looked like a secret in the script was replaced by {MASK}")
    return _amended(replace(report, results=[*report.results, replayed]), target.as_posix(), notes)


def _amended(report: Report, saved: str | None, notes: list[str]) -> Report:
    return replace(report, summary=[*report.summary, *notes], data={**report.data, "savedScript": saved})
