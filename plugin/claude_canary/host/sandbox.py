"""The surroundings of a scripted run, in which Claude Code cannot spend or see the user's own setup."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.host import managed
from claude_canary.system import files

MADE_UP_KEY = "canary-scripted-model-needs-no-key"
# What a program needs to start at all. The last lets Claude Code find its shell on Windows.
_PASSED_ON = (
    "PATH",
    "SYSTEMROOT",
    "SYSTEMDRIVE",
    "WINDIR",
    "COMSPEC",
    "PATHEXT",
    "PROGRAMFILES",
    "CLAUDE_CODE_GIT_BASH_PATH",
)


def environment(home: Path, model_url: str) -> dict[str, str]:
    """A whole environment. Raises where managed settings would take the run elsewhere, or spoil it."""
    managed.check_scripted_run()
    return unchecked_environment(home, model_url)


def unchecked_environment(home: Path, model_url: str) -> dict[str, str]:
    """For a call that holds no conversation, such as `claude --version`."""
    temporary = home / ".tmp"
    temporary.mkdir(parents=True, exist_ok=True)
    return {
        **{name: os.environ[name] for name in _PASSED_ON if name in os.environ},
        **home_variables(home),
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


def home_variables(home: Path) -> dict[str, str]:
    """Those by which programs find the user's folders, all pointing into `home`."""
    variables = {"HOME": str(home), "USERPROFILE": str(home)}
    if sys.platform == "win32":
        local = home / "AppData" / "Local"
        places = {
            "APPDATA": local.with_name("Roaming"),
            "LOCALAPPDATA": local,
            "TEMP": local / "Temp",
            "TMP": local / "Temp",
        }
        for name, place in places.items():
            place.mkdir(parents=True, exist_ok=True)
            variables[name] = str(place)
    return variables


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
    answered["projects"][project.as_posix()].setdefault(
        "hasClaudeMdExternalIncludesWarningShown", True
    )
    files.write_json(state, answered)


def _with_answers(state: dict[str, Any], project: Path) -> dict[str, Any]:
    state.setdefault("hasCompletedOnboarding", True)
    state.setdefault("customApiKeyResponses", {"approved": [MADE_UP_KEY[-20:]], "rejected": []})
    # with slashes on Windows too
    own = state.setdefault("projects", {}).setdefault(project.as_posix(), {})
    own.setdefault("hasTrustDialogAccepted", True)
    return state


def values(flag: str, args: Sequence[str]) -> list[str]:
    """What each such flag of a command line is given, after a space or an equals sign."""
    found = []
    for word, following in zip(args, [*args[1:], ""]):
        if word == flag:
            found.append(following)
        elif word.startswith(f"{flag}="):
            found.append(word.partition("=")[2])
    return found


def last_value(flag: str, args: Sequence[str]) -> str | None:
    return next(reversed(values(flag, args)), None)


def given_settings(args: Sequence[str], cwd: Path) -> dict[str, Any]:
    """What the last --settings says, as JSON or in a file. A later one would replace it whole."""
    given = last_value("--settings", args) or "{}"
    try:
        if not given.lstrip().startswith("{"):
            given = (cwd / given).read_text(encoding="utf-8-sig")
        return {**json.loads(given)}
    except (OSError, ValueError, TypeError) as error:
        message = "--settings holds no JSON object of settings"
        raise CanaryError("BAD_SETTINGS", message, unmeasured=True) from error
