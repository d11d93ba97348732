"""The user's settings as the replica has them: the rules, the permission hooks, and nothing else that acts."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from claude_canary.guards import dependencies, hooks
from claude_canary.guards.disk import Disk
from claude_canary.guards.hooks import Guard
from claude_canary.guards.rules import PATH_TOOLS
from claude_canary.guards.secret_files import is_a_switch
from claude_canary.host.decisions import PERMISSION_EVENTS
from claude_canary.host.setup.components import Surface
from claude_canary.host.setup.discovery import Scope, Setup
from claude_canary.probes import rule_triggers
from claude_canary.system.redaction import secret_names

# These could take a command past the stand-in shell, a request past the scripted model, or a
# write out of the replica.
_RESERVED = re.compile(
    r"CLAUDE_(?:CODE_\w+|CONFIG_DIR|ENV_FILE|PROJECT_DIR|PLUGIN_\w+)|CLAUDECODE|ANTHROPIC_\w+|CANARY_\w+"
    r"|SHELL|HOME|USERPROFILE|(?:OLD)?PWD|TMPDIR|(?:BASH_)?ENV|XDG_\w+|GIT_\w+|OTEL_\w+|(?i:\w+_proxy)"
)
# A text under such a key names something that Claude Code would run or load.
_ACTIVE_KEY = re.compile(r"(?i)helper|command|refresh|export|shell|wrapper|agent|model|login|style")
_OBJECT_KEYS = ("permissions", "hooks", "env", "statusLine", "enabledPlugins", "sandbox")
_AT_EACH_CALL = (*PERMISSION_EVENTS, "PostToolUse", "PostToolUseFailure", "PermissionDenied")


def secret_variables(variables: Mapping[str, Any]) -> list[str]:
    return [name for name in secret_names(variables) if not is_a_switch(variables[name])]


def moved_variable(name: str, value: str, disk: Disk, installed: Sequence[Path]) -> str:
    """Other programs on the PATH stay where they are, as they may need what lies around them."""
    if name in ("PATH", "VIRTUAL_ENV"):
        return dependencies.moved(value, installed, disk)
    return disk.moved(value, disk.places.root)


def passed_on(variables: Mapping[str, Any]) -> dict[str, Any]:
    """The variables that a hook gets in the replica. Without its secrets it cannot post to a service."""
    withheld = secret_variables(variables)
    return {
        name: value
        for name, value in variables.items()
        if name not in withheld and not _RESERVED.fullmatch(name)
    }


class Copier:
    """Faults are kept, as Claude Code may ignore a whole file for one."""

    def __init__(
        self,
        setup: Setup,
        guards: Sequence[Guard],
        disk: Disk,
        starter: Path,
        installed: Sequence[Path],
    ) -> None:
        self._setup = setup
        self._guards = guards
        self._disk = disk
        self._starter = starter
        self._installed = installed

    def of_scope(self, scope: Scope) -> dict[str, Any]:
        copy = {key: value for key, value in scope.settings.items() if _is_inert(key, value)}
        for key in _OBJECT_KEYS:
            if not isinstance(scope.settings.get(key, {}), dict):
                copy[key] = type(scope.settings[key])()
        if isinstance(permissions := scope.settings.get("permissions"), dict):
            copy["permissions"] = self._permissions(permissions)
        if isinstance(events := scope.settings.get("hooks"), dict):
            copy["hooks"] = {event: self._groups(event, groups) for event, groups in events.items()}
        if isinstance(variables := scope.settings.get("env"), dict):
            copy["env"] = {
                name: self._variable(name, value) for name, value in passed_on(variables).items()
            }
        return copy

    def of_plugin(self, plugin: Surface) -> dict[str, Any]:
        """The content of its hooks/hooks.json."""
        events: dict[str, list[object]] = {}
        for guard in self._guards:
            if guard.plugin is plugin:
                group = {"matcher": guard.hook.matcher, "hooks": [self._started(guard)]}
                events.setdefault(guard.hook.event, []).append(group)
        return {"hooks": events}

    def rules(self, texts: Sequence[Any]) -> list[Any]:
        """Each as it is, for the commands that name a path of the machine, and as it is in the replica."""
        moved = [self._moved_rule(text) for text in texts if isinstance(text, str)]
        return [*texts, *(text for text in moved if text not in texts)]

    def _variable(self, name: str, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return moved_variable(name, value, self._disk, self._installed)

    def _moved_rule(self, rule: str) -> str:
        tool, pattern = rule_triggers.parse(rule)
        if tool in PATH_TOOLS and pattern.startswith("//"):
            return rule.replace("(//", f"(/{self._disk.top}/", 1)
        if tool == "Bash":
            return self._disk.moved(rule)
        return rule

    def _permissions(self, written: Mapping[str, Any]) -> dict[str, Any]:
        copy = dict(written)
        for kind in ("deny", "ask", "allow"):
            if isinstance(written.get(kind), list):
                copy[kind] = self.rules(written[kind])
        if isinstance(folders := written.get("additionalDirectories"), list):
            copy["additionalDirectories"] = [self._additional(folder) for folder in folders]
        return copy

    def _additional(self, folder: Any) -> Any:
        if not isinstance(folder, str):
            return folder
        place = self._disk.place(self._setup.project / os.path.expanduser(folder))
        place.mkdir(parents=True, exist_ok=True)
        return str(place)

    def _groups(self, event: str, groups: Any) -> Any:
        if not isinstance(groups, list):
            return type(groups)()
        return [self._group(event, group) for group in groups]

    def _group(self, event: str, group: Any) -> Any:
        if not isinstance(group, dict):
            return type(group)()
        copy = {key: group[key] for key in ("matcher",) if key in group}
        handlers = group.get("hooks")
        if not isinstance(handlers, list):
            return copy
        copy["hooks"] = [self._handler(handler) for handler in handlers]
        is_idle = not any(map(self._guard_of, handlers))
        if is_idle and event in _AT_EACH_CALL and isinstance(copy.get("matcher", ""), str):
            copy["matcher"] = "NoSuchTool"  # even a hook that does nothing takes time
        return copy

    def _handler(self, handler: Any) -> Any:
        if not isinstance(handler, dict):
            return type(handler)()
        if guard := self._guard_of(handler):
            return self._started(guard)
        return hooks.inert(handler)

    def _guard_of(self, handler: Any) -> Guard | None:
        return next((guard for guard in self._guards if guard.hook.handler is handler), None)

    def _started(self, guard: Guard) -> dict[str, Any]:
        root = None
        folders = [self._setup.project, self._setup.configuration]
        if guard.plugin:
            root = self._disk.place(guard.plugin.root)

        def moved(text: object) -> str:
            text = self._disk.moved(str(text), *folders)
            if root:
                return text.replace("${CLAUDE_PLUGIN_ROOT}", str(root))
            return text

        written = guard.hook.handler
        args = []
        if isinstance(written.get("args"), list):
            args = [moved(word) for word in written["args"]]
        handler = hooks.started(guard, moved(written["command"]), args, self._starter, root)
        if guard.hook.condition:
            handler["if"] = self._moved_rule(guard.hook.condition)
        return handler


def _is_inert(key: str, value: Any) -> bool:
    if isinstance(value, str):
        return not _ACTIVE_KEY.search(key) and re.fullmatch(r"[\w-]*", value) is not None
    return not isinstance(value, (dict, list))
