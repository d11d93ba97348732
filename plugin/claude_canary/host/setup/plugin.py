"""A plugin's components, from its default folders and its manifest. Nothing of the plugin is run."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.host.setup import front_matter, marketplace
from claude_canary.host.setup.component_files import Reader
from claude_canary.host.setup.components import (
    DOCUMENT_KINDS,
    Document,
    DocumentKind,
    Entry,
    Hook,
    Surface,
)
from claude_canary.host.setup.marketplace import Offer

MANIFEST = Path(".claude-plugin", "plugin.json")

_COMPONENT_KEYS = ("commands", "agents", "skills", "hooks", "mcpServers", "lspServers", "monitors")
_ONLY_OF_AN_ENTRY = ("source", "strict", "category", "tags")


def discover_plugin(folder: Path, offer: Offer | None = None) -> Surface:
    """Raises CanaryError if the folder is no plugin, or its manifest is broken. Lesser trouble is in `warnings`."""
    root = folder.resolve()
    if not root.is_dir():
        raise CanaryError(
            "NO_PLUGIN", f"{folder}: no such folder", hint="name the folder of a plugin"
        )
    manifest = _manifest(root / MANIFEST)
    offer = offer or marketplace.offer_of_folder(root)
    manifest_path = None
    if manifest:
        manifest_path = root / MANIFEST
    elif offer:
        manifest_path = offer.path
    if offer:
        manifest = _with_entry(manifest, offer.entry)
    # Plugins that share a marketplace's top folder each have only the skills that they list.
    shares_folder = offer is not None and offer.folder == offer.top and "skills" in offer.entry
    parts = _Parts(root, manifest, manifest_path or root / MANIFEST, shares_folder)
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
    return surface._replace(warnings=tuple(parts.warnings), offer=offer)


def discover_offered(offer: Offer) -> Surface:
    """Raises CanaryError if an install of the entry would fail."""
    source = f"its source {offer.entry.get('source')}"
    if offer.folder is None or not offer.folder.is_relative_to(offer.top):
        raise CanaryError("NO_PLUGIN", f"{source} is outside the marketplace")
    if not offer.folder.is_dir():
        raise CanaryError("NO_PLUGIN", f"{source}: no such folder")
    return discover_plugin(offer.folder, offer)


class _Parts(Reader):
    def __init__(
        self, root: Path, manifest: Mapping[str, Any], path: Path, shares_folder: bool
    ) -> None:
        super().__init__()
        self._root = root
        self._path = path  # where the manifest is written
        self._shares_folder = shares_folder
        experimental = self.mapping(manifest.get("experimental"), path, '"experimental"')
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
        elif declared is None or (kind == "skill" and not self._shares_folder):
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
        found += [(written, self._path) for written in declared if not isinstance(written, str)]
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
            entry = self.mapping(written, self._path, f'the command "{name}"')
            if "content" in entry:
                front, body = front_matter.split(str(entry["content"]))
                yield Document("command", name, self._path, front, body)
            elif place := self._place("commands", entry.get("source")):
                yield from (
                    document._replace(name=name) for document in self.documents("command", place)
                )

    def _places(self, key: str, declared: list[Any]) -> list[Path]:
        places = [self._place(key, written) for written in declared]
        return [place for place in places if place]

    def _place(self, key: str, written: Any) -> Path | None:
        place = Path(
            os.path.normpath(self._root / str(written).replace("${CLAUDE_PLUGIN_ROOT}", "."))
        )
        if not place.is_relative_to(self._root):
            self.warnings.append(
                f'{self._path}: "{key}" names {written}, which is outside the plugin'
            )
        elif not os.path.exists(place):
            self.warnings.append(f'{self._path}: "{key}" names {written}, which does not exist')
        else:
            return place
        return None


def _manifest(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    node = documents.load(path)
    manifest = node.plain()
    if not (
        isinstance(manifest, dict)
        and isinstance(manifest.get("name"), str)
        and manifest["name"].strip()
    ):
        raise node.error('the manifest has no "name"', 'write {"name": "my-plugin"}')
    return manifest


def _with_entry(manifest: Mapping[str, Any], entry: Mapping[str, Any]) -> dict[str, Any]:
    """A marketplace's entry takes the place of a missing manifest, and adds components to any other."""
    if not manifest:
        return {key: value for key, value in entry.items() if key not in _ONLY_OF_AN_ENTRY}
    merged = dict(manifest)
    for key in _COMPONENT_KEYS:
        own = _several(manifest.get(key))
        added = [one for one in _several(entry.get(key)) if one not in own]
        if added and own:
            merged[key] = [*own, *added]
        elif added:
            merged[key] = entry[key]
    return merged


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
