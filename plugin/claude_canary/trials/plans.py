"""Saying what runs would cost, and what their workspace holds."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from claude_canary.report import Report
from claude_canary.reports.checks import listing
from claude_canary.scenarios.scenario import Regressions, Scenario
from claude_canary.system.text import counted
from claude_canary.trials.executable import find_executable
from claude_canary.trials.trial import Trial

_LOADED_AT_START = ("CLAUDE.md", "CLAUDE.local.md", ".claude", ".mcp.json")


def plan(runs: Sequence[Scenario], cap: float | None, lines: Sequence[str] = ()) -> Report:
    """`runs` has each run's scenario, and `cap` is for all of them together."""
    live = [scenario for scenario in runs if scenario.model == "live"]
    most = _most_spent(live, cap)
    models = "scripted"
    if live:
        models = f"{len(live)} with a live model"
    summary = [
        *lines,
        f"Would make {counted(len(runs), 'run')}, {models}. {cost(bool(live), most)}",
    ]
    data = {
        "dryRun": True,
        "runs": len(runs),
        "liveRuns": len(live),
        "model": "live" if live else "scripted",
        "maxBudgetUsd": most,
    }
    return Report("plan", "pass", summary, data=data)


def cost(live: bool, cap: float | None) -> str:
    if not live:
        return "It costs nothing."
    if cap:
        return f"It spends money, up to about ${cap:g}."
    return "It spends money, with no cap: set --max-budget-usd."


def subjects(trials: Sequence[Trial]) -> list[str]:
    names = dict.fromkeys(trial.scenario.name for trial in trials)
    programs = dict.fromkeys(map(_program, trials))
    return [f"Scenarios: {listing(names)}", f"Claude Code: {listing(programs)}", *warnings(trials)]


def warnings(trials: Sequence[Trial]) -> list[str]:
    """Those that are known before a run."""
    from claude_canary.scenarios import weaknesses

    found = []
    for trial in trials:
        found += unloaded_configuration(trial.repository, trial.folder)
        found += weaknesses.warnings(trial.scenario)
    return [f"warning: {text}" for text in dict.fromkeys(found)]


def contents(repository: Path | None, commit: str | None, dirty: bool) -> str:
    if repository is None:
        return "Workspace: an empty folder, as this is not a git repository"
    line = "Workspace: an empty repository (nothing is committed yet)"
    if commit:
        line = f"Workspace: a clone at commit {commit[:12]}"
    if dirty:
        line += ", with your uncommitted edits (dirty)"
    return line


def left_out(repository: Path) -> list[str]:
    """A line that names what of the user's work tree a clean workspace lacks, Claude Code's own files first."""
    from claude_canary.trials.workspace import uncommitted

    paths = [path for path in uncommitted(repository) if not path.startswith(".canary/")]
    if not paths:
        return []
    paths.sort(key=lambda path: "claude" not in path.lower())
    return [f"Uncommitted, so left out (use --dirty): {listing(paths)}"]


def unloaded_configuration(repository: Path | None, here: Path | None) -> list[str]:
    """What the user's own Claude Code would load from the subfolder that it starts in, or from above the repository."""
    if repository is None or here is None:
        return []
    return [*_below_the_top(repository, here), *_above_the_top(repository)]


def unjudged(scenarios: Iterable[Scenario], *, repeated: bool = False) -> Iterator[str]:
    """The blocks that these runs do not apply, for which a pass must not be taken. A line for each kind."""
    from claude_canary.scenarios import weaknesses

    thresholds = []
    bars = []
    for scenario in scenarios:
        if not repeated and (alone := list(weaknesses.in_single_runs([scenario]))):
            yield from alone
            continue
        if scenario.regressions != Regressions():
            thresholds.append(scenario.name)
        if scenario.stability and not repeated:
            bars.append(scenario.name)
    if thresholds:
        yield f'Not judged: "regressions" of {listing(thresholds)} (use `canary baseline check` or `canary compare`)'
    if bars:
        yield f'Not judged: "stability" of {listing(bars)} (use `canary flake`)'


def _above_the_top(repository: Path) -> list[str]:
    paths = [
        os.path.relpath(folder / name, repository)
        for folder in repository.parents
        for name in ("CLAUDE.md", "CLAUDE.local.md")
        if os.path.isfile(folder / name)
    ]
    if not paths:
        return []
    return [f"these lie above the repository, so they are left out: {listing(paths)}"]


def _below_the_top(repository: Path, here: Path) -> list[str]:
    below_the_top = [folder for folder in (here, *here.parents) if repository in folder.parents]
    paths = [
        folder / name
        for folder in below_the_top
        for name in _LOADED_AT_START
        if (folder / name).exists()
    ]
    if not paths:
        return []
    names = listing(path.relative_to(repository).as_posix() for path in paths)
    return [f"the run starts at the top of the repository, so these are left out: {names}"]


def _most_spent(live: Sequence[Scenario], cap: float | None) -> float | None:
    """The runs' own caps bound their cost too, if each has one."""
    own_caps = [scenario.claude.max_budget_usd or 0 for scenario in live]
    if not own_caps or not all(own_caps):
        return cap
    if cap is None:
        return sum(own_caps)
    return min(cap, sum(own_caps))


def _program(trial: Trial) -> str:
    return trial.release or str(find_executable(trial))
