"""The MCP and LSP servers of a setup. None is started or contacted."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from claude_canary.doctor import commands, literals
from claude_canary.doctor.commands import Surroundings
from claude_canary.doctor.findings import Lack, Remark, Section, remarks
from claude_canary.doctor.owners import Owner
from claude_canary.errors import CanaryError
from claude_canary.host.requests import leaves
from claude_canary.host.setup.components import Entry
from claude_canary.host.setup.discovery import Setup
from claude_canary.mcp import project
from claude_canary.mcp.hosts import entries
from claude_canary.system.redaction import MASK

_TRANSPORTS = {
    "stdio": "stdio",
    "http": "http",
    "streamable-http": "http",
    "sse": "sse",
    "ws": "ws",
}
_FILLED_IN_LATER = ("user_config.", "CLAUDE_PLUGIN_DATA")
_INSPECT = "`canary inspect --host` shows whether it works, and what Claude Code makes of it"


class _Server(NamedTuple):
    kind: Literal["MCP", "LSP"]
    owner: str
    entry: Entry
    transport: str
    lacks: Sequence[Lack]
    slips: Sequence[Lack] = ()  # these say nothing of whether its program is there

    @property
    def program(self) -> str | None:
        if self.transport != "stdio":
            return None
        program = commands.first_word(str(self.entry.config.get("command", "")))
        if "://" in program:
            return MASK
        return Path(program).name

    @property
    def has_program(self) -> bool | None:
        levels = {lack.level for lack in self.lacks}
        if self.transport == "stdio" and "fail" in levels:
            return False
        if self.transport != "stdio" or "note" in levels:
            return None
        return True


def examine(setup: Setup, owners: Sequence[Owner], executable: Path | None) -> Section:
    """`executable`: the Claude Code to ask which entries it loads."""
    servers: list[_Server] = []
    for owner in owners:
        servers += _servers(owner, setup)
    if executable:
        servers = _with_refusals(servers, executable)
    found = list(_unwrapped(setup))
    for server in servers:
        name = f"{server.kind} server {server.entry.name} ({server.owner}, {server.transport})"
        sound = "its program is there"
        if server.kind == "MCP":
            sound += f"; {_INSPECT}"
        found += remarks(name, [*server.lacks, *server.slips], server.entry.path, sound)
    data = {
        "mcp": _mcp_json(setup, [server for server in servers if server.kind == "MCP"]),
        "requiredBinaries": [
            _binary_json(server) for server in servers if server.transport == "stdio"
        ],
    }
    return Section(found, data)


def _with_refusals(servers: Sequence[_Server], executable: Path) -> list[_Server]:
    """Some names are reserved, but not for a plugin's server."""
    asked: dict[str, int] = {}
    for number, server in enumerate(servers):
        name = server.entry.name
        if name in asked or server.owner.startswith("plugin "):
            name = f"canary-{number}"
        if server.kind == "MCP" and server.transport != "unknown":
            asked[name] = number
    judged = list(servers)
    if asked:
        configs = {name: servers[number].entry.config for name, number in asked.items()}
        for name, reason in entries.refused(executable, configs).items():
            server = servers[asked[name]]
            lack = Lack("fail", f"Claude Code skips the entry: {reason}", "correct it")
            judged[asked[name]] = server._replace(slips=[*server.slips, lack])
    return judged


def _project_is_plugin(setup: Setup) -> bool:
    return any(setup.project.is_relative_to(plugin.surface.root) for plugin in setup.plugins)


def _unwrapped(setup: Setup) -> Iterator[Remark]:
    """Only a plugin's .mcp.json may leave out the wrapper."""
    path = setup.project / ".mcp.json"
    if _project_is_plugin(setup) or setup.scopes[1].surface.mcp_servers:
        return
    with suppress(CanaryError):  # it is absent, or among the setup's warnings
        if project.server_names(path):
            yield Remark(
                "fail",
                "MCP servers",
                "none is read from this file",
                'list them in "mcpServers"',
                str(path),
            )


def _servers(owner: Owner, setup: Setup) -> Iterator[_Server]:
    disabled = list(
        leaves([scope.settings.get("disabledMcpjsonServers") for scope in setup.scopes])
    )
    for entry in owner.surface.mcp_servers:
        if owner.name == "project" and (entry.name in disabled or _project_is_plugin(setup)):
            continue
        transport = _TRANSPORTS.get(str(entry.config.get("type", "stdio")), "unknown")
        if "type" not in entry.config and "url" in entry.config:
            transport = "unknown"
        lacks = [
            *_unset_variables(entry, owner.around),
            *_transport_lacks(entry, transport, owner.around),
        ]
        slips = list(literals.of_server(entry.config, owner.around.variables))
        is_set = project.PROJECT_DIR in (*os.environ, *setup.setting("env"))
        if not (is_set or "CLAUDE_PLUGIN_ROOT" in owner.around.variables):
            slips += literals.of_project_folder(entry.config)
        yield _Server("MCP", owner.name, entry, transport, lacks, slips)
    for entry in owner.surface.lsp_servers:
        yield _Server("LSP", owner.name, entry, "stdio", _program_lacks(entry, owner.around))


def _unset_variables(entry: Entry, around: Surroundings) -> Iterator[Lack]:
    for text in leaves(dict(entry.config)):
        for name in commands.unset(text, around.variables):
            if not name.startswith(_FILLED_IN_LATER):
                yield Lack(
                    "warning", f"the variable {name} is not set", "set it before Claude Code starts"
                )


def _transport_lacks(entry: Entry, transport: str, around: Surroundings) -> Iterator[Lack]:
    url = entry.config.get("url")
    if transport == "stdio":
        yield from _program_lacks(entry, around)
    elif transport == "unknown":
        yield Lack(
            "fail", "its transport is missing or unknown", 'set "type" to stdio, http, sse or ws'
        )
    elif not (
        isinstance(url, str) and url.startswith(("http://", "https://", "ws://", "wss://", "${"))
    ):
        yield Lack(
            "fail", "it has no usable address", 'give "url" a whole address, with its scheme'
        )
    elif transport == "sse":
        yield Lack(
            "warning", "this transport is deprecated", 'set "type" to http, if the server offers it'
        )
    else:
        yield Lack("note", f"not contacted; {_INSPECT}")


def _program_lacks(entry: Entry, around: Surroundings) -> list[Lack]:
    own = entry.config.get("env")
    if isinstance(own, dict) and "PATH" in own:
        path = commands.expanded(str(own["PATH"]), around.variables)
        around = around._replace(variables={**around.variables, "PATH": path})
    return commands.of_config(entry.config, around, by_shell=False)


def _binary_json(server: _Server) -> dict[str, Any]:
    return {
        "kind": server.kind.lower(),
        "owner": server.owner,
        "name": server.entry.name,
        "executable": server.program,
        "available": server.has_program,
    }


def _mcp_json(setup: Setup, servers: Sequence[_Server]) -> dict[str, Any]:
    listed = [
        {
            "name": server.entry.name,
            "owner": server.owner,
            "transport": server.transport,
            "executable": server.program,
            "executableAvailable": server.has_program,
        }
        for server in servers
    ]
    counts = Counter(server.transport for server in servers)
    transports = {name: counts[name] for name in (*_TRANSPORTS.values(), "unknown")}
    return {
        "projectConfig": (setup.project / ".mcp.json").exists(),
        "servers": listed,
        "transports": transports,
    }
