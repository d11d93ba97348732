"""Running scenarios with a plugin on several releases."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.host.setup.components import Surface
from claude_canary.host.setup.plugin import MANIFEST
from claude_canary.report import Report, Verdict, failures, overall
from claude_canary.reports.runs import RunResult
from claude_canary.system import files
from claude_canary.trials.runner import Runner
from claude_canary.trials.running import not_run
from claude_canary.trials.trial import Trial, Workspace

Grid = Mapping[str, Sequence[RunResult]]  # by release, in the order of the scenarios

_NOT_COPIED = (".git", ".canary")
_NEVER_STARTED = ("monitors", "dependencies")
_MARKS: Mapping[Verdict, str] = {"pass": "pass", "fail": "FAIL", "error": "ERROR"}


def with_plugin(trial: Trial, plugin: Surface) -> Trial:
    """Whatever else the scenario checks, it fails unless the plugin is loaded."""
    scenario = trial.scenario
    loaded = tuple(dict.fromkeys([*scenario.expect.plugins_loaded, plugin.name]))
    if "plugin" in scenario.tags and scenario.model == "scripted":
        # A generated scenario is about the plugin alone, so the project's own hooks and rules stay out of it.
        trial = replace(trial, repository=None, dirty=False)
    if plugin.name == "canary":
        trial = replace(trial, env={"CANARY_DISABLE": "0"})
    return replace(
        trial,
        scenario=scenario._replace(expect=scenario.expect._replace(plugins_loaded=loaded)),
        args=("--plugin-dir", f"{{{{workspace}}}}/../plugin/{plugin.root.name}"),
        prepare=partial(_copy, plugin),
    )


def run(runner: Runner, trials: Sequence[Trial], versions: Sequence[str]) -> Grid:
    grid = {}
    for version in versions:
        column = [replace(trial, release=version, label=version) for trial in trials]
        try:
            runner.install(version)
        except CanaryError as error:
            if not error.unmeasured:
                raise
            grid[version] = [not_run(trial, error) for trial in column]
        else:
            grid[version] = runner.run_many(column)
    return grid


def report(kind: str, plugin: Surface, grid: Grid, notes: Sequence[str], allow_incompatible: bool) -> Report:
    results = [result for column in grid.values() for result in column]
    verdicts = {version: overall(result.verdict for result in column) for version, column in grid.items()}
    good, bad, unknown = ([v for v in grid if verdicts[v] == wanted] for wanted in ("pass", "fail", "error"))
    rows = list(zip(*grid.values()))
    data: dict[str, Any] = {
        "pluginName": plugin.name,
        "versions": list(grid),
        "scenarios": [
            {"name": row[0].name, "file": row[0].file, "firstIncompatibleVersion": _first_bad(row)} for row in rows
        ],
        "versionResults": [
            {"version": v, "verdict": verdict, "passed": verdict == "pass"} for v, verdict in verdicts.items()
        ],
        "totalRuns": len(results),
        "compatibleRuns": sum(result.verdict == "pass" for result in results),
        "incompatibleRuns": sum(result.verdict == "fail" for result in results),
        "compatibleVersions": good,
        "incompatibleVersions": bad,
        "unmeasuredVersions": unknown,
        "firstIncompatibleVersion": bad[0] if bad else None,
        "warnings": list(notes),
    }
    summary = [*_reasons(rows), *_table(list(grid), rows), *(f"warning: {note}" for note in notes)]
    summary.append(f"{plugin.name} passes on {len(good)} of {len(grid)} release{'s' * (len(grid) > 1)}.")
    summary += [f"First failing release: {bad[0]}"] if bad else []
    summary += [f"Could not be measured: {', '.join(unknown)}"] if unknown else []
    judged = ["pass" if allow_incompatible and result.verdict == "fail" else result.verdict for result in results]
    return Report(kind, overall(judged), summary, results, data, list_results=False)


def _first_bad(row: Sequence[RunResult]) -> str | None:
    return next((result.release for result in row if result.verdict == "fail"), None)


def _reasons(rows: Sequence[Sequence[RunResult]]) -> Iterator[str]:
    """For each scenario, why it did not pass on the first release where it did not."""
    for row in rows:
        for result in [result for result in row if result.verdict != "pass"][:1]:
            yield f"{_MARKS[result.verdict]} {result.name} on {result.release}"
            yield from (f"  {failure}" for failure in failures(result.checks))


def _table(versions: Sequence[str], rows: Sequence[Sequence[RunResult]]) -> list[str]:
    lines = [["scenario", *versions, "first failing"]]
    lines += [[row[0].name, *(_MARKS[result.verdict] for result in row), _first_bad(row) or "-"] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]


def _copy(plugin: Surface, workspace: Workspace) -> None:
    """So that its hooks write to a copy: without links that lead out of it, monitors or dependencies."""

    def left_out(folder: str, names: list[str]) -> list[str]:
        here = Path(folder)
        own_links = [here / name for name in names if os.path.islink(os.path.join(folder, name))]
        links.extend(own_links)
        dropped = [*unwanted, *(link for link in own_links if not _stays_inside(link, plugin))]
        return [*_NOT_COPIED, *(path.name for path in dropped if path.parent == here)]

    target = workspace.scratch / "plugin" / plugin.root.name
    links: list[Path] = []
    unwanted = {workspace.scratch, *(monitor.path for monitor in plugin.monitors)} - {plugin.manifest_path}
    shutil.copytree(plugin.root, target, symlinks=True, ignore=left_out)
    copies = (target / link.relative_to(plugin.root) for link in links)
    for link in [path for path in copies if path.is_symlink() and path.readlink().is_absolute()]:
        inner = link.resolve().relative_to(plugin.root)
        link.unlink()
        link.symlink_to(target / inner)
    if plugin.manifest and (plugin.monitors or plugin.dependencies):
        manifest = _without_unstarted(plugin.manifest)
        if isinstance(manifest.get("experimental"), dict):
            manifest["experimental"] = _without_unstarted(manifest["experimental"])
        files.write_json(target / MANIFEST, manifest)


def _stays_inside(link: Path, plugin: Surface) -> bool:
    return link.exists() and link.resolve().is_relative_to(plugin.root)


def _without_unstarted(manifest: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in manifest.items() if key not in _NEVER_STARTED}
