"""All that a setup adds to Claude Code: its hooks, rules, documents, servers and plugins."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from claude_canary.doctor import (
    commands,
    documents,
    hooks,
    literals,
    names,
    owners,
    passed_over,
    paths,
    permissions,
    servers,
    unloaded,
)
from claude_canary.doctor.findings import Level, Remark, Section, remarks
from claude_canary.doctor.machine import FoundClaude
from claude_canary.doctor.owners import Owner
from claude_canary.guards import unread
from claude_canary.guards.hooks import turned_off_by
from claude_canary.guards.reading import asking, hook_files
from claude_canary.guards.reading.asking import Reading
from claude_canary.host import managed
from claude_canary.host.setup.components import Surface
from claude_canary.host.setup.discovery import Setup
from claude_canary.mcp.wire import mapping

_SOUND = "its programs are there"
# What each of these managed settings takes from the user.
_OVERRULING = {
    "allowManagedHooksOnly": "none of your own hooks runs",
    "disableAllHooks": "no hook runs",
    "allowManagedPermissionRulesOnly": "none of your own permission rules applies",
}


def examine(
    setup: Setup, env: Mapping[str, str], claude: FoundClaude, own_root: Path | None
) -> Section:
    """The hooks of the plugin at `own_root` are left out, as they are tried for real."""
    everyone = owners.of_setup(setup, env)
    sources = hook_files.of_setup(setup)
    doubts = documents.doubts_of(setup)
    found = [*_unread(setup), *_misplaced(setup), *_variables(setup, env), *_managed()]
    reading = Reading()
    executable = None
    has_servers = any(owner.surface.mcp_servers for owner in everyone)
    if claude.path and claude.version and (sources or doubts or has_servers):
        events = set(unread.EVENTS)
        for owner in everyone:
            events.update(hook.event for hook in owner.surface.hooks)
        executable = Path(claude.path).absolute()
        reading = asking.ask(str(executable), claude.version, sources, sorted(events), doubts)
    if reading.problem:
        executable = None
        detail = (
            f"not asked how it reads these files, so Canary's own rules stand in: {reading.problem}"
        )
        found.append(Remark("note", "Claude Code", detail))

    found += hooks.of_files(sources, reading)
    found += permissions.examine(setup, reading)
    found += permissions.of_the_home_folder(setup)
    for owner in everyone:
        if owner.surface.root != own_root:
            found += _commands(owner, reading, setup)
    found += _commands_of_settings(setup, everyone)
    found += documents.examine(doubts, reading)
    for scope in setup.scopes:
        found += passed_over.examine(scope.surface, None, setup.project)
    for _, plugin in setup.plugins:
        found += passed_over.examine(plugin, plugin, setup.project)
    found += names.examine(setup)
    found += paths.examine(setup.project)
    found += unloaded.examine(setup)
    of_servers = servers.examine(setup, everyone, executable)
    found += of_servers.findings
    plugins = [plugin.surface for plugin in setup.plugins]
    data = {"plugins": [_plugin_json(plugin, found) for plugin in plugins], **of_servers.data}
    return Section([*map(_plugin_note, plugins), *found], data)


def _unread(setup: Setup) -> Iterator[Remark]:
    """Each warning starts with its file."""
    for warning in setup.warnings:
        fix = "correct the file; until then Claude Code goes without what it declares"
        if warning.startswith(str(setup.configuration / "plugins")):
            fix = "install it again with /plugin install, or take it out of enabledPlugins"
        yield Remark("fail", "setup", warning, fix)


def _misplaced(setup: Setup) -> Iterator[Remark]:
    for one in unread.of_setup(setup):
        level: Level = "fail" if one.loses_a_guard else "warning"
        yield Remark(level, one.name, one.detail, one.fix, str(one.path))


def _variables(setup: Setup, env: Mapping[str, str]) -> Iterator[Remark]:
    switch = turned_off_by(setup)
    if switch and switch.path is None:
        yield Remark("warning", switch.subject, "it turns off each hook", "unset it")
    for scope in setup.scopes:
        for lack in literals.of_settings(mapping(scope.settings.get("env")), env):
            name = f'setting "env" ({scope.name})'
            yield Remark(lack.level, name, lack.detail, lack.fix, str(scope.settings_path))


def _managed() -> Iterator[Remark]:
    name = "managed settings"
    for policy in managed.read_all():
        yield Remark(
            "note", name, "they outrank yours; their hooks are not examined", file=policy.source
        )
        for key, effect in _OVERRULING.items():
            if policy.settings.get(key) is True:
                yield Remark(
                    "warning",
                    name,
                    f"{key} is set, so {effect}",
                    "ask your administrator",
                    policy.source,
                )


def _commands(owner: Owner, reading: Reading, setup: Setup) -> Iterator[Remark]:
    for hook in owner.surface.hooks:
        yield from hooks.examine(hook, owner, reading, setup)
    for monitor in owner.surface.monitors:
        lacks = commands.of_config(monitor.config, owner.around)
        yield from remarks(f"monitor {monitor.name} ({owner.name})", lacks, monitor.path, _SOUND)


def _commands_of_settings(setup: Setup, everyone: Sequence[Owner]) -> Iterator[Remark]:
    for scope, owner in zip(setup.scopes, everyone):
        line = scope.settings.get("statusLine")
        if isinstance(line, dict) and "canary_script=" not in str(line.get("command")):
            lacks = commands.of_config(line, owner.around)
            yield from remarks(f"status line ({scope.name})", lacks, scope.settings_path, _SOUND)
        if helper := scope.settings.get("apiKeyHelper"):
            lacks = commands.of_config({"command": helper}, owner.around)
            yield from remarks(f"apiKeyHelper ({scope.name})", lacks, scope.settings_path, _SOUND)


def _counts(surface: Surface) -> dict[str, int]:
    return {
        "commands": len(surface.of_kind("command")),
        "agents": len(surface.of_kind("agent")),
        "skills": len(surface.of_kind("skill")),
        "hooks": len(surface.hooks),
        "mcpServers": len(surface.mcp_servers),
        "lspServers": len(surface.lsp_servers),
        "monitors": len(surface.monitors),
        "dependencies": len(surface.dependencies),
    }


def _plugin_note(surface: Surface) -> Remark:
    parts = ", ".join(f"{kind}: {count}" for kind, count in _counts(surface).items() if count)
    return Remark("note", f"plugin {surface.name}", parts or "no components")


def _plugin_json(surface: Surface, found: Sequence[Remark]) -> dict[str, Any]:
    failures = [one for one in found if one.level == "fail"]
    in_its_files = any(one.file and Path(one.file).is_relative_to(surface.root) for one in failures)
    in_its_entry = any(
        f"(plugin {surface.name}{end}" in one.name for one in failures for end in "),"
    )
    return {
        "name": surface.name,
        "path": str(surface.root),
        "ok": not (in_its_files or in_its_entry or surface.warnings),
        "componentTypes": [kind for kind, count in _counts(surface).items() if count],
        "counts": _counts(surface),
        "warnings": surface.warnings,
    }
