"""Changes in a subagent's worktree. All its files are new, so they are compared with the commit."""

from __future__ import annotations

import re
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.system import git
from claude_canary.trials.observation import Observation

_MARK = re.compile(r"\.claude/worktrees/[^/]+/\.git")


class Change(NamedTuple):
    path: str  # from the top of its worktree; empty for the making of the worktree itself
    worktree: str = ""  # with a last slash; empty for the workspace

    @property
    def names(self) -> list[str]:
        """A check can mean it as a file of the project, or by where it lies."""
        return list(dict.fromkeys(filter(None, [self.path, self.worktree + self.path])))


def changes(seen: Observation) -> list[Change]:
    changed = seen.changed_files
    commit = seen.workspace.commit
    tops = tuple(path.removesuffix(".git") for path in changed if _MARK.fullmatch(path))
    if not tops or not commit:
        return list(map(Change, changed))
    found = [Change(path) for path in changed if not path.startswith(tops)]
    try:
        for top in tops:
            folder = seen.workspace.root / top
            paths = git.paths(folder, "diff", "--name-only", "--no-renames", commit)
            paths += git.paths(folder, "ls-files", "--others")
            found += [Change(path, top) for path in ("", *paths)]
    except CanaryError:  # the run broke it
        return list(map(Change, changed))
    return found
