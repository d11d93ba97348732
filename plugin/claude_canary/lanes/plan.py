"""All that a run of a lane needs, checked before anything runs or is spent."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.lanes.manifest import Case, Lane, Manifest, ScenarioFile, Upgrade
from claude_canary.scenarios.loading import load_scenario
from claude_canary.scenarios.scenario import Scenario
from claude_canary.system import git
from claude_canary.system.redaction import redact, secret_values


class Refs(NamedTuple):
    """The commits of an upgrade."""

    repository: Path
    previous: str
    current: str


@dataclass(frozen=True)
class Plan:
    manifest: Manifest
    lane: Lane  # with only the chosen cases
    folder: Path  # where commands run
    repository: Path | None
    commit: str | None  # the tested one
    dirty: bool  # the work tree differs from HEAD: commands see that, while scenarios and upgrades do not
    refs: Refs | None
    scenarios: Mapping[str, Scenario]  # by the case's name
    executable: str | None
    max_budget_usd: float | None

    def redact(self, text: str) -> str:
        """A command inherits the variables of the other lanes too, so theirs are masked as well."""
        values = [os.environ.get(name, "") for name in self.manifest.variables]
        return redact(text, [*values, *secret_values(os.environ)])


def make_plan(
    manifest: Manifest,
    lane: Lane,
    *,
    current_ref: str | None = None,
    executable: str | None = None,
    max_budget_usd: float | None = None,
) -> Plan:
    folder = Path.cwd().resolve()
    repository = git.root(folder)
    refs = _refs(lane, repository, current_ref or "HEAD") if _upgrades(lane) else None
    commit = refs.current if refs else git.head(repository) if repository else None
    scenarios = {case.name: load_scenario(case.work.path) for case in lane.cases if isinstance(case.work, ScenarioFile)}
    dirty = repository is not None and bool(git.uncommitted(repository))
    return Plan(manifest, lane, folder, repository, commit, dirty, refs, scenarios, executable, max_budget_usd)


def missing_variables(case: Case) -> list[str]:
    """An empty one is missing: that is how CI hands over a secret that it does not have."""
    return [name for name in case.settings.required_env if not is_set(name)]


def is_set(variable: str) -> bool:
    return bool(os.environ.get(variable, "").strip())


def _upgrades(lane: Lane) -> bool:
    return any(isinstance(case.work, Upgrade) for case in lane.cases)


def _refs(lane: Lane, repository: Path | None, current_ref: str) -> Refs:
    if repository is None:
        raise CanaryError("USAGE", "an upgrade lane needs a git repository, and this folder is in none")
    if lane.previous_ref is None:
        hint = "give --previous-ref, or set previous_ref in the lane"
        raise CanaryError("USAGE", f'the lane "{lane.name}" needs a ref to upgrade from', hint=hint)
    return Refs(repository, git.commit(repository, lane.previous_ref), git.commit(repository, current_ref))
