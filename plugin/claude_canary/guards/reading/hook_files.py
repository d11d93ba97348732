"""The files of a setup that declare hooks, as they are written, and copies of them that can run nothing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from claude_canary.host.setup.components import Surface
from claude_canary.host.setup.discovery import Setup
from claude_canary.system import files

NEVER = "canary-matches-nothing"
NOWHERE = "http://127.0.0.1:0"  # nothing can listen there

# Those that a session with no prompt brings about.
_OF_AN_IDLE_SESSION = ("SessionStart", "SessionEnd", "Setup", "InstructionsLoaded")
_ACTIVE_KEYS = ("command", "args", "prompt", "headers", "input", "env", "file", "script", "path")


class HookFile(NamedTuple):
    path: Path
    kind: Literal["user", "project", "local", "hooks", "manifest"]  # the last two are a plugin's
    content: Mapping[str, Any]


def of_setup(setup: Setup) -> list[HookFile]:
    found = []
    for scope in setup.scopes:
        if scope.settings:
            found.append(HookFile(scope.settings_path, scope.name, scope.settings))
    for plugin in setup.plugins:
        found += _of_plugin(plugin.surface)
    return found


def inert(file: HookFile, signal: Mapping[str, Any]) -> dict[str, Any] | None:
    """With all its faults, and `signal` as the one hook that runs. None if there is no place for that."""
    events = file.content.get("hooks", {})
    if not (isinstance(events, dict) and isinstance(events.get("SessionStart", []), list)):
        return None
    hooks = {event: _inert_groups(event, groups) for event, groups in events.items()}
    hooks["SessionStart"] = [*hooks.get("SessionStart", []), {"hooks": [signal]}]
    copy: dict[str, Any] = {"hooks": hooks}
    if "permissions" in file.content:
        copy["permissions"] = _inert_permissions(file.content["permissions"])
    return copy


def _of_plugin(plugin: Surface) -> Iterator[HookFile]:
    declared = plugin.manifest.get("hooks")
    if plugin.manifest_path and isinstance(declared, dict):
        yield HookFile(plugin.manifest_path, "manifest", {"hooks": declared})
    paths = [plugin.root / "hooks" / "hooks.json", *(hook.path for hook in plugin.hooks)]
    for path in dict.fromkeys(paths):
        content = files.json_object(path)
        if content and path != plugin.manifest_path:
            yield HookFile(path, "hooks", content)


def _inert_permissions(written: Any) -> Any:
    if isinstance(written, dict) and isinstance(written.get("additionalDirectories"), list):
        faulty = [one for one in written["additionalDirectories"] if not isinstance(one, str)]
        return {**written, "additionalDirectories": faulty}
    return written


def _inert_groups(event: str, groups: Any) -> Any:
    copy = _defused(groups)
    if event in _OF_AN_IDLE_SESSION and isinstance(copy, list):
        for group in copy:
            if isinstance(group, dict) and isinstance(group.get("matcher", ""), str):
                group["matcher"] = NEVER
    return copy


def _defused(value: Any, active: bool = True) -> Any:
    """Of the same shape. No text is left that names something to run or to contact."""
    if isinstance(value, list):
        return [_defused(item, active) for item in value]
    if isinstance(value, dict):
        return {key: _defused_field(key, item) for key, item in value.items()}
    if isinstance(value, str) and value and active:
        return "true"
    return value


def _defused_field(key: str, value: Any) -> Any:
    if key == "url" and isinstance(value, str) and ":" in value:
        return NOWHERE
    if key in ("headers", "input", "env") and isinstance(value, dict):
        return {}
    return _defused(value, active=key in (*_ACTIVE_KEYS, "url", "hooks"))
