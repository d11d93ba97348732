"""Ways in which a run reaches the user's own checkout, and so does not test its clone."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePosixPath

from claude_canary.errors import CanaryError
from claude_canary.host.requests import leaves
from claude_canary.report import Check
from claude_canary.reports.checks import listing
from claude_canary.scenarios import programs
from claude_canary.system import git, installed, linked_programs
from claude_canary.trials.checks import idle_steps, script
from claude_canary.trials.checks.calls import Ended, ended_calls
from claude_canary.trials.observation import Observation
from claude_canary.trials.trial import PROJECT_SETTINGS

_STARTS_PROGRAMS = ("hooks", "statusLine", "mcpServers")
_NOT_IN_A_CLONE = re.compile(r"(?:^|/)(?:\.?venv|node_modules|\.canary|\.git)(?:/|$)")
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_ABOUT_A_PLACE = ("command", "file_path", "notebook_path")


def checks(seen: Observation) -> Iterator[Check]:
    project = seen.trial.repository
    if project is None or not script.wants_files_untouched(seen):
        return
    with suppress(CanaryError):  # a command that is too long to read
        for one in _calls_there(project, seen):
            if idle_steps.changes_files(one.call) and _works_there(project, one, seen):
                yield Check("workspace", "error", "the run changes only its clone", _said_of(one))
                return


def doubts(seen: Observation) -> Iterator[str]:
    yield from _of_another_project(seen)
    project = seen.trial.repository
    if project is None:
        return
    yield from _in_verify(project, seen)
    yield from _through_a_link(project, seen)
    yield from linked_programs.doubts(seen.workspace.root)
    yield from _in_the_settings(project, seen)
    yield from map(_said_of, islice(_calls_there(project, seen), 1))


def _of_another_project(seen: Observation) -> Iterator[str]:
    path = seen.trial.scenario.path
    if path is None or ".canary" not in path.parts or seen.trial.prepare or seen.trial.fixture:
        return
    own = git.root(path.parent)
    if own and own != seen.trial.repository and own != seen.workspace.root:
        yield f"the scenario is of {own}, but a run is of the repository that you are in; start it there"


def _in_verify(project: Path, seen: Observation) -> Iterator[str]:
    for written in seen.trial.scenario.verify:
        text = _VARIABLE.sub(_value_outside, written)
        compares = re.search(r"\b(?:diff|cmp|cp|ln) ", text)
        is_stale = any(_holds_a_change(path, seen) for path in _named(project, text, seen))
        goes_there = re.search(rf"""\bcd ["']?{re.escape(str(project))}(?![\w.-])""", text)
        if goes_there or (is_stale and not compares):
            yield "verify goes to your own checkout, which the run did not change; write {{workspace}}"


def _value_outside(variable: re.Match[str]) -> str:
    if variable[1] in ("PWD", "OLDPWD", "CLAUDE_PROJECT_DIR", "PATH", *installed.SEARCH_PATHS):
        return variable[0]  # the run has its own
    return os.environ.get(variable[1], variable[0])


def _holds_a_change(path: str, seen: Observation) -> bool:
    return any(PurePosixPath(one).is_relative_to(path) for one in seen.changed_files)


def _through_a_link(project: Path, seen: Observation) -> Iterator[str]:
    for path in seen.before:
        if not path.endswith("node_modules"):
            continue
        folders = {
            folder for _, folder in installed.workspaces(seen.workspace.root / path, project)
        }
        own = sorted(one for one in folders if not one.is_relative_to(seen.workspace.root))
        if own:
            names = listing(one.relative_to(project).as_posix() for one in own)
            yield f"{path} is a link, through which the run has your own checkout's {names}; copy it"


def _in_the_settings(project: Path, seen: Observation) -> Iterator[str]:
    for name in (*PROJECT_SETTINGS, ".mcp.json"):
        if name not in seen.before:
            continue
        with suppress(ValueError, AttributeError, RecursionError):
            settings = json.loads(seen.before[name].content or b"{}")
            programs = "\n".join(leaves([settings.get(key) for key in _STARTS_PROGRAMS]))
            if _reaches(project, programs, seen):
                yield (
                    f"{name} names your own checkout, so the run used its files and may have "
                    'changed them; start the path with "$CLAUDE_PROJECT_DIR", or make it relative'
                )


def _calls_there(project: Path, seen: Observation) -> Iterator[Ended]:
    if not seen.stream.tool_names:
        return
    for one in ended_calls(seen):
        text = "\n".join(leaves([one.call.input.get(key) for key in _ABOUT_A_PLACE]))
        if one.outcome != "refused" and one.call.name != "Read" and _reaches(project, text, seen):
            yield one


def _works_there(project: Path, one: Ended, seen: Observation) -> bool:
    """Unlike a command that copies from there."""
    if one.call.name != "Bash":
        return True
    forms = list(programs.every_form(str(one.call.input.get("command"))))
    places = [path for form in forms for path in programs.files_written(form)]
    places += [path for form in forms if form.words[:1] == ["cd"] for path in form.words[1:]]
    return _reaches(project, "\n".join(places), seen)


def _said_of(one: Ended) -> str:
    return f"{one}, and reached your own checkout, where no check looks"


def _reaches(project: Path, text: str, seen: Observation) -> bool:
    if Path.home().is_relative_to(project):
        return False  # nearly every path is of such a project
    return any(not _NOT_IN_A_CLONE.search(path) for path in _named(project, text, seen))


def _named(project: Path, text: str, seen: Observation) -> list[str]:
    """The paths in the project that the text spells out. The workspace itself may lie there."""
    text = text.replace(str(seen.workspace.scratch), "")
    return re.findall(rf"(?<![\w./-]){re.escape(str(project))}(?![\w.-])/?([\w./-]*)", text)
