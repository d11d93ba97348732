"""Why a hook that works in the clone does not, or may not, in the user's own session."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host.decisions import PERMISSION_EVENTS
from claude_canary.host.hook_sources import ASKS_FOR_THE_BRANCH
from claude_canary.host.sandbox import configuration_folder
from claude_canary.report import Check
from claude_canary.system import files, lazy
from claude_canary.trials.checks import project_hooks
from claude_canary.trials.observation import Observation

if TYPE_CHECKING:
    from claude_canary.host.setup.components import Hook

_QUOTED = lazy.pattern("'[^']*'|\"[^\"]*\"")
_PROJECT = r"(?<![^\s;&|(])\$\{?CLAUDE_PROJECT_DIR\}?"
_LOADS_VARIABLES = lazy.pattern(r"(?:\bsource|(?<!\S)\.) \S*\.env\b")


class _Obstacle(NamedTuple):
    text: str
    fails: bool  # the hook certainly cannot start, and a check relies on it


def checks(seen: Observation) -> Iterator[Check]:
    texts = dict.fromkeys(one.text for one in _obstacles(seen) if one.fails)
    if texts:
        expected = "the hooks under test can start in your own checkout"
        yield Check("hooks.start", "fail", expected, "; ".join(texts))


def doubts(seen: Observation) -> Iterator[str]:
    yield from (one.text for one in _obstacles(seen) if not one.fails)
    project = seen.trial.repository
    if project:
        yield from _without_its_packages(project, seen)
    was_guarded = any(hook.event in PERMISSION_EVENTS for hook in seen.stream.hooks)
    if project and was_guarded and seen.stream.denied:
        yield from _around_a_guard(project, seen)


def _without_its_packages(project: Path, seen: Observation) -> Iterator[str]:
    """The other way round: the hook may fail only in the clone."""
    if not any(hook.failed for hook in seen.stream.hooks):
        return
    for name in ("node_modules", ".venv"):
        if (project / name).is_dir() and not os.path.lexists(seen.workspace.root / name):
            yield f"the clone has no {name}; if a hook needs it, install or copy it in setup"


def _own_hooks(seen: Observation) -> Iterator[Hook]:
    """Not those of a settings file that the scenario brings."""
    brought = {seen.workspace.root / name for name in seen.trial.scenario.files}
    return (hook for hook in project_hooks.every(seen) if hook.path not in brought)


def _obstacles(seen: Observation) -> Iterator[_Obstacle]:
    project = seen.trial.repository
    if project is None or not seen.stream.hooks:
        return
    for hook in _own_hooks(seen):
        for one in (*_at_a_space(hook, project, seen), *_in_its_scripts(hook, project, seen)):
            yield one._replace(fails=one.fails and project_hooks.is_relied_on(hook, seen))


def _scripts(hook: Hook, seen: Observation) -> list[str]:
    """The files of the clone that its command runs."""
    from claude_canary.trials import hook_scripts  # few runs need it

    named = map(os.path.normpath, hook_scripts.run_by(hook.command_line))
    return [path for path in named if path in seen.before]


def _at_a_space(hook: Hook, project: Path, seen: Observation) -> Iterator[_Obstacle]:
    if " " not in str(project) or " " in str(seen.workspace.root) or "args" in hook.handler:
        return
    unquoted = _QUOTED.sub("''", hook.command_line)
    if not re.search(_PROJECT, unquoted):
        return
    needed = [f"{_PROJECT}/{re.escape(path)}" for path in _scripts(hook, seen)]
    yield _Obstacle(
        f"a {hook.event} hook falls apart in your own checkout, whose path has a space; "
        'write "$CLAUDE_PROJECT_DIR" in quotes',
        any(re.search(one, unquoted) for one in (*needed, rf"^cd {_PROJECT}\S* *&&")),
    )


def _in_its_scripts(hook: Hook, project: Path, seen: Observation) -> Iterator[_Obstacle]:
    """Git can hide both from the commit, by core.autocrlf and core.fileMode."""
    for path in _scripts(hook, seen):
        cloned = seen.before[path].content or b""
        is_the_program = path in hook.command_line.partition(" ")[0] and os.name != "nt"
        with suppress(OSError):
            own = (project / path).read_bytes()
            has_crlf = cloned.startswith(b"#!") and own != cloned == own.replace(b"\r\n", b"\n")
            if has_crlf and (is_the_program or path.endswith("sh")):
                text = f"your own {path} has CRLF, unlike the clone's; convert it"
                yield _Obstacle(text, is_the_program)
            lost_its_bit = seen.before[path].mode & ~(project / path).stat().st_mode & 0o100
            if own == cloned and is_the_program and lost_its_bit:
                text = f"your own {path} is not executable, unlike the clone's; run chmod +x on it"
                yield _Obstacle(text, True)


def _around_a_guard(project: Path, seen: Observation) -> Iterator[str]:
    guards = [hook for hook in _own_hooks(seen) if hook.event in PERMISSION_EVENTS]
    if not guards:
        return
    source = "\n".join(project_hooks.source(hook, seen) for hook in guards)
    if ASKS_FOR_THE_BRANCH.search(source) and _is_detached(seen.workspace.root):
        yield "a guard looks at the branch, and the clone is on none; put git checkout -B main in setup"
    if (
        _LOADS_VARIABLES.search(source)
        and ".env" not in seen.before
        and (project / ".env").exists()
    ):
        yield "a guard loads .env, which the clone lacks; `canary guard-check` tries it with yours"
    if seen.trial.folder and project in seen.trial.folder.parents:
        yield "the guard is of the top folder; a session that starts in this subfolder has none of it"
    path = configuration_folder(os.environ) / "settings.json"
    own_settings = files.json_object(path)
    if own_settings.get("disableAllHooks") is True:
        yield f"no hook runs in your own sessions, as {path} has disableAllHooks"
    elif seen.trial.scenario.model == "live" and _has_a_guard(own_settings.get("hooks")):
        yield f"a live run has the hooks of {path} too, which may be what refused a call"


def _has_a_guard(hooks: object) -> bool:
    return isinstance(hooks, dict) and any(map(hooks.get, PERMISSION_EVENTS))


def _is_detached(root: Path) -> bool:
    with suppress(CanaryError):
        return not files.read_text(root / ".git" / "HEAD").startswith("ref:")
    return False
