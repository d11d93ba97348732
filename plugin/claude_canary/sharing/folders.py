"""Walking a folder and naming paths in it, without ever following a link out of it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from claude_canary.formats.fields import as_text
from claude_canary.formats.tree import Node, quoted


def entries(root: Path, enter: Callable[[str], bool] = lambda _: True) -> Iterator[str]:
    """The relative paths of all but the folders that were entered. An unreadable folder raises."""
    waiting = [""]
    while waiting:
        folder = waiting.pop()
        with os.scandir(root / folder) as listing:
            for entry in listing:
                path = folder + entry.name
                if entry.is_dir(follow_symlinks=False) and enter(path):
                    waiting.append(path + "/")
                else:
                    yield path


def is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def crosses_link(root: Path, path: str) -> bool:
    names = path.split("/")
    return any(root.joinpath(*names[:count]).is_symlink() for count in range(1, len(names) + 1))


def as_inner_path(node: Node, name: str) -> str:
    """A check for `Fields.read`: a path that stays inside its folder on every system, and out of git's own files."""
    text = as_text(node, name)
    parts = [part for part in re.split(r"[/\\]", text) if part not in ("", ".")]
    absolute = re.match(r"[/\\]|[A-Za-z]:", text)
    if (
        absolute
        or not parts
        or "\0" in text
        or any(part.lower().rstrip(". ") in ("", ".git") for part in parts)
    ):
        raise node.error(
            f'"{name}" must be a path inside the folder and outside .git, not {quoted(text)}'
        )
    return "/".join(parts)
