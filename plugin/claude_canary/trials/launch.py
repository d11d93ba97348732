"""The program, arguments and environment of a trial."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.host import sandbox
from claude_canary.host.session import SHOW_PROMPTS
from claude_canary.system import files, git
from claude_canary.trials.trial import Trial, Workspace
from claude_canary.trials.workspace import filled

_OUR_PLUGIN = "canary@canary"
_PROVIDERS = ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS")
_ROUTING = re.compile(rf"ANTHROPIC_(?:BASE_URL|API_KEY)|CLAUDE_CODE_USE_(?:{'|'.join(_PROVIDERS)})|(?i:https?_proxy)")
# What a Claude Code session that runs Canary says about itself.
_OUTER_SESSION = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SSE_PORT")
_OUTER_PLACES = ("CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "PWD", "OLDPWD")


def find_executable(trial: Trial) -> Path:
    name = os.path.expanduser(trial.executable or trial.scenario.claude.executable)
    found = shutil.which(name)
    if found is None:
        hint = "install Claude Code, or name it with -e"
        raise CanaryError("NO_EXECUTABLE", f'cannot find or run "{name}"', hint=hint, unmeasured=True)
    return Path(found).absolute()


def shell_environment(trial: Trial, workspace: Workspace) -> dict[str, str]:
    """For setup and verify: the user's own, but in a scripted run with its home and none of their Claude variables."""
    env = git.without_repository(os.environ)
    env = {name: value for name, value in env.items() if name not in (*_OUTER_SESSION, *_OUTER_PLACES)}
    if trial.scenario.model == "scripted":
        dropped = ("ANTHROPIC_", "CLAUDE_", "XDG_", "CANARY_HOME")
        env = {name: value for name, value in env.items() if not name.startswith(dropped)}
        env.update(HOME=str(workspace.home), USERPROFILE=str(workspace.home))
    return {**env, **_confinement(workspace)}


def environment(trial: Trial, workspace: Workspace, model_url: str | None) -> dict[str, str]:
    chosen: dict[str, str] = filled({"CANARY_DISABLE": "1", **trial.scenario.claude.env, **trial.env}, workspace)
    if model_url is None:
        return {**shell_environment(trial, workspace), "CLAUDE_CODE_TMPDIR": str(workspace.scratch), **chosen}
    env = {**sandbox.environment(workspace.home, model_url), **_confinement(workspace), **chosen}
    return {**env, **_routing(model_url)} if any(map(_ROUTING.fullmatch, chosen)) else env


def arguments(trial: Trial, workspace: Workspace, env: Mapping[str, str]) -> list[str]:
    scenario, claude = trial.scenario, trial.scenario.claude
    options = {
        "--model": claude.model,
        "--permission-mode": claude.permission_mode,
        "--max-turns": claude.max_turns,
        "--max-budget-usd": claude.max_budget_usd,
    }
    args = [str(word) for flag, value in options.items() if value is not None for word in (flag, value)]
    if scenario.watches_prompts:
        args += SHOW_PROMPTS
    if scenario.model == "live":
        args.append("--no-session-persistence")
    args += filled([*claude.args, *trial.args], workspace)
    return args + _overriding_settings(trial, workspace, env, _given_settings(args, workspace))


def configuration_folder(env: Mapping[str, str]) -> Path:
    """Where Claude Code finds the user's own setup."""
    return Path(env.get("CLAUDE_CONFIG_DIR") or Path(env.get("HOME") or Path.home(), ".claude"))


def _confinement(workspace: Workspace) -> dict[str, str]:
    """Git must not find a repository above the workspace, as it would if TMPDIR lay in one."""
    return {"GIT_CEILING_DIRECTORIES": str(workspace.scratch)}


def _routing(model_url: str) -> dict[str, str]:
    return {
        "ANTHROPIC_BASE_URL": model_url,
        "ANTHROPIC_API_KEY": sandbox.MADE_UP_KEY,
        **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1"),
        **{f"CLAUDE_CODE_USE_{provider}": "" for provider in _PROVIDERS},
    }


def _overriding_settings(trial: Trial, workspace: Workspace, env: Mapping[str, str], given: str) -> list[str]:
    """A last --settings, only where one is needed: it replaces any before it, so it repeats what that one says."""
    if trial.scenario.model == "scripted":
        # A settings file's `env` outranks the real one, and could send the run to a provider that charges.
        paths = [path for top in (workspace.root, workspace.home) for path in top.glob(".claude/settings*.json")]
        needed = any(map(_ROUTING.search, [given, *map(_text, [*paths, workspace.home / ".claude.json"])]))
        key, values = "env", dict[str, Any](_routing(env["ANTHROPIC_BASE_URL"]))
    else:
        folder = configuration_folder(env)
        paths = [folder / "plugins" / "installed_plugins.json", folder / "settings.json"]
        needed = env["CANARY_DISABLE"] == "1" and any(f'"{_OUR_PLUGIN}"' in _text(path) for path in paths)
        key, values = "enabledPlugins", {_OUR_PLUGIN: False}
    if not needed:
        return []
    try:
        settings = json.loads(given)
        settings[key] = {**settings.get(key, {}), **values}
    except (ValueError, TypeError, AttributeError) as error:
        raise CanaryError("BAD_SETTINGS", "--settings holds no JSON object of settings", unmeasured=True) from error
    files.write_json(workspace.scratch / "settings.json", settings)
    return ["--settings", str(workspace.scratch / "settings.json")]


def _given_settings(args: list[str], workspace: Workspace) -> str:
    """The text of the last --settings, which is JSON or the name of a file."""
    given = "{}"
    for word, following in zip(args, [*args[1:], ""]):
        flag, equals, value = word.partition("=")
        if flag == "--settings":
            given = value if equals else following
    return given if given.lstrip().startswith("{") else _text(workspace.root / given)


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(encoding="utf-8-sig", errors="replace")
    return ""
