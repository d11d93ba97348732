"""The project's allow rules in a live run. Claude Code drops them in a folder that it does not trust, as a clone is."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from claude_canary.host.provider import is_on
from claude_canary.host.sandbox import last_value
from claude_canary.system import files, git, lazy
from claude_canary.trials.trial import Trial, Workspace

VARIABLE = "CANARY_TRUST_PROJECT"

_SOURCES = {"project": ".claude/settings.json", "local": ".claude/settings.local.json"}
_GRANTS = ("allow", "additionalDirectories")
_RULE_LISTS = ("allow", "ask", "deny")
# In these rules a path with one slash starts at the project, or at the folder of a --settings file.
_FROM_THE_TOP = lazy.pattern(r"^((?:Read|Edit|Write|MultiEdit|NotebookEdit|Glob|Grep)\()/(?!/)")


def granted(
    trial: Trial, workspace: Workspace, env: Mapping[str, str], args: Sequence[str]
) -> dict[str, list[str]]:
    """The `permissions` to hand over in --settings, so that the run has what the user's own would."""
    permissions: dict[str, list[str]] = {}
    for name in _trusted_files(trial, env, args):
        for key, entries in _grants(workspace.root / name).items():
            permissions.setdefault(key, []).extend(entries)
    return anchored(permissions, workspace.root)


def withheld(trial: Trial, workspace: Workspace) -> bool:
    """Whether the workspace has allow rules that a live run was not given."""
    if trial.scenario.model == "scripted":
        return False
    env = {**os.environ, **trial.scenario.claude.env, **trial.env}
    args = [*trial.scenario.claude.args, *trial.args]
    untrusted = set(_loaded_files(args)) - set(_trusted_files(trial, env, args))
    return any(_grants(workspace.root / name) for name in untrusted)


def anchored(permissions: Mapping[str, Any], top: Path) -> dict[str, Any]:
    """With each path that starts at `top` made absolute, so that the rules mean the same in another file."""
    # C:/x is //c/x in a rule
    absolute = re.sub(r"^/?(\w):", lambda drive: f"/{drive[1].lower()}", top.as_posix())
    moved = dict(permissions)
    for key in _RULE_LISTS:
        if isinstance(permissions.get(key), list):
            rules = map(str, permissions[key])
            moved[key] = [
                _FROM_THE_TOP.sub(lambda rule: f"{rule[1]}/{absolute}/", rule) for rule in rules
            ]
    return moved


def is_trusted(repository: Path, env: Mapping[str, str]) -> bool:
    """Whether the user has told Claude Code so, for this repository or the one whose work tree it is."""
    if is_on(os.environ.get(VARIABLE)):
        return True
    folder = env.get("CLAUDE_CONFIG_DIR") or env.get("HOME") or Path.home()
    projects = files.json_object(Path(folder, ".claude.json")).get("projects")
    if not isinstance(projects, dict):
        return False
    for place in (repository, git.common_folder(repository).parent):
        record = projects.get(place.as_posix())
        if isinstance(record, dict) and record.get("hasTrustDialogAccepted"):
            return True
    return False


def _trusted_files(trial: Trial, env: Mapping[str, str], args: Sequence[str]) -> list[str]:
    """What the scenario writes itself needs no trust, as it could pass the same rules as arguments."""
    loaded = _loaded_files(args)
    if trial.repository is None or is_trusted(trial.repository, env):
        return loaded
    return [name for name in loaded if name in trial.scenario.files]


def _loaded_files(args: Sequence[str]) -> list[str]:
    sources = last_value("--setting-sources", args)
    if sources is None:
        return list(_SOURCES.values())
    return [name for source, name in _SOURCES.items() if source in sources]


def _grants(path: Path) -> dict[str, list[str]]:
    permissions = files.json_object(path).get("permissions")
    if not isinstance(permissions, dict):
        return {}
    lists = {key: permissions[key] for key in _GRANTS if isinstance(permissions.get(key), list)}
    return {
        key: [entry for entry in entries if isinstance(entry, str)]
        for key, entries in lists.items()
        if entries
    }
