"""All of the doctor's examinations, in one report."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from claude_canary.context import places
from claude_canary.doctor import components, itself, machine
from claude_canary.doctor.findings import Remark, Section, report_of
from claude_canary.errors import CanaryError
from claude_canary.host.setup import folders, marketplace
from claude_canary.host.setup.components import Surface
from claude_canary.host.setup.discovery import Plugin, Setup, discover_setup
from claude_canary.host.setup.marketplace import CATALOGUE, Offer
from claude_canary.host.setup.plugin import MANIFEST, discover_plugin
from claude_canary.report import Report
from claude_canary.system import files, git
from claude_canary.system.redaction import secret_values
from claude_canary.trials.runner import Runner

_MARKS_OF_A_PROJECT = (".claude", ".mcp.json", MANIFEST)


def diagnose_with(runner: Runner, plugin_folders: Sequence[Path]) -> Report:
    """In the working folder, with the runner's Claude Code. That there is none is a finding."""
    executable = runner.executable or "claude"
    if runner.release:
        executable = runner.install(runner.release)
    return diagnose(Path.cwd(), str(executable), plugin_folders)


def diagnose(folder: Path, executable: str, plugin_folders: Sequence[Path]) -> Report:
    """With no `plugin_folders`, a project that is itself a plugin is examined as one."""
    project = _project_of(folder)
    if not plugin_folders and _is_plugin(project):
        plugin_folders = [project]
    given, unreadable = _sorted_out(plugin_folders)
    for top in plugin_folders or [project]:
        unreadable += _of_marketplace(top)
    more = folders.checkouts_local_settings(project)
    found = discover_setup(project, Path(places.claude_folder()), checkouts_settings=more)
    setup = _with_plugins(found, given)
    env = dict(os.environ)
    env.update({name: str(value) for name, value in setup.setting("env").items()})
    claude = machine.find_claude(executable)
    own_root = None
    if own := itself.own_plugin(setup):
        own_root = own.root
    sections = [
        machine.python(),
        machine.repository(project),
        machine.claude(claude),
        machine.access(setup, env),
        machine.teams(setup, env, claude.version),
        Section(unreadable),
        components.examine(setup, env, claude, own_root),
        itself.examine(setup, env),
    ]
    return report_of(sections, [*secret_values(os.environ), *secret_values(env)])


def _project_of(folder: Path) -> Path:
    if _is_plugin(folder) or any((folder / mark).exists() for mark in _MARKS_OF_A_PROJECT):
        return folder
    return git.root(folder) or folder


def _is_plugin(folder: Path) -> bool:
    return (folder / MANIFEST).exists() or marketplace.offer_of_folder(folder.resolve()) is not None


def _with_plugins(setup: Setup, given: Sequence[Surface]) -> Setup:
    """Each takes the place of an installed one of its name, as with `claude --plugin-dir`."""
    names = {surface.name for surface in given}
    plugins = []
    warnings = list(setup.warnings)
    for plugin in setup.plugins:
        if plugin.surface.name in names:
            warnings = [one for one in warnings if one not in plugin.surface.warnings]
        else:
            plugins.append(plugin)
    for surface in {(one.name, one.root): one for one in given}.values():
        plugins.append(Plugin(f"{surface.name}@inline", surface))
        warnings += surface.warnings
    return setup._replace(plugins=tuple(plugins), warnings=tuple(warnings))


def _of_marketplace(top: Path) -> list[Remark]:
    if not (top / CATALOGUE).exists():
        return []
    name = f"marketplace {top}"
    catalogue = files.json_object(top / CATALOGUE)
    try:
        marketplace.offers(top)
    except CanaryError as error:
        if not isinstance(catalogue.get("plugins"), list):  # Claude Code forgives a repeated key
            return [Remark("fail", name, error.message, "correct the file")]
    return [
        Remark("fail", name, f'it has no "{key}"', "correct the file", str(top / CATALOGUE))
        for key in ("name", "owner")
        if catalogue and key not in catalogue
    ]


def _sorted_out(plugin_folders: Sequence[Path]) -> tuple[list[Surface], list[Remark]]:
    """The plugins that can be read, and a remark for each other one."""
    candidates: list[tuple[Path, Offer | None]] = []
    unreadable = []
    for folder in plugin_folders:
        if not folder.is_dir():
            raise CanaryError(
                "NO_PLUGIN", f"{folder}: no such folder", hint="name the folder of a plugin"
            )
        if (folder / MANIFEST).exists() or not (folder / CATALOGUE).exists():
            candidates.append((folder, None))
            continue
        try:
            candidates += [
                (offer.folder, offer) for offer in marketplace.offers(folder) if offer.folder
            ]
        except CanaryError as error:
            unreadable.append(
                Remark("fail", f"marketplace {folder}", error.message, "correct the file")
            )
    readable = []
    for folder, offer in candidates:
        try:
            readable.append(discover_plugin(folder, offer))
        except CanaryError as error:
            unreadable.append(
                Remark("fail", f"plugin {folder}", error.message, error.hint or "correct the file")
            )
    return readable, unreadable
