"""What the plugin commands do: write a suite for a plugin, and run that or one scenario on several releases."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.host.releases.choice import ReleaseChoice
from claude_canary.host.setup.components import Surface
from claude_canary.host.setup.plugin import discover_plugin
from claude_canary.plugins import commits, generator, marketplaces, matrix, named_files, suites
from claude_canary.plugins.commits import Source
from claude_canary.plugins.matrix import Subject
from claude_canary.report import Report
from claude_canary.scenarios.scenario import Scenario
from claude_canary.system.project import in_project
from claude_canary.system.text import counted
from claude_canary.trials import plans
from claude_canary.trials.runner import Runner
from claude_canary.trials.shards import Shard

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
    with commits.at_ref(runner, plugin_folder) as source:
        plugin = discover_plugin(source.path)
        subject = Subject(plugin, [scenario])
        notes = [*plugin.warnings, *_of_source(runner, source, subject)]
        versions = releases.versions()
        if dry_run:
            return _from(source, _plan(runner, [subject], versions))
        grid = matrix.run(runner, subject, versions)
        report = matrix.report("plugin-matrix", plugin, grid, notes, allow_incompatible)
    return runner.store(_from(source, report), f"{plugin.name}-plugin-matrix")


def run_plugin_suite(
    runner: Runner,
    plugin_folder: Path,
    releases: ReleaseChoice,
    *,
    suite_folder: Path | None = None,
    shard: Shard | None = None,
    max_runs: int = MAX_RUNS,
    allow_incompatible: bool = False,
    dry_run: bool = False,
) -> Report:
    """A shard is a share of a plugin's scenarios, or of a marketplace's plugins."""
    with commits.at_ref(runner, plugin_folder) as source:
        limits = (releases, shard, max_runs, allow_incompatible, dry_run)
        top = marketplaces.named_by(source.path)
        if top is None:
            return _run_plugin(runner, source, suite_folder, *limits)
        if suite_folder:
            raise CanaryError("USAGE", "--suite is for one plugin, and this is a marketplace")
        return _run_marketplace(runner, source._replace(path=top), *limits)


def _run_plugin(
    runner: Runner,
    source: Source,
    suite_folder: Path | None,
    releases: ReleaseChoice,
    shard: Shard | None,
    max_runs: int,
    allow_incompatible: bool,
    dry_run: bool,
) -> Report:
    plugin = discover_plugin(source.path)
    subject = _subject(runner, source, plugin, suite_folder)
    if shard:
        subject = subject._replace(scenarios=shard.share(subject.scenarios))
    versions = _versions(runner, releases, [subject], max_runs)
    if dry_run:
        return _from(source, _plan(runner, [subject], versions))
    if not subject.scenarios:
        return _empty_shard(shard)
    grid = matrix.run(runner, subject, versions)
    notes = [*subject.warnings, *marketplaces.others_beside(plugin)]
    notes += marketplaces.unreadable_above(plugin)
    report = matrix.report("plugin-suite", plugin, grid, notes, allow_incompatible)
    if shard:
        report = report.with_lines(f"This is shard {shard}.").with_data({"shard": str(shard)})
    return runner.store(_from(source, report), f"{plugin.name}-plugin-suite")


def _run_marketplace(
    runner: Runner,
    source: Source,
    releases: ReleaseChoice,
    shard: Shard | None,
    max_runs: int,
    allow_incompatible: bool,
    dry_run: bool,
) -> Report:
    stock = marketplaces.stock_of(source.path, shard)
    subjects = [_subject(runner, source, plugin, None) for plugin in stock.plugins]
    versions = _versions(runner, releases, subjects, max_runs)
    if dry_run:
        return _from(source, _plan(runner, subjects, versions)).with_lines(
            *marketplaces.left_out(stock)
        )
    if shard and shard.number > 1 and not (stock.plugins or stock.broken):
        return _empty_shard(shard)
    report = marketplaces.run(runner, stock, subjects, versions, allow_incompatible)
    return runner.store(_from(source, report), f"{stock.name}-plugin-suite")


def _subject(runner: Runner, source: Source, plugin: Surface, suite_folder: Path | None) -> Subject:
    """With the saved suite, or else with one that is generated for this run."""
    suite = generator.generate(plugin)
    folder = suite_folder or in_project(suites.default_folder(plugin))
    if suite_folder or suites.is_saved(folder):
        scenarios = suites.load(suite, folder, of_another_commit=bool(source.commit))
    else:
        scenarios = suites.with_the_users_own(suite, folder)
    subject = Subject(plugin, scenarios, suite)
    warnings = [*suites.warnings(plugin, suite), *_of_source(runner, source, subject)]
    warnings += named_files.malformed(plugin)
    warnings += suites.not_run(folder, scenarios)
    if not suite_folder:
        warnings += suites.left_behind(plugin, suite, folder)
    return subject._replace(warnings=warnings)


def _of_source(runner: Runner, source: Source, subject: Subject) -> list[str]:
    """Warnings of how the plugin under test differs from what git has."""
    if source.commit:
        return []
    if runner.ref == "HEAD":
        return commits.lacking(subject.plugin)
    reason = f"this repository does not hold {subject.plugin.name}"
    if not any(trial.repository for trial in matrix.trials_of(runner, subject)):
        hint = "run Canary in the plugin's own repository, or leave --ref out"
        raise CanaryError("USAGE", f"--ref would change nothing, as {reason}", hint=hint)
    return [f"--ref applies only to the project, as {reason}", *commits.lacking(subject.plugin)]


def _from(source: Source, report: Report) -> Report:
    if not source.commit:
        return report
    line = f"The plugin is that of commit {source.commit[:12]}."
    return report.with_lines(line).with_data({"pluginCommit": source.commit})


def _versions(
    runner: Runner, releases: ReleaseChoice, subjects: Sequence[Subject], max_runs: int
) -> list[str]:
    """If the user chose none, as many of the usual ones as fit."""
    versions = releases.versions()
    most_scenarios = max([1, *(len(subject.scenarios) for subject in subjects)])
    fitting = max_runs // most_scenarios
    if not any(releases) and 0 < fitting < len(versions):
        versions = versions[-fitting:]
        runner.progress(f"--max-runs {max_runs} leaves room for {counted(fitting, 'release')}")
    for subject in subjects:
        _check_size(subject, versions, max_runs)
    return versions


def _check_size(subject: Subject, versions: Sequence[str], max_runs: int) -> None:
    count = len(subject.scenarios)
    runs = count * len(versions)
    if runs > max_runs:
        message = (
            f"{subject.plugin.name}: {count} scenarios on {len(versions)} releases"
            f" are {runs} runs, over --max-runs {max_runs}"
        )
        raise CanaryError(
            "TOO_MANY_RUNS", message, hint="choose fewer releases, or raise --max-runs"
        )


def _plan(runner: Runner, subjects: Sequence[Subject], versions: Sequence[str]) -> Report:
    trials = [trial for subject in subjects for trial in matrix.trials_of(runner, subject)]
    in_the_project = [trial for trial in trials if trial.repository]
    lines = [f"Releases: {', '.join(versions)}", *plans.warnings(in_the_project)]
    report = runner.plan([trial.scenario for trial in trials] * len(versions), lines)
    return report.with_data({"versions": list(versions)})


def _empty_shard(shard: Shard | None) -> Report:
    summary = [f"Shard {shard} is empty: the other shards hold all that there is to test."]
    return Report("plugin-suite", "pass", summary, data={"shard": str(shard), "totalRuns": 0})
