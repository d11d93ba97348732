"""What the plugin commands do: write a suite for a plugin, and run that or one scenario on several releases."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.host.releases.choice import ReleaseChoice
from claude_canary.host.setup.components import Surface
from claude_canary.host.setup.plugin import discover_plugin
from claude_canary.plugins import generator, matrix, suites
from claude_canary.report import Report
from claude_canary.scenarios.scenario import Scenario
from claude_canary.system.project import in_project
from claude_canary.trials.runner import Runner

MAX_RUNS = 200


def write_suite(plugin_folder: Path, output: Path | None, *, force: bool) -> Report:
    plugin = discover_plugin(plugin_folder)
    suite = generator.generate(plugin)
    folder = output or in_project(suites.default_folder(plugin))
    paths = suites.write(plugin, suite, folder, force)

    command = ["canary", "plugin-suite", "--plugin", str(plugin_folder)]
    if output:
        command += ["--suite", str(folder)]
    names = ", ".join(scenario.name for scenario in suite.scenarios.values())
    summary = [
        f"Wrote scenarios for {plugin.name} to {folder}: {names}",
        *(f"Monitor {monitor.name}: listed, and never started" for monitor in plugin.monitors),
        *(f"Dependency {name}: listed, and never loaded" for name in plugin.dependencies),
        *(f"warning: {warning}" for warning in suites.warnings(plugin, suite)),
        f"Next: `{shlex.join(command)} --last 3`. It needs no key, and runs the plugin's own hooks and servers.",
    ]
    data = {
        **suites.described(plugin, suite),
        "outputDir": folder.as_posix(),
        "files": [path.as_posix() for path in paths],
    }
    return Report("plugin-init", "pass", summary, data=data)


def run_plugin_scenario(
    runner: Runner,
    plugin_folder: Path,
    scenario: Scenario,
    releases: ReleaseChoice,
    *,
    allow_incompatible: bool = False,
    dry_run: bool = False,
) -> Report:
    plugin = discover_plugin(plugin_folder)
    versions = releases.versions()
    if dry_run:
        return _plan(runner, [scenario], versions)
    return _run(runner, "plugin-matrix", plugin, [scenario], versions, plugin.warnings, allow_incompatible)


def run_plugin_suite(
    runner: Runner,
    plugin_folder: Path,
    releases: ReleaseChoice,
    *,
    suite_folder: Path | None = None,
    max_runs: int = MAX_RUNS,
    allow_incompatible: bool = False,
    dry_run: bool = False,
) -> Report:
    plugin = discover_plugin(plugin_folder)
    suite = generator.generate(plugin)
    scenarios = suites.load(plugin, suite, suite_folder or in_project(suites.default_folder(plugin)))
    versions = releases.versions()
    runs = len(scenarios) * len(versions)
    if runs > max_runs:
        message = f"{len(scenarios)} scenarios on {len(versions)} releases are {runs} runs, over --max-runs {max_runs}"
        raise CanaryError("TOO_MANY_RUNS", message, hint="choose fewer releases, or raise --max-runs")
    if dry_run:
        return _plan(runner, scenarios, versions)
    return _run(runner, "plugin-suite", plugin, scenarios, versions, suites.warnings(plugin, suite), allow_incompatible)


def _plan(runner: Runner, scenarios: Sequence[Scenario], versions: Sequence[str]) -> Report:
    report = runner.plan([*scenarios] * len(versions), [f"Releases: {', '.join(versions)}"])
    return report.with_data({"versions": list(versions)})


def _run(
    runner: Runner,
    kind: str,
    plugin: Surface,
    scenarios: Sequence[Scenario],
    versions: Sequence[str],
    notes: Sequence[str],
    allow_incompatible: bool,
) -> Report:
    trials = [matrix.with_plugin(runner.trial(scenario), plugin) for scenario in scenarios]
    report = matrix.report(kind, plugin, matrix.run(runner, trials, versions), notes, allow_incompatible)
    return runner.store(report, f"{plugin.name}-{kind}")
