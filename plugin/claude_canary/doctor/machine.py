"""What Canary and Claude Code stand on: Python, git, the executable, the provider, and a terminal for teams."""

from __future__ import annotations

import importlib.util
import os
import platform
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from claude_canary import __version__
from claude_canary.doctor.findings import Remark, Section
from claude_canary.errors import CanaryError
from claude_canary.host import provider, releases
from claude_canary.host.setup.discovery import Setup
from claude_canary.system import git, pseudo_terminal

_FIRST_WITH_TEAMS = "2.1.32"
# Each is present if any of its variables is set.
_CREDENTIALS = {
    "anthropicApiKey": ("ANTHROPIC_API_KEY",),
    "anthropicAuthToken": ("ANTHROPIC_AUTH_TOKEN",),
    "claudeOauthToken": ("CLAUDE_CODE_OAUTH_TOKEN",),
    "awsCredentials": (
        "AWS_ACCESS_KEY_ID",
        "AWS_PROFILE",
        "AWS_BEARER_TOKEN_BEDROCK",
        "AWS_WEB_IDENTITY_TOKEN_FILE",
    ),
    "googleCredentials": ("GOOGLE_APPLICATION_CREDENTIALS",),
    "foundryApiKey": ("ANTHROPIC_FOUNDRY_API_KEY",),
}
_PLACES = {
    "awsRegion": ("AWS_REGION", "AWS_DEFAULT_REGION"),
    "vertexProject": ("ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT"),
    "foundryResource": ("ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_FOUNDRY_BASE_URL"),
}
_PLACE_OF_MODE = {
    "bedrock": "awsRegion",
    "mantle": "awsRegion",
    "vertex": "vertexProject",
    "foundry": "foundryResource",
}


def python() -> Section:
    version = platform.python_version()
    found = [Remark("ok", "Python", f"{version}, running Canary {__version__}")]
    if not any(map(importlib.util.find_spec, ("tomllib", "tomli"))):
        found.append(
            Remark(
                "note", "TOML", "this Python cannot read it", "for .toml files, pip install tomli"
            )
        )
    runtime = {
        "pythonVersion": version,
        "platform": sys.platform,
        "arch": platform.machine(),
        "tty": pseudo_terminal.user_is_present(),
        "ci": provider.is_on(os.environ.get("CI")),
    }
    return Section(found, {"canaryVersion": __version__, "runtime": runtime})


def repository(folder: Path) -> Section:
    top = git.root(folder)
    state = {"available": False}
    if not shutil.which("git"):
        return Section(
            [Remark("fail", "git", "it is not on the PATH", "install git")], {"repository": state}
        )
    try:
        found = [Remark("ok", "git", git.run(folder, "--version").strip())]
        if top is None:
            found.append(
                Remark(
                    "warning",
                    "repository",
                    "there is none, so runs start in an empty folder",
                    "git init",
                )
            )
            return Section(found, {"repository": state})
        changes = git.uncommitted(top)
    except CanaryError as error:
        finding = Remark("fail", "git", error.message, "make `git status` work in this folder")
        return Section([finding], {"repository": state})
    if changes:
        detail = f"uncommitted files, which runs leave out: {len(changes)}"
        found.append(Remark("note", "repository", detail, "commit them, or run with --dirty"))
    return Section(found, {"repository": {"available": True, "clean": not changes}})


class FoundClaude(NamedTuple):
    requested: str
    path: str | None = None
    version: str | None = None
    problem: str = ""


def find_claude(executable: str) -> FoundClaude:
    path = shutil.which(os.path.expanduser(executable))
    if path is None:
        return FoundClaude(executable, problem=f'cannot find or run "{executable}"')
    try:
        version = releases.version_of(path)
    except CanaryError as error:
        return FoundClaude(executable, path, problem=error.message)
    if version is None:
        return FoundClaude(
            executable, path, problem=f"{path} names no release when asked --version"
        )
    return FoundClaude(executable, path, version)


def claude(found: FoundClaude) -> Section:
    remark = Remark("ok", "Claude Code", f"{found.version} at {found.path}")
    if found.problem:
        fix = "install Claude Code, or name it with -e; `canary versions install latest` gets a copy for tests"
        remark = Remark("fail", "Claude Code", found.problem, fix)
    source = "PATH"
    if found.path is None:
        source = "unresolved"
    elif os.path.dirname(found.requested):
        source = "explicit-path"
    data = {
        "requestedExecutable": found.requested,
        "executableSource": source,
        "available": bool(found.version),
        "version": found.version,
    }
    return Section([remark], {"claude": data})


def access(setup: Setup, env: Mapping[str, str]) -> Section:
    """Only whether a thing is set is looked at. The file of the stored login is not opened."""
    mode, indicators = provider.provider_of(env)
    credentials = {
        **{key: any(map(env.get, names)) for key, names in _CREDENTIALS.items()},
        "apiKeyHelper": any(scope.settings.get("apiKeyHelper") for scope in setup.scopes),
        "storedLogin": (setup.configuration / ".credentials.json").is_file(),
    }
    places = {key: any(map(env.get, names)) for key, names in _PLACES.items()}
    detail: str = mode
    if indicators:
        detail += f", by {' and '.join(indicators)}"
    found = [Remark("note", "provider", detail)]
    if mode == "ambiguous":
        found = [Remark("fail", "provider", detail, "unset all but one")]
    if (place := _PLACE_OF_MODE.get(mode)) and not places[place]:
        found.append(
            Remark("warning", "provider", f"{_PLACES[place][0]} is not set", f"set it for {mode}")
        )
    if present := [key for key, there in credentials.items() if there]:
        found.append(Remark("note", "credentials", f"present, and not tried: {', '.join(present)}"))
    else:
        detail = (
            "none found, though a keychain or a cloud role may hold one; scripted runs need none"
        )
        found.append(
            Remark(
                "warning",
                "credentials",
                detail,
                "for live runs, log in with `claude` or set ANTHROPIC_API_KEY",
            )
        )
    data = {"mode": mode, "indicators": indicators, "credentialsPresent": {**credentials, **places}}
    return Section(found, {"provider": data})


def teams(setup: Setup, env: Mapping[str, str], release: str | None) -> Section:
    enabled = provider.is_on(env.get("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS"))
    state = "off in your sessions (team-run turns them on for itself)"
    if enabled:
        state = "on"
    found = [
        Remark(
            "note", "agent teams", f"experimental, and {state}; under -p there are only subagents"
        )
    ]
    if reason := pseudo_terminal.why_unavailable():
        found.append(
            Remark(
                "warning",
                "agent teams",
                f"team-run is unsupported: {reason}",
                "use Linux, macOS or WSL",
            )
        )
    if release and releases.order(release.partition("-")[0].partition("+")[0]) < releases.order(
        _FIRST_WITH_TEAMS
    ):
        found.append(
            Remark(
                "warning",
                "agent teams",
                f"they need {_FIRST_WITH_TEAMS} or newer",
                "update Claude Code",
            )
        )
    wants_panes = any(scope.settings.get("teammateMode") == "tmux" for scope in setup.scopes)
    if enabled and wants_panes and not any(map(shutil.which, ("tmux", "it2"))):
        detail = "teammateMode is tmux, which is not on the PATH"
        found.append(
            Remark(
                "warning", "agent teams", detail, "install tmux, or set teammateMode to in-process"
            )
        )
    return Section(found, {"features": {"agentTeams": enabled}})
