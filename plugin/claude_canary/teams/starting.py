"""How a team's Claude Code is started, so that it asks nobody a question that nobody is there to answer."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host import provider, sandbox, terminal_start
from claude_canary.host.setup.discovery import Setup, discover_setup
from claude_canary.system import files, pseudo_terminal
from claude_canary.teams import failed_hooks
from claude_canary.teams import session as team_session
from claude_canary.trials import launch
from claude_canary.trials.trial import Trial, Workspace
from claude_canary.trials.workspace import filled

_USERS_OWN = (
    "settings.json",
    "CLAUDE.md",
    "agents",
    "commands",
    "skills",
    "rules",
    "plugins",
    "output-styles",
)


class Start(NamedTuple):
    args: list[str]
    env: dict[str, str]
    joined: bool  # to the user's terminal, where they can answer


def prepare(trial: Trial, workspace: Workspace, model_url: str | None, log: Path) -> Start:
    live = model_url is None
    env = {**launch.environment(trial, workspace, model_url), **team_session.ENVIRONMENT}
    setup = discover_setup(workspace.root, sandbox.configuration_folder(env))
    joined = live and pseudo_terminal.user_is_present()
    args = _arguments(trial, workspace, env, log, joined)
    if live and _has_credential(env, setup):
        env["CLAUDE_CONFIG_DIR"] = str(_stand_in_configuration(setup, env, workspace))
    elif live and not joined:
        message = "with a stored login Claude Code asks whether to trust the new folder, and there is no terminal"
        hint = "run this in one, or set ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN"
        raise CanaryError("UNSUPPORTED", message, hint=hint, unmeasured=True)
    return Start(args, env, joined)


def _arguments(
    trial: Trial, workspace: Workspace, env: Mapping[str, str], log: Path, joined: bool
) -> list[str]:
    scenario = trial.scenario
    claude = trial.scenario.claude
    settings = {
        **team_session.recording_settings(log, with_cost=scenario.model == "live"),
        **terminal_start.NO_LINK_HANDLER,
    }
    if not joined:
        settings.update(terminal_start.NO_QUESTIONS)
    path = workspace.scratch / "team-settings.json"
    files.write_json(path, settings)
    interactive = scenario._replace(claude=claude._replace(max_budget_usd=None))
    ours = ["--teammate-mode", "in-process", "--settings", str(path)]
    if not any(word.startswith("--debug-file") for word in claude.args):
        ours += ["--debug-file", str(workspace.scratch / failed_hooks.LOG)]
    if not claude.permission_mode:
        ours += terminal_start.mode_arguments(
            filled(list(claude.args), workspace), workspace.root, env
        )
    args = launch.arguments(trial._replace(scenario=interactive, args=ours), workspace, env)
    prompt = f"{scenario.prompts[0]} "  # even after "--", 2.1.358 takes a bare "update" for its subcommand
    return [*(arg for arg in args if arg != "--no-session-persistence"), "--", prompt]


def _has_credential(env: Mapping[str, str], setup: Setup) -> bool:
    helped = any(scope.settings.get("apiKeyHelper") for scope in setup.scopes)
    return helped or not provider.needs_login({**env, **setup.setting("env")})


def _stand_in_configuration(setup: Setup, env: Mapping[str, str], workspace: Workspace) -> Path:
    """The user's setup in a throwaway folder, which takes the answers, the history and the transcripts."""
    folder = workspace.scratch / "configuration"
    folder.mkdir()
    for name in _USERS_OWN:
        own = setup.configuration.absolute() / name
        if name == "settings.json" and own.is_file():
            shutil.copyfile(own, folder / name)  # Claude Code rewrites it
        elif own.exists():
            (folder / name).symlink_to(own)
    keys = [source.get("ANTHROPIC_API_KEY") for source in (env, setup.setting("env"))]
    state: dict[str, Any] = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {
            "approved": [str(key).strip()[-20:] for key in keys if key],
            "rejected": [],
        },
        "projects": {workspace.root.as_posix(): {"hasTrustDialogAccepted": True}},
        "mcpServers": {
            server.name: server.config for server in setup.scopes[0].surface.mcp_servers
        },
    }
    files.write_json(folder / ".claude.json", state, 0o600)
    return folder
