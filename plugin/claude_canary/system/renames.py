"""Files of the project that git has lately seen move."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.system import git

_MOST_COMMITS = 200
# Only exact ones, for which git reads no file: a partial clone would fetch it.
_RENAMES = ("--name-status", "--find-renames=100%", "--diff-filter=R", "--relative")


def of_project(project: Path) -> dict[str, str]:
    """Each former path, with the one that its file was last given."""
    words: list[str] = []
    with suppress(CanaryError):  # no repository, or no commit
        words += git.paths(project, "diff", "--cached", *_RENAMES)
        commits = git.run(project, "rev-list", f"--max-count={_MOST_COMMITS}", "HEAD").split()
        listing = ("--no-walk=unsorted", "--no-show-signature", "--format=")
        words += git.paths(project, "log", *listing, *_RENAMES, *commits, "--")
    moved: dict[str, str] = {}
    for old, new in zip(words[1::3], words[2::3]):  # the newest come first
        moved.setdefault(old, moved.get(new, new))
    return moved
