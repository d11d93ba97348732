"""An experiment's configuration: a folder whose files replace the project's own."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from claude_canary.compare.login import login_settings
from claude_canary.compare.unexercised import Change, settings_in
from claude_canary.errors import CanaryError
from claude_canary.host.sandbox import configuration_folder
from claude_canary.reports.checks import listing
from claude_canary.suites.inputs import with_imports
from claude_canary.suites.named_scripts import SERVERS, SETTINGS
from claude_canary.system import files
from claude_canary.system.redaction import secret_values
from claude_canary.trials.trial import Trial, Workspace
from claude_canary.trials.workspace import filled, locate, write_file

_SWAPPED = (
    "CLAUDE.md",
    "CLAUDE.local.md",
    ".mcp.json",
    *(
        f".claude/{name}"
        for name in ("CLAUDE.md", "settings.json", "settings.local.json", "rules", "hooks")
    ),
)
_PLUGINS = "plugins"
_CONFIGURATION = re.compile(
    r"(?i)(?:\.claude/)?(?:(?:claude|agents)(?:\.local)?\.md|settings(?:\.local)?\.json|\.?mcp\.json)"
    r"|\.claude/(?:skills|agents|commands|output-styles)"
)
_LOGIN = "login.json"
_OUR_FLAGS = (
    *("--bare", "--settings", "--setting-sources"),
    *("--mcp-config", "--strict-mcp-config", "--plugin-dir", "--plugin-url"),
)


def configured(trial: Trial, folder: Path) -> Trial:
    """The trial with this configuration and no other: neither the project's nor the user's, but for their login."""
    _check(trial, folder)
    args = ["--setting-sources", "project,local", "--strict-mcp-config"]
    if (folder / ".mcp.json").exists():
        args += ["--mcp-config", "{{workspace}}/.mcp.json"]
    for plugin in _plugins(folder):
        args += ["--plugin-dir", f"{{{{workspace}}}}/../{_PLUGINS}/{plugin.name}"]
    env = {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}
    login = _login(trial, folder)
    if login:
        args += ["--settings", f"{{{{workspace}}}}/../{_LOGIN}"]
    prepare = partial(_swap, folder, trial.scenario.files, login)
    secrets = secret_values({name: str(value) for name, value in login.get("env", {}).items()})
    return trial._replace(args=args, env=env, prepare=prepare, secrets=secrets)


def unused(folder: Path) -> Iterator[str]:
    """A warning about what has no effect, as the experiment would then find no difference."""
    names = [
        path.relative_to(folder).as_posix()
        for path in (*folder.glob("*"), *folder.glob(".claude/*"))
    ]
    if idle := sorted(
        set(names) - {*_SWAPPED, _PLUGINS, ".claude", ".gitkeep", ".DS_Store", "README.md"}
    ):
        yield f"warning: {folder}: an experiment does not use {listing(idle)}"


def refuse_misplaced(folder: Path, other: Path, project: Path) -> None:
    """Raise for configuration that only this side has, and that no run would load."""
    loaded = _contents(folder)
    imported = [
        os.path.relpath(path, folder.resolve())
        for path in with_imports([folder.resolve() / "CLAUDE.md"])
    ]
    for top in (
        *folder.glob("*"),
        *folder.glob(".claude/*"),
        *(folder / name for name in imported),
    ):
        name = top.relative_to(folder).as_posix()
        if name not in imported and not _CONFIGURATION.fullmatch(name):
            continue
        for file in filter(Path.is_file, (top, *top.rglob("*"))):
            path = file.relative_to(folder)
            if path not in loaded and not any(
                _is_copy(file, place / path) for place in (other, project)
            ):
                raise CanaryError(
                    "INVALID_FILE",
                    f"an experiment does not use {file}, so it would not be tested",
                    hint=f"it swaps only {', '.join(_SWAPPED)} and {_PLUGINS}/; for other files use `canary pr-check`",
                )


def _is_copy(file: Path, other: Path) -> bool:
    return other.is_file() and other.read_bytes() == file.read_bytes()


def are_alike(first: Path, second: Path) -> bool:
    return _contents(first) == _contents(second)


def change_between(baseline: Path, candidate: Path) -> Change:
    old = _contents(baseline)
    new = _contents(candidate)
    paths = [path.as_posix() for path in {*old, *new} if old.get(path) != new.get(path)]
    before, after = (
        {name: files.json_object(folder / name) for name in (*SETTINGS, SERVERS)}
        for folder in (baseline, candidate)
    )
    return Change(candidate, paths, before, after, settings_in(candidate))


def _contents(folder: Path) -> dict[Path, tuple[int, bytes]]:
    tops = [folder / name for name in (*_SWAPPED, _PLUGINS)]
    paths = [path for top in tops for path in (top, *top.rglob("*")) if path.is_file()]
    return {
        path.relative_to(folder): (path.stat().st_mode, sha256(path.read_bytes()).digest())
        for path in paths
    }


def _check(trial: Trial, folder: Path) -> None:
    for flag in (word.partition("=")[0] for word in trial.scenario.claude.args):
        if flag in _OUR_FLAGS:
            message = f"{trial.scenario.path}: {flag} in claude.args would override the experiment's configurations"
            raise CanaryError("INVALID_FILE", message, hint="move what it sets into both folders")
    if not folder.is_dir():
        raise CanaryError(
            "USAGE",
            f"{folder} is not a folder",
            hint="for no configuration at all, name an empty one",
        )
    tops = [folder / name for name in (*_SWAPPED, _PLUGINS)]
    for path in (
        folder / ".claude",
        *tops,
        *(below for top in tops if top.is_dir() for below in top.rglob("*")),
    ):
        if path.is_symlink():
            raise CanaryError(
                "INVALID_FILE", f"{path} is a symbolic link", hint="put a copy in its place"
            )


def _login(trial: Trial, folder: Path) -> dict[str, Any]:
    """Bedrock, Vertex and gateways are often set up in settings files, which are otherwise left out."""
    if trial.scenario.model == "scripted":
        return {}
    user_settings = (
        configuration_folder({**os.environ, **trial.scenario.claude.env}) / "settings.json"
    )
    of_project = []
    if trial.repository:
        of_project = [
            trial.repository / ".claude" / name for name in ("settings.json", "settings.local.json")
        ]
    return login_settings(user_settings, folder.glob(".claude/settings*.json"), of_project)


def _plugins(folder: Path) -> list[Path]:
    return sorted(
        path for path in folder.glob(f"{_PLUGINS}/*") if path.is_dir() or path.suffix == ".zip"
    )


def _swap(
    folder: Path, own_files: Mapping[str, str], login: Mapping[str, Any], workspace: Workspace
) -> None:
    """The scenario's own files are part of the test, so they stay unless the folder has one of the same name."""
    if login:
        files.write_json(workspace.scratch / _LOGIN, login, mode=0o600)
    # what is removed through it would be the user's own
    if (workspace.root / ".claude").is_symlink():
        (workspace.root / ".claude").unlink()
    for name in _SWAPPED:
        target = workspace.root / name
        if target.is_dir() and not target.is_symlink():
            shutil.rmtree(target)
        elif os.path.lexists(target):
            target.unlink()
        _copy(folder / name, target)
    for path, text in own_files.items():
        if not os.path.lexists(locate(path, workspace)):
            write_file(path, filled(text, workspace), workspace)
    for plugin in _plugins(folder):
        _copy(plugin, workspace.scratch / _PLUGINS / plugin.name)


def _copy(source: Path, target: Path) -> None:
    if source.is_dir():
        shutil.copytree(source, target)
    elif source.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
