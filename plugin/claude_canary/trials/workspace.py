"""The disposable folder in which a trial runs."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.formats import path_patterns
from claude_canary.host import sandbox
from claude_canary.system import files, git
from claude_canary.trials import editable, nested, unlike
from claude_canary.trials.trial import Trial, Workspace

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")

# Often ignored by git, yet part of how Claude Code behaves in the user's own work tree.
CONFIGURATION = (
    "CLAUDE.md",
    "CLAUDE.local.md",
    ".mcp.json",
    *(f".claude/{name}" for name in ("CLAUDE.md", "settings.json", "settings.local.json")),
    *(f".claude/{name}/" for name in ("agents", "commands", "hooks", "rules", "skills")),
)


@contextmanager
def disposable(trial: Trial) -> Iterator[Workspace]:
    with files.scratch_folder() as scratch:
        home = Path.home()
        if trial.scenario.model == "scripted":
            home = scratch / "home"
        workspace = Workspace(scratch / "workspace", home, scratch)
        try:
            workspace = _populate(trial, workspace._replace(commit=commit_of(trial)))
        except OSError as error:
            raise CanaryError(
                "NO_WORKSPACE", f"cannot make the workspace: {error}", unmeasured=True
            ) from error
        yield workspace


def commit_of(trial: Trial) -> str | None:
    if trial.repository is None:
        return None
    if _COMMIT.fullmatch(trial.ref):  # the Runner has looked it up
        return trial.ref
    if trial.ref == "HEAD":
        return git.head(trial.repository)
    return git.commit(trial.repository, trial.ref)


def uncommitted(repository: Path) -> list[str]:
    """What a dirty trial has and a clean one lacks."""
    unlisted = git.ignored(repository, *CONFIGURATION) + git.hidden_edits(repository)
    return list(dict.fromkeys(git.uncommitted(repository) + unlisted))


def filled(value: Any, workspace: Workspace) -> Any:
    """With {{workspace}} and {{home}} replaced in every text."""
    if isinstance(value, str):
        places = {"workspace": workspace.root.as_posix(), "home": workspace.home.as_posix()}
        return re.sub(r"\{\{(workspace|home)\}\}", lambda match: places[match[1]], value)
    if isinstance(value, dict):
        return {filled(key, workspace): filled(item, workspace) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [filled(item, workspace) for item in value]
    return value


def locate(path: str, workspace: Workspace) -> Path:
    """The place that a scenario means by a path."""
    meant = path_patterns.plain(path)
    if meant.startswith("~/"):
        return workspace.home / meant[2:].lstrip("/")
    return workspace.root / meant


def write_file(path: str, text: str, workspace: Workspace) -> None:
    """Write as `files` does: never out of the throwaway folders, and a script with `#!` can be run."""
    target = _vacated(locate(path, workspace), workspace)
    target.write_bytes(text.encode(errors="replace"))
    if text.startswith("#!"):
        target.chmod(0o755)


def _populate(trial: Trial, workspace: Workspace) -> Workspace:
    workspace.root.mkdir()
    own_home = workspace.home if trial.scenario.model == "live" else None
    around = unlike.temporary_folder(workspace.scratch.parent, own_home)
    workspace = workspace._replace(left_out=list(around))
    if trial.scenario.model == "scripted":
        # 2.1.358 ignores a project's allow rules until the folder is trusted, as the user's own is.
        sandbox.skip_onboarding(workspace.home, workspace.root)
    if trial.repository:
        workspace = _cloned(trial.repository, workspace)
        if trial.dirty:
            _copy_edits(trial.repository, workspace)
        editable.copy_built_modules(trial.repository, workspace.root)
        lacking = [
            *editable.not_redirected(trial.repository),
            *unlike.broken_links(trial.repository, workspace.root, CONFIGURATION),
            *unlike.unfiltered(trial.repository, workspace.root),
        ]
        workspace = workspace._replace(left_out=[*workspace.left_out, *lacking])
    if trial.fixture:
        # it may be a file that points at the user's repository
        ignore = shutil.ignore_patterns(".git")
        shutil.copytree(
            trial.fixture, workspace.root, symlinks=True, ignore=ignore, dirs_exist_ok=True
        )
    for path, text in trial.scenario.files.items():
        write_file(path, filled(text, workspace), workspace)
    if trial.prepare:
        trial.prepare(workspace)
    return workspace


def _cloned(repository: Path, workspace: Workspace) -> Workspace:
    git.clone(repository, workspace.commit, workspace.root)
    if workspace.commit is None:
        return workspace
    missing = nested.fill_submodules(
        repository, workspace.commit, workspace.root, workspace.scratch
    )
    if not missing:
        return workspace
    from claude_canary.reports.checks import listing

    line = f"these submodules are empty, as they are not checked out here: {listing(missing)}"
    return workspace._replace(left_out=[*workspace.left_out, line])


def _edited_paths(repository: Path, workspace: Workspace) -> list[str]:
    """Git names a submodule or a nested clone as one path. Here it is all the files that it has, or had."""
    paths = set()
    for path in uncommitted(repository):
        if not nested.is_repository(repository / path):
            paths.add(path)
            continue
        for top in (repository, workspace.root):
            if nested.is_repository(top / path):
                paths.update(
                    f"{path.rstrip('/')}/{name}" for name in nested.work_tree_files(top / path)
                )
    # so that a file or link that became a folder is gone before anything is put there
    return sorted(paths)


def _copy_edits(repository: Path, workspace: Workspace) -> None:
    for path in _edited_paths(repository, workspace):
        source = repository / path
        target = workspace.root / path
        if target.parent.resolve() != target.parent:
            continue  # its folder became a link, which has been copied
        if source.is_symlink() or source.is_file():
            shutil.copy(source, _vacated(target, workspace), follow_symlinks=False)
        elif target.is_symlink() or target.is_file():
            target.unlink()


def _vacated(target: Path, workspace: Workspace) -> Path:
    """Make room for a file. A symbolic link in the repository must not lead the write to the user's own files."""
    if workspace.scratch not in Path(os.path.realpath(target.parent), target.name).parents:
        raise CanaryError(
            "NO_WORKSPACE",
            f"{target} leads out of the workspace, so it is not written",
            unmeasured=True,
        )
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.is_dir() and not target.is_symlink():
        shutil.rmtree(target)
    target.unlink(missing_ok=True)
    return target
