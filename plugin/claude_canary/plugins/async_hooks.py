"""Holding a session open until an async hook has ended, as Claude Code kills it on leaving."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from claude_canary.host.setup.components import Hook, Surface
from claude_canary.host.setup.plugin import MANIFEST
from claude_canary.plugins import answers, generator
from claude_canary.plugins.answers import HookAnswer
from claude_canary.report import Check
from claude_canary.reports.checks import check
from claude_canary.scenarios.scenario import Hooks
from claude_canary.system import files
from claude_canary.trials.observation import Observation
from claude_canary.trials.trial import Trial, Workspace
from claude_canary.trials.workspace import locate, write_file

SECONDS = 15

_WAIT = "~/canary-stand-ins/wait"
_WAIT_TEXT = """#!/bin/sh
# Ends once the hook under test has started, and ended as often. It gives up only once.
ended() {{
  for started in "$1".*.started; do [ -e "${{started%.started}}.status" ] || return 1; done
}}
tenths=0
until [ -e "$0.over" ] || ended "$1"; do
  sleep 0.1
  tenths=$((tenths + 1))
  [ $tenths -lt {tenths} ] || : > "$0.over"
done
"""
_WRAPPER = f"{answers.LISTENER}-to-args"
_WRAPPER_TEXT = f"""#!/bin/sh
# Stands before a hook that is started without a shell. A release that knows no "args" gives none.
run() {{ [ $# -gt 0 ] && "$@" 3>&- 4>&-; }}
kept=${{0%-to-args}}.$$
{answers.KEEPING}"""
_SAYS_ASYNC = re.compile(r'\s*\{[^\n]*"async"\s*:\s*true')
# A session goes on without waiting for any hook of these.
_NOT_WAITED_FOR = ("InstructionsLoaded", "CwdChanged", "PermissionRequest")


def is_unannounced(hook: Hook, seen: Observation) -> bool:
    """Whether it became async only by its first line of output."""
    if generator.is_async(hook) or not generator.is_traced(hook):
        return False
    return any(_SAYS_ASYNC.match(one.stdout) for one in answers.reported(seen, hook.event))


def announced(trial: Trial, hook: Hook) -> tuple[Trial, Hook]:
    """Both as if its handler said that it is async."""
    hook = hook._replace(handler={**hook.handler, "async": True})
    trace = generator.expected_trace(hook)
    expect = trial.scenario.expect._replace(
        file_matches=trace.file_matches, file_not_matches=trace.file_not_matches
    )
    return trial._replace(scenario=trial.scenario._replace(expect=expect)), hook


def awaited(trial: Trial, plugin: Surface, hook: Hook, place: str) -> Trial:
    """With an ordinary hook in the run's settings, which waits. `place` is that of the plugin's copy."""

    def prepare(workspace: Workspace) -> None:
        if trial.prepare:
            trial.prepare(workspace)
        write_file(_WAIT, _WAIT_TEXT.format(tenths=SECONDS * 10), workspace)
        # Not in a second plugin, with which 2.1.113 now and then misses InstructionsLoaded.
        settings = files.json_object(locate(generator.SETTINGS, workspace))
        hooks = settings.setdefault("hooks", {})
        event, group = _waiting_for(hook, workspace)
        hooks[event] = [*hooks.get(event, ()), group]
        write_file(generator.SETTINGS, json.dumps(settings), workspace)
        if not generator.is_traced(hook):
            _wrap(plugin, hook, workspace.scratch / place, workspace)

    # Claude Code reports such a hook only if it chances to look, so `checks` judges it.
    expect = trial.scenario.expect._replace(hooks=Hooks())
    return trial._replace(
        scenario=trial.scenario._replace(expect=expect),
        env={**trial.env, "CLAUDE_CODE_SESSIONEND_HOOKS_TIMEOUT_MS": str(SECONDS * 2000)},
        prepare=prepare,
    )


def checks(hook: Hook, seen: Observation, heard: Sequence[HookAnswer]) -> Iterator[Check]:
    expected = "it starts, and does not fail"
    name = f"async hook {hook.event}"
    if failed := [answer for answer in heard if answer.status not in (0, 2)]:
        yield check(name, False, expected, str(failed[0]))
    elif not answers.has_started(seen):
        yield check(name, False, expected, "it never started")
    elif heard:
        yield check(name, True, expected, str(heard[0]))


def _waiting_for(hook: Hook, workspace: Workspace) -> tuple[str, dict[str, Any]]:
    words = [str(locate(path, workspace)) for path in (_WAIT, answers.LISTENER)]
    handler = {"type": "command", "command": shlex.join(words), "timeout": SECONDS * 2}
    if hook.event in _NOT_WAITED_FOR:
        return "Stop", {"hooks": [handler]}
    if hook.condition:
        handler["if"] = hook.condition
    return hook.event, {"matcher": hook.matcher, "hooks": [handler]}


def _wrap(plugin: Surface, hook: Hook, copy: Path, workspace: Workspace) -> None:
    """No shell prefix stands before a hook with "args", so the run's copy of its file is changed."""
    write_file(_WRAPPER, _WRAPPER_TEXT, workspace)
    args = hook.handler["args"]
    if not isinstance(args, list):
        return
    wrapped = {
        **hook.handler,
        "command": str(locate(_WRAPPER, workspace)),
        "args": [hook.handler.get("command"), *args],
    }

    def changed(value: Any, is_due: bool) -> Any:
        if is_due and value == hook.handler:
            return wrapped
        if isinstance(value, dict):
            return {key: changed(one, is_due or key == hook.event) for key, one in value.items()}
        if isinstance(value, list):
            return [changed(one, is_due) for one in value]
        return value

    path = copy / MANIFEST
    if hook.path != plugin.manifest_path:
        path = copy / hook.path.relative_to(plugin.root)
    if content := files.json_object(path):
        files.write_json(path, changed(content, False))
