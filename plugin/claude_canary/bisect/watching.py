"""One call of `watch`: from its stored state, under a lock, to its report and the next state."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from claude_canary.bisect import watch, watch_report
from claude_canary.bisect.watch import Watch
from claude_canary.bisect.watch_state import State, load_state, save_state
from claude_canary.errors import CanaryError
from claude_canary.host import releases
from claude_canary.report import Report
from claude_canary.suites.running import with_settings_of
from claude_canary.suites.selection import Filters, select
from claude_canary.suites.suite_file import Suite
from claude_canary.system import files, git, locks
from claude_canary.trials.runner import Runner

_WAIT_SECONDS = 600
_NOT_TESTED = (
    "warning: nothing was due, so your --dirty or --ref was not tested; `canary suite` does that"
)
_SETUP_CHANGED = (
    "warning: the project's Claude Code setup has changed since the suite last ran here; "
    "`canary suite` tests that"
)
_SETUP_FILES = (".claude", ".mcp.json", "CLAUDE.md")


def watch_suite(
    runner: Runner,
    suite: Suite,
    filters: Filters,
    state_path: Path,
    *,
    good: str | None = None,
    dry_run: bool = False,
) -> Report:
    """`good` is a release to test first, for as long as none is known to be good."""
    if not select(suite, filters).selected:
        raise CanaryError(
            "USAGE", f"shard {filters.shard} of {suite.path} is empty", hint="use fewer shards"
        )
    watched = Watch(with_settings_of(suite, runner), suite, filters, runner.version("latest"))
    if dry_run:
        report = watch_report.idle_report(watched, watch.current(load_state(state_path), suite))
    else:
        with locked(runner, state_path):
            report = _test_if_due(watched, state_path, good)
    if not report.results:
        # or JSON would lack the warnings
        report = report.with_data({"summaryLines": list(report.summary)})
    return _naming_state(report, state_path)


def accept_failures(
    runner: Runner, state_path: Path, only: Collection[str] | None = None
) -> Report:
    with locked(runner, state_path):
        before = load_state(state_path)
        state = watch.accept(before, only)
        save_state(state_path, state)
    return _naming_state(watch_report.accepted_report(before, state), state_path)


def locked(runner: Runner, state_path: Path) -> AbstractContextManager[None]:
    """The lock lies outside the project, where it cannot get committed."""
    name = hashlib.sha256(os.fsencode(state_path.resolve())).hexdigest()
    path = files.cache_folder() / "watch-locks" / name
    return locks.held(
        path, _WAIT_SECONDS, lambda: runner.progress(f"Waiting for another watch of {state_path}")
    )


def _test_if_due(watched: Watch, state_path: Path, good: str | None) -> Report:
    stored = load_state(state_path)
    before = watch.current(stored, watched.suite)
    forgotten = list(_forgotten(stored, before, watched.suite))
    if not watch.is_due(watched, before):
        report = watch_report.idle_report(watched, before).with_lines(*forgotten)
        if watched.runner.dirty or watched.runner.ref != "HEAD":
            return report.with_lines(_NOT_TESTED)
        if stored.setup and stored.setup != _setup_digest(watched.runner):
            return report.with_lines(_SETUP_CHANGED)
        return report
    start = before.unproven
    if good and not before.known_good:
        # refused unless published, and no newer than the latest
        start = releases.between(good, watched.latest)[0]
    state, rounds = watch.advance(watched, before, start)
    status = watch_report.status_after(before, state, rounds)
    report = watch_report.tested_report(watched, before, state, rounds, status)
    report = watched.runner.store(report.with_lines(*forgotten), "release-watch", page=True)
    if state._replace(setup=stored.setup) != stored:
        state = state._replace(last_result=status, setup=_setup_digest(watched.runner))
        save_state(state_path, state)
    return report


def _setup_digest(runner: Runner) -> str | None:
    """Of the files, as a later job's clone may lack the commit."""
    with suppress(CanaryError):
        if runner.repository and runner.commit:
            listed = git.run(runner.repository, "ls-tree", runner.commit, *_SETUP_FILES)
            return hashlib.sha256(listed.encode()).hexdigest()[:16]
    return None


def _forgotten(stored: State, kept: State, suite: Suite) -> Iterator[str]:
    for path in stored.paths("fail"):
        if stored.records[path] not in kept.records.values():
            warning = (
                f"warning: {path} is not in {suite.path}, so its open failure no longer counts"
            )
            if (suite.folder / path).exists():
                warning += "; give each suite its own --state"
            yield warning


def _naming_state(report: Report, state_path: Path) -> Report:
    return report.with_data({"statePath": str(state_path.absolute())})
