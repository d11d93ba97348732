"""Reusing a trial's passing result for as long as nothing that could change it has changed."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.report import Report, Result
from claude_canary.reports.json_fields import moment
from claude_canary.reports.stored import load_report
from claude_canary.suites.inputs import inputs_hash
from claude_canary.system import files
from claude_canary.trials.results import self_ignoring
from claude_canary.trials.trial import Trial

# A live model can change behind its name, and no key can see that.
LIVE_LIFETIME = timedelta(hours=24)


def reusing(run: Callable[[Trial], Result], project: Path, trial: Trial) -> Result:
    """`run(trial)`, unless it has passed before. What did not pass always runs again."""
    try:
        key = inputs_hash(trial)
    except (CanaryError, OSError) as error:
        result = run(trial)
        note = [f"its result cannot be reused: {error}"] if result.verdict == "pass" else []
        return _with(result, warnings=[*result.data["warnings"], *note])
    cache = project / ".canary" / "cache"
    path = cache / "results" / f"{key}.json"
    if earlier := _earlier(path):
        file = trial.scenario.path.as_posix() if trial.scenario.path else None
        return _with(replace(earlier, file=file), cacheHit=True, label=trial.label)
    result = run(trial)
    with suppress(CanaryError, OSError):  # that only costs a run next time
        if result.verdict == "pass" and inputs_hash(trial) == key:
            self_ignoring(cache)
            files.write_json(path, Report("run", "pass", results=[result]).to_json())
    return result


def _earlier(path: Path) -> Result | None:
    with suppress(CanaryError):
        for result in load_report(path).results:
            age = datetime.now(timezone.utc) - moment(result.created_at)
            if result.verdict == "pass" and (result.model == "scripted" or age < LIVE_LIFETIME):
                return result
    return None


def _with(result: Result, **data: object) -> Result:
    return replace(result, data={**result.data, **data})
