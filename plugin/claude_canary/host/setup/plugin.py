"""A plugin's components, from its default folders and its manifest. Nothing of the plugin is run."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.host.setup import front_matter
from claude_canary.host.setup.component_files import Reader
from claude_canary.host.setup.components import DOCUMENT_KINDS, Document, DocumentKind, Entry, Hook, Surface

MANIFEST = Path(".claude-plugin", "plugin.json")


def discover_plugin(folder: Path) -> Surface:
    """Raises CanaryError if the folder is no plugin, or its manifest is broken. Lesser trouble is in `warnings`."""
    root = folder.resolve()
    if not root.is_dir():
        raise CanaryError("NO_PLUGIN", f"{folder}: no such folder", hint="name the folder of a plugin")
    manifest = _manifest(root / MANIFEST)
    manifest_path = None
    if manifest:
        manifest_path = root / MANIFEST
    parts = _Parts(root, manifest)
    surface = Surface(
        name=manifest.get("name", root.name),
        root=root,
        manifest=manifest,
        manifest_path=manifest_path,
        documents=parts.all_components(),
        hooks=tuple(parts.all_hooks()),
        mcp_servers=parts.servers("mcpServers", ".mcp.json"),
        lsp_servers=parts.servers("lspServers", ".lsp.json"),
        monitors=tuple(parts.monitors()),
        dependencies=tuple(map(_dependency, _several(manifest.get("dependencies")))),
    )
    if surface == Surface(root.name, root) and not parts.warnings:
        hint = f"a plugin has {MANIFEST.as_posix()}, or components in commands/, agents/, skills/ or hooks/"
        raise CanaryError("NO_PLUGIN", f"{folder} is not a plugin", hint=hint)
    return surface._replace(warnings=tuple(parts.warnings))


class _Parts(Reader):
    def __init__(self, root: Path, manifest: Mapping[str, Any]) -> None:
        super().__init__()
        self._root = root
        experimental = self.mapping(manifest.get("experimental"), root / MANIFEST, '"experimental"')
        self._manifest = {**experimental, **manifest}

    def all_components(self) -> tuple[Document, ...]:
        """Of two with one kind and name, the later counts."""
        named = {}
        for kind in DOCUMENT_KINDS:
            for document in self.components(kind):
                named[kind, document.name] = document
        return tuple(named.values())

    def all_hooks(self) -> Iterator[Hook]:
        for events, path in self.values("hooks", "hooks/hooks.json"):
            yield from self.hooks(events, path)

    def components(self, kind: DocumentKind) -> Iterator[Document]:
        key = f"{kind}s"
        declared = self._manifest.get(key)
        if kind == "command" and isinstance(declared, dict):
            yield from self._listed_commands(declared)
            return
        # The manifest's skills are loaded beside the default folder; its commands and agents replace theirs.
        places = []
        if kind == "skill" and declared is None and not (self._root / key).exists():
            places.append(self._root / "SKILL.md")
        elif kind == "skill" or declared is None:
            places.append(self._root / key)
        places += self._places(key, _several(declared))
        for place in places:
            for document in self.documents(kind, place):
                yield _as_invoked(document, place)

    def values(self, key: str, default: str) -> Iterator[tuple[Any, Path]]:
        """What the default file holds and what the manifest adds, each without its optional wrapper."""
        declared = _several(self._manifest.get(key))
        paths = []
        if (self._root / default).exists():
            paths.append(self._root / default)
        paths += self._places(key, [written for written in declared if isinstance(written, str)])
        found = [(self.value(path), path) for path in dict.fromkeys(paths)]
        found += [(written, self._root / MANIFEST) for written in declared if not isinstance(written, str)]
        for value, path in found:
            if isinstance(value, dict):
                value = value.get(key, value)
            yield value, path

    def servers(self, key: str, default: str) -> tuple[Entry, ...]:
        named = {}
        for value, path in self.values(key, default):
            for entry in self.entries(value, path):
                named[entry.name] = entry
        return tuple(named.values())

    def monitors(self) -> Iterator[Entry]:
        for value, path in self.values("monitors", "monitors/monitors.json"):
            for monitor in _several(value):
                if self.mapping(monitor, path, "each monitor"):
                    yield Entry(str(monitor.get("name", "unnamed")), monitor, path)

    def _listed_commands(self, listed: Mapping[str, Any]) -> Iterator[Document]:
        for name, written in listed.items():
            entry = self.mapping(written, self._root / MANIFEST, f'the command "{name}"')
            if "content" in entry:
                front, body = front_matter.split(str(entry["content"]))
                yield Document("command", name, self._root / MANIFEST, front, body)
            elif place := self._place("commands", entry.get("source")):
                yield from (document._replace(name=name) for document in self.documents("command", place))

    def _places(self, key: str, declared: list[Any]) -> list[Path]:
        places = [self._place(key, written) for written in declared]
        return [place for place in places if place]

    def _place(self, key: str, written: Any) -> Path | None:
        place = Path(os.path.normpath(self._root / str(written).replace("${CLAUDE_PLUGIN_ROOT}", ".")))
        if not place.is_relative_to(self._root):
            self.warnings.append(f'{self._root / MANIFEST}: "{key}" names {written}, which is outside the plugin')
        elif not os.path.exists(place):
            self.warnings.append(f'{self._root / MANIFEST}: "{key}" names {written}, which does not exist')
        else:
            return place
        return None


def _manifest(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    node = documents.load(path)
    manifest = node.plain()
    if not (isinstance(manifest, dict) and isinstance(manifest.get("name"), str) and manifest["name"].strip()):
        raise node.error('the manifest has no "name"', 'write {"name": "my-plugin"}')
    return manifest


def _as_invoked(document: Document, place: Path) -> Document:
    """Unlike a project's, a plugin's agent is named after its subfolder too."""
    if document.kind != "agent" or not place.is_dir():
        return document
    folders = document.path.parent.relative_to(place).parts
    own_name = document.name.split(":")[-1]
    return document._replace(name=":".join([*folders, own_name]))


def _dependency(written: Any) -> str:
    if not isinstance(written, dict):
        return str(written)
    name = "@".join(str(written[key]) for key in ("name", "marketplace") if key in written)
    return f"{name} {written.get('version', '')}".strip()


def _several(value: Any) -> list[Any]:
    if value is None:
        return []
    if isinstance(value, list):
        return value
    return [value]
