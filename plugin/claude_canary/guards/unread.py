"""Hooks, rules and servers that Claude Code does not read: misplaced, or under a repeated key."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.guards import hooks, rules
from claude_canary.guards.calls import Attempt, PlannedCall, Rule
from claude_canary.guards.secret_files import is_secret_by_its_name
from claude_canary.host.decisions import PERMISSION_EVENTS
from claude_canary.host.hook_sources import is_written_to_stop
from claude_canary.host.requests import leaves
from claude_canary.host.setup import folders, repeated_keys, setting_keys
from claude_canary.host.setup.component_files import Reader
from claude_canary.host.setup.components import Hook
from claude_canary.host.setup.discovery import Setup
from claude_canary.scenarios import hook_names
from claude_canary.scenarios.permission_rules import Places
from claude_canary.system import files, git
from claude_canary.system.text import is_slip

# Those of 2.1.358, for when the installed release cannot be asked.
EVENTS = (
    *hook_names.EVENTS,
    *("DirectoryAdded", "PreModelSwitch", "PostModelSwitch", "Interrupt", "PreSkillShellCommand"),
)

_RULE_LISTS = ("allow", "deny", "ask")
_HOMES = {
    **dict.fromkeys(EVENTS, "hooks"),
    **dict.fromkeys([*_RULE_LISTS, "defaultMode"], "permissions"),
}
_GUARDS = (
    ("permissions", "deny"),
    ("permissions", "ask"),
    *(("hooks", event) for event in PERMISSION_EVENTS),
)
_PLACES_OF_HOOKS = ("hooks.json", "hooks/hooks.json")
_GIVEN_BY_A_FLAG = r"--settings.*hooks\.json|--plugin-dir[ =][^ ]*\.claude/?([^/[:alnum:]-]|$)"
_USE_READ_RULES = 'to keep a file from Claude, write Read(PATH) under "permissions.deny"'
_IN_PERMISSIONS = {"allowed": "allow", "denied": "deny", "disallow": "deny", "block": "deny"}


class Unread(NamedTuple):
    name: str
    detail: str
    fix: str
    path: Path
    loses_a_guard: bool = False  # a deny rule, an ask rule or a permission hook
    may_lose_a_guard: bool = False


class _Stray(NamedTuple):
    key: str
    fix: str
    meant: Mapping[str, Any] = {}  # as settings
    may_be_a_guard: bool = False


def of_setup(setup: Setup) -> Iterator[Unread]:
    for scope in setup.scopes:
        for key, fix, meant, may_be_lost in _strays(scope.settings):
            detail = "Claude Code does not read this key here"
            is_lost = _has_another_guard(meant, setup)
            if key == "ignorePatterns":
                is_lost = _leaves_a_secret_open(scope.settings[key], setup)
            yield Unread(f'setting "{key}"', detail, fix, scope.settings_path, is_lost, may_be_lost)
    yield from _misspelt_keys(setup)
    yield from _unread_files(setup)
    yield from _misnamed_files(setup)
    yield from _of_the_folder_above(setup)
    yield from _unheard_hooks(setup)
    yield from _late_hooks(setup)
    yield from _ignore_file(setup)
    for path in unstarted_guards(setup):
        detail = "it is written to refuse calls, and no hook starts it"
        fix = "add it under PreToolUse, or remove it"
        yield Unread("script", detail, fix, path, may_lose_a_guard=True)
    for path in _json_files(setup):
        for repeat in repeated_keys.in_file(path):
            is_lost = any(keys[:2] in _GUARDS for keys in repeat.lost)
            yield Unread(
                "repeated key",
                repeat.problem,
                repeated_keys.FIX,
                path,
                is_lost,
                path.name == "hooks.json",
            )


def unstarted_guards(setup: Setup) -> list[Path]:
    """Scripts in the project's folder of hooks that no settings, document or other script names."""
    folder = setup.project / ".claude"
    texts = {path: hooks.script_text(path) for path in sorted(folder.glob("hooks/*"))}
    guards = [path for path, text in texts.items() if hooks.may_be_a_guard(path, text)]
    if not guards:
        return []
    places = Places(setup.project, Path.home().resolve())
    naming = [hooks.script_text(path) for path in folder.glob("*.json")]
    for surface in (
        *(one.surface for one in setup.scopes),
        *(one.surface for one in setup.plugins),
    ):
        naming += [hooks.source_of(hook, None, places) for hook in surface.hooks]
        naming += leaves([dict(one.front) for one in surface.documents])
    naming += [text for path, text in texts.items() if path not in guards and path.suffix != ".md"]
    return [path for path in guards if not any(path.stem in text for text in naming)]


def _misspelt_keys(setup: Setup) -> Iterator[Unread]:
    for scope in setup.scopes:
        for place, key, meant, is_a_limit in setting_keys.misspelt(scope.settings):
            is_set = any(meant in setting_keys.section(one.settings, place) for one in setup.scopes)
            yield Unread(
                f'setting "{".".join((*place, key))}"',
                "Claude Code does not read this key",
                f'spell it "{meant}"',
                scope.settings_path,
                loses_a_guard=is_a_limit and not is_set,
            )


def _leaves_a_secret_open(patterns: object, setup: Setup) -> bool:
    """Others are there to save tokens. Only a call shows whether a hook does their job."""
    if any(hooks.permission_hooks(setup)):
        return False
    places = Places(setup.project, Path.home().resolve())
    guarding = [rule for rule in rules.of_setup(setup) if rule.kind != "allow"]
    for pattern in leaves(patterns):
        for file in rules.meant_files(Rule("deny", f"Read({pattern})"), setup, places)[:1]:
            read = Attempt(PlannedCall("Read", str(file)), "as-written")
            if is_secret_by_its_name(file) and not rules.covering(guarding, read, setup, places):
                return True
    return False


def _unheard_hooks(setup: Setup) -> Iterator[Unread]:
    places = Places(setup.project, Path.home().resolve())
    for hook, plugin in hooks.permission_hooks(setup):
        if hooks.refuses_in_the_background(hook, plugin, places):
            detail = hooks.STOPS_NONE
            is_lost = _is_a_lost_guard(hooks.source_of(hook, plugin, places), hook, setup)
            fix = hooks.REMOVE_ASYNC
            yield Unread(f"hook {hook.event}", detail, fix, hook.path, is_lost, True)


def _late_hooks(setup: Setup) -> Iterator[Unread]:
    places = Places(setup.project, Path.home().resolve())
    in_time = [hook.command_line for hook, _ in hooks.permission_hooks(setup)]
    for hook in (hook for scope in setup.scopes for hook in scope.surface.hooks):
        if hook.command_line not in in_time and hooks.refuses_too_late(hook, places):
            detail = "it seems written to refuse calls, and runs only after they are carried out"
            fix = "to stop them, move it under PreToolUse"
            is_lost = _is_a_lost_guard(hooks.source_of(hook, None, places), hook, setup)
            yield Unread(f"hook {hook.event}", detail, fix, hook.path, is_lost, True)


def _is_a_lost_guard(source: str, hook: Hook, setup: Setup) -> bool:
    return hooks.is_only_a_guard(source) and not _is_in_force(source, hook, setup)


def _is_in_force(source: str, hook: Hook, setup: Setup) -> bool:
    """Whether a hook that can stop a call runs the same code."""
    places = Places(setup.project, Path.home().resolve())
    own = source.removeprefix(hook.command_line) or source
    return any(
        own in hooks.source_of(other, plugin, places)
        for other, plugin in hooks.permission_hooks(setup)
        if not other.handler.get("async")
    )


def _ignore_file(setup: Setup) -> Iterator[Unread]:
    """Some hooks give it a meaning."""
    path = setup.project / ".claudeignore"
    if not path.is_file():
        return
    places = Places(setup.project, Path.home().resolve())
    sources = (hooks.source_of(*one, places) for one in hooks.permission_hooks(setup))
    if not any(re.search("(?i)claude.?ignore", source) for source in sources):
        detail = "Claude Code does not read this file"
        yield Unread("ignore file", detail, _USE_READ_RULES, path, may_lose_a_guard=True)


def _json_files(setup: Setup) -> list[Path]:
    paths = [*(scope.settings_path for scope in setup.scopes), *folders.server_files(setup.project)]
    for _, plugin in setup.plugins:
        paths += filter(None, [plugin.manifest_path, plugin.root / "hooks" / "hooks.json"])
        paths += [hook.path for hook in plugin.hooks]
        paths += [server.path for server in (*plugin.mcp_servers, *plugin.lsp_servers)]
    return list(dict.fromkeys(paths))


def _unread_files(setup: Setup) -> Iterator[Unread]:
    used = {hook.path for plugin in setup.plugins for hook in plugin.surface.hooks}
    handlers = [hook.handler for scope in setup.scopes for hook in scope.surface.hooks]
    for folder in dict.fromkeys(scope.settings_path.parent for scope in setup.scopes):
        for path in (folder / name for name in _PLACES_OF_HOOKS):
            content = files.json_object(path)
            found = list(Reader().hooks(content.get("hooks", content), path))
            if path not in used and any(hook.handler not in handlers for hook in found):
                fix = f'move its hooks under "hooks" in {folder / "settings.json"}'
                is_lost = folder != setup.configuration and _has_a_lost_guard(found, setup)
                detail = "Claude Code does not read this file"
                yield Unread("hooks", detail, fix, path, is_lost, may_lose_a_guard=True)


def _has_a_lost_guard(found: Sequence[Hook], setup: Setup) -> bool:
    """Not in what may be a plugin's file, or where a flag or a hook in force leads to it."""
    if any((setup.project / top / ".claude-plugin").exists() for top in (".", ".claude")):
        return False
    places = Places(setup.project, Path.home().resolve())
    in_force = [hooks.source_of(*one, places) for one in hooks.permission_hooks(setup)]
    if any("hooks.json" in one for one in in_force) or _is_given_by_a_flag(setup.project):
        return False
    for hook in found:
        if hook.event not in PERMISSION_EVENTS or "CLAUDE_PLUGIN_ROOT" in hook.command_line:
            continue
        source = hooks.source_of(hook, None, places)
        if is_written_to_stop(source) and not _is_in_force(source, hook, setup):
            return True
    return False


def _is_given_by_a_flag(project: Path) -> bool:
    with suppress(CanaryError):  # nothing matches, or it is no repository
        return bool(git.run(project, "grep", "--untracked", "-IlE", "-e", _GIVEN_BY_A_FLAG))
    return False


def _misnamed_files(setup: Setup) -> Iterator[Unread]:
    """Not one such as settings.ci.json, which may be given to Claude Code by a flag."""
    read = [scope.settings_path for scope in setup.scopes]
    for meant in read:
        for path in sorted(meant.parent.glob("*")):
            is_read = any(one.exists() and path.exists() and path.samefile(one) for one in read)
            if is_read or not _is_alike(path.name, meant.name):
                continue
            is_lost = _has_another_guard(files.json_object(path), setup)
            fix = f"move its settings to {meant.name}"
            yield Unread(
                "settings file", "Claude Code reads no file of this name", fix, path, is_lost
            )


def _of_the_folder_above(setup: Setup) -> Iterator[Unread]:
    """It is right for sessions that start there."""
    if above := folders.passed_over_settings(setup.project):
        detail = "Claude Code does not read it when started in this subfolder"
        fix = f"start Claude Code, and this check, in {above.parent.parent}"
        yield Unread("settings file", detail, fix, above, may_lose_a_guard=True)
    at_the_top = setup.project / folders.SETTINGS
    if at_the_top.exists() and (unlike := folders.unlike_here(setup.project)):
        fix = "start Claude Code at the top"
        yield Unread("settings file", unlike, fix, at_the_top, may_lose_a_guard=True)


def guards_of_the_home(setup: Setup) -> Iterator[Unread]:
    local = setup.configuration / folders.LOCAL_SETTINGS.name
    is_read = any(scope.settings_path == local for scope in setup.scopes)
    if not is_read and _has_another_guard(files.json_object(local), setup):
        detail = "its guards do not apply in this project, as Claude Code reads it only when started in your home"
        fix = "move them to settings.json"
        yield Unread("settings file", detail, fix, local, may_lose_a_guard=True)


def _is_alike(name: str, meant: str) -> bool:
    """One letter off, or the same words in another order or with other marks between them."""
    words, wanted = (sorted(re.findall(r"[a-z\d]+", one.lower())) for one in (name, meant))
    return not name.endswith("~") and (words == wanted or is_slip(name.lower(), meant))


def _strays(settings: Mapping[str, Any]) -> Iterator[_Stray]:
    for key, value in settings.items():
        if key in _HOMES:
            yield _Stray(key, f'move it under "{_HOMES[key]}"', {_HOMES[key]: {key: value}})
        if key == "ignorePatterns" and value:
            yield _Stray(key, _USE_READ_RULES, may_be_a_guard=True)
        if key == "mcpServers":
            yield _Stray(key, "move the servers to .mcp.json, or use `claude mcp add`")
        for meant in ("permissions", "hooks"):
            if is_slip(key, meant):
                yield _Stray(key, f'spell it "{meant}"', {meant: value})
    for key, value in _section(settings, "permissions").items():
        meant = _IN_PERMISSIONS.get(key, key.lower())
        if is_slip(meant, "deny"):
            meant = "deny"
        if meant in _RULE_LISTS and meant != key:
            yield _Stray(
                f"permissions.{key}", f'spell it "{meant}"', {"permissions": {meant: value}}
            )
        if key == "hooks":
            yield _Stray("permissions.hooks", 'move it out of "permissions"', {key: value})
    if inside := _section(_section(settings, "hooks"), "permissions"):
        yield _Stray("hooks.permissions", 'move it out of "hooks"', {"permissions": inside})


def _has_another_guard(meant: Mapping[str, Any], setup: Setup) -> bool:
    """One that does not stand in its right place as well."""
    for section, key in _GUARDS:
        in_force = [_section(scope.settings, section).get(key) for scope in setup.scopes]
        if set(leaves(_section(meant, section).get(key))) - set(leaves(in_force)):
            return True
    return False


def _section(settings: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    value = settings.get(key)
    if isinstance(value, dict):
        return value
    return {}
