"""The surroundings of a scripted run, in which Claude Code cannot spend or see the user's own setup."""

from __future__ import annotations

import os
from pathlib import Path

from claude_canary.system import files

MADE_UP_KEY = "canary-scripted-model-needs-no-key"


def environment(home: Path, model_url: str) -> dict[str, str]:
    """A whole environment: of the caller's, only PATH and what Windows needs to start a program are passed on."""
    temporary = home / ".tmp"
    temporary.mkdir(parents=True, exist_ok=True)
    return {
        **{name: os.environ[name] for name in ("PATH", "SYSTEMROOT", "COMSPEC", "PATHEXT") if name in os.environ},
        "HOME": str(home),
        "USERPROFILE": str(home),
        "TMPDIR": str(temporary),
        "CLAUDE_CODE_TMPDIR": str(temporary),
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
        "SHELL": "/bin/bash",
        "SHLVL": "1",  # without it bash starts differently than in a terminal
        "ANTHROPIC_BASE_URL": model_url,
        "ANTHROPIC_API_KEY": MADE_UP_KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
    }


def skip_onboarding(home: Path, project: Path) -> None:
    """Let the terminal UI start in `project` without asking questions."""
    answers = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [MADE_UP_KEY[-20:]], "rejected": []},
        "projects": {str(project): {"hasTrustDialogAccepted": True}},
    }
    files.write_json(home / ".claude.json", answers)
