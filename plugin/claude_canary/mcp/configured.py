"""Every server that Claude Code has here: the user's, the project's, and those of plugins."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats.fields import Fields
from claude_canary.formats.tree import Node
from claude_canary.host.setup import folders, repeated_keys
from claude_canary.host.setup.component_files import Reader
from claude_canary.host.setup.components import Entry, tool_prefix
from claude_canary.host.setup.discovery import Setup, current_setup
from claude_canary.host.setup.plugin import MANIFEST
from claude_canary.mcp.contracts import Contract
from claude_canary.mcp.exclusion import denying_rule, excluding_key
from claude_canary.mcp.project import PROJECT_DIR, read_entry
from claude_canary.mcp.targets import Local, Target
from claude_canary.mcp.wire import mapping, sequence
from claude_canary.reports.checks import listing

_WRAPPER = re.compile(r"(?i)(?:mcp[_-]?)?servers?|mcp")


class Unusable(NamedTuple):
    """An entry that Canary cannot start or reach."""

    contract: Contract
    error: CanaryError


class Configured(NamedTuple):
    contracts: Sequence[Contract]
    unusable: Sequence[Unusable]
    disabled: Sequence[str]
    warnings: Sequence[str]


class _Listed(NamedTuple):
    name: str
    entry: Entry
    variables: Mapping[str, str]  # those that Claude Code sets for it
    is_disabled: bool


def configured_servers() -> Configured:
    setup = current_setup()
    in_force: dict[str, _Listed] = {}
    for listed in _listed(setup):
        if not (listed.is_disabled and listed.name in in_force):
            in_force[listed.name] = listed
    contracts = []
    unusable = []
    disabled = []
    for listed in in_force.values():
        if listed.is_disabled:
            disabled.append(listed.name)
            continue
        try:
            contracts.append(_contract(listed, setup))
        except CanaryError as error:
            unusable.append(Unusable(Contract(listed.name, Local(()), listed.entry.path), error))
    warnings = [*setup.warnings, *_misplaced(setup), *_clashes(contracts)]
    for contract in contracts:
        warnings += _excluded(contract, setup)
    for shared in folders.server_files(setup.project):
        if reason := _why_servers_are_lost(shared):
            lost = CanaryError("INVALID_FILE", reason)
            name = os.path.relpath(shared, setup.project)
            unusable.append(Unusable(Contract(name, Local(()), shared), lost))
            warnings = [warning for warning in warnings if warning != reason]
    if above := folders.passed_over_settings(setup.project):
        warnings.append(f"{above} does not apply in this subfolder, and servers start here")
    if unlike := folders.unlike_here(setup.project):
        warnings.append(unlike)
    return Configured(contracts, unusable, disabled, warnings)


def kept_out(contract: Contract) -> Iterator[str]:
    """A host is handed the server alone, without the settings that may turn it off."""
    with suppress(CanaryError):
        if contract.name in configured_servers().disabled:
            yield "your settings disable this server, so your own sessions get none of its tools"
        yield from _excluded(contract, current_setup())


def _excluded(contract: Contract, setup: Setup) -> Iterator[str]:
    if key := excluding_key(contract, setup):
        yield f"{key} keeps {contract.name} out, so your own sessions get none of its tools"
    elif rule := denying_rule(contract, setup):
        yield f"the deny rule {rule} covers {contract.name}, so your own sessions get none of its tools"


def _why_servers_are_lost(path: Path) -> str | None:
    """Claude Code goes on without them, so that all the others could pass."""
    reader = Reader()
    content = reader.optional_object(path)
    read = reader.mapping(content.get("mcpServers"), path, "the list of servers")
    if reader.warnings:
        return reader.warnings[0]
    for repeat in repeated_keys.in_file(path):
        if repeat.keys[0] == "mcpServers" and len(repeat.keys) <= 2:
            return f"{repeat.problem}; {repeated_keys.FIX}"
    if (path.parent / MANIFEST.parent).exists():  # a plugin's file may leave the wrapper out
        return None
    if lost := [name for name in _server_names(content) if name not in read]:
        return f'Claude Code reads no server outside "mcpServers": {listing(lost)}'
    return None


def _server_names(content: Mapping[str, Any]) -> Iterator[str]:
    """At the top, or under a key such as "servers"."""
    wrapped = [value for key, value in content.items() if _WRAPPER.fullmatch(key)]
    for listed in (content, *wrapped):
        for name, entry in mapping(listed).items():
            if mapping(entry).keys() & {"command", "url"}:
                yield name


def _misplaced(setup: Setup) -> Iterator[str]:
    for scope in setup.scopes:
        if scope.settings.get("mcpServers"):
            yield f"{scope.settings_path}: Claude Code reads no server from this file; use .mcp.json"


def _clashes(contracts: Sequence[Contract]) -> Iterator[str]:
    first_with: dict[str, str] = {}
    for contract in contracts:
        prefix = tool_prefix(contract.name)
        first = first_with.setdefault(prefix, contract.name)
        if first != contract.name:
            yield f"the tools of {first} and {contract.name} all start with {prefix}, and may clash"


def _listed(setup: Setup) -> Iterator[_Listed]:
    """A later one outranks an earlier one of its name."""
    turned_off = sequence(setup.project_state.get("disabledMcpServers"))
    refused = list(sequence(setup.project_state.get("disabledMcpjsonServers")))
    for scope in setup.scopes:
        refused += sequence(scope.settings.get("disabledMcpjsonServers"))
    for scope in setup.scopes:
        for entry in scope.surface.mcp_servers:
            is_refused = scope.name == "project" and entry.name in refused
            yield _Listed(entry.name, entry, {}, is_refused or entry.name in turned_off)
    for plugin in setup.plugins:
        data = setup.configuration / "plugins" / "data" / re.sub(r"[^\w-]", "-", plugin.id)
        variables = {
            PROJECT_DIR: str(setup.project),
            "CLAUDE_PLUGIN_ROOT": str(plugin.surface.root),
            "CLAUDE_PLUGIN_DATA": str(data),
        }
        for entry in plugin.surface.mcp_servers:
            name = entry.full_name(plugin.surface)
            yield _Listed(name, entry, variables, name in turned_off)


def contract_of(name: str, entry: Entry, folder: Path, values: Mapping[str, str]) -> Contract:
    """A program starts in `folder`. `values` are those of the variables."""
    fields = Fields(_node(dict(entry.config), str(entry.path)), name, skip_nulls=True)
    meant = {PROJECT_DIR: str(folder)}
    return read_entry(name, fields, folder, values, meant)._replace(file=entry.path)


def _contract(listed: _Listed, setup: Setup) -> Contract:
    variables = {**_of_settings(listed, setup), **listed.variables}
    values = {**os.environ, **variables}
    contract = contract_of(listed.name, listed.entry, setup.project, values)
    variables.pop(PROJECT_DIR, None)  # whether a server gets it depends on the release
    written = contract.written
    if written:
        written = written._replace(target=_with_variables(written.target, variables))
    return contract._replace(target=_with_variables(contract.target, variables), written=written)


def _with_variables(target: Target, variables: Mapping[str, str]) -> Target:
    if isinstance(target, Local):
        return replace(target, env={**variables, **target.env})
    return target


def _of_settings(listed: _Listed, setup: Setup) -> dict[str, str]:
    """A project that is not trusted has no say in how the user's own servers start."""
    is_the_projects = listed.entry in setup.scopes[1].surface.mcp_servers
    if not (is_the_projects or setup.project_state.get("hasTrustDialogAccepted")):
        setup = setup._replace(scopes=setup.scopes[:1])
    return {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in setup.setting("env").items()
        if "=" not in name and "\0" not in f"{name}{value}"
    }


def _node(value: Any, source: str) -> Node:
    if isinstance(value, dict):
        return Node({key: _node(item, source) for key, item in value.items()}, source)
    if isinstance(value, list):
        return Node([_node(item, source) for item in value], source)
    return Node(value, source)
