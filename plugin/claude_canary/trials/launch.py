"""The arguments and environment of a trial."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.host import sandbox
from claude_canary.host.provider import CLOUDS
from claude_canary.host.session import SHOW_PROMPTS
from claude_canary.host.setup import OWN_PLUGIN
from claude_canary.system import files, git, installed, lazy
from claude_canary.trials import trust
from claude_canary.trials.trial import Trial, Workspace
from claude_canary.trials.workspace import filled

# A subscription's connectors reach the user's mail and documents. Setting the variable brings them back.
_NO_CONNECTORS = {"ENABLE_CLAUDEAI_MCP_SERVERS": "false"}
_ROUTING = lazy.pattern(rf"ANTHROPIC_(?:BASE_URL|API_KEY)|{'|'.join(CLOUDS)}|(?i:https?_proxy)")
# What a Claude Code session that runs Canary says about itself.
_OUTER_SESSION = (
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
)
_OUTER_PLACES = (
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PLUGIN_ROOT",
    "CLAUDE_PLUGIN_DATA",
    "PWD",
    "OLDPWD",
)
# Without the second, 2.1.358 does not report the calls of a subagent's own subagent.
_OF_EVERY_TRIAL = {"CANARY_DISABLE": "1", "CLAUDE_CODE_FORWARD_SUBAGENT_TEXT": "1"}


def shell_environment(trial: Trial, workspace: Workspace) -> dict[str, str]:
    """For setup and verify: the user's own, but in a scripted run with its home and none of their Claude variables."""
    env = git.without_repository(os.environ)
    env = {
        name: value for name, value in env.items() if name not in (*_OUTER_SESSION, *_OUTER_PLACES)
    }
    if trial.scenario.model == "scripted":
        dropped = ("ANTHROPIC_", "CLAUDE_", "XDG_", "CANARY_HOME")
        env = {name: value for name, value in env.items() if not name.startswith(dropped)}
        env.update(sandbox.home_variables(workspace.home))
    return {**_in_the_clone(env, trial, workspace), **_confinement(workspace)}


def environment(trial: Trial, workspace: Workspace, model_url: str | None) -> dict[str, str]:
    chosen: dict[str, str] = filled(
        {**_OF_EVERY_TRIAL, **trial.scenario.claude.env, **trial.env}, workspace
    )
    if model_url is None:
        own = shell_environment(trial, workspace)
        return {**_NO_CONNECTORS, **own, "CLAUDE_CODE_TMPDIR": str(workspace.scratch), **chosen}
    env = _in_the_clone(sandbox.environment(workspace.home, model_url), trial, workspace)
    env = {**env, **_confinement(workspace), **chosen}
    if any(map(_ROUTING.fullmatch, chosen)):
        env.update(_routing(model_url))
    return env


def arguments(trial: Trial, workspace: Workspace, env: Mapping[str, str]) -> list[str]:
    scenario = trial.scenario
    claude = scenario.claude
    options = {
        "--model": claude.model,
        "--permission-mode": claude.permission_mode,
        "--max-turns": claude.max_turns,
        "--max-budget-usd": claude.max_budget_usd,
    }
    args = [
        str(word) for flag, value in options.items() if value is not None for word in (flag, value)
    ]
    if scenario.watches_prompts:
        args += SHOW_PROMPTS
    # Canary's hooks read the transcript
    if scenario.model == "live" and claude.env.get("CANARY_DISABLE") != "0":
        args.append("--no-session-persistence")
    args += filled([*claude.args, *trial.args], workspace)
    return args + _overriding_settings(trial, workspace, env, args)


def may_hook_prompts(trial: Trial, workspace: Workspace, args: list[str]) -> bool:
    """A live run has the user's own settings and plugins, and a prompt's delay does not show there."""
    if trial.scenario.model == "live":
        return True
    tops = [workspace.root / ".claude", workspace.home / ".claude"]
    named = [*sandbox.values("--plugin-dir", args), *sandbox.values("--settings", args)]
    paths = [workspace.root / path for path in named]
    for top in filter(os.path.isdir, [*tops, *paths]):
        for pattern in ("settings*.json", "hooks/*.json", ".claude-plugin/plugin.json"):
            paths += top.glob(pattern)
    texts = [*args, *map(_text, filter(os.path.isfile, paths))]
    return any("PermissionRequest" in text for text in texts)


def _in_the_clone(env: dict[str, str], trial: Trial, workspace: Workspace) -> dict[str, str]:
    """Else the tests of a project that is installed as editable would be of the user's checkout."""
    project = trial.repository or (trial.folder and git.root(trial.folder))
    if project is None:
        return env
    return installed.redirected(env, project, workspace.root)


def _confinement(workspace: Workspace) -> dict[str, str]:
    """Git must not find a repository above the workspace, as it would if TMPDIR lay in one."""
    return {"GIT_CEILING_DIRECTORIES": str(workspace.scratch)}


def _routing(model_url: str) -> dict[str, str]:
    return {
        "ANTHROPIC_BASE_URL": model_url,
        "ANTHROPIC_API_KEY": sandbox.MADE_UP_KEY,
        **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1"),
        **dict.fromkeys(CLOUDS, ""),
    }


def _overriding_settings(
    trial: Trial, workspace: Workspace, env: Mapping[str, str], args: list[str]
) -> list[str]:
    """A last --settings, only where one is needed: it replaces any before it, so it repeats what that one says."""
    given = sandbox.last_value("--settings", args) or "{}"
    rules_start_at = workspace.root
    if not given.lstrip().startswith("{"):
        rules_start_at = (workspace.root / given).parent
        given = _text(workspace.root / given)
    if trial.scenario.model == "scripted":
        ours = _settings_of_scripted_run(workspace, env, given)
    else:
        ours = _settings_of_live_run(trial, workspace, env, args)
    if not ours:
        return []
    try:
        settings = json.loads(given)
        if "permissions" in settings:
            settings["permissions"] = trust.anchored(settings["permissions"], rules_start_at)
        merged = _merged(settings, ours)
    except (ValueError, TypeError, AttributeError) as error:
        raise CanaryError(
            "BAD_SETTINGS", "--settings holds no JSON object of settings", unmeasured=True
        ) from error
    files.write_json(workspace.scratch / "settings.json", merged, mode=0o600)
    return ["--settings", str(workspace.scratch / "settings.json")]


def _settings_of_scripted_run(
    workspace: Workspace, env: Mapping[str, str], given: str
) -> dict[str, Any]:
    """A settings file's `env` outranks the real one, and could send the run to a provider that charges."""
    paths = [
        path
        for top in (workspace.root, workspace.home)
        for path in top.glob(".claude/settings*.json")
    ]
    texts = [given, *map(_text, paths), _text(workspace.home / ".claude.json")]
    if any(map(_ROUTING.search, texts)):
        return {"env": _routing(env["ANTHROPIC_BASE_URL"])}
    return {}


def _settings_of_live_run(
    trial: Trial, workspace: Workspace, env: Mapping[str, str], args: list[str]
) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    folder = sandbox.configuration_folder(env)
    paths = [folder / "plugins" / "installed_plugins.json", folder / "settings.json"]
    if env["CANARY_DISABLE"] == "1" and any(f'"{OWN_PLUGIN}"' in _text(path) for path in paths):
        settings["enabledPlugins"] = {OWN_PLUGIN: False}
    if permissions := trust.granted(trial, workspace, env, args):
        settings["permissions"] = permissions
    return settings


def _merged(given: Any, ours: Any) -> Any:
    """As Claude Code merges settings: objects by key, and lists by joining them."""
    if isinstance(ours, dict):
        return {
            **given,
            **{key: _merged(given.get(key, type(value)()), value) for key, value in ours.items()},
        }
    if isinstance(ours, list):
        return [*given, *ours]
    return ours


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(encoding="utf-8-sig", errors="replace")
    return ""
