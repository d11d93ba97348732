"""A run's own copy of a plugin: as a marketplace installs it, or as it lies in its author's folder."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.host.setup.components import Surface
from claude_canary.host.setup.plugin import MANIFEST
from claude_canary.system import files, git
from claude_canary.trials.trial import Workspace

_NOT_COPIED = (".git", ".canary")
_LEFT_BY_TOOLS = ("__pycache__", "_cache", ".DS_Store")
_NEVER_STARTED = ("monitors", "dependencies")
_LOCK_FILES = ("package-lock.json", "npm-shrinkwrap.json", "bun.lock", "bun.lockb")
_MOST_LINKS_DEEP = 8
# Of what lies around a plugin's folder, only so much is looked for and copied.
_LEVELS = 3
_MOST_FILES = 2000
_MOST_BYTES = 32 * files.MIB


def installed_place(plugin: Surface) -> str:
    """From a run's scratch folder. Claude Code's cache is laid out as MARKETPLACE/PLUGIN/VERSION."""
    marketplace = "marketplace"
    version = plugin.manifest.get("version")
    if plugin.offer:
        marketplace = plugin.offer.marketplace
        version = version or plugin.offer.entry.get("version")
    names = [re.sub(r"[^A-Za-z0-9_-]", "-", name) for name in (marketplace, plugin.name)]
    version = re.sub(r"[^A-Za-z0-9_.-]|^\.", "-", str(version or "unknown"))
    return "/".join(["plugins", "cache", *names, version])


def folder_place(plugin: Surface) -> str:
    return "/".join(["source", *plugin.root.parts[1:][-_LEVELS:]])


def install(plugin: Surface, workspace: Workspace) -> None:
    """Users get nothing that git ignores, and of what links lead to only what is in the marketplace."""
    target = workspace.scratch / installed_place(plugin)
    left_out = {workspace.scratch, *_unused(plugin), *unpublished(plugin)}
    _copy(plugin.root, target, _top(plugin) or plugin.root, left_out)
    _write_manifest(plugin, target)


def copy_folder(plugin: Surface, workspace: Workspace, without: Collection[Path] = ()) -> None:
    """Under its own name, and with those of its neighbours that its programs name."""
    target = workspace.scratch / folder_place(plugin)
    reach = _top(plugin) or plugin.root.parent
    _copy(plugin.root, target, reach, {workspace.scratch, *_unused(plugin), *without})
    _write_manifest(plugin, target)
    words = _words_of_programs(plugin)
    for folder, copy in islice(zip(plugin.root.parents, target.parents), _LEVELS):
        if not folder.is_relative_to(reach):
            break
        for neighbour in _named_in(folder, words):
            if not os.path.lexists(copy / neighbour.name) and _is_small(neighbour):
                with suppress(OSError):  # it is not the plugin's, so it need not be readable
                    _copy(neighbour, copy / neighbour.name, reach, {workspace.scratch})


def unpublished(plugin: Surface) -> list[Path]:
    """What git ignores in a plugin that it tracks."""
    try:
        if not git.paths(plugin.root, "ls-files"):
            return []
        names = git.paths(
            plugin.root, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory"
        )
    except CanaryError:  # it is in no repository
        return []
    paths = [plugin.root / name for name in names]
    # Claude Code installs these packages
    if any((plugin.root / name).exists() for name in _LOCK_FILES):
        return [path for path in paths if path != plugin.root / "node_modules"]
    return paths


def remade(plugin: Surface, workspace: Workspace) -> list[Path]:
    """The unpublished files that a run wrote anew into its installed copy, and so are state."""
    copy = workspace.scratch / installed_place(plugin)
    places = [copy / path.relative_to(plugin.root) for path in unpublished(plugin)]
    made = [path for place in places for path in (place, *_files_below(place)) if path.is_file()]
    return [plugin.root / path.relative_to(copy) for path in made]


def is_left_by_a_tool(inner: Path) -> bool:
    return any(name in _NOT_COPIED or name.endswith(_LEFT_BY_TOOLS) for name in inner.parts)


def _top(plugin: Surface) -> Path | None:
    if plugin.offer and plugin.root.is_relative_to(plugin.offer.top):
        return plugin.offer.top
    return git.root(plugin.root)


def _unused(plugin: Surface) -> set[Path]:
    """Monitors, and the skills of other plugins that share its folder."""
    paths = {monitor.path for monitor in plugin.monitors} - {plugin.manifest_path}
    others = set(plugin.root.glob("skills/*/SKILL.md")) - {one.path for one in plugin.documents}
    if plugin.offer and "skills" in plugin.offer.entry:
        return paths | others
    return paths


def _copy(
    source: Path, target: Path, reach: Path, left_out: Collection[Path], depth: int = 0
) -> None:
    """A link within `source` stays one. Any other gives way to what it leads to, if that is in `reach`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_file():
        shutil.copy(source, target)
        return
    links = []

    def passed_over(folder: str, names: list[str]) -> list[str]:
        passed = []
        for path in (Path(folder, name) for name in names):
            if path.name in _NOT_COPIED or path in left_out:
                passed.append(path.name)
            elif path.is_symlink():
                links.append(path)
                passed.append(path.name)
            elif not (path.is_file() or path.is_dir()):
                passed.append(path.name)
        return passed

    shutil.copytree(source, target, ignore=passed_over)
    for link in filter(os.path.exists, links):
        real = link.resolve()
        copy = target / link.relative_to(source)
        if real.is_relative_to(source):
            copy.symlink_to(os.path.relpath(real, link.parent))
        elif real.is_relative_to(reach) and real not in source.parents and depth < _MOST_LINKS_DEEP:
            _copy(real, copy, reach, left_out, depth + 1)


def _write_manifest(plugin: Surface, target: Path) -> None:
    """The copy's folder does not bear the plugin's name, and its marketplace's entry is not at hand."""
    manifest = _without_unstarted({**plugin.manifest, "name": plugin.name})
    if isinstance(manifest.get("experimental"), dict):
        manifest["experimental"] = _without_unstarted(manifest["experimental"])
    if manifest != files.json_object(target / MANIFEST):
        files.write_json(target / MANIFEST, manifest)


def _without_unstarted(manifest: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in manifest.items() if key not in _NEVER_STARTED}


def _words_of_programs(plugin: Surface) -> set[str]:
    words = set()
    for path in islice(_files_below(plugin.root, "node_modules"), _MOST_FILES):
        if path.suffix != ".md":
            with suppress(CanaryError):
                words.update(re.findall(r"[\w-]+", files.read_text(path, files.MIB)))
    return words


def _named_in(folder: Path, words: Collection[str]) -> list[Path]:
    named = []
    with suppress(OSError):
        for path in folder.iterdir():
            # a hidden file has none, and may hold secrets
            first_word = re.match(r"[\w-]+", path.name)
            if first_word and first_word[0] in words and not path.is_symlink():
                named.append(path)
    return named


def _is_small(place: Path) -> bool:
    paths = [place, *islice(_files_below(place), _MOST_FILES)]
    size = sum(os.lstat(path).st_size for path in paths if os.path.lexists(path))
    return len(paths) <= _MOST_FILES and size <= _MOST_BYTES


def _files_below(top: Path, *skipped: str) -> Iterator[Path]:
    for folder, folders, names in os.walk(top):
        folders[:] = [name for name in folders if name not in (*_NOT_COPIED, *skipped)]
        yield from filter(os.path.isfile, (Path(folder, name) for name in names))
