"""Running a bundle, and telling whether it fails as it did."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.host import releases
from claude_canary.host.setup.plugin import discover_plugin
from claude_canary.plugins import matrix as plugin_matrix
from claude_canary.report import Report, Result
from claude_canary.reports import stored, wording
from claude_canary.scenarios.loading import load_scenario
from claude_canary.scenarios.scenario import Scenario
from claude_canary.sharing.bundles import layout
from claude_canary.sharing.folders import crosses_link
from claude_canary.system import git
from claude_canary.trials import results
from claude_canary.trials.judging import run_trial
from claude_canary.trials.trial import Trial

Progress = Callable[[str], None]

# The reader's own git settings must not change the files, or stop the commit.
_PLAIN_GIT = ("user.name=Canary", "user.email=canary@example.invalid", "commit.gpgsign=false", "core.autocrlf=false")


def load(folder: Path, budget: float | None = None) -> tuple[Scenario, Result]:
    layout.load_setting(folder)
    scenario, recorded = load_scenario(folder / layout.SCENARIO), stored.load_report(folder / layout.RESULT).results
    if not recorded:
        raise CanaryError("INVALID_FILE", f"{folder / layout.RESULT}: it holds no result")
    claude = scenario.claude._replace(max_budget_usd=budget or scenario.claude.max_budget_usd)
    return scenario._replace(claude=claude), recorded[0]


def reproduce(folder: Path, executable: str | None, budget: float | None, progress: Progress) -> Report:
    (scenario, recorded), setting = load(folder, budget), layout.load_setting(folder)
    program = executable or _release(recorded.release, progress)
    with tempfile.TemporaryDirectory(prefix="canary-") as scratch:
        project = _unpacked(folder, setting, Path(scratch).resolve())
        trial = Trial(scenario)
        if setting.plugin:
            trial = plugin_matrix.trial_of(discover_plugin(project.parent / setting.plugin), scenario, None)
        trial = replace(trial, repository=project) if setting.in_git else replace(trial, fixture=project)
        progress(f"Running {scenario.name} with a {scenario.model} model")
        result = run_trial(replace(trial, executable=program))
    same = result.verdict == recorded.verdict and _problems(result) == _problems(recorded)
    report = results.run_report(result, [_conclusion(result, recorded, same)])
    return replace(report, data={**report.data, "reproduced": same})


def _release(release: str | None, progress: Progress) -> str | Path:
    if release is None:
        return "claude"
    with suppress(CanaryError):
        if releases.version_of("claude") == release:
            return "claude"
    try:
        return releases.install(release, progress=progress).executable
    except CanaryError as error:
        progress(f"warning: cannot get Claude Code {release}, so the one on the PATH is used: {error}")
        return "claude"


def _unpacked(folder: Path, setting: layout.Setting, scratch: Path) -> Path:
    project = scratch / layout.FIXTURE
    for place in filter(None, (layout.FIXTURE, setting.plugin)):
        if crosses_link(folder, place):
            raise CanaryError("INVALID_FILE", f"{folder / place} is a symbolic link")
        if (folder / place).is_dir():
            shutil.copytree(folder / place, scratch / place, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    project.mkdir(exist_ok=True)  # an archive may drop an empty folder
    for path in setting.executables:
        if (scratch / path).is_file() and not crosses_link(scratch, path):
            (scratch / path).chmod(0o755)
    if setting.in_git:
        plain = [word for option in (*_PLAIN_GIT, f"core.hooksPath={scratch / 'none'}") for word in ("-c", option)]
        git.run(project, "init", "--quiet", "--template=")
        git.run(project, *plain, "add", "--all", "--force")
        git.run(project, *plain, "commit", "--quiet", "--allow-empty", "--message", "The bundle's files")
    return project


def _problems(result: Result) -> set[str]:
    return {check.id for check in wording.problems(result)}


def _conclusion(result: Result, recorded: Result, same: bool) -> str:
    if same:
        return "Reproduced: the same checks did not pass."
    where = f" on {recorded.release}" if recorded.release else ""
    now = {"pass": "it passes here", "fail": "it fails here", "error": "it could not be measured here"}[result.verdict]
    opening = "Compare" if result.verdict == "fail" else "Not reproduced"
    return f"{opening}: {now}. What did not pass{where}: {'; '.join(sorted(_problems(recorded)))}"
