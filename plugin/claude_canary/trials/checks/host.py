"""Checks on the plugins and MCP servers that Claude Code loaded."""

from __future__ import annotations

import os
from collections.abc import Iterator

from claude_canary.host import sandbox
from claude_canary.host.session import server_key
from claude_canary.report import Check
from claude_canary.reports.checks import check, listing
from claude_canary.trials.checks import tools
from claude_canary.trials.observation import Observation
from claude_canary.trials.workspace import filled


def checks(seen: Observation) -> Iterator[Check]:
    yield from _missing_plugins(seen)
    yield from _plugins(seen)
    yield from _servers(seen)


def doubts(seen: Observation) -> Iterator[str]:
    """Claude Code drops a whole list of tools that it cannot read, and stays connected."""
    listed = seen.stream.init.get("mcp_servers", ())
    connected = [one.get("name") for one in listed if one.get("status") == "connected"]
    for server in seen.trial.scenario.expect.mcp_connected:
        key = server_key(server)
        is_offered = any(tool.startswith(f"mcp__{key}__") for tool in tools.tools_of_the_run(seen))
        if server in connected and not (is_offered or seen.conversation.server_tools.get(key)):
            yield f"mcp_connected: {server} gives Claude Code no tool; if it should, run `canary inspect --host`"


def _missing_plugins(seen: Observation) -> Iterator[Check]:
    """Claude Code goes on without them."""
    scenario = seen.trial.scenario
    for path in sandbox.values("--plugin-dir", filled(scenario.claude.args, seen.workspace)):
        is_missing = not os.path.exists(seen.workspace.root / path)
        if is_missing and not scenario.expect.plugins_loaded:
            yield Check(
                "claude.args", "error", f"a plugin at {path}", "the workspace has none there"
            )


def _plugins(seen: Observation) -> Iterator[Check]:
    init = seen.stream.init
    for name in seen.trial.scenario.expect.plugins_loaded:
        plugins = [one for one in init.get("plugins", ()) if one.get("path") != "builtin"]
        loaded = any(name in (one.get("name"), one.get("source")) for one in plugins)
        errors = []
        for error in init.get("plugin_errors", ()):
            if _is_about(name, str(error.get("plugin"))):
                errors.append(error.get("message", ""))
        names = listing(one.get("name", "") for one in plugins)
        actual = "; ".join([f"loaded: {names}", *errors])
        expected = f"{name} is loaded, with no error"
        yield check(f"plugins_loaded: {name}", loaded and not errors, expected, actual)


def _servers(seen: Observation) -> Iterator[Check]:
    for server in seen.trial.scenario.expect.mcp_connected:
        listed = seen.stream.init.get("mcp_servers", ())
        states = {one.get("name"): one.get("status") for one in listed}
        name = f"mcp_connected: {server}"
        expected = f"{server} is connected"
        actual = "servers: " + listing(f"{one} ({state})" for one, state in states.items())
        if states.get(server) == "pending":
            yield Check(name, "error", expected, actual)
        else:
            yield check(name, states.get(server) == "connected", expected, actual)


def _is_about(name: str, plugin: str) -> bool:
    return name in (plugin, plugin.partition("@")[0])
