"""A plugin as git has it: at another commit, and what a commit would lack of its folder."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host.setup.components import Surface
from claude_canary.plugins import copies
from claude_canary.reports.checks import listing
from claude_canary.system import files, git
from claude_canary.trials import nested
from claude_canary.trials.runner import Runner

_PLAIN_FILE = "100644"


class Source(NamedTuple):
    path: Path  # of a plugin or a marketplace
    commit: str | None = None  # None: it is the folder on disk


@contextmanager
def at_ref(runner: Runner, given: Path) -> Iterator[Source]:
    """The folder on disk, unless --ref names a commit of a repository that holds it."""
    repository = runner.repository
    place = given.resolve()
    if runner.ref == "HEAD" or repository is None or not place.is_relative_to(repository):
        yield Source(given)
        return
    commit = runner.commit or runner.ref
    inner = place.relative_to(repository)
    with files.scratch_folder() as scratch:
        checkout = scratch / "commit" / repository.name  # a plugin may be named after its folder
        checkout.mkdir(parents=True)
        git.clone(repository, commit, checkout)
        nested.fill_submodules(repository, commit, checkout, scratch)
        if (checkout / inner).exists():
            yield Source(checkout / inner, commit)
        elif git.paths(repository, "ls-files", "--", f":(literal){inner.as_posix()}"):
            raise CanaryError("NO_PLUGIN", f"{given} is not in {runner.ref}")
        else:
            yield Source(given)


def lacking(plugin: Surface) -> list[str]:
    """Warnings of what a run has from the folder, and users would not get from the repository."""
    with suppress(CanaryError):  # it is in no repository
        staged = git.paths(plugin.root, "ls-files", "--stage")
        if staged or plugin.offer:  # else git has no part in publishing it
            return [*_untracked(plugin), *_not_executable(plugin, staged)]
    return []


def _untracked(plugin: Surface) -> Iterator[str]:
    names = git.paths(plugin.root, "ls-files", "--others", "--exclude-standard")
    if own := [name for name in names if not copies.is_left_by_a_tool(Path(name))]:
        yield f"git does not track these, so users of {plugin.name} would lack them: {listing(own)}"


def _not_executable(plugin: Surface, staged: list[str]) -> Iterator[str]:
    names = [entry.partition("\t")[2] for entry in staged if entry.startswith(_PLAIN_FILE)]
    if scripts := [name for name in names if _is_a_runnable_script(plugin, name)]:
        fix = "if they are started directly, run `git add --chmod=+x` on them"
        yield f"executable here, but not in git: {listing(scripts)}; {fix}"


def _is_a_runnable_script(plugin: Surface, name: str) -> bool:
    """Some file systems call every file executable."""
    path = plugin.root / name
    if not (path.is_file() and os.access(path, os.X_OK | os.R_OK)):
        return False
    configs = [*(one.handler for one in plugin.hooks), *(one.config for one in plugin.mcp_servers)]
    if any(f"/{name}" in str(config.get("command")) for config in configs):
        return True
    with path.open("rb") as file:
        return file.read(2) == b"#!"
