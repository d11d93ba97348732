"""The surroundings of a scripted run, in which Claude Code cannot spend or see the user's own setup."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from claude_canary.errors import CanaryError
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


def configuration_folder(env: Mapping[str, str]) -> Path:
    """Where Claude Code finds the user's own setup."""
    return Path(env.get("CLAUDE_CONFIG_DIR") or Path(env.get("HOME") or Path.home(), ".claude"))


def state_file(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or env["HOME"], ".claude.json")


def skip_onboarding(home: Path, project: Path) -> None:
    """Let the terminal UI start in `project` without asking questions."""
    files.write_json(home / ".claude.json", _with_answers({}, project))


def answer_first_questions(state: Path, project: Path) -> None:
    """As `skip_onboarding`, but what the file already says stays. Never for a user's own file."""
    try:
        answered = _with_answers(json.loads(state.read_bytes()), project)
    except FileNotFoundError:
        answered = _with_answers({}, project)
    except (ValueError, AttributeError, TypeError):
        return  # Claude Code will say what it makes of that
    # A headless run does not ask either, and leaves such imports out.
    answered["projects"][str(project)].setdefault("hasClaudeMdExternalIncludesWarningShown", True)
    files.write_json(state, answered)


def _with_answers(state: dict[str, Any], project: Path) -> dict[str, Any]:
    state.setdefault("hasCompletedOnboarding", True)
    state.setdefault("customApiKeyResponses", {"approved": [MADE_UP_KEY[-20:]], "rejected": []})
    own = state.setdefault("projects", {}).setdefault(str(project), {})
    own.setdefault("hasTrustDialogAccepted", True)
    return state


def given_settings(args: Sequence[str], cwd: Path) -> dict[str, Any]:
    """What the last --settings says, as JSON or in a file. A later one would replace it whole."""
    given = "{}"
    for word, following in zip(args, [*args[1:], ""]):
        if word == "--settings":
            given = following
        elif word.startswith("--settings="):
            given = word.partition("=")[2]
    try:
        if not given.lstrip().startswith("{"):
            given = (cwd / given).read_text(encoding="utf-8-sig")
        return {**json.loads(given)}
    except (OSError, ValueError, TypeError) as error:
        message = "--settings holds no JSON object of settings"
        raise CanaryError("BAD_SETTINGS", message, unmeasured=True) from error
