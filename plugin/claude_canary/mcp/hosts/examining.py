"""Reading servers, and asking releases of Claude Code about them meanwhile."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from claude_canary.errors import CanaryError
from claude_canary.host import releases
from claude_canary.mcp import sizes
from claude_canary.mcp.client import fit_to_show
from claude_canary.mcp.contracts import OWN_HOST, Contract, Written
from claude_canary.mcp.hosts import entries
from claude_canary.mcp.hosts.asking import Host, Received, ask
from claude_canary.mcp.hosts.differences import Difference, differences
from claude_canary.mcp.hosts.views import View
from claude_canary.mcp.inventory import Inventory, Options, target_of
from claude_canary.mcp.lint.text import name_for_model
from claude_canary.mcp.oauth import refusals
from claude_canary.mcp.oauth.credentials import with_token_in_headers
from claude_canary.mcp.targets import Remote, Target, secrets_of
from claude_canary.mcp.visits import Visit
from claude_canary.trials.pool import run_all
from claude_canary.trials.runner import Runner

_MOST_AT_ONCE = 5
_PAUSE_ON_SECOND_LOOK = 1
_LONGEST_MESSAGE = 600
_READ_KEYS = {"type", "command", "args", "env", "url", "headers"}

Take = Callable[[Contract], Inventory]


class _Server:
    """One server, while it is examined."""

    def __init__(self, contract: Contract, options: Options, take: Take) -> None:
        self.contract = contract
        self.target: Target = target_of(contract, options)
        self.inventory: Inventory | None = None
        self.failure: CanaryError | None = None
        self._take = take

    def read(self) -> None:
        try:
            self.inventory = self._take(self.contract)
            self.failure = None
        except CanaryError as error:
            if not error.unmeasured:
                raise
            self.failure = error

    def target_for_host(self) -> Target:
        """Claude Code tries only the transport that it is told, so it is told what was found."""
        written = self.contract.written
        if not isinstance(self.target, Remote):
            return written.target if written else self.target
        target = with_token_in_headers(self.target, self.contract.timeout)
        if self.inventory and not written:
            return replace(target, sse=self.inventory.transport == "sse")
        return target


def find_hosts(runner: Runner, names: Sequence[str]) -> list[Host]:
    hosts = []
    for name in names:
        if name != OWN_HOST:
            hosts.append(Host(runner.version(name), runner.install(name)))
            continue
        try:
            executable = runner.claude()
        except CanaryError as error:
            error.hint = "install Claude Code, or name a release, as in --host latest"
            raise
        hosts.append(Host(releases.version_of(executable) or OWN_HOST, executable))
    return list({host.release: host for host in hosts}.values())


def examine(
    runner: Runner,
    host_names: Sequence[str],
    contracts: Sequence[Contract],
    options: Options,
    take: Take,
) -> list[Visit]:
    """The first host runs while the servers are read, so that a slow start is waited for once."""
    hosts = find_hosts(runner, host_names)
    servers = [_Server(contract, options, take) for contract in contracts]
    first: dict[str, Received] = {}

    def ask_first() -> None:
        first.update(_ask(hosts[0], servers, options))

    runner.progress(f"Asking Claude Code {hosts[0].release}")
    jobs = [ask_first, *(server.read for server in servers)]
    run_all(lambda job: job(), jobs, concurrency=_MOST_AT_ONCE)
    for server in servers:
        received = first.get(server.contract.name_in_host)
        # Two copies of a program may have wanted one port or lock.
        if server.inventory is None and received and received.status == "connected":
            server.read()

    views = [_views(hosts[0], servers, first, options)]
    for host in hosts[1:]:
        runner.progress(f"Asking Claude Code {host.release}")
        views.append(_views(host, servers, _ask(host, servers, options), options))
    return [
        Visit(server.contract, server.inventory, server.failure, own_views)
        for server, own_views in zip(servers, zip(*views))
    ]


def _ask(
    host: Host,
    servers: Sequence[_Server],
    options: Options,
    pause: float = 0,
) -> dict[str, Received]:
    loaded = [server for server in servers if not server.contract.unloadable]
    contracts = [server.contract for server in loaded]
    written = {one.name_in_host: one.written for one in contracts if one.written}
    received = _refused(host, written)
    targets = {
        server.contract.name_in_host: server.target_for_host()
        for server in loaded
        if server.contract.name_in_host not in received
    }
    if targets:
        received.update(ask(host, targets, options.timeout, pause, written))
    return received


def _refused(host: Host, written: Mapping[str, Written]) -> dict[str, Received]:
    """Asked apart, as one such entry keeps 2.1.113 from starting."""
    configs = {name: one.config for name, one in written.items() if not _is_plain(one.config)}
    if not configs:
        return {}
    reasons = entries.refused(host.executable, configs)
    return {name: Received("refused", reason, {}, None, ()) for name, reason in reasons.items()}


def _is_plain(config: Mapping[str, object]) -> bool:
    """Whether Canary has read all of it, and hands all of it on."""
    return config.keys() <= _READ_KEYS and None not in config.values()


def _views(
    host: Host,
    servers: Sequence[_Server],
    received: dict[str, Received],
    options: Options,
) -> list[View]:
    """A loss that nothing explains must be seen again, with the server alone and given time."""
    view_of = partial(_view, host.release)
    doubtful = []
    for server in servers:
        if not all(one.is_explained for one in view_of(server, received).differences):
            doubtful.append(server)
    received = {**received, **_ask(host, doubtful, options, _PAUSE_ON_SECOND_LOOK)}
    return [view_of(server, received) for server in servers]


def _view(release: str, server: _Server, all_received: dict[str, Received]) -> View:
    contract = server.contract
    if contract.unloadable:
        return View(release, [Difference("not_loaded", "fail", None, contract.unloadable)])
    received = all_received[contract.name_in_host]
    if received.status == "refused":
        reason = f"it skips the entry: {received.error}"
        return View(release, [Difference("not_loaded", "fail", None, reason)])
    if server.failure and server.failure.code in refusals.CODES:
        received = received._replace(status="needs-auth")
    found = []
    for difference in differences(contract, server.inventory, received):
        if not contract.policy.ignores_tool(difference.tool):
            found.append(_masked(difference, secrets_of(server.target)))
    view = View(release, sorted(found, key=lambda one: one.severity == "warning"))
    if received.status == "connected":
        size = sum(map(sizes.in_bytes, received.tools.values()))
        view = view._replace(sent=len(received.tools), estimated_tokens=sizes.in_tokens(size))
    if server.inventory:
        tools = server.inventory.raw_tools
        listed = {name_for_model(contract.name_in_host, tool["name"]) for tool in tools}
        view = view._replace(listed=len(tools), extra=len(received.tools.keys() - listed))
    return view


def _masked(difference: Difference, secrets: list[str]) -> Difference:
    message = fit_to_show(difference.message, secrets, _LONGEST_MESSAGE)
    tool = difference.tool and fit_to_show(difference.tool, secrets, _LONGEST_MESSAGE)
    return difference._replace(tool=tool, message=message)
