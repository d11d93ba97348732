"""The repositories inside the user's own, which a clone leaves empty. They are brought in from the disk."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.system import git

_SUBMODULE_MODE = "160000"


def fill_submodules(repository: Path, commit: str, target: Path, scratch: Path) -> list[str]:
    """Check out each submodule at the commit that `commit` names for it. Returns those that the disk does not have."""
    missing = []
    for path, wanted in _submodules(repository, commit, target):
        source = repository / path
        if not _has_commit(source, wanted):
            missing.append(path)
            continue
        git.clone(source, wanted, target / path)
        _move_out_its_repository(target / path, scratch)
        missing += [
            f"{path}/{inner}" for inner in fill_submodules(source, wanted, target / path, scratch)
        ]
    return missing


def work_tree_files(repository: Path) -> list[str]:
    """What a submodule or a nested clone holds now, less what it ignores. A repository within it is listed whole."""
    paths = []
    for path in git.paths(repository, "ls-files", "--cached", "--others", "--exclude-standard"):
        inner = repository / path
        if is_repository(inner):
            paths += [f"{path.rstrip('/')}/{name}" for name in work_tree_files(inner)]
        else:
            paths.append(path)
    return paths


def is_repository(folder: Path) -> bool:
    return not folder.is_symlink() and os.path.exists(folder / ".git")


def _submodules(repository: Path, commit: str, target: Path) -> list[tuple[str, str]]:
    """Each one's path and commit. Most projects have none, and are spared asking git."""
    if not (target / ".gitmodules").is_file():
        return []
    found = []
    for entry in git.paths(repository, "ls-tree", "-r", commit):
        details, _, path = entry.partition("\t")
        mode, _, wanted = details.split()
        if mode == _SUBMODULE_MODE:
            found.append((path, wanted))
    return found


def _has_commit(source: Path, commit: str) -> bool:
    if not is_repository(source):
        return False
    try:
        git.commit(source, commit)
    except CanaryError:
        return False
    return True


def _move_out_its_repository(submodule: Path, scratch: Path) -> None:
    """As git lays it out, and so that its index does not count as a changed file."""
    private = Path(tempfile.mkdtemp(dir=scratch), "repository")
    shutil.move(submodule / ".git", private)
    (submodule / ".git").write_bytes(b"gitdir: " + os.fsencode(private) + b"\n")
