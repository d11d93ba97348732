"""What a hook seems to use and did not get, so that it may answer otherwise in the real project."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from claude_canary.guards import hook_files, mentions
from claude_canary.guards.calls import shown_path
from claude_canary.guards.faults import Fault
from claude_canary.guards.hook_records import HookRecord
from claude_canary.guards.mentions import Mentions
from claude_canary.guards.replica import Blueprint
from claude_canary.guards.secret_files import OF_THE_HOME, assignments, holds_variables
from claude_canary.guards.settings import passed_on, secret_variables

_SHOWN = 5


def faults(records: Sequence[HookRecord], blueprint: Blueprint) -> Iterator[Fault]:
    for record, mentioned in zip(records, blueprint.hook_files.mentions):
        names = [shown_path(path, blueprint.places) for path in _files(mentioned, blueprint)]
        names += [f"${name}" for name in _variables(mentioned, blueprint)]
        if not (names and record.seen):
            continue
        listed = ", ".join(names[:_SHOWN])
        if len(names) > _SHOWN:
            listed += f" and {len(names) - _SHOWN} more"
        detail = f"it names {listed}, which the copy leaves out as secret, too large or active"
        fix = "if it reads that, it may answer otherwise in your project"
        subject = f"verdict of the {record.guard.subject}"
        yield Fault(subject, detail, fix, record.guard.hook.path, "warning")


def _files(mentioned: Mentions, blueprint: Blueprint) -> Iterator[Path]:
    """A guard names ~/.ssh to protect it."""
    needed = blueprint.hook_files
    settings = [scope.settings_path for scope in blueprint.setup.scopes]
    given = {*needed.copied, *needed.linked, *needed.excerpts, *settings}
    passed_over = {*needed.dependencies, *(blueprint.places.home / name for name in OF_THE_HOME)}
    for path, is_used in mentioned.paths.items():
        if (
            is_used
            and path not in given
            and passed_over.isdisjoint(path.parents)
            and path.is_file()
        ):
            yield path


def _variables(mentioned: Mentions, blueprint: Blueprint) -> list[str]:
    own = blueprint.setup.setting("env")
    names = {*secret_variables(os.environ), *(own.keys() - passed_on(own).keys())}
    for path, excerpt in blueprint.hook_files.excerpts.items():
        if holds_variables(path) and mentioned.paths.get(path):
            names |= hook_files.variables_of(path).keys() - assignments(excerpt).keys()
    return sorted(name for name in names if mentions.uses_variable(mentioned.source, name))
