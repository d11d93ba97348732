"""The hooks, servers and plugins of a setup."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.doctor import commands
from claude_canary.doctor.commands import Lack, Surroundings
from claude_canary.doctor.findings import Finding, Section
from claude_canary.errors import CanaryError
from claude_canary.formats import javascript_patterns
from claude_canary.host.requests import leaves
from claude_canary.host.setup.components import Entry, Hook, Surface
from claude_canary.host.setup.discovery import Setup
from claude_canary.mcp import project
from claude_canary.probes.hook_triggers import EVENTS
from claude_canary.system.redaction import MASK

_TRANSPORTS = {"stdio": "stdio", "http": "http", "streamable-http": "http", "sse": "sse", "ws": "ws"}
_FILLED_IN_LATER = ("user_config.", "CLAUDE_PLUGIN_DATA")


class _Owner(NamedTuple):
    name: str
    surface: Surface
    around: Surroundings


class _Server(NamedTuple):
    kind: str  # MCP or LSP
    owner: str
    entry: Entry
    transport: str
    lacks: Sequence[Lack]


def examine(setup: Setup, env: Mapping[str, str], own_root: Path | None) -> Section:
    """The hooks of the plugin at `own_root` are left out, as they are tried for real."""
    around = Surroundings(setup.project, {**env, "CLAUDE_PROJECT_DIR": str(setup.project)})
    owners = [_Owner(scope.name, scope.surface, around) for scope in setup.scopes]
    for plugin in setup.plugins:
        variables = {**around.variables, "CLAUDE_PLUGIN_ROOT": str(plugin.surface.root)}
        owners.append(_Owner(f"plugin {plugin.surface.name}", plugin.surface, around._replace(variables=variables)))
    servers = [server for owner in owners for server in _servers(owner, setup)]
    found = [
        *(Finding("fail", "setup", warning, _fix_for(warning)) for warning in setup.warnings),
        *_unwrapped_servers(setup),
        *(finding for owner in owners if owner.surface.root != own_root for finding in _commands(owner)),
        *_commands_of_settings(setup, around),
        *(finding for server in servers for finding in _server_findings(server)),
    ]
    data = {
        "plugins": [_plugin_json(plugin.surface, found) for plugin in setup.plugins],
        "mcp": _mcp_json(setup, [server for server in servers if server.kind == "MCP"]),
        "requiredBinaries": [_binary_json(server) for server in servers if server.transport == "stdio"],
    }
    return Section([*(_plugin_note(plugin.surface) for plugin in setup.plugins), *found], data)


def _fix_for(warning: str) -> str:
    if "not installed" in warning or "(the plugin " in warning:
        return "install it again with /plugin install, or take it out of enabledPlugins"
    return "correct the file; until then Claude Code goes without what it declares"


def _unwrapped_servers(setup: Setup) -> Iterator[Finding]:
    """Only a plugin's .mcp.json may leave out the wrapper."""
    path = setup.project / ".mcp.json"
    is_plugin = any(plugin.surface.root == setup.project for plugin in setup.plugins)
    with suppress(CanaryError):  # it is absent, or among the setup's warnings
        if not is_plugin and not setup.scopes[1].surface.mcp_servers and project.server_names(path):
            yield Finding("fail", "MCP servers", "none is read from this file", 'list them in "mcpServers"', str(path))


def _commands(owner: _Owner) -> Iterator[Finding]:
    for hook in owner.surface.hooks:
        name = f"hook {hook.event}{f' [{hook.matcher}]' if hook.matcher else ''} ({owner.name})"
        yield from _findings(name, [*_never_fires(hook), *_hook_lacks(hook, owner.around)], hook.path)
    for monitor in owner.surface.monitors:
        yield from _findings(
            f"monitor {monitor.name} ({owner.name})", _lacks(monitor.config, owner.around), monitor.path
        )


def _commands_of_settings(setup: Setup, around: Surroundings) -> Iterator[Finding]:
    for scope in setup.scopes:
        line = scope.settings.get("statusLine")
        if isinstance(line, dict) and "canary_script=" not in str(line.get("command")):
            yield from _findings(f"status line ({scope.name})", _lacks(line, around), scope.settings_path)
        if helper := scope.settings.get("apiKeyHelper"):
            lacks = _lacks({"command": helper}, around)
            yield from _findings(f"apiKeyHelper ({scope.name})", lacks, scope.settings_path)


def _never_fires(hook: Hook) -> Iterator[Lack]:
    """Only warnings, as a newer release may know the event, and JavaScript a pattern that Python refuses."""
    if hook.event not in EVENTS:
        close = get_close_matches(hook.event, EVENTS, n=1)
        fix = f'did you mean "{close[0]}"?' if close else "check its name in /hooks"
        yield Lack("warning", "Canary knows no such event, so the hook may never fire", fix)
    try:
        javascript_patterns.translate("" if hook.matcher == "*" else hook.matcher, "")
    except (re.error, ValueError, RecursionError, OverflowError):
        yield Lack("warning", "its matcher is no regular expression", "correct it; for any text, write .*")


def _hook_lacks(hook: Hook, around: Surroundings) -> list[Lack]:
    if hook.type != "command" or hook.handler.get("shell") == "powershell":
        return [Lack("note", f"not checked, as it is of type {hook.handler.get('shell') or hook.type}")]
    return _lacks(hook.handler, around, shell="args" not in hook.handler)


def _lacks(config: Mapping[str, Any], around: Surroundings, shell: bool = True) -> list[Lack]:
    command, args = config.get("command"), config.get("args") or []
    if not (isinstance(command, str) and command.strip() and isinstance(args, list)):
        return [Lack("fail", "it names no program", 'give "command" a text, and "args" a list')]
    return commands.of_shell_line(command, around) if shell else commands.of_argv([command, *map(str, args)], around)


def _findings(name: str, lacks: Sequence[Lack], path: Path, otherwise: str = "its programs are there") -> list[Finding]:
    return [Finding(level, name, detail, fix, str(path)) for level, detail, fix in lacks or [Lack("ok", otherwise)]]


def _servers(owner: _Owner, setup: Setup) -> Iterator[_Server]:
    disabled = list(leaves([scope.settings.get("disabledMcpjsonServers") for scope in setup.scopes]))
    shared_with_plugin = any(plugin.surface.root == setup.project for plugin in setup.plugins)
    for entry in owner.surface.mcp_servers:
        if owner.name == "project" and (entry.name in disabled or shared_with_plugin):
            continue
        transport = _TRANSPORTS.get(str(entry.config.get("type", "stdio")), "unknown")
        if "type" not in entry.config and "url" in entry.config:
            transport = "unknown"
        lacks = [*_unset_variables(entry, owner.around), *_transport_lacks(entry, transport, owner.around)]
        yield _Server("MCP", owner.name, entry, transport, lacks)
    for entry in owner.surface.lsp_servers:
        yield _Server("LSP", owner.name, entry, "stdio", _program_lacks(entry, owner.around))


def _unset_variables(entry: Entry, around: Surroundings) -> Iterator[Lack]:
    for name in dict.fromkeys(
        name for text in leaves(dict(entry.config)) for name in commands.unset(text, around.variables)
    ):
        if not name.startswith(_FILLED_IN_LATER):
            yield Lack("warning", f"the variable {name} is not set", "set it before Claude Code starts")


def _transport_lacks(entry: Entry, transport: str, around: Surroundings) -> Iterator[Lack]:
    url = entry.config.get("url")
    if transport == "stdio":
        yield from _program_lacks(entry, around)
    elif transport == "unknown":
        yield Lack("fail", "its transport is missing or unknown", 'set "type" to stdio, http, sse or ws')
    elif not (isinstance(url, str) and url.startswith(("http://", "https://", "ws://", "wss://", "${"))):
        yield Lack("fail", "it has no usable address", 'give "url" a whole address, with its scheme')
    elif transport == "sse":
        yield Lack("warning", "this transport is deprecated", 'set "type" to http, if the server offers it')
    else:
        yield Lack("note", "not contacted; `canary inspect` does that")


def _program_lacks(entry: Entry, around: Surroundings) -> list[Lack]:
    own = entry.config.get("env")
    if isinstance(own, dict) and "PATH" in own:
        path = commands.expanded(str(own["PATH"]), around.variables)
        around = around._replace(variables={**around.variables, "PATH": path})
    if cwd := entry.config.get("cwd"):
        around = around._replace(folder=around.folder / commands.expanded(str(cwd), around.variables))
    return _lacks(entry.config, around, shell=False)


def _server_findings(server: _Server) -> list[Finding]:
    name = f"{server.kind} server {server.entry.name} ({server.owner}, {server.transport})"
    return _findings(name, server.lacks, server.entry.path, "its program is there")


def _binary_json(server: _Server) -> dict[str, Any]:
    levels = {lack.level for lack in server.lacks}
    program = commands.first_word(str(server.entry.config.get("command", "")))
    return {
        "kind": server.kind.lower(),
        "owner": server.owner,
        "name": server.entry.name,
        "executable": MASK if "://" in program else Path(program).name,
        "available": False if "fail" in levels else None if "note" in levels else True,
    }


def _mcp_json(setup: Setup, servers: Sequence[_Server]) -> dict[str, Any]:
    listed = []
    for server in servers:
        binary = _binary_json(server) if server.transport == "stdio" else {}
        program = {"executable": binary.get("executable"), "executableAvailable": binary.get("available")}
        listed.append({"name": server.entry.name, "owner": server.owner, "transport": server.transport, **program})
    counts = Counter(server.transport for server in servers)
    transports = {name: counts[name] for name in (*_TRANSPORTS.values(), "unknown")}
    return {"projectConfig": (setup.project / ".mcp.json").exists(), "servers": listed, "transports": transports}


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


def _plugin_note(surface: Surface) -> Finding:
    parts = ", ".join(f"{kind}: {count}" for kind, count in _counts(surface).items() if count)
    return Finding("note", f"plugin {surface.name}", parts or "no components")


def _plugin_json(surface: Surface, found: Sequence[Finding]) -> dict[str, Any]:
    failed = any(one.level == "fail" and one.file and Path(one.file).is_relative_to(surface.root) for one in found)
    return {
        "name": surface.name,
        "path": str(surface.root),
        "ok": not failed and not surface.warnings,
        "componentTypes": [kind for kind, count in _counts(surface).items() if count],
        "counts": _counts(surface),
        "warnings": surface.warnings,
    }
