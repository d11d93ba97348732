"""A scenario that lies in a package of a monorepo, and is run at the top all the same."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from claude_canary.formats import path_lists
from claude_canary.formats.path_lists import Entry
from claude_canary.system import lazy
from claude_canary.system.project import owner_of
from claude_canary.trials import plans
from claude_canary.trials.observation import Observation

# A package has its own, and one at the top shows an install in the wrong folder.
_OF_AN_INSTALL = lazy.pattern(
    r"package\.json|pyproject\.toml|go\.(?:mod|sum)|node_modules|\.?venv|\w+[.-]lock(?:\.\w+)?"
)


def doubts(seen: Observation) -> Iterator[str]:
    scenario = seen.trial.scenario
    project = seen.trial.repository
    package = of_the_scenario(seen)
    if project is None or package is None:
        return
    yield from plans.unloaded_configuration(project, project / package)
    if scenario.verify and package.name not in " ".join(scenario.verify):
        yield (
            "verify runs at the top of the repository; "
            f"for the package, begin with cd {package.as_posix()}"
        )
    expect = scenario.expect
    denied = [one for one in path_lists.entries(expect.changed_files.deny) if "/" in one.place]
    for entry in [*denied, *filter(may_mean_the_top, path_lists.entries(expect.files_absent))]:
        if meant := in_the_package(entry, seen):
            yield f'{entry.written} starts at the top of the repository; did you mean "{meant}"?'


def may_mean_the_top(entry: Entry) -> bool:
    return bool(_OF_AN_INSTALL.fullmatch(entry.written.rstrip("/")))


def of_the_scenario(seen: Observation) -> Path | None:
    """From the top of the repository."""
    project = seen.trial.repository
    path = seen.trial.scenario.path
    package = path and owner_of(path.resolve())
    if project and package and project in package.parents:
        return package.relative_to(project)
    return None


def in_the_package(entry: Entry, seen: Observation) -> str | None:
    """The same path in the scenario's package, if something is or was there."""
    package = of_the_scenario(seen)
    if package is None or not entry.place:
        return None
    meant = f"{package.as_posix()}/{entry.place}"
    if os.path.lexists(seen.workspace.root / meant) or meant in seen.changed_files:
        return meant
    return None
