"""Canary's own hooks, configuration and status line."""

from __future__ import annotations

import json
import os
import shlex
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from claude_canary.context import config, failures, places, settings, wiring
from claude_canary.doctor.findings import Remark, Section
from claude_canary.doctor.syntax import hook_shell
from claude_canary.guards.hooks import turned_off_by
from claude_canary.host.setup import OWN_PLUGIN
from claude_canary.host.setup.components import Surface
from claude_canary.host.setup.discovery import Setup
from claude_canary.system import processes

_HOOKS = "Canary's hooks"
_LINE = "Canary's status line"
_RECENT_SECONDS = 24 * 3600
_RUNNING_FROM = Path(__file__).resolve().parents[3]


def own_plugin(setup: Setup) -> Surface | None:
    """Its name is not enough: this plugin's hook is run."""
    ours = (
        one.surface
        for one in setup.plugins
        if one.id == OWN_PLUGIN or one.surface.root == _RUNNING_FROM
    )
    return next(ours, None)


def examine(setup: Setup, env: Mapping[str, str]) -> Section:
    plugin = own_plugin(setup)
    chosen = config.load(str(setup.project))
    found = [
        Remark("fail", "Canary's settings", problem, "correct the file")
        for problem in chosen.problems
    ]
    off = [*_hooks_turned_off(setup, plugin is not None), *_canary_turned_off(chosen, env)]
    if plugin is None:
        detail = "the plugin is not enabled here, so conversations are not watched unless it is given by --plugin-dir"
        found.append(Remark("warning", _HOOKS, detail, "/plugin install canary@canary"))
    elif not off:
        found += [_tried(plugin, env), *_state_folder()]
    return Section([*found, *off, *_logged_failures(), *_status_line(setup, plugin is not None)])


def _hooks_turned_off(setup: Setup, needed: bool) -> Iterator[Remark]:
    if switch := turned_off_by(setup):
        detail = f"{switch.key} turns off every hook and the status line"
        remark = Remark("warning", "hooks", detail, "remove that setting", str(switch.path))
        if needed:
            remark = remark._replace(level="fail")
        yield remark


def _canary_turned_off(chosen: config.Config, env: Mapping[str, str]) -> Iterator[Remark]:
    if env.get("CANARY_DISABLE") == "1":
        yield Remark("warning", _HOOKS, "CANARY_DISABLE turns them off", "unset it")
    if not chosen.enabled:
        yield Remark(
            "warning",
            _HOOKS,
            'its settings say "enabled": false',
            "remove that from Canary's config.json",
        )


def _tried(plugin: Surface, env: Mapping[str, str]) -> Remark:
    """Start a made-up session in a throwaway folder. The hooks exit with 0 whatever happens, so read their answer."""
    shell = hook_shell()
    if shell is None:
        return Remark(
            "fail", _HOOKS, "there is no sh to run them", "on Windows, install Git for Windows"
        )
    command = next(
        (hook.handler.get("command") for hook in plugin.hooks if hook.event == "SessionStart"), ""
    )
    with (
        tempfile.TemporaryDirectory(prefix="canary-") as folder,
        tempfile.TemporaryFile(buffering=0) as given,
    ):
        event = {
            "hook_event_name": "SessionStart",
            "source": "startup",
            "session_id": "doctor",
            "cwd": folder,
        }
        given.write(
            json.dumps({**event, "transcript_path": os.path.join(folder, "none.jsonl")}).encode()
        )
        given.seek(0)
        variables = {
            "PATH": env.get("PATH", os.defpath),
            "HOME": env.get("HOME", folder),
            "CLAUDE_CODE_ENTRYPOINT": "sdk-cli",
        }
        variables.update(
            CANARY_HOME=folder, CLAUDE_CONFIG_DIR=folder, CLAUDE_PLUGIN_ROOT=str(plugin.root)
        )
        done = processes.run(
            [shell, "-c", str(command)], timeout=30, env=variables, cwd=Path(folder), stdin=given
        )
    if "additionalContext" in done.stdout:
        return Remark("ok", _HOOKS, "a made-up session start was answered")
    if "Python" in done.stdout:
        return Remark(
            "fail",
            _HOOKS,
            "they find no Python 3.9 or newer",
            "put one on Claude Code's PATH, as python3",
        )
    return Remark(
        "fail",
        _HOOKS,
        "a made-up session start got no answer",
        "install the plugin again",
        str(plugin.root),
    )


def _state_folder() -> Iterator[Remark]:
    home = Path(places.home()).absolute()
    nearest = next(folder for folder in (home, *home.parents) if os.path.exists(folder))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        yield Remark(
            "fail",
            _HOOKS,
            f"they cannot write to {home}",
            "make it a writable folder, or set CANARY_HOME",
        )
    elif not (home / "python").exists():
        yield Remark(
            "warning", _HOOKS, "they have not run in any session yet", "start Claude Code again"
        )


def _logged_failures() -> Iterator[Remark]:
    if lines := failures.read():
        recent = time.time() - os.path.getmtime(failures.path()) < _RECENT_SECONDS
        detail = f"logged failures: {len(lines)}; the last is: {lines[-1][:300]}"
        fix = "mend the cause or report it, then delete the log"
        yield Remark("fail" if recent else "warning", _HOOKS, detail, fix, failures.path())


def _status_line(setup: Setup, expected: bool) -> Iterator[Remark]:
    try:
        wired = wiring.is_wired()
    except settings.Untouchable:
        return  # it is among the setup's warnings
    if not wired:
        if expected:
            yield Remark(
                "warning", _LINE, "it is not wired, so context health is not shown", "/canary:wire"
            )
        return
    words = shlex.split(setup.scopes[0].settings["statusLine"]["command"])
    script = "".join(words[1:2]).removeprefix("canary_script=").removesuffix(";")
    if not _leads_to_code(script):
        detail = "it is wired to a script or a copy of Canary that is gone"
        yield Remark(
            "fail",
            _LINE,
            detail,
            "/canary:wire, or `canary context unwire`",
            wiring.settings_path(),
        )
    elif hidden := wiring.hidden_by(str(setup.project)):
        yield Remark(
            "warning", _LINE, hidden.strip(), "remove that one, or have it run `canary statusline`"
        )
    else:
        yield Remark("ok", _LINE, "it is wired")


def _leads_to_code(script: str) -> bool:
    try:
        words = shlex.split(Path(script).read_text(encoding="utf-8"), comments=True)
    except (OSError, ValueError):
        return False
    return any(
        os.path.isdir(os.path.join(word, "claude_canary")) for word in words if os.path.isabs(word)
    )
