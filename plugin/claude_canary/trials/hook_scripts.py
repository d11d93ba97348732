"""Which files make up a trial's hooks, as against those that the hooks check."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.host import hook_crashes, sandbox
from claude_canary.host.setup.component_files import Reader
from claude_canary.host.setup.discovery import current_configuration, discover_setup
from claude_canary.system import files
from claude_canary.trials.trial import Trial, Workspace
from claude_canary.trials.workspace import filled

# A command's first word, or what an interpreter is given to run. `bash -n` and `node -c` only read.
_RUN = re.compile(
    r"(?m)(?:^|[;&|({!]|\b(?:if|then|do|else)\b)[ \t]*(?:\w+=\S* +)*"
    r"(?:(?:\S*/)?(?:(?:ba|da|z)?sh|python[\d.]*|node|bun|tsx|npx|uv|run|env|exec|source|\.) +"
    r"(?:-(?![nmc]\b|-check)\S+ +)*)*"
    r"([^\s;&|()<>]+)"
)
_FOLDER_OF = re.compile(r"\$\([^()\n]*\)|\$\{[^{}\n]*\}|\$\w+")
_TEST = re.compile(r"(?:^|[/_.-])(?:tests?|specs?)[/_.-]")


def is_own(trial: Trial, workspace: Workspace, path: str) -> bool:
    """A test that a hook runs is not: its errors are what the hook is there to report."""
    inside = os.path.relpath(workspace.root / path, workspace.root)
    if _TEST.search(inside) and not inside.startswith((".claude/", "..")):
        return False
    run = [one for command in _commands(trial, workspace) for one in run_by(command)]
    run += [one for script in run for one in run_by(_text(workspace.root / script))]
    if os.path.basename(path) in map(os.path.basename, run):
        return True
    return inside.startswith((".claude/hooks/", "..")) and hook_crashes.is_any_script(path)


def source(command: str, workspace: Workspace) -> str:
    """The command, and the text of the workspace's scripts that it runs."""
    texts = [command]
    for script in (workspace.root / one for one in run_by(command)):
        if script.is_relative_to(workspace.root) and os.path.isfile(script):
            with suppress(CanaryError):
                texts.append(files.read_text(script, files.MIB))
    return "\n".join(texts)


def run_by(text: str) -> list[str]:
    plain = _FOLDER_OF.sub("_", text).replace('"', "").replace("'", "")
    return [word.removeprefix("_/") for word in _RUN.findall(plain)]


def _text(script: Path) -> str:
    if script.suffix in ("", ".sh", ".bash") and os.path.isfile(script):
        with suppress(CanaryError):
            return files.read_text(script, files.MIB)
    return ""


def _commands(trial: Trial, workspace: Workspace) -> Iterator[str]:
    args = filled([*trial.scenario.claude.args, *trial.args], workspace)
    folders = [workspace.root / one for one in sandbox.values("--plugin-dir", args)]
    configuration = workspace.home / ".claude"
    if trial.scenario.model == "live":
        configuration = current_configuration()
    setup = discover_setup(workspace.root, configuration, found_folders=folders)
    given = sandbox.given_settings(args, workspace.root).get("hooks")
    hooks = list(Reader().hooks(given, workspace.root))
    for surface in [one.surface for one in setup.scopes] + [one.surface for one in setup.plugins]:
        hooks += surface.hooks
        for document in surface.documents:
            hooks += Reader().hooks(document.front.get("hooks"), document.path)
    return (hook.command_line for hook in hooks)
