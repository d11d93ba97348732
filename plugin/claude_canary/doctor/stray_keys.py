"""Hooks, rules and servers that stand where Claude Code does not look for them."""

from __future__ import annotations

from collections.abc import Iterator

from claude_canary.doctor.findings import Remark
from claude_canary.doctor.hooks import EVENTS
from claude_canary.host.setup.component_files import Reader
from claude_canary.host.setup.discovery import Scope, Setup
from claude_canary.system import files
from claude_canary.system.text import is_slip

_RULE_LISTS = ("allow", "deny", "ask")
_FIXES = {
    **dict.fromkeys(EVENTS, 'move it under "hooks"'),
    **dict.fromkeys([*_RULE_LISTS, "defaultMode"], 'move it under "permissions"'),
    "mcpServers": "move the servers to .mcp.json, or use `claude mcp add`",
}
_PLACES_OF_HOOKS = ("hooks.json", "hooks/hooks.json")
_IN_PERMISSIONS = {"allowed": "allow", "denied": "deny", "disallow": "deny", "block": "deny"}


def examine(setup: Setup) -> Iterator[Remark]:
    for scope in setup.scopes:
        for key, fix in _strays(scope):
            detail = "Claude Code does not read this key here"
            yield Remark("warning", f'setting "{key}"', detail, fix, str(scope.settings_path))
    yield from _unread_files(setup)


def _unread_files(setup: Setup) -> Iterator[Remark]:
    """Only warnings, as such a file may be a template, or be given to Claude Code by a flag."""
    used = {hook.path for plugin in setup.plugins for hook in plugin.surface.hooks}
    handlers = [hook.handler for scope in setup.scopes for hook in scope.surface.hooks]
    for folder in dict.fromkeys(scope.settings_path.parent for scope in setup.scopes):
        for path in (folder / name for name in _PLACES_OF_HOOKS):
            content = files.json_object(path)
            hooks = Reader().hooks(content.get("hooks", content), path)
            if path not in used and any(hook.handler not in handlers for hook in hooks):
                fix = f'move its hooks under "hooks" in {folder / "settings.json"}'
                yield Remark(
                    "warning", "hooks", "Claude Code does not read this file", fix, str(path)
                )


def _strays(scope: Scope) -> Iterator[tuple[str, str]]:
    for key in scope.settings:
        if key in _FIXES:
            yield key, _FIXES[key]
        for meant in ("permissions", "hooks"):
            if key != meant and is_slip(key, meant):
                yield key, f'spell it "{meant}"'
    permissions = scope.settings.get("permissions")
    for key in permissions if isinstance(permissions, dict) else ():
        meant = _IN_PERMISSIONS.get(key, key.lower())
        if meant in _RULE_LISTS and meant != key:
            yield f"permissions.{key}", f'spell it "{meant}"'
