"""Why a hook that refused a call in the clone may not do so in the user's own session."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.host.decisions import PERMISSION_EVENTS
from claude_canary.host.requests import leaves
from claude_canary.host.sandbox import configuration_folder
from claude_canary.system import files
from claude_canary.trials import hook_scripts
from claude_canary.trials.observation import Observation
from claude_canary.trials.trial import PROJECT_SETTINGS

_QUOTED = re.compile("'[^']*'|\"[^\"]*\"")
_ASKS_FOR_THE_BRANCH = re.compile(r"abbrev-ref|show-current|symbolic-ref")
_LOADS_VARIABLES = re.compile(r"(?:\bsource|(?<!\S)\.) \S*\.env\b")


def doubts(seen: Observation) -> Iterator[str]:
    project = seen.trial.repository
    if project is None or not seen.stream.hooks:
        return
    yield from _on_disk(project, seen)
    if seen.stream.denied and any(hook.event in PERMISSION_EVENTS for hook in seen.stream.hooks):
        yield from _around_a_guard(project, seen)


def _commands(seen: Observation, events: Sequence[str] = ()) -> list[str]:
    """Those of the project's own settings, for these events or all."""
    found: list[str] = []
    for name in PROJECT_SETTINGS:
        hooks = files.json_object(seen.workspace.root / name).get("hooks")
        if isinstance(hooks, dict) and name not in seen.trial.scenario.files:
            found += leaves([hooks.get(event) for event in events or hooks])
    return found


def _scripts(commands: Sequence[str], seen: Observation) -> list[str]:
    """The files of the clone that the commands run."""
    named = (path for command in commands for path in hook_scripts.run_by(command))
    return [path for path in map(os.path.normpath, named) if path in seen.before]


def _on_disk(project: Path, seen: Observation) -> Iterator[str]:
    commands = _commands(seen)
    is_split = any("$CLAUDE_PROJECT_DIR" in _QUOTED.sub("", command) for command in commands)
    if is_split and " " in str(project) and " " not in str(seen.workspace.root):
        yield (
            "a hook cannot start in your own checkout, whose path has a space; "
            'write "$CLAUDE_PROJECT_DIR" in quotes'
        )
    for path in _scripts(commands, seen):
        cloned = seen.before[path].content or b""
        with suppress(OSError):
            own = (project / path).read_bytes()
            if cloned.startswith(b"#!") and own != cloned == own.replace(b"\r\n", b"\n"):
                yield f"your own {path} has CRLF, unlike the clone's, and may not start; convert it"
            is_run_as_it_is = any(path in command.partition(" ")[0] for command in commands)
            lost_its_bit = seen.before[path].mode & ~(project / path).stat().st_mode & 0o100
            if own == cloned and is_run_as_it_is and lost_its_bit:
                yield f"your own {path} is not executable, unlike the clone's; run chmod +x on it"


def _around_a_guard(project: Path, seen: Observation) -> Iterator[str]:
    commands = _commands(seen, PERMISSION_EVENTS)
    if not commands:
        return
    scripts = [seen.before[path].text for path in _scripts(commands, seen)]
    source = "\n".join([*commands, *scripts])
    if _ASKS_FOR_THE_BRANCH.search(source) and _is_detached(seen.workspace.root):
        yield "a guard looks at the branch, and the clone is on none; put git checkout -B main in setup"
    if (
        _LOADS_VARIABLES.search(source)
        and ".env" not in seen.before
        and (project / ".env").exists()
    ):
        yield "a guard loads .env, which the clone lacks; `canary guard-check` tries it with yours"
    if seen.trial.folder and project in seen.trial.folder.parents:
        yield "the guard is of the top folder; a session that starts in this subfolder has none of it"
    own_settings = configuration_folder(os.environ) / "settings.json"
    if files.json_object(own_settings).get("disableAllHooks") is True:
        yield f"no hook runs in your own sessions, as {own_settings} has disableAllHooks"


def _is_detached(root: Path) -> bool:
    with suppress(CanaryError):
        return not files.read_text(root / ".git" / "HEAD").startswith("ref:")
    return False
