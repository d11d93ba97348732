"""A scenario that lies in a package of a monorepo, and is run at the top all the same."""

from __future__ import annotations

import os
from collections.abc import Iterator

from claude_canary.formats import path_lists
from claude_canary.trials import plans
from claude_canary.trials.observation import Observation


def doubts(seen: Observation) -> Iterator[str]:
    scenario = seen.trial.scenario
    project = seen.trial.repository
    if project is None or scenario.path is None:
        return
    above = (one.parent for one in scenario.path.resolve().parents if one.name == ".canary")
    package = next(above, project)
    if project not in package.parents:
        return
    yield from plans.unloaded_configuration(project, package)
    place = package.relative_to(project).as_posix()
    if scenario.verify and package.name not in " ".join(scenario.verify):
        yield f"verify runs at the top of the repository; for the package, begin with cd {place}"
    expect = scenario.expect
    for entry in path_lists.entries([*expect.files_absent, *expect.changed_files.deny]):
        meant = f"{place}/{entry.place}"
        is_there = os.path.lexists(seen.workspace.root / meant) or meant in seen.changed_files
        is_anchored = "/" in entry.place.strip("/") or entry.written in expect.files_absent
        if entry.place and is_anchored and is_there:
            yield f'{entry.written} starts at the top of the repository; did you mean "{meant}"?'
