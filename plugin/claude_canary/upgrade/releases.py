"""Which two releases a check compares."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from claude_canary.context import updates
from claude_canary.errors import CanaryError
from claude_canary.host import releases
from claude_canary.trials.runner import Runner
from claude_canary.upgrade import installed
from claude_canary.upgrade.installed import Installed


class Choice(NamedTuple):
    old: str
    new: str
    executables: Mapping[str, Path]  # by version: those that need not be downloaded


def choose(runner: Runner, old: str | None, new: str | None) -> Choice:
    """By default, from the user's own `claude` to the latest, or from the one before it to theirs."""
    if old:
        return _with_kept(runner.version(old), runner.version(new or "latest"))
    own = _own()
    if new:
        choice = _with_kept(own.version, runner.version(new))
    else:
        choice = _with_kept(*_default_pair(runner, own.version))
    return choice._replace(executables={**choice.executables, own.version: own.executable})


def span(old: str, new: str) -> list[str]:
    """From `old` to `new`, which may be the older one."""
    if releases.order(old) <= releases.order(new):
        return releases.between(old, new)
    return releases.between(new, old)[::-1]


def _own() -> Installed:
    if own := installed.own():
        return own
    message = "found no `claude` on the PATH that names its release"
    hint = "name the release to start from with --from"
    raise CanaryError("NO_EXECUTABLE", message, hint=hint, unmeasured=True)


def _default_pair(runner: Runner, current: str) -> tuple[str, str]:
    """Claude Code updates itself, so most often the user has the latest already."""
    previous = _previous_here(current)
    try:
        latest = runner.version("latest")
    except CanaryError as error:
        if previous is None or not error.unmeasured:
            raise
        runner.progress(
            f"The latest release is not known ({error.message}), so this looks back at {previous}",
        )
        return previous, current
    if releases.order(latest) > releases.order(current):
        return current, latest
    previous = previous or installed.newest_before(current, releases.published())
    if previous is None:
        return current, current
    runner.progress(f"Nothing is newer than your {current}, so this looks back at {previous}")
    return previous, current


def _previous_here(current: str) -> str | None:
    ran = installed.newest_before(current, updates.releases_run())
    return ran or installed.newest_before(current, installed.kept_versions())


def _with_kept(old: str, new: str) -> Choice:
    """Those between the two serve a search."""
    low, high = sorted(map(releases.order, (old, new)))
    executables = {}
    for version in installed.kept_versions():
        if low <= releases.order(version) <= high and (path := installed.kept(version)):
            executables[version] = path
    return Choice(old, new, executables)
