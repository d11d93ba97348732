"""Noticing that `setup` took the commit or the edits that a trial is about out of the workspace."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from claude_canary.scenarios.scenario import Scenario
from claude_canary.system import git, lazy
from claude_canary.trials import changes
from claude_canary.trials.trial import Workspace

_MOVES_FILES = lazy.pattern(r"\bgit\b.* (?:checkout|switch|reset|restore|clean|stash|pull)\b")
# Any other branch may be a fixture.
_TO_THE_MAIN_BRANCH = lazy.pattern(
    r"\bgit (?:checkout|switch) (?:-[qf] )*(?:main|master)(?![\w/.-])"
)
_READ_ALREADY = lazy.pattern(r"(?:^|/)\.canary/|\.canary\.ya?ml$")


class Loss(NamedTuple):
    text: str
    is_certain: bool  # that it was not meant


def edits(scenario: Scenario, workspace: Workspace) -> changes.Snapshot | None:
    """What lies over the commit, to be taken before `setup`. None if that cannot lose anything."""
    if workspace.commit is None or not any(map(_MOVES_FILES.search, scenario.setup)):
        return None
    states = changes.snapshot(workspace.root)
    paths = set(git.uncommitted(workspace.root)).difference(scenario.files)
    paths = {path for path in paths if not _READ_ALREADY.search(path)}
    return {path: states[path] for path in sorted(paths & states.keys())}


def losses(
    scenario: Scenario, edited: changes.Snapshot | None, now: changes.Snapshot, workspace: Workspace
) -> Iterator[Loss]:
    root = workspace.root
    commit = workspace.commit
    if edited is None or commit is None or not git.shares_history(root, commit):
        return
    from claude_canary.reports.checks import listing

    if lost := git.paths(root, "diff", "--name-only", f"HEAD...{commit}"):
        text = (
            f"setup left commit {commit[:12]}, so the run lacks its changes to {listing(lost)}; "
            "to be on a branch, write git checkout -B main"
        )
        yield Loss(text, any(map(_TO_THE_MAIN_BRANCH.search, scenario.setup)))
    still_edited = {*git.uncommitted(root), *git.paths(root, "diff", "--name-only", commit, "HEAD")}
    undone = [
        path
        for path, state in edited.items()
        if path not in still_edited and (path not in now or now[path].digest != state.digest)
    ]
    if undone:
        yield Loss(f"setup undid the edits that the run was to have: {listing(undone)}", True)
