"""Finding a project's .canary/ folder from anywhere inside the project."""

from __future__ import annotations

import os
from pathlib import Path

FOLDER = ".canary"


def project_folder() -> Path:
    """The nearest folder that has a .canary/, up to the top of the repository; else the current one."""
    here = Path.cwd()
    nearest = None
    for folder in (here, *here.parents):
        if nearest is None and (folder / FOLDER).is_dir():
            nearest = folder
        if (folder / ".git").exists():
            return nearest or here
    return here  # outside a repository, a .canary/ further up may be anyone's


def in_project(path: Path) -> Path:
    """A path that starts with .canary/, as seen from the current folder. Any other path stays as it is."""
    if path.parts[:1] != (FOLDER,):
        return path
    return Path(os.path.relpath(project_folder() / path))


def start_of(file: Path) -> Path:
    """Where the paths in a suite or a manifest start: at the project if it is in the project's .canary/, else here."""
    project = project_folder()
    if Path(os.path.abspath(file)).is_relative_to(project / FOLDER):
        return Path(os.path.relpath(project))
    return Path()


def package_of(file: Path) -> Path | None:
    """The folder that holds the file's .canary/, unless its paths start there anyway."""
    owner = owner_of(Path(os.path.abspath(file)))
    if owner is None or owner.resolve() == start_of(file).resolve():
        return None
    return Path(os.path.relpath(owner))


def owner_of(file: Path) -> Path | None:
    """The folder that holds the .canary/ in which the file lies."""
    return next((folder.parent for folder in file.parents if folder.name == FOLDER), None)


def from_here(path: Path) -> Path:
    """For people: a path within the project starts at the current folder, and any other stays whole."""
    if path.is_relative_to(project_folder()):
        return Path(os.path.relpath(path))
    return path
