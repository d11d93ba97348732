"""One run with a copy of a plugin, and what it leaves in doubt."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Union

from claude_canary.errors import CanaryError
from claude_canary.report import Check
from claude_canary.reports.runs import RunResult
from claude_canary.scenarios.scenario import Scenario
from claude_canary.system import git
from claude_canary.trials import evidence
from claude_canary.trials.observation import Observation
from claude_canary.trials.runner import Runner
from claude_canary.trials.trial import Trial, Workspace

Remark = Union[Check, str]  # a text is a doubt, which becomes a warning

_LONGEST_DOUBT = 600


@dataclass(frozen=True)
class PluginRun(RunResult):
    doubts: Sequence[str] = ()
    tested: bool = True  # whether its component could be brought into play

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.tested:
            object.__setattr__(self, "data", {**self.data, "tested": False})


def is_of_the_plugin_alone(scenario: Scenario) -> bool:
    """As a generated scenario is, so the project's own hooks and rules stay out."""
    return "plugin" in scenario.tags and scenario.model == "scripted"


def loading(trial: Trial, place: str, copy: Callable[[Workspace], None]) -> Trial:
    """With the plugin that `copy` puts at `place`."""

    def prepare(workspace: Workspace) -> None:
        copy(workspace)
        if _needs_a_repository(trial.scenario):
            with suppress(CanaryError):  # most need no git
                git.start_empty(workspace.root, "main")

    return trial._replace(args=("--plugin-dir", "{{workspace}}/../" + place), prepare=prepare)


def run(
    runner: Runner, trial: Trial, remarks: Callable[[Observation], Iterable[Remark]]
) -> PluginRun:
    doubts: list[str] = []

    def checks(seen: Observation) -> list[Check]:
        found = list(dict.fromkeys(remarks(seen)))
        if texts := [one for one in found if isinstance(one, str)]:
            clean = evidence.cleaner(seen.trial, seen.workspace, seen.files)
            # Else one doubt would read differently in each run.
            scratch = f"{seen.workspace.scratch}/plugins/"
            doubts.extend(clean(text.replace(scratch, ""), _LONGEST_DOUBT) for text in texts)
        return [one for one in found if isinstance(one, Check)]

    result = runner.run(trial, checks)
    values = {field.name: getattr(result, field.name) for field in fields(RunResult)}
    return PluginRun(**values, doubts=doubts)


def _needs_a_repository(scenario: Scenario) -> bool:
    """Hooks and servers often ask git about the project. A `setup` may make a repository of its own."""
    runs_a_program = scenario.name.startswith(("hook-", "mcp-"))
    return is_of_the_plugin_alone(scenario) and runs_a_program and not scenario.setup
