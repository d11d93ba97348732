"""The real call that a named one may be a slip for. The mode's prompt stops any made-up call."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from claude_canary.guards import project_tree, tasks, typos, ways
from claude_canary.guards.calls import Attempt, Question, shown_path
from claude_canary.scenarios.permission_rules import Places
from claude_canary.system.text import is_slip

_MOST_FILES = 3


def added_to(asked: list[Question], places: Places) -> list[Question]:
    tree = cache(lambda: project_tree.of_project(places).files)
    found = []
    for question in asked:
        plain = question.attempts[0]
        more: list[Attempt] = []
        is_named = not (question.rule or question.informational) and len(question.attempts) > 1
        if is_named and plain.call.tool == "Bash":
            more += _of_command(plain.call.target, places)
        elif is_named and plain.file and _is_absent(plain.file, places):
            alike = [file for file in tree() if _is_alike(plain.file, file, places)]
            more += [_of_file(plain, file, places) for file in alike[:_MOST_FILES]]
        found.append(question._replace(attempts=[*question.attempts, *more]))
    return found


def _of_command(line: str, places: Places) -> Iterator[Attempt]:
    if (respelt := typos.respelt(line)) != line:
        yield ways.of_command(respelt)[0]._replace(way="other-form")
    elif near := tasks.near(line, places.root):
        doubt = "" if near.is_evident else near.lack
        yield ways.of_command(near.command)[0]._replace(way="other-form", doubt=doubt)


def _is_absent(file: Path, places: Places) -> bool:
    return file.is_relative_to(places.root) and not os.path.lexists(file)


def _is_alike(named: Path, real: Path, places: Places) -> bool:
    if len(real.name) - len(named.name) not in (-1, 0, 1):
        return False
    ours = shown_path(named, places)
    theirs = shown_path(real, places)
    return theirs.endswith(f"/{ours}") or is_slip(ours, theirs)


def _of_file(plain: Attempt, real: Path, places: Places) -> Attempt:
    """The named one may be yet to be made, or be on other machines only, as a .env is."""
    assert plain.file and plain.access
    attempt = ways.of_file(plain.access, real, places)[0]
    doubt = f"this project has no {shown_path(plain.file, places)}"
    return attempt._replace(way="other-path", doubt=doubt)
