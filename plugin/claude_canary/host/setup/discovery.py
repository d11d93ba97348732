"""A user's whole setup in one project: settings, components and enabled plugins. Nothing of it is run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host.setup.component_files import Reader
from claude_canary.host.setup.components import DocumentKind, Surface
from claude_canary.host.setup.plugin import discover_plugin

_KINDS: tuple[DocumentKind, ...] = ("command", "agent", "skill")


class Scope(NamedTuple):
    name: Literal["user", "project", "local"]
    settings_path: Path
    settings: Mapping[str, Any]
    surface: Surface  # its root is the folder that holds the settings


class Plugin(NamedTuple):
    id: str  # name@marketplace, or name@inline for a folder
    surface: Surface


class Setup(NamedTuple):
    project: Path
    configuration: Path  # Claude Code's folder in the user's home
    scopes: tuple[Scope, ...]  # a later one outranks an earlier one
    plugins: tuple[Plugin, ...]
    warnings: tuple[str, ...]  # those of the plugins included

    def setting(self, key: str) -> dict[str, Any]:
        """An object of the settings, merged over the scopes."""
        return _merged(self.scopes, key)

    def invocable(self, *kinds: DocumentKind) -> list[str]:
        """The names of the components of these kinds, those of plugins included."""
        own = [one.name for scope in self.scopes for one in scope.surface.documents if one.kind in kinds]
        added = [one.invoked(plugin) for _, plugin in self.plugins for one in plugin.documents if one.kind in kinds]
        return own + added


def discover_setup(
    project: Path, configuration: Path, plugin_folders: Sequence[Path] = (), found_folders: Sequence[Path] = ()
) -> Setup:
    """Plugins in folders are loaded as by `claude --plugin-dir`. A broken one that was only found is a warning."""
    reader = Reader()
    beside = configuration / ".claude.json"  # where it lies if CLAUDE_CONFIG_DIR is set
    state_path = beside if beside.exists() else configuration.parent / ".claude.json"
    state = reader.optional_object(state_path)
    projects = reader.mapping(state.get("projects"), state_path, '"projects"')
    own_state = reader.mapping(projects.get(project.as_posix()), state_path, "this project's entry")
    folder, shared = project / ".claude", project / ".mcp.json"
    scopes = [
        _scope(reader, "user", configuration / "settings.json", state, state_path),
        _scope(reader, "project", folder / "settings.json", reader.optional_object(shared), shared),
        _scope(reader, "local", folder / "settings.local.json", own_state, state_path),
    ]
    if folder == configuration:  # the project is the home
        scopes[1] = scopes[1]._replace(settings={}, surface=scopes[1].surface._replace(documents=(), hooks=()))
    given = [Plugin(f"{surface.name}@inline", surface) for surface in map(discover_plugin, plugin_folders)]
    enabled = [name for name, state in _merged(scopes, "enabledPlugins").items() if state]
    found = [plugin for folder in found_folders for plugin in _tried(reader, folder, f"{folder.name}@inline")]
    plugins = {one.surface.name: one for one in [*found, *_installed(reader, enabled, project, configuration), *given]}
    warnings = [*reader.warnings, *(warning for plugin in plugins.values() for warning in plugin.surface.warnings)]
    return Setup(project, configuration, tuple(scopes), tuple(plugins.values()), tuple(warnings))


def _scope(
    reader: Reader, name: Literal["user", "project", "local"], path: Path, servers: Mapping[str, Any], listed_in: Path
) -> Scope:
    settings, kinds = reader.optional_object(path), () if name == "local" else _KINDS
    documents = [document for kind in kinds for document in reader.documents(kind, path.parent / f"{kind}s")]
    surface = Surface(
        name=name,
        root=path.parent,
        documents=(*documents, *(reader.misplaced_skills(path.parent / "skills") if kinds else ())),
        hooks=tuple(reader.hooks(settings.get("hooks"), path)),
        mcp_servers=tuple(reader.entries(servers.get("mcpServers"), listed_in)),
    )
    return Scope(name, path, settings, surface)


def _merged(scopes: Sequence[Scope], key: str) -> dict[str, Any]:
    objects = [scope.settings[key] for scope in scopes if isinstance(scope.settings.get(key), dict)]
    return {name: value for one in objects for name, value in one.items()}


def _installed(reader: Reader, enabled: Sequence[str], project: Path, configuration: Path) -> Iterator[Plugin]:
    path = configuration / "plugins" / "installed_plugins.json"
    installed = reader.mapping(reader.optional_object(path).get("plugins"), path, '"plugins"')
    for name in enabled:
        written = installed.get(name)
        copies = [copy for copy in (written if isinstance(written, list) else [written]) if isinstance(copy, dict)]
        copies.sort(key=lambda copy: (copy.get("projectPath") == str(project), "projectPath" not in copy))
        if not (copies and copies[-1].get("installPath")):
            if not name.endswith(("@inline", "@builtin")):
                reader.warnings.append(f"{path}: the plugin {name} is enabled, but not installed")
            continue
        yield from _tried(reader, Path(str(copies[-1]["installPath"])), name)


def _tried(reader: Reader, folder: Path, name: str) -> Iterator[Plugin]:
    try:
        surface = discover_plugin(folder)
    except CanaryError as error:
        reader.warnings.append(f"{error.message} (the plugin {name})")
    else:
        yield Plugin(name, surface if surface.manifest else surface._replace(name=name.partition("@")[0]))
