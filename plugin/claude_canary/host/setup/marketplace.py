"""The plugins that a marketplace lists. Nothing is fetched."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.system import files

CATALOGUE = Path(".claude-plugin", "marketplace.json")

_LEVELS_SEARCHED = 5  # above a plugin, for its marketplace


class Offer(NamedTuple):
    """A marketplace's entry for one plugin."""

    name: str
    marketplace: str
    top: Path  # the marketplace's folder
    folder: Path | None  # None: it is fetched from elsewhere
    entry: Mapping[str, Any]

    @property
    def path(self) -> Path:
        return self.top / CATALOGUE


def offers(top: Path) -> list[Offer]:
    """Raises CanaryError if the marketplace's file is broken."""
    top = top.resolve()
    node = documents.load(top / CATALOGUE)
    catalogue = node.plain()
    if not (isinstance(catalogue, dict) and isinstance(catalogue.get("plugins"), list)):
        raise node.error('the marketplace has no list of "plugins"')
    marketplace = str(catalogue.get("name", top.name))
    found = []
    for number, entry in enumerate(catalogue["plugins"], 1):
        if not (isinstance(entry, dict) and isinstance(entry.get("name"), str)):
            raise node.error(f'plugin {number} of the marketplace has no "name"')
        folder = _folder(top, catalogue.get("metadata"), entry.get("source"))
        found.append(Offer(entry["name"], marketplace, top, folder, entry))
    return found


def offer_of_folder(root: Path) -> Offer | None:
    """The one entry that names this folder, in a marketplace at or above it."""
    for top in [root, *root.parents][: _LEVELS_SEARCHED + 1]:
        listed = [offer for offer in _readable_offers(top) if offer.folder == root]
        if len(listed) == 1:
            return listed[0]
    return None


def offers_around(root: Path) -> list[Offer]:
    """Those of the nearest marketplace at or above this folder."""
    tops = [root, *root.parents][: _LEVELS_SEARCHED + 1]
    return next(filter(None, map(_readable_offers, tops)), [])


def offer_of_installed(plugin_id: str, configuration: Path) -> Offer | None:
    name, _, marketplace = plugin_id.partition("@")
    top = configuration / "plugins" / "marketplaces" / marketplace
    noted = _noted(marketplace, configuration)
    if isinstance(noted.get("installLocation"), str):
        top = Path(noted["installLocation"])
    return next((offer for offer in _readable_offers(top) if offer.name == name), None)


def is_used_in_place(plugin_id: str, configuration: Path) -> bool:
    """From a marketplace on this machine, Claude Code runs the source and not the installed copy."""
    source = _noted(plugin_id.partition("@")[2], configuration).get("source")
    return isinstance(source, dict) and source.get("source") in ("directory", "file")


def _noted(marketplace: str, configuration: Path) -> Mapping[str, Any]:
    known = files.json_object(configuration / "plugins" / "known_marketplaces.json")
    noted = known.get(marketplace)
    return noted if isinstance(noted, dict) else {}


def _readable_offers(top: Path) -> list[Offer]:
    with suppress(CanaryError, OSError, ValueError):
        if (top / CATALOGUE).is_file():
            return offers(top)
    return []


def _folder(top: Path, metadata: object, source: object) -> Path | None:
    if not isinstance(source, str) or "\0" in source:
        return None
    if isinstance(metadata, dict) and not source.startswith("."):
        top = top / str(metadata.get("pluginRoot", ""))
    return (top / source).resolve()
