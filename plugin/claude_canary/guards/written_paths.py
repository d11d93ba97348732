"""The files that a path to read or edit stands for, in the ways that people write one."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from claude_canary.formats import globs
from claude_canary.scenarios.permission_rules import Places

SAMPLE_LIMIT = 20

_WALK_LIMIT = 20_000
_NOT_ENTERED = (".git", "node_modules", ".venv", "venv", "__pycache__")
_HOME = re.compile(r"(?:\$HOME|\$\{HOME\}|%USERPROFILE%|\{\{home\}\})(?=/|$)")
_PROJECT = re.compile(r"(?:\$\{?CLAUDE_PROJECT_DIR\}?|\{\{workspace\}\})(?=/|$)")
_HERE = re.compile(r"\$\{?PWD\}?(?=/|$)")
_WILDCARD = re.compile(r"[*?]|\{.*,.*\}")


def meant(written: str, folder: Path, places: Places) -> Path:
    """A relative path starts from `folder`."""
    text = re.sub(r"""^(["'])(.+)\1$""", r"\2", written.strip())
    text = text.replace("\\ ", " ").replace("\\", "/")
    for spelling, start in ((_HOME, Path.home()), (_PROJECT, places.root), (_HERE, folder)):
        if found := spelling.match(text):
            text = f"{start}{text[found.end() :]}"
    if text.startswith("/") and _starts_from_the_project(text, places.root):
        text = f"{places.root}{text}"
    return Path(os.path.normpath(folder / os.path.expanduser(text)))


def is_a_list(written: str, folder: Path, places: Places) -> bool:
    """Whether it is no file's name, and has several."""
    if os.path.lexists(meant(written, folder, places)):
        return False
    plain = re.sub(r"\{.*\}", "", written)
    if re.search(r"\S[,;|]\s*\S", plain):
        return True
    words = plain.split()
    files = [word for word in words if os.path.isfile(meant(word, folder, places))]
    return len(words) > 1 and bool(files)


def samples(path: Path, places: Places) -> list[Path]:
    """Of the files in a folder or under a glob, one of each ending in each folder."""
    kinds: dict[tuple[Path, str], Path] = {}
    for file in _covered(path, places):
        kinds.setdefault((file.parent, file.suffix or file.name), file)
    return list(kinds.values())[:SAMPLE_LIMIT]


def _starts_from_the_project(text: str, root: Path) -> bool:
    """As in .gitignore, where the disk has no such place."""
    first = text.split("/")[1]
    if not first or os.path.lexists(text):
        return False
    if os.path.lexists(f"{root}{text}") or _WILDCARD.search(first):
        return True
    return os.path.lexists(root / first) and not os.path.lexists(f"/{first}")


def _covered(path: Path, places: Places) -> Iterator[Path]:
    if os.path.isdir(path):
        yield from islice(_files_below(path), _WALK_LIMIT)
    elif not os.path.lexists(path) and _WILDCARD.search(str(path)):
        top = next(folder for folder in path.parents if not _WILDCARD.search(str(folder)))
        pattern = path.relative_to(top).as_posix()
        if top == places.root and "/" not in pattern:
            pattern = f"**/{pattern}"
        fits = globs.matcher(pattern)
        for file in islice(_files_below(top), _WALK_LIMIT):
            if fits(file.relative_to(top).as_posix()):
                yield file


def _files_below(top: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(top):
        folders[:] = sorted(name for name in folders if name not in _NOT_ENTERED)
        yield from (Path(parent, name) for name in sorted(names))
