"""Reusing a trial's passing result for as long as nothing that could change it has changed."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.reports.json_fields import moment
from claude_canary.reports.runs import RunResult, as_run
from claude_canary.reports.store import self_ignoring
from claude_canary.reports.stored import load_report
from claude_canary.suites.inputs import inputs_hash
from claude_canary.system import files
from claude_canary.trials.runner import Runner
from claude_canary.trials.trial import Trial

# A live model can change behind its name, and no key can see that.
LIVE_LIFETIME = timedelta(hours=24)


def run_or_reuse(runner: Runner, trial: Trial) -> RunResult:
    """What did not pass always runs again."""
    try:
        key = inputs_hash(runner.ready(trial))
    except (CanaryError, OSError) as error:
        result = runner.run(trial)
        if not result.passed:
            return result
        return replace(result, warnings=[*result.warnings, f"its result cannot be reused: {error}"])

    cache = runner.project / ".canary" / "cache"
    path = cache / "results" / f"{key}.json"
    if earlier := _earlier(path):
        file = trial.scenario.path.as_posix() if trial.scenario.path else None
        return replace(earlier, file=file, label=trial.label, reused=True, as_stored=False)

    result = runner.run(trial)
    with suppress(CanaryError, OSError):  # that only costs a run next time
        if result.passed and inputs_hash(runner.ready(trial)) == key:
            self_ignoring(cache)
            files.write_json(path, Report("run", "pass", results=[result]).to_json())
    return result


def _earlier(path: Path) -> RunResult | None:
    with suppress(CanaryError):
        for result in load_report(path).results:
            age = datetime.now(timezone.utc) - moment(result.created_at)
            if result.passed and (result.model == "scripted" or age < LIVE_LIFETIME):
                return as_run(result)
    return None
