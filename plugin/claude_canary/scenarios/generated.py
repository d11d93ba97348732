"""A folder of generated scenarios. Its marker lists what Canary wrote there, and nothing else is ever replaced."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from fnmatch import fnmatch
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.formats.fields import Fields
from claude_canary.scenarios.scenario import Scenario
from claude_canary.scenarios.writing import to_yaml
from claude_canary.system import files

PLUGIN_MARKER = ".claude-canary-plugin-init"  # as claude-code-canary names it, so that its suites can be replaced
UPGRADE_MARKER = ".canary-upgrade-check"

_EARLIER_FILES = (
    "README.md",
    "discovery.json",
    "load.canary.yml",
    *(f"{kind}-*.canary.yml" for kind in ("command", "agent", "skill", "hook", "mcp", "lsp")),
)


def text_of(scenario: Scenario, heading: str) -> str:
    return f"# {heading}\n{to_yaml(scenario)}"


def written(folder: Path, marker: str) -> dict[str, str] | None:
    """The generated files with the stamp of each. None: the marker is of claude-code-canary, which lists none."""
    path = folder / marker
    if not files.read_text(path).startswith("{"):
        return None
    fields = Fields(documents.load(path))
    fields.version("schemaVersion")
    return fields.string_map("files")


def write(
    folder: Path, marker: str, texts: Mapping[str, str], force: bool, stamps: Mapping[str, str] = {}
) -> list[Path]:
    ours = replaceable(folder, marker, force)
    for name in texts:
        if name not in ours and os.path.lexists(folder / name):
            raise CanaryError("FILE_EXISTS", f"{folder / name} was not generated", hint="rename it")
    for name in ours - texts.keys():
        (folder / name).unlink()
    listing = {"schemaVersion": 1, "files": {name: stamps.get(name, "") for name in texts}}
    files.write_text(folder / marker, json.dumps(listing, indent=2) + "\n")
    for name, text in texts.items():
        files.write_text(folder / name, text)  # it replaces a link, and never writes through one
    return [folder / name for name in texts]


def replaceable(folder: Path, marker: str, force: bool) -> set[str]:
    """The files that were generated there before. Raises CanaryError if nothing may be written there."""
    _refuse_links(folder)
    if folder.exists() and not folder.is_dir():
        raise CanaryError("FILE_EXISTS", f"{folder} is not a folder", hint="choose another place")
    if not folder.exists() or not os.listdir(folder):
        return set()
    present = set(os.listdir(folder))
    if marker not in present or (folder / marker).is_symlink():
        raise CanaryError(
            "FILE_EXISTS",
            f"{folder} holds files that were not generated",
            hint="choose another folder",
        )
    if not force:
        raise CanaryError(
            "FILE_EXISTS", f"{folder} exists", hint="replace its generated files with --force"
        )
    listed = written(folder, marker)
    if listed is None:
        return {name for name in present if any(fnmatch(name, glob) for glob in _EARLIER_FILES)}
    return present & listed.keys()


def _refuse_links(folder: Path) -> None:
    """A repository could hold a link that leads the files elsewhere. Above the working folder, links are the user's."""
    place = Path(os.path.abspath(folder))
    for path in (place, *(parent for parent in place.parents if Path.cwd() in parent.parents)):
        if path.is_symlink():
            raise CanaryError(
                "SYMBOLIC_LINK", f"{path} is a symbolic link", hint="choose a real folder"
            )
