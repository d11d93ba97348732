"""The servers that settings keep out of a session."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from claude_canary.host.requests import leaves
from claude_canary.host.setup.components import tool_prefix
from claude_canary.host.setup.discovery import Setup
from claude_canary.mcp.contracts import Contract
from claude_canary.mcp.policy import matches
from claude_canary.mcp.targets import Local
from claude_canary.mcp.wire import mapping, sequence


def excluding_key(contract: Contract, setup: Setup) -> str | None:
    if any(_names(one, contract) for one in _listed("deniedMcpServers", setup)):
        return "deniedMcpServers"
    if not any("allowedMcpServers" in scope.settings for scope in setup.scopes):
        return None
    if any(_names(one, contract) for one in _listed("allowedMcpServers", setup)):
        return None
    return "allowedMcpServers"


def denying_rule(contract: Contract, setup: Setup) -> str | None:
    """One that takes all of its tools away."""
    prefix = tool_prefix(contract.name)
    denied = [mapping(scope.settings.get("permissions")).get("deny") for scope in setup.scopes]
    for rule in leaves(denied):
        if rule == prefix.removesuffix("__") or (rule.endswith("*") and matches(rule, prefix)):
            return rule
    return None


def _listed(key: str, setup: Setup) -> list[Mapping[str, Any]]:
    return [mapping(one) for scope in setup.scopes for one in sequence(scope.settings.get(key))]


def _names(item: Mapping[str, Any], contract: Contract) -> bool:
    target = contract.target
    if item.get("serverName") == contract.name:
        return True
    if isinstance(target, Local):
        return item.get("serverCommand") == list(target.argv)
    return "serverUrl" in item and matches(str(item["serverUrl"]), target.url)
