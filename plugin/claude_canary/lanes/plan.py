"""All that a run of a lane needs, checked before anything runs or is spent."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.lanes import manifest as manifests
from claude_canary.lanes.manifest import Case, Lane, Manifest, ScenarioFile, Upgrade
from claude_canary.reports.checks import listing
from claude_canary.scenarios.loading import load_scenario
from claude_canary.scenarios.scenario import Scenario
from claude_canary.system import git, known_secrets
from claude_canary.system.project import package_of, start_of
from claude_canary.system.redaction import redact, secret_values
from claude_canary.trials.runner import Runner

# A variable for the folder, the shell's `test`, and a tool's task: `npm test` is not about test/.
_NO_PATH = re.compile(
    r"""(?m)\$\{?(?:PWD|CANARY_PROJECT)\}?"?/|(?:^|[;&|(!] *)test """
    r"|\b(?:npm|pnpm|yarn|bun|make|just|go|cargo)(?: run)? [\w:-]+"
)
# What a tool looks for where it runs.
_READ_BY = {
    r"\bmake\b": ("Makefile",),
    r"\bnpm\b": ("package.json",),
    r"\bmvn\b": ("pom.xml",),
    r"\btox\b": ("tox.ini",),
}


class Choice(NamedTuple):
    """What flags say. Where they say nothing, the variables LANE, CASES, PREVIOUS_REF and CURRENT_REF do."""

    lane: str | None = None
    cases: str | None = None
    provider: str | None = None
    retries: int | None = None
    previous_ref: str | None = None
    current_ref: str | None = None


class Refs(NamedTuple):
    """The commits of an upgrade."""

    repository: Path
    previous: str
    current: str


@dataclass(frozen=True)
class Plan:
    runner: Runner
    manifest: Manifest
    lane: Lane  # with only the chosen cases
    folder: Path  # where commands run
    commit: str | None  # the tested one
    dirty: bool  # the work tree differs from HEAD: commands see that, while upgrades do not
    refs: Refs | None
    scenarios: Mapping[str, Scenario]  # by the case's name
    warnings: Sequence[str] = ()

    @property
    def secrets(self) -> list[str]:
        """A command inherits the variables of the other lanes too, so theirs are masked as well."""
        values = [os.environ.get(name, "") for name in self.manifest.variables]
        in_files = [
            value
            for top in {self.folder, self.runner.project}
            for value in known_secrets.of_project(top)
        ]
        return [*values, *secret_values(os.environ), *in_files]

    def redact(self, text: str) -> str:
        return redact(text, self.secrets)


def make_plan(runner: Runner, manifest: Manifest, choice: Choice) -> Plan:
    lane = _with_overrides(_chosen_lane(manifest, choice), choice)
    folder = start_of(manifest.path).resolve()
    refs = _refs(runner, lane, choice)
    package = package_of(manifest.path)
    scenarios = {}
    for case in lane.cases:
        if isinstance(case.work, ScenarioFile):
            file = folder / case.work.path
            if package and (package / case.work.path).exists():
                file = package / case.work.path
            scenarios[case.name] = load_scenario(Path(os.path.relpath(file)))
    if package and _is_written_for(package, manifest, runner.repository) and _is_in(refs, package):
        folder = package.resolve()
        package = None
    only_commands = not scenarios and refs is None
    if only_commands and runner.repository and runner.commit != git.head(runner.repository):
        message = f'the commands of "{lane.name}" run in your work tree, so --ref would test nothing at {runner.ref}'
        raise CanaryError("USAGE", message, hint="check that commit out")
    return Plan(
        runner=runner,
        manifest=manifest,
        lane=lane,
        folder=folder,
        commit=refs.current if refs else runner.commit,
        dirty=runner.repository is not None and bool(git.uncommitted(runner.repository)),
        refs=refs,
        scenarios=scenarios,
        warnings=_away_from(package, lane),
    )


def _is_written_for(package: Path, manifest: Manifest, repository: Path | None) -> bool:
    """Not if projects may share it, nor if a command names the package or needs a file that is only here."""
    if not package.resolve().is_relative_to((repository or Path()).resolve()):
        return False
    works = [case.work for lane in manifest.lanes.values() for case in lane.cases]
    text = "\n".join(line for work in works if not isinstance(work, ScenarioFile) for line in work)
    paths = re.findall(r"[\w./*-]+", _NO_PATH.sub(" ", text))
    paths += [path for tool, own in _READ_BY.items() if re.search(tool, text) for path in own]
    there = glob.escape(str(package))
    if any(glob.glob(path) and not glob.glob(os.path.join(there, path)) for path in paths):
        return False
    return not _naming(package).search(text)


def _is_in(refs: Refs | None, package: Path) -> bool:
    """An upgrade cannot start in a folder that the previous ref lacks."""
    if refs is None:
        return True
    place = os.path.relpath(package.resolve(), refs.repository)
    return bool(git.paths(refs.repository, "ls-tree", "--name-only", refs.previous, "--", place))


def _naming(package: Path) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-]){re.escape(package.resolve().name)}(?![\w-])")


def _away_from(package: Path | None, lane: Lane) -> list[str]:
    """For a package's manifest that is written for the folder that it is run from."""
    if package is None:
        return []
    naming = _naming(package)
    cases = [
        case.name
        for case in lane.cases
        if not isinstance(case.work, ScenarioFile) and not any(map(naming.search, case.work))
    ]
    if not cases:
        return []
    return [
        f"the manifest is of {package.as_posix()}, but commands run in the current folder; "
        f"start Canary there, or `cd` there in: {listing(cases)}"
    ]


def missing_variables(case: Case) -> list[str]:
    """An empty one is missing: that is how CI hands over a secret that it does not have."""
    return [name for name in case.settings.required_env if not is_set(name)]


def is_set(variable: str) -> bool:
    return bool(_variable(variable))


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _chosen_lane(manifest: Manifest, choice: Choice) -> Lane:
    name = choice.lane or _variable("LANE")
    if not name:
        raise CanaryError(
            "USAGE", "name a lane, or set LANE", hint=f"there are {', '.join(manifest.lanes)}"
        )
    cases = choice.cases
    if cases is None:
        cases = _variable("CASES")
    return manifests.select(manifest, name, cases.replace(",", " ").split())


def _with_overrides(lane: Lane, choice: Choice) -> Lane:
    if choice.provider and not manifests.NAME.fullmatch(choice.provider):
        raise CanaryError("USAGE", f"--provider must be {manifests.NAME_RULE}")
    cases = lane.cases
    if choice.retries is not None:
        cases = tuple(
            case._replace(settings=case.settings._replace(retries=choice.retries)) for case in cases
        )
    return lane._replace(provider=choice.provider or lane.provider, cases=cases)


def _refs(runner: Runner, lane: Lane, choice: Choice) -> Refs | None:
    if not any(isinstance(case.work, Upgrade) for case in lane.cases):
        if choice.previous_ref or choice.current_ref:
            raise CanaryError(
                "USAGE", "--previous-ref and --current-ref are for cases with `create` and `verify`"
            )
        return None
    repository = runner.repository
    if repository is None:
        raise CanaryError(
            "USAGE", "an upgrade lane needs a git repository, and this folder is in none"
        )
    previous = choice.previous_ref or _variable("PREVIOUS_REF") or lane.previous_ref
    if previous is None:
        hint = "give --previous-ref, or set previous_ref in the lane"
        raise CanaryError("USAGE", f'the lane "{lane.name}" needs a ref to upgrade from', hint=hint)
    current = choice.current_ref or _variable("CURRENT_REF") or runner.ref
    return Refs(repository, git.commit(repository, previous), git.commit(repository, current))
