"""Bundling a stored failure."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.formats import documents, yaml
from claude_canary.host.setup.components import Surface
from claude_canary.host.setup.plugin import discover_plugin
from claude_canary.plugins import generator
from claude_canary.plugins import matrix as plugin_matrix
from claude_canary.report import Report, Result
from claude_canary.reports import history, stored
from claude_canary.reports import store as results
from claude_canary.reports.checks import listing
from claude_canary.reports.runs import RunResult
from claude_canary.scenarios.loading import load_scenario, read_scenario
from claude_canary.scenarios.scenario import Scenario
from claude_canary.scenarios.writing import scenario_hash, to_document
from claude_canary.sharing.bundles import fixture, layout
from claude_canary.system import git, known_secrets
from claude_canary.system.redaction import redact, secret_values, with_places
from claude_canary.trials.trial import Trial
from claude_canary.trials.workspace import disposable

# These add a configuration or a gateway that a result does not record.
_ADDS_TO_THE_SCENARIO = ("experiment", "gateway")
_LATEST = Path("latest")
_WITHOUT_SCENARIO_FILES = ("rules", "upgrade-check")
_KEPT_DATA = (
    "scenario",
    "scenarioHash",
    "modelName",
    "gitCommit",
    "dirty",
    "errorCode",
    "changedFiles",
    "warnings",
)


def bundle(
    path: Path,
    scenario_file: Path | None = None,
    plugin_folder: Path | None = None,
    output: Path | None = None,
    force: bool = False,
) -> Report:
    if path == _LATEST and not path.is_file():
        path = _latest_failure()
    report = stored.unfolded(stored.load_report(path))
    repository = git.root(Path.cwd())
    project = repository or Path.cwd()
    named = load_scenario(scenario_file) if scenario_file else None
    result = _failure(report, named, path)
    plugin = _plugin(report, plugin_folder)
    commit = _commit(result, repository)
    scenario = named or _generated(result, plugin) or _scenario(result, project, commit)
    if plugin:
        scenario = plugin_matrix.with_plugin(Trial(scenario), plugin).scenario
    home = project / ".canary" / "repro"
    folder = output or home / "-".join(
        filter(None, [results.slug(result.name), commit and commit[:8]])
    )
    layout.refuse_foreign(folder, force)
    if Path.cwd().is_relative_to(folder.resolve()):
        raise CanaryError(
            "USAGE", f"{folder} is, or holds, the current folder", hint="choose another --output"
        )
    trial = Trial(scenario)
    if commit or result.dirty:
        trial = Trial(scenario, repository=repository, ref=commit or "HEAD", dirty=result.dirty)
    contents = _contents(report.kind, result, trial, plugin, project)
    if output is None:
        results.self_ignoring(home)
    spare = layout.spare_place(folder)
    described = _described(folder, layout.write(folder, contents, spare))
    if spare:
        return described.with_lines(f"The earlier bundle had files of yours, and is now {spare}")
    return described


def _latest_failure() -> Path:
    folder = stored.default_folder()
    for path, report in stored.newest_first(folder):
        if report.kind in _WITHOUT_SCENARIO_FILES:
            continue
        if not all(run.passed for run in _scenario_runs(stored.unfolded(report))):
            return path
    raise CanaryError(
        "NOTHING_FAILED",
        f"{folder} holds no failed run of a scenario, so there is nothing to reproduce",
    )


def _scenario_runs(report: Report) -> list[RunResult]:
    """A lane's cases may be commands, too."""
    runs = history.runs_among(report.results)
    return [run for run in runs if run.data.get("caseKind") in (None, "scenario")]


def _contents(
    kind: str, result: RunResult, trial: Trial, plugin: Surface | None, project: Path
) -> layout.Contents:
    scenario = trial.scenario
    roots = {f"plugin/{plugin.root.name}": plugin.root} if plugin else {}
    plugin_place = next(iter(roots), None)
    with disposable(trial._replace(scenario=scenario._replace(files={}))) as workspace:
        roots[layout.FIXTURE] = workspace.root
        known = (
            value for root in (project, *roots.values()) for value in known_secrets.of_project(root)
        )
        secrets = [*_secrets(scenario), *known]
        document = to_document(
            scenario._replace(claude=scenario.claude._replace(executable="claude"))
        )
        masked = _each_text(document, lambda text: redact(text, secrets))
        text = yaml.dump(masked)
        chosen = fixture.choose(roots, text, secrets)
    warnings = list(_warnings(kind, result, scenario, masked != document))
    shareable = _shareable(result, project, secrets)
    return layout.Contents(
        shareable, text, chosen, trial.repository is not None, plugin_place, warnings
    )


def _plugin(report: Report, folder: Path | None) -> Surface | None:
    if folder is None and "pluginName" in report.data:
        raise CanaryError(
            "USAGE", "this run had a plugin", hint="name its folder with --plugin, to bundle it too"
        )
    if not folder:
        return None
    return discover_plugin(folder)


def _failure(report: Report, scenario: Scenario | None, path: Path) -> RunResult:
    if report.kind in _WITHOUT_SCENARIO_FILES:
        raise CanaryError(
            "USAGE",
            f"{path} is a result of `canary {report.kind}`, which has no scenario file to bundle",
        )
    runs = _scenario_runs(report)
    bad = [run for run in runs if run.verdict != "pass"]
    if scenario and len({run.name for run in runs}) > 1:
        bad = [run for run in bad if scenario.name in (run.name, run.scenario)]
    names = list(dict.fromkeys(run.file or run.name for run in bad))
    if not bad:
        which = scenario.name if scenario else "a scenario"
        raise CanaryError(
            "NOTHING_FAILED",
            f"{path} holds no failed run of {which}, so there is nothing to reproduce",
        )
    if len(names) > 1:
        raise CanaryError(
            "USAGE", f"{path} holds failures of {listing(names)}", hint="choose one with --scenario"
        )
    return next((run for run in reversed(bad) if run.verdict == "fail"), bad[-1])


def _commit(result: RunResult, repository: Path | None) -> str | None:
    recorded = result.git_commit
    if recorded and repository is None:
        raise CanaryError(
            "USAGE", "this run was made in a git repository", hint="run `canary repro` in it"
        )
    if not recorded or repository is None:
        return None
    return git.commit(repository, recorded)


def _generated(result: RunResult, plugin: Surface | None) -> Scenario | None:
    """A plugin's suite that was not saved has no files."""
    if plugin is None or result.file:
        return None
    return generator.generate(plugin).scenarios.get(f"{result.scenario or result.name}.canary.yml")


def _scenario(result: RunResult, project: Path, commit: str | None) -> Scenario:
    """The version that ran, if it is still to be had."""
    wanted = result.scenario or result.name
    found = [
        scenario for scenario in _candidates(result, project, commit) if scenario.name == wanted
    ]
    same = [scenario for scenario in found if scenario_hash(scenario) == result.scenario_hash]
    if not found or (not same and not result.file and len(set(map(scenario_hash, found))) > 1):
        raise CanaryError(
            "USAGE",
            f'cannot tell which file is the scenario "{wanted}"',
            hint="name it with --scenario",
        )
    return (same or found)[0]


def _candidates(result: RunResult, project: Path, commit: str | None) -> Iterator[Scenario]:
    paths = [Path(result.file), project / result.file] if result.file else []
    searched = (
        path
        for path in sorted(project.glob(".canary/**/*.y*ml"))
        if "repro" not in path.parts[-3:-1]
    )
    for path in [path for path in paths if path.is_file()] or searched:
        with suppress(CanaryError):
            yield load_scenario(path)
    if result.file and commit and (content := git.content(project, commit, result.file)):
        with suppress(CanaryError, UnicodeDecodeError):
            syntax: documents.Syntax = "toml" if result.file.endswith(".toml") else "yaml"
            yield read_scenario(documents.parse(content.decode("utf-8-sig"), result.file, syntax))


def _secrets(scenario: Scenario) -> list[str]:
    settings = [
        value
        for text in (*scenario.files.values(), *scenario.claude.args)
        for value in known_secrets.in_settings(text)
    ]
    return [*secret_values(os.environ), *secret_values(scenario.claude.env), *settings]


def _shareable(result: RunResult, project: Path, secrets: Sequence[str]) -> Result:
    """Without the paths of the user's machine."""

    def clean(text: str) -> str:
        return redact(with_places(text, {Path.home(): "~", project: "."}), secrets)

    whole = result.to_json()
    kept = {
        key: value for key, value in whole.items() if key in _KEPT_DATA or key not in result.data
    }
    return stored.read_result(
        {**_each_text(kept, clean), "file": layout.SCENARIO, "model": result.model}
    )


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, Mapping):
        return {change(key): _each_text(item, change) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_each_text(item, change) for item in value]
    if isinstance(value, str):
        return change(value)
    return value


def _warnings(kind: str, result: RunResult, scenario: Scenario, masked: bool) -> Iterator[str]:
    if result.scenario_hash not in (None, scenario_hash(scenario)):
        yield "the scenario is not the one that ran: it was edited since, or a flag changed it"
    if result.dirty:
        yield "the run had uncommitted edits; the bundle has them as they are now"
    if kind.startswith(_ADDS_TO_THE_SCENARIO):
        yield f"what `canary {kind}` added to the scenario, such as a configuration or a gateway, is not bundled"
    if masked:
        yield "secrets in the scenario were masked, so it may run differently"


def _described(folder: Path, manifest: dict[str, Any]) -> Report:
    shown = folder
    if folder.is_relative_to(Path.cwd()):
        shown = folder.relative_to(Path.cwd())
    summary = [f"Wrote {shown}", f"Holds: {listing([one['path'] for one in manifest['files']])}"]
    if manifest["redacted"]:
        summary.append(f"Secrets masked in: {listing(manifest['redacted'])}")
    for reason, count in manifest["leftOutCounts"].items():
        paths = [one["path"] for one in manifest["leftOut"] if one["reason"] == reason]
        line = f"Left out, {reason} ({count:,})"
        if paths:
            line += f": {listing(paths)}"
        summary.append(line)
    summary += [
        *(f"warning: {line}" for line in manifest["warnings"]),
        f"No pattern knows every secret: read the files in {layout.MANIFEST} before you share them.",
        f"To try it: sh {shlex.quote(str(shown / 'reproduce.sh'))}",
    ]
    return Report("repro", "pass", summary, data={**manifest, "output": str(folder)})
