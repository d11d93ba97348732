"""A user's whole setup in one project: settings, components and enabled plugins. Nothing of it is run."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host.setup import folders, marketplace
from claude_canary.host.setup.component_files import Reader
from claude_canary.host.setup.components import (
    DOCUMENT_KINDS,
    Document,
    DocumentKind,
    Entry,
    Surface,
)
from claude_canary.host.setup.plugin import discover_plugin
from claude_canary.system import git

ScopeName = Literal["user", "project", "local"]


class Scope(NamedTuple):
    name: ScopeName
    settings_path: Path
    settings: Mapping[str, Any]
    surface: Surface  # its root is the folder that holds the settings
    unreadable: str | None = None  # why the settings file as a whole cannot be used


class Plugin(NamedTuple):
    id: str  # name@marketplace, or name@inline for a folder
    surface: Surface


class Setup(NamedTuple):
    project: Path  # where Claude Code is started
    configuration: Path  # Claude Code's folder in the user's home
    # A later one outranks an earlier one: user, project, local, and maybe the checkout's local.
    scopes: tuple[Scope, ...]
    plugins: tuple[Plugin, ...]
    warnings: tuple[str, ...]  # those of the plugins included
    project_state: Mapping[str, Any] = {}  # what Claude Code's .claude.json notes of this project

    def setting(self, key: str) -> dict[str, Any]:
        """An object of the settings, merged over the scopes."""
        return _merged(self.scopes, key)

    def invocable(self, *kinds: DocumentKind) -> list[str]:
        """The names of the components of these kinds, those of plugins included."""
        names = []
        for scope in self.scopes:
            names += [
                document.name for document in scope.surface.documents if document.kind in kinds
            ]
        for _, plugin in self.plugins:
            names += [
                document.invoked(plugin) for document in plugin.documents if document.kind in kinds
            ]
        return names

    def require_readable_settings(self) -> None:
        for scope in self.scopes:
            if scope.unreadable:
                hint = "Claude Code cannot use this file either"
                raise CanaryError("INVALID_FILE", scope.unreadable, hint=hint)


def current_project() -> Path:
    """The working folder if it has a .claude/, and else the top of its repository.

    A shell may well stand in a subfolder while Claude Code is started at the top.
    """
    here = Path.cwd().resolve()
    if (here / ".claude").is_dir():
        return here
    return git.root(here) or here


def current_configuration() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").resolve()


def current_setup(plugin_folders: Sequence[Path] = (), found_folders: Sequence[Path] = ()) -> Setup:
    """The setup that applies in the working folder. Raises if a settings file cannot be read."""
    project = current_project()
    more = folders.checkouts_local_settings(project)
    setup = discover_setup(project, current_configuration(), plugin_folders, found_folders, more)
    setup.require_readable_settings()
    return setup


def discover_setup(
    project: Path,
    configuration: Path,
    plugin_folders: Sequence[Path] = (),
    found_folders: Sequence[Path] = (),
    checkouts_settings: Path | None = None,
) -> Setup:
    """Plugins in folders are loaded as by `claude --plugin-dir`.

    A broken one among `plugin_folders` is an error, and among `found_folders` a warning.
    `checkouts_settings` is for the releases that read that file.
    """
    reader = Reader()
    scopes, project_state = _scopes(reader, project, configuration)
    if checkouts_settings:
        scopes += (_scope(reader, "local", checkouts_settings),)
    given = [discover_plugin(folder) for folder in plugin_folders]
    enabled = [name for name, is_on in _merged(scopes, "enabledPlugins").items() if is_on]

    candidates: list[Plugin] = []
    for folder in found_folders:
        candidates += _tried(reader, folder, f"{folder.name}@inline")
    candidates += _installed(reader, enabled, project, configuration)
    candidates += [Plugin(f"{surface.name}@inline", surface) for surface in given]
    last_of_each_name = {plugin.surface.name: plugin for plugin in candidates}
    plugins = tuple(last_of_each_name.values())

    warnings = list(reader.warnings)
    for plugin in plugins:
        warnings += plugin.surface.warnings
    return Setup(project, configuration, scopes, plugins, tuple(warnings), project_state)


def _scopes(
    reader: Reader, project: Path, configuration: Path
) -> tuple[tuple[Scope, ...], Mapping[str, Any]]:
    """With the project's entry in .claude.json."""
    state_path = _state_path(configuration)
    state = reader.optional_object(state_path)
    projects = reader.mapping(state.get("projects"), state_path, '"projects"')
    key = folders.checkout(project).as_posix()
    project_state = reader.mapping(projects.get(key), state_path, "this project's entry")

    def servers(listing: Mapping[str, Any], path: Path) -> tuple[Entry, ...]:
        return tuple(reader.entries(listing.get("mcpServers"), path))

    folder = project / ".claude"
    user = _scope(
        reader,
        "user",
        configuration / "settings.json",
        servers(state, state_path),
        _documents(reader, lambda name: [configuration / name]),
    )
    nearest = {
        server.name: server
        for path in folders.server_files(project)
        for server in servers(reader.optional_object(path), path)
    }
    shared_servers = tuple(nearest.values())
    if folder == configuration:  # the project is the home, whose files are the user's scope already
        surface = Surface("project", folder, mcp_servers=shared_servers)
        shared = Scope("project", folder / "settings.json", {}, surface)
    else:
        documents = _documents(reader, partial(folders.of_components, project))
        shared = _scope(reader, "project", folder / "settings.json", shared_servers, documents)
    local = _scope(
        reader, "local", folder / "settings.local.json", servers(project_state, state_path)
    )
    return (user, shared, local), project_state


def _state_path(configuration: Path) -> Path:
    inside = configuration / ".claude.json"  # where it lies if CLAUDE_CONFIG_DIR is set
    if inside.exists():
        return inside
    return configuration.parent / ".claude.json"


def _documents(reader: Reader, places: Callable[[str], Sequence[Path]]) -> list[Document]:
    """`places` gives the folders of a name. One in a later folder hides those of its name."""
    documents: list[Document] = []
    for kind in DOCUMENT_KINDS:
        for place in places(f"{kind}s"):
            found = list(reader.documents(kind, place))
            if kind == "skill":
                found += reader.misplaced_skills(place)
            hidden = {(kind, one.name) for one in found}
            documents = [one for one in documents if (one.kind, one.name) not in hidden] + found
    return documents


def _scope(
    reader: Reader,
    name: ScopeName,
    path: Path,
    servers: tuple[Entry, ...] = (),
    documents: Sequence[Document] = (),
) -> Scope:
    own = Reader()
    settings = own.optional_object(path)
    reader.warnings += own.warnings
    surface = Surface(
        name=name,
        root=path.parent,
        documents=tuple(documents),
        hooks=tuple(reader.hooks(settings.get("hooks"), path)),
        mcp_servers=servers,
    )
    return Scope(name, path, settings, surface, unreadable=next(iter(own.warnings), None))


def _merged(scopes: Sequence[Scope], key: str) -> dict[str, Any]:
    merged = {}
    for scope in scopes:
        if isinstance(scope.settings.get(key), dict):
            merged.update(scope.settings[key])
    return merged


def _installed(
    reader: Reader, enabled: Sequence[str], project: Path, configuration: Path
) -> Iterator[Plugin]:
    path = configuration / "plugins" / "installed_plugins.json"
    installed = reader.mapping(reader.optional_object(path).get("plugins"), path, '"plugins"')
    for name in enabled:
        folder = _install_folder(installed.get(name), project)
        if folder:
            offer = marketplace.offer_of_installed(name, configuration)
            if offer and offer.folder and marketplace.is_used_in_place(name, configuration):
                folder = offer.folder
            yield from _tried(reader, folder, name, offer)
        elif not name.endswith(("@inline", "@builtin")):
            reader.warnings.append(f"{path}: the plugin {name} is enabled, but not installed")


def _install_folder(written: Any, project: Path) -> Path | None:
    """Of a plugin's installed copies: this project's, else the user's, else another project's."""
    if not isinstance(written, list):
        written = [written]
    copies = [copy for copy in written if isinstance(copy, dict)]
    copies.sort(
        key=lambda copy: (copy.get("projectPath") == str(project), "projectPath" not in copy)
    )
    if copies and copies[-1].get("installPath"):
        return Path(str(copies[-1]["installPath"]))
    return None


def _tried(
    reader: Reader, folder: Path, name: str, offer: marketplace.Offer | None = None
) -> Iterator[Plugin]:
    try:
        surface = discover_plugin(folder, offer)
    except CanaryError as error:
        reader.warnings.append(f"{error.message} (the plugin {name})")
        return
    if not surface.manifest:
        surface = surface._replace(name=name.partition("@")[0])
    yield Plugin(name, surface)
