"""Pruning the artifacts that are byte for byte a file of the tested commit, and so can always be had again."""

from __future__ import annotations

from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.system import git


class Copies:
    def __init__(self, folder: Path, ref: str | None) -> None:
        """`ref` names the tested commit for every file, whatever the folder says."""
        self._repository = git.root(Path.cwd()) or git.root(folder)
        if ref and self._repository is None:
            raise CanaryError(
                "USAGE", "--commit needs a git repository, and this folder is in none"
            )
        self._chosen = None
        if ref and self._repository:
            self._chosen = git.commit(self._repository, ref)
        self._blobs: dict[str, set[str]] = {}

    def prune(self, path: Path, tested: str | None) -> bool:
        """Remove the file if it is such a copy. In any doubt it stays."""
        ref = self._chosen or tested
        if not (self._repository and ref) or path.is_symlink() or not path.is_file():
            return False
        try:
            blob = git.run(
                self._repository, "hash-object", "--no-filters", "--", str(path.absolute())
            ).strip()
            if blob not in self._blobs_of(self._repository, ref) or _is_tracked(path):
                return False
            path.unlink()
        except (CanaryError, OSError):
            return False
        return True

    def _blobs_of(self, repository: Path, ref: str) -> set[str]:
        if ref not in self._blobs:
            entries = git.paths(repository, "ls-tree", "-r", git.commit(repository, ref))
            self._blobs[ref] = {entry.split(maxsplit=3)[2] for entry in entries}
        return self._blobs[ref]


def _is_tracked(path: Path) -> bool:
    """Then it is the user's original, and no copy."""
    folder = path.parent
    return git.root(folder) is not None and bool(
        git.paths(folder, "ls-files", "--", f":(literal){path.name}")
    )
