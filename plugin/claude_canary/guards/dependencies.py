"""`node_modules` and virtual environments, which are too large to copy, and lead back into the project.

The replica has their frame, in which each path to the project leads to the copy. Only the packages
inside are links.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from claude_canary.guards.disk import Disk
from claude_canary.guards.hooks import SCRIPT_LIMIT
from claude_canary.system import installed

SEARCH_PATHS = ("PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH")

_FRAME = re.compile(r"\.bin|@[^/]+|bin|lib(?:64)?(?:/(?:python|pypy)[^/]*(?:/site-packages)?)?")
_CACHE = ".cache"
_PACKAGE_FILES = 1000  # a larger package is linked, even if it is the hook itself


def activated(project: Path) -> list[Path]:
    """The virtual environments on the PATH through which a program reaches the project."""
    tops = [Path(entry).parent for entry in os.get_exec_path() if os.path.isabs(entry)]
    return [
        top
        for top in dict.fromkeys(tops)
        if os.path.isfile(top / "pyvenv.cfg")
        and (top.is_relative_to(project) or any(installed.editable(top, project)))
    ]


def own_packages(folders: Sequence[Path], project: Path) -> dict[str, Path]:
    """The project's folders that are installed or on PYTHONPATH, by the names that they are used by."""
    roots = [Path(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    roots = [root for root in roots if root.is_relative_to(project)]
    found: dict[str, Path] = {}
    for folder in folders:
        roots += installed.editable(folder, project)
        found.update(installed.workspaces(folder, project))
    for root in roots:
        for package in (root, *root.glob("*")):
            is_a_namespace = root != project and package.is_dir()
            if is_a_namespace or package.suffix == ".py" or (package / "__init__.py").is_file():
                found[package.stem] = package
    return found


def lay_out(folder: Path, disk: Disk, commands: Collection[str]) -> None:
    """A package that the words of the hooks' `commands` name is copied, as it may write beside itself."""
    top = folder.resolve()
    if top != folder:
        disk.link(folder, disk.place(top))
    programs = [link.resolve() for link in top.glob(".bin/*") if link.name in commands]

    def is_the_hook(package: Path) -> bool:
        is_named = package.name in commands or any(package in one.parents for one in programs)
        return is_named and not any(islice(package.rglob("*"), _PACKAGE_FILES, None))

    waiting = [(top, False)]
    for parent, is_whole in waiting:
        with suppress(PermissionError, FileNotFoundError):
            disk.place(parent).mkdir(parents=True, exist_ok=True)
            for path in parent.iterdir():
                if disk.place(path).is_symlink() or disk.place(path).is_file():
                    continue
                if path.is_symlink():
                    disk.place(path).symlink_to(_target(path, top, disk))
                elif not path.is_dir():
                    _lay_file(path, top, disk)
                elif _FRAME.fullmatch(path.relative_to(top).as_posix()):
                    waiting.append((path, False))
                elif is_whole or is_the_hook(path) or disk.place(path).is_dir():
                    waiting.append((path, True))
                elif path.name != _CACHE:
                    disk.place(path).symlink_to(path)


def moved(search_path: str, folders: Sequence[Path], disk: Disk) -> str:
    """With its entries in these folders spelled as they are in the replica."""
    entries = []
    for entry in search_path.split(os.pathsep):
        if any(Path(entry).is_relative_to(folder) for folder in folders):
            entry = str(disk.place(entry))
        entries.append(entry)
    return os.pathsep.join(entries)


def _lay_file(path: Path, top: Path, disk: Disk) -> None:
    place = disk.place(path)
    if not (path.is_file() and os.access(path, os.R_OK)) or path.stat().st_size > SCRIPT_LIMIT:
        place.symlink_to(path)
        return
    content = path.read_bytes()
    folders = [one for one in (top, disk.places.root) if os.fsencode(one) in content]
    if folders and b"\0" not in content and path.name != "pyvenv.cfg":
        content = os.fsencode(disk.moved(os.fsdecode(content), *folders))
    place.write_bytes(content)
    place.chmod(path.stat().st_mode)


def _target(link: Path, top: Path, disk: Disk) -> Path:
    target = _pointed_at(link)
    is_copied = target.is_relative_to(disk.places.root) and disk.place(target).exists()
    if is_copied or target.is_relative_to(top):
        return disk.place(target)
    return target


def _pointed_at(link: Path) -> Path:
    return Path(os.path.normpath(link.parent / os.readlink(link)))
