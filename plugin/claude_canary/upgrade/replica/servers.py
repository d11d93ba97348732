"""MCP servers, in the replica: stand-ins of the same names, with the tools that are used."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from claude_canary.host.setup.components import Entry, Surface, tool_prefix
from claude_canary.probes import recorder, samples, triggers
from claude_canary.probes.kinds.given import Surrounded
from claude_canary.probes.kinds.loading import Started, WaitedFor
from claude_canary.probes.kinds.permission import Decided
from claude_canary.probes.kinds.results import Returns
from claude_canary.probes.probe import Probe
from claude_canary.probes.triggers import START, Trigger
from claude_canary.upgrade.replica import plugins
from claude_canary.upgrade.replica.draft import Draft, as_json
from claude_canary.upgrade.replica.settings import harmless

_ANSWER = "A stand-in answered."


class Servers(NamedTuple):
    """What belongs in ~/.claude.json, and the names of all that are to connect."""

    user: Mapping[str, Any]
    local: Mapping[str, Any]
    names: list[str]


def replicate(draft: Draft) -> Servers:
    """To be called last: a server's tools are known only when every rule and matcher is read."""
    stand_ins = _StandIns(draft)
    user, project, local = (stand_ins.of(one.surface.mcp_servers) for one in draft.setup.scopes[:3])
    if project:
        draft.write(draft.setup.project / ".mcp.json", as_json({"mcpServers": project}))
    for _, plugin in draft.setup.plugins:
        if servers := stand_ins.of(plugin.mcp_servers, plugin):
            draft.files[f"{plugins.folder_of(plugin)}/.mcp.json"] = as_json({"mcpServers": servers})
    user.update(stand_ins.of_unknown())
    return Servers(user, local, stand_ins.names)


class _StandIns:
    def __init__(self, draft: Draft) -> None:
        self.names: list[str] = []
        self._draft = draft
        calls = (probe.trigger.call for probe in draft.probes)
        self._called = {call.tool for call in calls if call and call.tool.startswith("mcp__")}

    def of(self, servers: Iterable[Entry], plugin: Surface | None = None) -> dict[str, Any]:
        return {one.name: self._replicate(one, one.full_name(plugin)) for one in servers}

    def of_unknown(self) -> dict[str, Any]:
        """A rule or a matcher may name a server that no file does, such as a connector."""
        prefixes = tuple(map(tool_prefix, self.names))
        unknown = sorted(
            {tool.split("__")[1] for tool in self._called if not tool.startswith(prefixes)},
        )
        self.names += unknown
        return {name: self._config(name, self._draft.recorder(name)) for name in unknown}

    def _replicate(self, server: Entry, name: str) -> dict[str, Any]:
        draft = self._draft
        subject = draft.subject("mcp", f"MCP server `{name}`", server.path, f'"{server.name}"')
        own = draft.recorder(subject.name)
        tool = tool_prefix(name) + samples.WORD
        trigger = triggers.of_tool(tool)
        assert trigger
        self._called.add(tool)
        self.names.append(name)
        draft.add(Probe(subject, trigger, Started("mcp_servers", name), vital=True))
        draft.add(Probe(subject, trigger, Decided(), "a call of its tool"))
        draft.add(Probe(subject, trigger, Returns(_ANSWER), "a call of its tool"))
        draft.add(Probe(subject, Trigger("", START), WaitedFor(tool), during="slow-start"))

        config = self._config(name, own)
        config.update(
            {key: value for key, value in server.config.items() if isinstance(value, bool)},
        )
        if "url" in server.config:
            draft.skip(subject, "its transport was not probed, as a local stand-in took its place")
            return config
        variables = _variables(draft, server)
        if variables:
            config["env"] = variables
        owners = {**draft.variables, **dict.fromkeys(variables, subject)}
        draft.add(Probe(subject, trigger, Surrounded(own, owners=owners)))
        return config

    def _config(self, name: str, own: recorder.Recorder) -> dict[str, Any]:
        prefix = tool_prefix(name)
        called = sorted(tool for tool in self._called if tool.startswith(prefix))
        tools = [tool.removeprefix(prefix) for tool in called]
        args = [own.name, *(re.sub(r"[^\w.-]", "_", tool) for tool in tools)]
        return {"command": triggers.absolute(recorder.SERVE), "args": args}


def _variables(draft: Draft, server: Entry) -> dict[str, str]:
    written = server.config.get("env")
    if not isinstance(written, dict):
        return {}
    values = {name: harmless(draft, name, value) for name, value in written.items()}
    return {name: value for name, value in values.items() if value is not None}
