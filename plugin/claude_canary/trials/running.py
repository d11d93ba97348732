"""One trial, from its start to its result. Claude Code starts first, and what judges it loads while it works."""

from __future__ import annotations

from typing import TYPE_CHECKING

from claude_canary.errors import CanaryError
from claude_canary.system.background import preload
from claude_canary.trials.executable import find_executable
from claude_canary.trials.trial import Trial
from claude_canary.trials.workspace import disposable

if TYPE_CHECKING:
    from claude_canary.reports.runs import RunResult
    from claude_canary.trials.judging import MoreChecks


def run_trial(trial: Trial, more_checks: MoreChecks | None = None) -> RunResult:
    """Trouble in the surroundings is the verdict `error`; only wrong usage, such as a bad ref, raises.

    It knows no budget, so features call `Runner.run`.
    """
    preload("claude_canary.trials.observation")  # while git makes the workspace
    try:
        executable = find_executable(trial)
        with disposable(trial) as workspace:
            from claude_canary.trials.observation import observe

            with observe(trial, workspace, executable) as seen:
                from claude_canary.trials.judging import judge

                return judge(seen, more_checks)
    except CanaryError as error:
        if not error.unmeasured:
            raise
        return not_run(trial, error)
    # such as a full disk, which must not cost the other runs their results
    except OSError as error:
        return not_run(trial, CanaryError("SYSTEM_ERROR", str(error), unmeasured=True))


def not_run(trial: Trial, reason: CanaryError) -> RunResult:
    from claude_canary.trials.judging import unmeasured

    return unmeasured(trial, reason)
