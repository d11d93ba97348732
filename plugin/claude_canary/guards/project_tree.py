"""The names in a project, as far as they can be listed quickly. No file is opened, and no link followed."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from claude_canary.scenarios.permission_rules import Places

NAME_LIMIT = 20_000

DEPENDENCIES = ("node_modules", ".venv", "venv")
NEVER_ENTERED = (".git", ".canary", ".claude-plugin", "__pycache__", "worktrees")

_LEFT_OUT = (*DEPENDENCIES, *NEVER_ENTERED, "site-packages")


class Tree(NamedTuple):
    """The shallowest come first."""

    folders: list[Path]
    files: list[Path]
    is_whole: bool = True


def of_project(places: Places) -> Tree:
    if places.home.is_relative_to(places.root):
        return Tree([], [])
    folders = [places.root]
    files: list[Path] = []
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if len(folders) + len(files) > NAME_LIMIT:
                    return Tree(folders[1:], files, is_whole=False)
                if entry.name in _LEFT_OUT:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(folder / entry.name)
                elif entry.is_file(follow_symlinks=False):
                    files.append(folder / entry.name)
    return Tree(folders[1:], files)
