"""Running scenarios with a plugin on several releases, and the table of the results."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host.releases import order
from claude_canary.host.setup.components import Hook, Surface
from claude_canary.plugins import answers, broken_hooks, copies, generator, loading, servers
from claude_canary.plugins.answers import HookAnswer
from claude_canary.plugins.generator import PluginSuite
from claude_canary.report import Check, Report, Result, Verdict, failures, overall
from claude_canary.reports.checks import listing
from claude_canary.reports.many_runs import warnings
from claude_canary.reports.runs import RunResult, as_run
from claude_canary.scenarios.scenario import Hooks, Scenario
from claude_canary.trials.observation import Observation
from claude_canary.trials.runner import Runner
from claude_canary.trials.running import not_run
from claude_canary.trials.trial import Trial

Grid = Mapping[str, Sequence[Result]]  # by release, in the order of the scenarios

_MARKS: Mapping[Verdict, str] = {"pass": "pass", "fail": "FAIL", "error": "ERROR"}
_CLEARS_HEADLESS = "2.1.140"  # 2.1.113 has /clear only in a terminal
_LEFT_BY_TOOLS = ("__pycache__", "_cache", ".DS_Store")


class Subject(NamedTuple):
    plugin: Surface
    scenarios: Sequence[Scenario]
    suite: PluginSuite | None = None  # if they are its generated ones, which get further checks
    warnings: Sequence[str] = ()


def with_plugin(trial: Trial, plugin: Surface) -> Trial:
    """As its users get it. Whatever else the scenario checks, it fails unless the plugin is loaded."""
    scenario = trial.scenario
    loaded = tuple(dict.fromkeys([*scenario.expect.plugins_loaded, plugin.name]))
    if "plugin" in scenario.tags and scenario.model == "scripted":
        # A generated scenario is about the plugin alone, so the project's own hooks and rules stay out.
        trial = trial._replace(repository=None, dirty=False)
    if plugin.name == "canary":
        trial = trial._replace(env={"CANARY_DISABLE": "0"})
    return trial._replace(
        scenario=scenario._replace(expect=scenario.expect._replace(plugins_loaded=loaded)),
        args=_loading(copies.installed_place(plugin)),
        prepare=partial(copies.install, plugin),
    )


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
    scenarios = []
    lines = []
    for row in zip(*grid.values()):
        verdicts = {version: result.verdict for version, result in zip(grid, row)}
        first_bad = first_failing(verdicts)
        scenarios.append(
            {"name": row[0].name, "file": row[0].file, "firstIncompatibleVersion": first_bad}
        )
        lines.append((row[0].name, verdicts))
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
    runs = [as_run(result) for result in results_of(grid)]
    return warnings([run for run in runs if run.git_commit])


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


def table(
    heading: str, versions: Sequence[str], rows: Iterable[tuple[str, Mapping[str, Verdict]]]
) -> list[str]:
    lines = [[heading, *versions, "first failing"]]
    for title, verdicts in rows:
        marks = [_MARKS[verdicts[version]] for version in versions]
        lines.append([title, *marks, first_failing(verdicts) or "-"])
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
    paths = [path for path in copies.unpublished(plugin) if not path.name.endswith(_LEFT_BY_TOOLS)]
    if not paths:
        return []
    names = listing(path.relative_to(plugin.root).as_posix() for path in paths)
    return [f"git ignores these, so an installed {plugin.name} lacks them: {names}"]


def _with_verdict(verdicts: Mapping[str, Verdict], wanted: Verdict) -> list[str]:
    return [version for version, verdict in verdicts.items() if verdict == wanted]


def _loading(place: str) -> tuple[str, ...]:
    return "--plugin-dir", "{{workspace}}/../" + place


def _run_one(runner: Runner, subject: Subject, trial: Trial) -> RunResult:
    if subject.suite is None:
        return runner.run(trial, partial(_evident_faults, subject.plugin))
    if trial.scenario.model == "live":
        return runner.run(trial)
    if trial.scenario.name == generator.LOAD:
        return runner.run(trial, partial(loading.checks, subject.plugin))
    if server := subject.suite.servers.get(trial.scenario.name):
        return servers.run(runner, subject.plugin, trial, server)
    hook = subject.suite.hooks.get(trial.scenario.name)
    if hook is None or hook.type != "command":
        return runner.run(trial)
    return _run_hook(runner, subject.plugin, trial, hook)


def _evident_faults(plugin: Surface, seen: Observation) -> Iterator[Check]:
    """Claude Code calls a plugin loaded although a part of it is not."""
    if plugin.warnings:
        yield loading.validated_in(plugin, seen)
    yield from broken_hooks.of_run(plugin, seen)


def _run_hook(runner: Runner, plugin: Surface, trial: Trial, hook: Hook) -> RunResult:
    def compare(seen: Observation) -> list[Check]:
        at_home = _answers_from_folder(runner, plugin, trial, hook)
        installed = answers.heard(seen, hook)
        compared = answers.compared(hook, installed, at_home)
        return [*broken_hooks.of_answers(hook, installed), *compared]

    is_old = order(trial.release or _CLEARS_HEADLESS) < order(_CLEARS_HEADLESS)
    if is_old and "/clear" in trial.scenario.prompts and generator.is_traced(hook):
        trial = _in_terminal(trial)
    return runner.run(answers.listened_to(trial, hook), compare)


def _in_terminal(trial: Trial) -> Trial:
    """It reports neither plugins nor hooks, but the trace shows that the plugin's hook ran."""
    expect = trial.scenario.expect._replace(plugins_loaded=(), hooks=Hooks())
    return trial._replace(scenario=trial.scenario._replace(terminal=True, expect=expect))


def _answers_from_folder(
    runner: Runner, plugin: Surface, trial: Trial, hook: Hook
) -> list[HookAnswer] | None:
    """None if that run could not be measured."""
    heard: list[list[HookAnswer]] = []

    def listen(seen: Observation) -> list[Check]:
        heard.append(answers.heard(seen, hook))
        return []

    from_folder = trial._replace(
        args=_loading(copies.folder_place(plugin)),
        prepare=partial(copies.copy_folder, plugin),
        label="from its folder",
    )
    runner.run(answers.listened_to(from_folder, hook), listen)
    return next(iter(heard), None)
