"""Finding the Claude Code that a trial runs."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.trials.trial import Trial


def find_executable(trial: Trial) -> Path:
    name = os.path.expanduser(trial.executable or trial.scenario.claude.executable)
    found = shutil.which(name)
    if found is None:
        hint = "install Claude Code, or name it with -e or --release"
        raise CanaryError(
            "NO_EXECUTABLE", f'cannot find or run "{name}"', hint=hint, unmeasured=True
        )
    return Path(found).absolute()
