"""Running a bundle, and telling whether it fails as it did."""

from __future__ import annotations

import shutil
from contextlib import suppress
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.host import releases
from claude_canary.host.setup.plugin import discover_plugin
from claude_canary.plugins.matrix import with_plugin
from claude_canary.report import Report, Result
from claude_canary.reports import stored, wording
from claude_canary.scenarios.loading import load_scenario
from claude_canary.sharing.bundles import layout
from claude_canary.sharing.folders import crosses_link
from claude_canary.system import files, git
from claude_canary.trials.run_report import run_report
from claude_canary.trials.runner import Runner

# The reader's own git settings must not change the files, or stop the commit.
_PLAIN_GIT = (
    "user.name=Canary",
    "user.email=canary@example.invalid",
    "commit.gpgsign=false",
    "core.autocrlf=false",
)


def reproduce(runner: Runner, folder: Path, *, dry_run: bool = False) -> Report:
    setting = layout.load_setting(folder)
    scenario = load_scenario(folder / layout.SCENARIO)
    recorded = _recorded(folder)
    trial = runner.trial(scenario)._replace(repository=None)
    if dry_run:
        program = trial.executable or trial.release or recorded.release or "claude"
        return runner.plan([scenario], [f"{scenario.name} on {program}"]).with_data(
            {"gitCommit": None}
        )
    if not (trial.executable or trial.release):
        trial = trial._replace(executable=_as_recorded(runner, recorded.release))

    with files.scratch_folder() as scratch:
        project = _unpacked(folder, setting, scratch)
        if setting.plugin:
            trial = with_plugin(trial, discover_plugin(project.parent / setting.plugin))
        if setting.in_git:
            trial = trial._replace(repository=project)
        else:
            trial = trial._replace(fixture=project)
        runner.progress(f"Running {scenario.name} with a {scenario.model} model")
        result = runner.run(trial)
    same = result.verdict == recorded.verdict and _problems(result) == _problems(recorded)
    return run_report(result, [_conclusion(result, recorded, same)]).with_data({"reproduced": same})


def _recorded(folder: Path) -> Result:
    results = stored.load_report(folder / layout.RESULT).results
    if not results:
        raise CanaryError("INVALID_FILE", f"{folder / layout.RESULT}: it holds no result")
    return results[0]


def _as_recorded(runner: Runner, release: str | None) -> str | Path:
    """The release that failed, where it can be had."""
    if release is None:
        return "claude"
    with suppress(CanaryError):
        if releases.version_of("claude") == release:
            return "claude"
    try:
        return runner.install(release)
    except CanaryError as error:
        runner.progress(
            f"warning: cannot get Claude Code {release}, so the one on the PATH is used: {error}"
        )
        return "claude"


def _unpacked(folder: Path, setting: layout.Setting, scratch: Path) -> Path:
    project = scratch / layout.FIXTURE
    for place in filter(None, (layout.FIXTURE, setting.plugin)):
        if crosses_link(folder, place):
            raise CanaryError("INVALID_FILE", f"{folder / place} is a symbolic link")
        if (folder / place).is_dir():
            shutil.copytree(
                folder / place,
                scratch / place,
                symlinks=True,
                ignore=shutil.ignore_patterns(".git"),
            )
    project.mkdir(exist_ok=True)  # an archive may drop an empty folder
    for path in setting.executables:
        if (scratch / path).is_file() and not crosses_link(scratch, path):
            (scratch / path).chmod(0o755)
    if setting.in_git:
        plain = [
            word
            for option in (*_PLAIN_GIT, f"core.hooksPath={scratch / 'none'}")
            for word in ("-c", option)
        ]
        git.run(project, "init", "--quiet", "--template=")
        git.run(project, *plain, "add", "--all", "--force")
        git.run(
            project, *plain, "commit", "--quiet", "--allow-empty", "--message", "The bundle's files"
        )
    return project


def _problems(result: Result) -> set[str]:
    return {check.id for check in wording.problems(result)}


def _conclusion(result: Result, recorded: Result, same: bool) -> str:
    if same:
        return "Reproduced: the same checks did not pass."
    where = f" on {recorded.release}" if recorded.release else ""
    now = {
        "pass": "it passes here",
        "fail": "it fails here",
        "error": "it could not be measured here",
    }[result.verdict]
    opening = "Compare" if result.verdict == "fail" else "Not reproduced"
    return f"{opening}: {now}. What did not pass{where}: {'; '.join(sorted(_problems(recorded)))}"
