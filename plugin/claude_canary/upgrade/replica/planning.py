"""From a setup to a few conversations that hold all its probes."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.host.setup.components import Entry, Surface, tool_prefix
from claude_canary.host.setup.discovery import Scope, Setup
from claude_canary.probes import hook_triggers, stand_ins, triggers
from claude_canary.probes.probe import Conversation, Note, Plan, Probe, Subject
from claude_canary.probes.triggers import FILE_WRITERS
from claude_canary.scenarios.scenario import Claude, Scenario, ToolUse
from claude_canary.upgrade.replica import documents, extensions, faults, hooks, instructions, permissions
from claude_canary.upgrade.replica.draft import Draft
from claude_canary.upgrade.replica.extensions import as_json

PROBE_LIMIT = 20_000
_TIMEOUT_SECONDS = 600

_SETTINGS = {
    "user": "~/.claude/settings.json",
    "project": ".claude/settings.json",
    "local": ".claude/settings.local.json",
}
_INERT_KEYS = (
    *("enableAllProjectMcpServers", "enabledMcpjsonServers", "disabledMcpjsonServers", "disableAllHooks"),
    *("claudeMdExcludes", "skillOverrides", "disableSkillShellExecution"),
)
_READ_KEYS = ("$schema", "hooks", "permissions", "enabledPlugins", "pluginConfigs", "extraKnownMarketplaces")
_ENV = {**stand_ins.SAFE_ENV, **stand_ins.IN_ORDER_ENV}


def plan(setup: Setup, home: Path, repository: Sequence[str]) -> Plan:
    draft = Draft(setup, home, repository)
    for scope in setup.scopes:
        _replicate_scope(draft, scope)
    for plugin in setup.plugins:
        extensions.replicate_plugin(draft, plugin)
        extensions.probe_servers(draft, plugin.surface.mcp_servers, plugin.surface)
    _replicate_servers(draft)
    instructions.replicate(draft)
    for warning in setup.warnings:
        draft.skip(Subject("setting", "a part of the setup", ""), draft.redacted(warning))
    if len(draft.probes) > PROBE_LIMIT:
        raise CanaryError(
            "TOO_LARGE", f"this setup needs more than the limit of {PROBE_LIMIT:,} probes", unmeasured=True
        )
    probes = _feasible(draft)
    conversations = [_conversation(draft, name, own) for name, own in _shared_out(probes).items() if own]
    return Plan(conversations, probes, draft.dead, draft.not_probed)


def _replicate_scope(draft: Draft, scope: Scope) -> None:
    written, path = scope.settings, scope.settings_path
    settings: dict[str, Any] = {key: written[key] for key in _INERT_KEYS if key in written}
    if isinstance(written.get("permissions"), dict):
        settings["permissions"] = permissions.replicate(draft, written["permissions"], path)
    if scope.surface.hooks:
        settings["hooks"] = hooks.replicate(draft, scope.surface.hooks)
    for key in faults.add_shapes(settings, written):
        draft.skip(draft.subject("setting", f"`{key}`", path), faults.REASON)
    if scope.name == "user":
        settings.update(stand_ins.SAFE_SETTINGS, pluginConfigs=extensions.option_values(draft))
    draft.files[_SETTINGS[scope.name]] = as_json(settings)
    for document in scope.surface.documents:
        draft.files[draft.place(document.path)] = documents.replicate(draft, document)
    extensions.probe_servers(draft, scope.surface.mcp_servers)
    if others := [f"`{key}`" for key in written if key not in (*_INERT_KEYS, *_READ_KEYS)]:
        draft.skip(draft.subject("setting", ", ".join(others), path), "such settings are left out of the probes")


def _replicate_servers(draft: Draft) -> None:
    calls = (probe.trigger.call for probe in draft.probes)
    called = {call.tool for call in calls if call and call.tool.startswith("mcp__")}
    prefixes: set[str] = set()

    def replicas(servers: Sequence[Entry], plugin: Surface | None = None) -> dict[str, Any]:
        named = {server.name: tool_prefix(server.full_name(plugin)) for server in servers}
        prefixes.update(named.values())
        return {name: extensions.stand_in(prefix, called) for name, prefix in named.items()}

    user, project, local = (replicas(scope.surface.mcp_servers) for scope in draft.setup.scopes)
    draft.files[".mcp.json"] = as_json({"mcpServers": project})
    for _, plugin in draft.setup.plugins:
        if plugin.mcp_servers:
            servers = {"mcpServers": replicas(plugin.mcp_servers, plugin)}
            draft.files[f"{extensions.plugin_folder(plugin)}/.mcp.json"] = as_json(servers)
    # A rule or a matcher may name a server that no file does, such as a connector.
    unknown = sorted({tool.split("__")[1] for tool in called if not tool.startswith(tuple(prefixes))})
    user.update({name: extensions.stand_in(f"mcp__{name}__", called) for name in unknown})
    state = {"hasTrustDialogAccepted": True, "hasClaudeMdExternalIncludesApproved": True, "mcpServers": local}
    draft.files["~/.claude.json"] = as_json({"mcpServers": user, "projects": {"{{workspace}}": state}})


def _feasible(draft: Draft) -> list[Probe]:
    """Without the probes whose file would have to be a folder too, and with none that overwrites the replica."""
    own = {*draft.files, *stand_ins.SCRIPTS}
    paths = {*own, *(probe.trigger.path for probe in draft.probes)}
    folders = {str(folder) for path in paths for folder in PurePosixPath(path).parents} | {".git", "~/.tmp"}
    kept = []
    for probe in draft.probes:
        path, call = probe.trigger.path, probe.trigger.call
        if path in folders or any(str(folder) in own for folder in PurePosixPath(path).parents):
            continue
        if path in own and call and call.tool in FILE_WRITERS:
            # Blank lines change nothing in the replica's files.
            given = {
                "file_path": triggers.absolute(path),
                "old_string": "\n",
                "new_string": "\n\n",
                "replace_all": True,
            }
            probe = probe._replace(trigger=probe.trigger._replace(call=ToolUse("Edit", given), files={path: ""}))
        kept.append(probe)
    lost = {probe.subject for probe in draft.probes} - {probe.subject for probe in kept}
    draft.not_probed += [Note(subject, "its sample paths collide with others") for subject in sorted(lost)]
    return kept


def _shared_out(probes: Sequence[Probe]) -> dict[str, dict[int, Probe]]:
    """Rules are probed apart from hooks, which would run for each call. So are writes of files that others read."""
    conversations: dict[str, dict[int, Probe]] = {"rules": {}, "session": {}, "edits": {}}
    names = ["rules" if probe.subject.kind in ("rule", "setting") else "session" for probe in probes]
    existing = {(name, path) for name, probe in zip(names, probes) for path in probe.trigger.files}
    for place, (name, probe) in enumerate(zip(names, probes)):
        trigger = probe.trigger
        creates = trigger.call and trigger.call.tool in FILE_WRITERS and trigger.path not in trigger.files
        conversations["edits" if creates and (name, trigger.path) in existing else name][place] = probe
    return conversations


def _conversation(draft: Draft, name: str, own: Mapping[int, Probe]) -> Conversation:
    chosen = hook_triggers.surrounded([probe.trigger for probe in own.values()])
    turns = triggers.turns(chosen)
    needed = {path: text for trigger in chosen for path, text in trigger.files.items()}
    folders = [triggers.absolute(extensions.plugin_folder(plugin.surface)) for plugin in draft.setup.plugins]
    args = [word for folder in folders for word in ("--plugin-dir", folder)]
    args += ["--settings", '{"disableAllHooks": true}'] if name == "rules" else []
    claude = Claude(
        args=("--no-session-persistence", *args, *(word for turn, _ in turns for word in turn.args)),
        permission_mode=None if permissions.own_mode(draft) else "default",
        timeout_seconds=_TIMEOUT_SECONDS,
        permission_prompts="deny" if name == "rules" else "allow",  # hooks come after the prompt too
        env={**_ENV, **{key: value for turn, _ in turns for key, value in turn.env.items()}},
    )
    scenario = Scenario(
        name=f"upgrade-{name}",
        prompts=(),
        files={**needed, **draft.files, **stand_ins.SCRIPTS},
        setup=_linking(draft.links) if name == "rules" else (),
        claude=claude,
        script=(),
    )
    return Conversation(name, scenario, turns, own)


def _linking(links: Mapping[str, str]) -> tuple[str, ...]:
    def word(path: str) -> str:
        return f"~/{shlex.quote(path[2:])}" if path.startswith("~/") else shlex.quote(f"./{path}")

    return (" && ".join(f"ln -s {word(target)} {link}" for link, target in links.items()),) if links else ()
