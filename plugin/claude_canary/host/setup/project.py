"""The names of a project's files, and the plugins among them."""

from __future__ import annotations

import os
from collections import deque
from contextlib import suppress
from pathlib import Path

from claude_canary.host.setup.plugin import MANIFEST

NAME_LIMIT = 20_000
_PLUGIN_DEPTH = 2
_SKIPPED = {".git", ".canary", "node_modules", ".venv", "venv", "__pycache__", "worktrees"}


def file_names(project: Path) -> list[str]:
    """Ignored ones too, as rules are often about those. The shallowest come first, up to the limit."""
    names: list[str] = []
    waiting = deque([""])
    while waiting and len(names) + len(waiting) < NAME_LIMIT:
        folder = waiting.popleft()
        with suppress(OSError), os.scandir(project / folder) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if not entry.is_dir(follow_symlinks=False):
                    names.append(folder + entry.name)
                elif entry.name not in _SKIPPED:
                    waiting.append(f"{folder}{entry.name}/")
    return [name for name in names[:NAME_LIMIT] if name.isprintable()]


def plugin_folders(project: Path) -> list[Path]:
    """The plugins that are developed in the project, at its top or near it."""
    folders = []
    for depth in range(_PLUGIN_DEPTH + 1):
        for manifest in sorted(project.glob("[!.]*/" * depth + MANIFEST.as_posix())):
            if _SKIPPED.isdisjoint(manifest.relative_to(project).parts):
                folders.append(manifest.parent.parent)
    return folders
