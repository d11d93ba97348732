"""What `canary record` and `canary save` do with a recording, and what they tell the user."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.scenarios import recording, saving
from claude_canary.scenarios.scenario import Scenario, Texts
from claude_canary.system import git

REWORDED = "Secrets or paths of your own were taken out of the prompt: check that it still says what you meant."


def record(task: recording.Task, *, force: bool) -> Report:
    pending = recording.start(_repository(), task, force)
    summary = [f"Recording {task.name} from commit {pending.commit[:12]}."]
    if pending.prompt_redacted:
        summary.append(REWORDED)
    summary.append(
        f"Next: do the task in Claude Code as you always do, then `canary save {task.name}`."
    )
    data = {
        "name": task.name,
        "gitCommit": pending.commit,
        "promptRedacted": pending.prompt_redacted,
    }
    return Report("record", "pass", summary, data=data)


def save(name: str, *, setup: Texts, verify: Texts, output: str | None, force: bool) -> Report:
    repository = _repository()
    scenario = recording.finish(repository, name, setup, verify)
    target = repository / (output or f".canary/{name.lower()}.canary.yml")
    if repository not in target.resolve().parents:
        raise CanaryError(
            "USAGE", f"{output} is outside the repository", hint="save it inside, then move it"
        )
    path = Path(os.path.relpath(target))
    if_it_exists = None
    if not force:
        if_it_exists = "name another with -o, or replace it with --force"
    saving.check_target(path, if_it_exists)
    saving.save_scenario(scenario, path)
    recording.forget(repository, name)

    changed = sorted(scenario.expect.files_exist + scenario.expect.files_absent)
    summary = [f"Wrote {path}, which expects changes to:", *(f"  {file}" for file in changed)]
    if not scenario.verify:
        summary.append("It checks which files change, not how: add `verify` commands for that.")
    summary.append(
        f"Next: `canary replay {shlex.quote(str(path))}`, which uses a live model and costs money."
    )
    return Report(
        "save", "pass", summary, data={"scenarioPath": path.as_posix(), "changedFiles": changed}
    )


def starting_commit(scenario: Scenario) -> str:
    if scenario.recording is None:
        raise CanaryError("USAGE", f"{scenario.path} was not recorded", hint="use `canary run`")
    return git.commit(_repository(), scenario.recording.git_commit)


def _repository() -> Path:
    repository = git.root(Path.cwd())
    if repository is None:
        raise CanaryError("USAGE", "a recording needs a git repository, and this folder is in none")
    return repository
