"""What the server of a contract offers, and what its calls gave, on one connection."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.mcp import snapshots
from claude_canary.mcp.calls import check_calls
from claude_canary.mcp.client import Client, connect
from claude_canary.mcp.contracts import Contract
from claude_canary.mcp.expectations import ExpectedList
from claude_canary.mcp.lint.problems import Problem
from claude_canary.mcp.lists import KINDS, PROMPTS, RESOURCES, TOOLS, Kind
from claude_canary.mcp.lookup import with_secrets
from claude_canary.mcp.oauth.credentials import Credentials, authorized
from claude_canary.mcp.policy import Policy
from claude_canary.mcp.targets import Remote, Target
from claude_canary.mcp.wire import LEGACY_VERSIONS, MODERN_VERSION, Json, mapping
from claude_canary.report import Check

_TIMEOUTS_IN_ALL = 4  # reading the lists may take this many times the limit of one request


class Options(NamedTuple):
    """What the command line lays over a contract."""

    bearer_env: str | None = None
    header_env: Mapping[str, str] = {}
    timeout: float | None = None  # for the whole connection
    protocol: str | None = None
    credentials: Credentials = Credentials()

    def refuse_unused_secrets(self, *contracts: Contract) -> None:
        has_url = any(isinstance(contract.target, Remote) for contract in contracts)
        if (self.bearer_env or self.header_env) and not has_url:
            message = "--bearer-env and --header-env are for one server, which has a URL"
            raise CanaryError("USAGE", message)
        if self.credentials.are_given and not has_url:
            message = "client credentials and --token-command are for one server, which has a URL"
            raise CanaryError("USAGE", message)


class Inventory(NamedTuple):
    name: str
    snapshot: Json
    transport: str
    file: Path | None = None
    policy: Policy = Policy()
    server_version: str | None = None
    signals: Sequence[str] = ()
    warnings: Sequence[str] = ()
    calls: Sequence[Check] = ()
    # As the server wrote them: in its order, and with any secret that it repeats.
    raw_tools: Sequence[Json] = ()
    raw_instructions: str | None = None

    @property
    def compared(self) -> Json:
        """The snapshot without what the contract ignores."""
        return self.policy.applied_to(self.snapshot)

    @property
    def problems(self) -> list[Problem]:
        found = snapshots.problems(self.snapshot)
        return [problem for problem in found if not self.policy.ignores_tool(problem.tool)]

    def to_json(self) -> Json:
        server_info = mapping(self.snapshot.get("serverInfo"))
        return {
            "target": self.name,
            "transport": self.transport,
            "protocolVersion": self.snapshot["protocolVersion"],
            "serverInfo": {**server_info, "version": self.server_version},
            "signals": list(self.signals),
            "warnings": [*self.warnings, *(problem.sentence for problem in self.problems)],
            "problems": [problem.to_json() for problem in self.problems],
        }


def stored_inventory(path: Path) -> Inventory:
    return Inventory(str(path), snapshots.load(path), "snapshot", path)


def target_of(contract: Contract, options: Options) -> Target:
    """Credentials on the command line outrank those of the contract."""
    if options.credentials.are_given:
        contract = _without_authorization(contract)._replace(credentials=options.credentials)
    elif options.bearer_env:
        contract = contract._replace(credentials=Credentials())
    target = with_secrets(contract, options.bearer_env, options.header_env)
    if isinstance(target, Remote):
        return authorized(target, contract.credentials)
    if target.cwd and not target.cwd.is_dir():
        message = f"{contract.file}: the server's cwd, {target.cwd}, is not a folder"
        raise CanaryError("INVALID_FILE", message)
    return target


def _without_authorization(contract: Contract) -> Contract:
    def others(headers: Mapping[str, str]) -> dict[str, str]:
        return {name: text for name, text in headers.items() if name.lower() != "authorization"}

    target = contract.target
    if isinstance(target, Remote):
        target = replace(target, headers=others(target.headers))
    return contract._replace(target=target, bearer_env=None, header_env=others(contract.header_env))


def take_inventory(
    contract: Contract,
    options: Options,
    like: Json | None = None,
    *,
    with_calls: bool = False,
) -> Inventory:
    """Asks in the era of the snapshot `like`, as a server's contract differs between eras."""
    pinned = options.protocol or contract.protocol or mapping(like).get("requestedProtocolVersion")
    calls = contract.calls
    if not with_calls:
        calls = ()
    with connect(
        target_of(contract, options),
        options.timeout or contract.timeout * (_TIMEOUTS_IN_ALL + len(calls)),
        request_timeout=options.timeout or contract.timeout,
        prefer=pinned or era_of(like),
    ) as client:
        unwanted = [kind for kind in KINDS if _is_unwanted(kind, contract)]
        snapshot = snapshots.capture(client, pinned, server=contract.name_in_host, skip=unwanted)
        tools = client.tools()
        checks, doubts = check_calls(client, calls)
    version = snapshots.masked(client.greeting.server_info.get("version"), client.secrets)
    return Inventory(
        contract.name,
        snapshot,
        client.transport,
        contract.file,
        contract.policy,
        server_version=str(version or "") or None,
        signals=client.signals,
        warnings=[*_warnings(contract, client, snapshot, pinned), *doubts],
        calls=checks,
        raw_tools=tools,
        raw_instructions=client.greeting.instructions,
    )


def era_of(snapshot: Json | None) -> str | None:
    if snapshot is None:
        return None
    if snapshot["protocolVersion"] == MODERN_VERSION:
        return MODERN_VERSION
    return LEGACY_VERSIONS[-1]


def _is_unwanted(kind: Kind, contract: Contract) -> bool:
    return contract.policy.ignores_all(kind) and contract.expect.of(kind) == ExpectedList()


def _warnings(
    contract: Contract,
    client: Client,
    snapshot: Json,
    pinned: str | None,
) -> Iterator[str]:
    if contract.unloadable:
        yield contract.unloadable
    for name in contract.written.unexpanded if contract.written else ():
        yield f"Claude Code fills in ${{{name}}} only for a plugin; write ${{{name}:-.}}"
    yield from client.warnings
    for kind, reason in snapshots.unread(snapshot).items():
        yield f"its {kind.noun}s could not be read: {reason}"
    for kind in (TOOLS, PROMPTS, RESOURCES):
        is_declared = mapping(snapshot["capabilities"].get(kind.capability)).get("listChanged")
        if kind.signal in client.signals and not is_declared:
            fault = f"the server signals changes to its {kind.field} without declaring listChanged"
            yield f"{fault}, so clients may not listen"
    if pinned and pinned != snapshot["protocolVersion"]:
        yield f"asked for revision {pinned}, and the server chose {snapshot['protocolVersion']}"
