"""All of the doctor's examinations, in one report."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from claude_canary.context import places
from claude_canary.doctor import components, itself, machine
from claude_canary.doctor.findings import Finding, Section, report_of
from claude_canary.errors import CanaryError
from claude_canary.host.setup.discovery import discover_setup
from claude_canary.host.setup.plugin import MANIFEST, discover_plugin
from claude_canary.report import Report
from claude_canary.system import git
from claude_canary.system.redaction import secret_values

_MARKS_OF_A_PROJECT = (".claude", ".mcp.json", MANIFEST)


def diagnose(folder: Path, executable: str, plugin_folders: Sequence[Path]) -> Report:
    """With no `plugin_folders`, a project that is itself a plugin is examined as one."""
    project = folder if any((folder / mark).exists() for mark in _MARKS_OF_A_PROJECT) else git.root(folder) or folder
    if not plugin_folders and (project / MANIFEST).exists():
        plugin_folders = [project]
    readable, unreadable = _sorted_out(plugin_folders)
    setup = discover_setup(project, Path(places.claude_folder()), readable)
    env = {**os.environ, **{name: str(value) for name, value in setup.setting("env").items()}}
    claude, own = machine.claude(executable), itself.own_plugin(setup)
    sections = [
        machine.python(),
        machine.repository(project),
        claude,
        machine.access(setup, env),
        machine.teams(setup, env, claude.data["claude"]["version"]),
        Section(unreadable),
        components.examine(setup, env, own.root if own else None),
        itself.examine(setup, env),
    ]
    return report_of(sections, [*secret_values(os.environ), *secret_values(env)])


def _sorted_out(plugin_folders: Sequence[Path]) -> tuple[list[Path], list[Finding]]:
    readable, unreadable = [], []
    for folder in plugin_folders:
        try:
            discover_plugin(folder)
        except CanaryError as error:
            if not folder.is_dir():
                raise
            unreadable.append(Finding("fail", f"plugin {folder}", error.message, error.hint or "correct the file"))
        else:
            readable.append(folder)
    return readable, unreadable
