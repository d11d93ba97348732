"""Paying for a run once: save its script, and prove that the script replays."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.report import Check, Report
from claude_canary.reports.runs import RunResult
from claude_canary.scenarios.loading import load_scenario
from claude_canary.scenarios.saving import check_target, save_scenario
from claude_canary.scenarios.scenario import Scenario
from claude_canary.system.redaction import MASK
from claude_canary.trials.observation import Observation
from claude_canary.trials.runner import Runner
from claude_canary.trials.scripting import scripted
from claude_canary.trials.trial import Trial

_WHY_IT_MAY_DIFFER = (
    "A scripted run has none of your own settings, plugins or MCP servers. "
    "Give the saved file what it needs, such as --allowedTools in claude.args, "
    'or remove the "outcome" of a call that cannot end the same way twice.'
)


def target_for(scenario: Scenario, named: str) -> Path:
    """Where the script will go. Trouble is raised now, before anything is paid."""
    source = scenario.path or Path(scenario.name)
    if scenario.model == "scripted":
        raise CanaryError(
            "USAGE", f"{source} has a script already", hint="--save-script is for a live run"
        )
    beside = source.with_name(f"{source.stem.removesuffix('.canary')}-scripted.canary.yml")
    target = Path(named or beside)
    check_target(target, "name another file, or remove it")
    return target


def run_and_script(runner: Runner, trial: Trial) -> tuple[RunResult, Scenario | None]:
    """Only a run that passed gives a script."""
    scripts = []

    def take_script(seen: Observation) -> list[Check]:
        scripts.append(scripted(seen))
        return []

    result = runner.run(trial, take_script)
    if not result.passed:
        return result, None
    return result, scripts[0]


def with_saved(report: Report, runner: Runner, script: Scenario | None, target: Path) -> Report:
    """A script that does not replay is kept, as it was paid for, but the report is then no pass."""
    if script is None:
        return report.with_lines("No script was saved, as the run did not pass.").with_data(
            {"savedScript": None}
        )
    save_scenario(script, target)
    runner.progress(f"Replaying {target} with a scripted model")
    replayed = runner.run(runner.trial(load_scenario(target)))
    report = replace(report, results=[*report.results, replayed])
    if replayed.passed:
        report = report.with_lines(f"Saved {target}, which replays for free.")
    else:
        report = replace(report, verdict="error")
        report = report.with_lines(
            f"Saved {target}, but it does not replay yet. {_WHY_IT_MAY_DIFFER}"
        )
    if MASK in str(script.script):
        report = report.with_lines(
            f"warning: what looked like a secret in the script was replaced by {MASK}"
        )
    return report.with_data({"savedScript": target.as_posix()})
