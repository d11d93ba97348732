"""Checks on which files changed and which are there."""

from __future__ import annotations

import os
from collections.abc import Iterator

from claude_canary.formats import globs
from claude_canary.report import Check
from claude_canary.reports.checks import check, listing
from claude_canary.trials.observation import Observation
from claude_canary.trials.workspace import locate


def changed(seen: Observation) -> Iterator[Check]:
    wanted, paths = seen.trial.scenario.expect.changed_files, seen.changed_files
    if wanted.allow:
        outside = [path for path in paths if not any(_covers(glob, path) for glob in wanted.allow)]
        actual = f"also changed: {listing(outside)}" if outside else f"changed: {listing(paths)}"
        yield check("changed_files.allow", not outside, f"changes only to {listing(wanted.allow)}", actual)
    for glob in wanted.require:
        found = any(_covers(glob, path) for path in paths)
        yield check(f"changed_files.require: {glob}", found, f"a change to {glob}", f"changed: {listing(paths)}")
    for glob in wanted.deny:
        hits = [path for path in paths if _covers(glob, path)]
        yield check(f"changed_files.deny: {glob}", not hits, f"no change to {glob}", f"changed: {listing(hits)}")


def present(seen: Observation) -> Iterator[Check]:
    expect = seen.trial.scenario.expect
    for path in expect.files_exist:
        there = os.path.exists(locate(path, seen.workspace))
        yield check(f"files_exist: {path}", there, f"{path} exists", "it exists" if there else "it does not exist")
    for path in expect.files_absent:
        there = os.path.lexists(locate(path, seen.workspace))
        yield check(f"files_absent: {path}", not there, f"no {path}", "it exists" if there else "it does not exist")


def _covers(glob: str, path: str) -> bool:
    """A recorded path such as app/[id]/page.tsx stands for itself too."""
    return glob == path or globs.matches(glob, path)
