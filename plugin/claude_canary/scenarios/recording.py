"""Capturing a real task: its prompt and starting commit before, and the files that it changed after."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.formats.fields import Fields
from claude_canary.host import releases
from claude_canary.report import now
from claude_canary.scenarios.scenario import (
    ChangedFiles,
    Claude,
    Expect,
    Recording,
    Scenario,
    Texts,
)
from claude_canary.system import files, git
from claude_canary.system.redaction import redact, secret_values

_CONFIGURATION = (
    "CLAUDE.md",
    "CLAUDE.local.md",
    ".mcp.json",
    *(f".claude/{name}" for name in ("CLAUDE.md", "settings.json", "settings.local.json")),
    *(f".claude/{name}" for name in ("agents", "commands", "hooks", "rules", "skills")),
)
_OURS = ".canary/"
_APPROVALS = ".claude/settings.local.json"  # Claude Code writes it when the user approves a call


class Task(NamedTuple):
    name: str
    prompt: str
    setup: Texts = ()
    verify: Texts = ()
    executable: str = "claude"
    model: str | None = None


class Pending(NamedTuple):
    """A task that is being recorded."""

    task: Task
    commit: str
    release: str | None
    config_files: Texts
    prompt_redacted: bool


def start(repository: Path, task: Task, force: bool = False) -> Pending:
    path = _pending_path(repository, task.name)
    commit = git.head(repository)
    if commit is None:
        message = "a recording starts at a commit, and there is none yet"
        raise CanaryError("NO_COMMIT", message, hint="commit first")
    if path.exists() and not force:
        hint = "save it, or restart with --force"
        raise CanaryError("FILE_EXISTS", f'"{task.name}" is being recorded', hint=hint)
    if edits := [name for name in git.uncommitted(repository) if not name.startswith(_OURS)]:
        message = (
            f"a recording starts at a commit, and these differ from it: {', '.join(edits[:20])}"
        )
        raise CanaryError("UNCOMMITTED", message, hint="commit or stash them")
    if not task.prompt.strip():
        raise CanaryError("USAGE", "the prompt is empty")
    _check_commands([*task.setup, *task.verify], repository)
    prompt = _portable(task.prompt, repository)
    executable = task.executable
    if Path(executable).is_absolute():
        executable = Path(executable).name
    pending = Pending(
        task=task._replace(prompt=prompt, executable=executable),
        commit=commit,
        release=_release(task.executable),
        config_files=tuple(name for name in _CONFIGURATION if (repository / name).exists()),
        prompt_redacted=prompt != task.prompt,
    )
    _write(pending, path)
    return pending


def finish(repository: Path, name: str, setup: Texts = (), verify: Texts = ()) -> Scenario:
    """The scenario that asks for the same changes. The recording stays until `forget`."""
    path = _pending_path(repository, name)
    pending = _read(path, name)
    task = pending.task
    _check_commands([*setup, *verify], repository)
    changed = _changed(repository, pending.commit)
    required = tuple(map(_literal, changed))
    present = {file for file in changed if os.path.lexists(repository / file)}
    expect = Expect(
        changed_files=ChangedFiles(
            allow=(*required, *_by_products(repository, path)), require=required
        ),
        files_exist=tuple(file for file in changed if file in present),
        files_absent=tuple(file for file in changed if file not in present),
    )
    recording = Recording(
        pending.commit,
        now(),
        pending.release,
        task.executable,
        task.model,
        pending.config_files,
        pending.prompt_redacted,
    )
    return Scenario(
        name=task.name,
        prompts=(task.prompt,),
        setup=tuple(dict.fromkeys(task.setup + setup)),
        claude=Claude(
            task.executable, model=task.model, permission_mode="acceptEdits", max_turns=10
        ),
        verify=tuple(dict.fromkeys(task.verify + verify)),
        expect=expect,
        recording=recording,
    )


def forget(repository: Path, name: str) -> None:
    _pending_path(repository, name).unlink()


def _release(executable: str) -> str | None:
    """Only a note: the task may be done in an editor, with no `claude` on the PATH."""
    with suppress(CanaryError):
        return releases.version_of(executable)
    return None


def _portable(text: str, repository: Path) -> str:
    """A path into the user's repository would lead a replay out of its clone."""
    top = rf"(?<![\w.-]){re.escape(str(repository))}"
    text = re.sub(rf"{top}/(?=[\w.])", "", text)
    text = re.sub(rf"{top}(?![\w-])", ".", text)
    text = re.sub(rf"(?<![\w.-]){re.escape(str(Path.home()))}(?=/)", "~", text)
    return redact(text, secret_values(os.environ))


def _check_commands(commands: Sequence[str], repository: Path) -> None:
    for command in commands:
        if not command.strip():
            raise CanaryError("USAGE", "a setup or verify command is empty")
        if _portable(command, repository) != command:
            message = f"this command holds a secret or a path of your own: {command}"
            raise CanaryError(
                "USAGE", message, hint="use a $VARIABLE, or a path from the top of the repository"
            )


def _changed(repository: Path, commit: str) -> list[str]:
    """Whether the task committed its work or not."""
    if git.run(repository, "rev-list", "-1", commit, "--not", "HEAD"):
        message = f"HEAD has moved away from {commit[:12]}, where the recording started"
        raise CanaryError(
            "HEAD_MOVED", message, hint="go back to that branch, or record again with --force"
        )
    tracked = git.paths(
        repository, "diff", "--name-only", "--no-renames", "--ignore-submodules", commit, "--"
    )
    new = git.paths(repository, "ls-files", "--others", "--exclude-standard")
    new = [name for name in new if name != _APPROVALS]
    changed = sorted({name for name in tracked + new if not name.startswith(_OURS)})
    if not changed:
        raise CanaryError(
            "NOTHING_CHANGED", "no file has changed since `record`", hint="do the task first"
        )
    return changed


def _by_products(repository: Path, since: Path) -> Iterator[str]:
    """What the task wrote that git ignores, such as a cache: a replay may write it too, and need not."""
    began = since.stat().st_mtime_ns
    for entry in git.paths(
        repository, "status", "--porcelain", "--no-renames", "--ignored=matching"
    ):
        name = entry[3:]
        if entry.startswith("!!") and not name.startswith(_OURS):
            places = [repository / name, *(repository / name).rglob("*")]
            if any(place.lstat().st_mtime_ns > began for place in places):
                yield re.sub("/$", "/**", _literal(name))


def _literal(path: str) -> str:
    """A glob that matches just this path."""
    return re.sub(r"[\\*?\[\]{}()!]", r"\\\g<0>", path)


def _pending_path(repository: Path, name: str) -> Path:
    """In claude-code-canary's place and shape, so that a recording which it began can be saved."""
    if not re.fullmatch("[A-Za-z0-9][A-Za-z0-9._-]{0,79}", name):
        hint = 'use up to 80 letters, digits, ".", "_" and "-", starting with a letter or digit'
        raise CanaryError("USAGE", f'"{name}" cannot name a recording', hint=hint)
    git_folder = git.run(repository, "rev-parse", "--absolute-git-dir").rstrip("\n")
    return Path(git_folder, "cc-canary", "recordings", f"{name.lower()}.json")


def _write(pending: Pending, path: Path) -> None:
    task = pending.task
    document = {
        "schemaVersion": 1,
        "name": task.name,
        "prompt": task.prompt,
        "promptRedacted": pending.prompt_redacted,
        "startCommit": pending.commit,
        "setupCommands": task.setup,
        "verifyCommands": task.verify,
        "claude": {"executable": task.executable, "version": pending.release, "model": task.model},
        "configFiles": pending.config_files,
    }
    files.write_json(path, document, 0o600)


def _read(path: Path, name: str) -> Pending:
    if not path.exists():
        others = ", ".join(sorted(other.stem for other in path.parent.glob("*.json")))
        hint = "start with `canary record`"
        if others:
            hint = f"these are: {others}"
        raise CanaryError("NO_RECORDING", f'"{name}" is not being recorded', hint=hint)
    fields = Fields(documents.load(path), skip_nulls=True)
    fields.version("schemaVersion")
    claude = fields.mapping("claude")
    task = Task(
        name=fields.text("name"),
        prompt=fields.text("prompt"),
        setup=fields.strings("setupCommands", ()),
        verify=fields.strings("verifyCommands", ()),
        executable=claude.text("executable", "claude"),
        model=claude.text("model", None),
    )
    return Pending(
        task,
        commit=fields.text("startCommit"),
        release=claude.text("version", None),
        config_files=fields.strings("configFiles", ()),
        prompt_redacted=fields.boolean("promptRedacted", False),
    )
