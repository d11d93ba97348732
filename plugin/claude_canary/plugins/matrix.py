"""Running scenarios with a plugin on several releases, and the table of the results."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host.setup.components import Surface
from claude_canary.plugins import (
    broken_hooks,
    copies,
    generator,
    hook_runs,
    loading,
    misplaced,
    named_files,
    runs,
    servers,
)
from claude_canary.plugins.generator import PluginSuite
from claude_canary.plugins.runs import PluginRun, Remark
from claude_canary.report import Report, Result, Verdict, failures, overall
from claude_canary.reports.checks import listing
from claude_canary.reports.many_runs import warnings
from claude_canary.reports.runs import RunResult, as_run
from claude_canary.scenarios.scenario import Scenario
from claude_canary.trials.observation import Observation
from claude_canary.trials.runner import Runner
from claude_canary.trials.running import not_run
from claude_canary.trials.trial import Trial

Grid = Mapping[str, Sequence[Result]]  # by release, in the order of the scenarios

_MARKS: Mapping[Verdict, str] = {"pass": "pass", "fail": "FAIL", "error": "ERROR"}


class Subject(NamedTuple):
    plugin: Surface
    scenarios: Sequence[Scenario]
    suite: PluginSuite | None = None  # if they are its generated ones, which get further checks
    warnings: Sequence[str] = ()


def with_plugin(trial: Trial, plugin: Surface) -> Trial:
    """As its users get it. Whatever else the scenario checks, it fails unless the plugin is loaded."""
    scenario = trial.scenario
    loaded = tuple(dict.fromkeys([*scenario.expect.plugins_loaded, plugin.name]))
    if runs.is_of_the_plugin_alone(scenario):
        trial = trial._replace(repository=None, dirty=False)
    if plugin.name == "canary":
        trial = trial._replace(env={"CANARY_DISABLE": "0"})
    trial = trial._replace(
        scenario=scenario._replace(expect=scenario.expect._replace(plugins_loaded=loaded))
    )
    return runs.loading(trial, copies.installed_place(plugin), partial(copies.install, plugin))


def trials_of(runner: Runner, subject: Subject) -> list[Trial]:
    return [with_plugin(runner.trial(scenario), subject.plugin) for scenario in subject.scenarios]


def run(runner: Runner, subject: Subject, versions: Sequence[str]) -> Grid:
    trials = trials_of(runner, subject)
    grid = {}
    for version in versions:
        column = [trial._replace(release=version, label=version) for trial in trials]
        try:
            runner.install(version)
        except CanaryError as error:
            if not error.unmeasured:
                raise
            grid[version] = [not_run(trial, error) for trial in column]
        else:
            grid[version] = runner.run_many(column, work=partial(_run_one, runner, subject))
    return grid


def report(
    kind: str, plugin: Surface, grid: Grid, notes: Sequence[str], allow_incompatible: bool
) -> Report:
    results = results_of(grid)
    notes = [*notes, *doubts(grid)]
    scenarios = []
    lines = []
    for row in zip(*grid.values()):
        verdicts = {version: result.verdict for version, result in zip(grid, row)}
        first_bad = first_failing(verdicts)
        scenarios.append(
            {"name": row[0].name, "file": row[0].file, "firstIncompatibleVersion": first_bad}
        )
        lines.append((row[0].name, {version: [result] for version, result in zip(grid, row)}))
    data = {
        "pluginName": plugin.name,
        "scenarios": scenarios,
        **totals(grid),
        "warnings": list(notes),
    }
    summary = [
        *reasons(grid),
        *table("scenario", list(grid), lines),
        *(f"warning: {note}" for note in [*notes, *unpublished_note(plugin, grid)]),
        *_warnings_about_the_project(grid),
        *conclusion(plugin.name, grid),
    ]
    verdict = judged(results, allow_incompatible)
    return Report(kind, verdict, summary, results, data, list_results=False)


def _warnings_about_the_project(grid: Grid) -> list[str]:
    """A generated scenario runs outside it."""
    return warnings([run for run in map(as_run, results_of(grid)) if run.git_commit])


def doubts(grid: Grid) -> list[str]:
    """Each once, with its releases unless that is all of them."""
    releases: dict[str, dict[str, None]] = {}
    for version, column in grid.items():
        for result in column:
            for doubt in result.doubts if isinstance(result, PluginRun) else ():
                releases.setdefault(doubt, {})[version] = None
    return [
        doubt if len(versions) == len(grid) else f"on {listing(versions)}, {doubt}"
        for doubt, versions in releases.items()
    ]


def results_of(grid: Grid) -> list[Result]:
    return [result for column in grid.values() for result in column]


def verdicts_of(grid: Grid) -> dict[str, Verdict]:
    return {
        version: overall(result.verdict for result in column) for version, column in grid.items()
    }


def judged(results: Sequence[Result], allow_incompatible: bool) -> Verdict:
    verdicts = {result.verdict for result in results}
    if allow_incompatible and "fail" in verdicts:
        verdicts.remove("fail")
        verdicts.add("pass")
    return overall(verdicts)


def first_failing(verdicts: Mapping[str, Verdict]) -> str | None:
    return next(iter(_with_verdict(verdicts, "fail")), None)


def totals(grid: Grid) -> dict[str, Any]:
    """The JSON fields about the releases."""
    results = results_of(grid)
    verdicts = verdicts_of(grid)
    return {
        "versions": list(grid),
        "versionResults": [
            {"version": version, "verdict": verdict, "passed": verdict == "pass"}
            for version, verdict in verdicts.items()
        ],
        "totalRuns": len(results),
        "compatibleRuns": sum(result.verdict == "pass" for result in results),
        "incompatibleRuns": sum(result.verdict == "fail" for result in results),
        "compatibleVersions": _with_verdict(verdicts, "pass"),
        "incompatibleVersions": _with_verdict(verdicts, "fail"),
        "unmeasuredVersions": _with_verdict(verdicts, "error"),
        "firstIncompatibleVersion": first_failing(verdicts),
    }


def reasons(grid: Grid) -> Iterator[str]:
    """For each scenario, why it did not pass on the first release where it did not."""
    for row in zip(*grid.values()):
        for result in row:
            if not result.passed:
                yield f"{_MARKS[result.verdict]} {result.name} on {result.release}"
                yield from (f"  {failure}" for failure in failures(result.checks))
                break


def table(heading: str, versions: Sequence[str], rows: Iterable[tuple[str, Grid]]) -> list[str]:
    lines = [[heading, *versions, "first failing"]]
    for title, grid in rows:
        marks = [_mark(grid[version]) for version in versions]
        lines.append([title, *marks, first_failing(verdicts_of(grid)) or "-"])
    widths = [max(map(len, column)) for column in zip(*lines)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]


def conclusion(name: str, grid: Grid) -> Iterator[str]:
    verdicts = verdicts_of(grid)
    noun = "release"
    if len(grid) > 1:
        noun = "releases"
    yield f"{name} passes on {len(_with_verdict(verdicts, 'pass'))} of {len(grid)} {noun}."
    if first_bad := first_failing(verdicts):
        yield f"First failing release: {first_bad}"
    if unmeasured := _with_verdict(verdicts, "error"):
        yield f"Could not be measured: {', '.join(unmeasured)}"


def unpublished_note(plugin: Surface, grid: Grid) -> list[str]:
    """It may explain a failure."""
    if "fail" not in verdicts_of(grid).values():
        return []
    ignored = (path.relative_to(plugin.root) for path in copies.unpublished(plugin))
    paths = [path for path in ignored if not copies.is_left_by_a_tool(path)]
    if not paths:
        return []
    names = listing(path.as_posix() for path in paths)
    return [f"git ignores these, so an installed {plugin.name} lacks them: {names}"]


def _with_verdict(verdicts: Mapping[str, Verdict], wanted: Verdict) -> list[str]:
    return [version for version, verdict in verdicts.items() if verdict == wanted]


def _mark(results: Sequence[Result]) -> str:
    verdict = overall(result.verdict for result in results)
    if verdict == "pass" and all(isinstance(one, PluginRun) and not one.tested for one in results):
        return "not tested"
    return _MARKS[verdict]


def _run_one(runner: Runner, subject: Subject, trial: Trial) -> RunResult:
    plugin = subject.plugin
    if subject.suite is None:
        return _run_users_own(runner, plugin, trial, partial(_evident_faults, plugin))
    if trial.scenario.model == "live":
        return runner.run(trial)
    if trial.scenario.name == generator.LOAD:
        return runs.run(runner, trial, partial(loading.remarks, plugin, subject.suite))
    if server := subject.suite.servers.get(trial.scenario.name):
        return servers.run(runner, plugin, trial, server)
    if hook := subject.suite.hooks.get(trial.scenario.name):
        return hook_runs.run(runner, plugin, trial, hook)
    return _run_users_own(runner, plugin, trial, lambda _: ())


def _run_users_own(
    runner: Runner,
    plugin: Surface,
    trial: Trial,
    remarks: Callable[[Observation], Iterable[Remark]],
) -> PluginRun:
    """Claude Code does not say whose hook answered, so only a run without the plugin tells."""
    result = runs.run(runner, trial, remarks)
    scenario = trial.scenario
    is_free = scenario.model == "scripted"
    if not (result.passed and is_free and _may_mean_its_hooks(scenario, plugin)):
        return result
    others = tuple(name for name in scenario.expect.plugins_loaded if name != plugin.name)
    scenario = scenario._replace(expect=scenario.expect._replace(plugins_loaded=others))
    bare = trial._replace(scenario=scenario, args=(), prepare=None, label="without the plugin")
    if not runner.run(bare).passed:
        return result
    doubt = (
        f"{scenario.name} passes without the plugin too, so it shows nothing of the plugin's "
        "hooks: another hook, a rule or the permission mode does what it expects"
    )
    return replace(result, doubts=[*result.doubts, doubt])


def _may_mean_its_hooks(scenario: Scenario, plugin: Surface) -> bool:
    expect = scenario.expect
    refuses = any(
        call.refused_by == "hook" or (call.outcome == "refused" and not call.refused_by)
        for call in expect.tool_calls
    )
    return bool(plugin.hooks and (refuses or expect.hooks.fired or expect.hooks.sequence))


def _evident_faults(plugin: Surface, seen: Observation) -> Iterator[Remark]:
    """Claude Code calls a plugin loaded although a part of it is not."""
    if plugin.warnings:
        yield loading.validated_in(plugin, seen)
    yield from loading.of_its_entry(plugin)
    yield from misplaced.overwritten(plugin)
    yield from broken_hooks.of_run(plugin, seen)
    unawaited = map(named_files.of_hook, filter(generator.is_async, plugin.hooks))
    yield from named_files.missing(plugin, unawaited, seen)
    yield from servers.unconnected(plugin, seen)
