"""Reading one server, and asking the hosts about it if any were named."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from claude_canary.mcp.contracts import Contract
from claude_canary.mcp.inventory import Inventory, Options
from claude_canary.mcp.visits import Visit

if TYPE_CHECKING:
    from claude_canary.trials.runner import Runner


class Hosts(NamedTuple):
    """The releases that the command line names, and how to get at them."""

    names: Sequence[str]  # none: those of the contract
    runner: Callable[[], Runner]  # made only if a host is asked, as it is costly to load


def visit(
    contract: Contract,
    options: Options,
    hosts: Hosts,
    take: Callable[[Contract], Inventory],
) -> Visit:
    """Raises if the server cannot be read, unless a host has shown that it is lost."""
    names = hosts.names or contract.hosts
    if not names:
        return Visit(contract, take(contract))
    from claude_canary.mcp.hosts.examining import examine

    [found] = examine(hosts.runner(), names, [contract], options, take)
    if found.failure and all(view.verdict != "fail" for view in found.views):
        raise found.failure
    if found.inventory and contract.written:
        from claude_canary.mcp.configured import kept_out

        warnings = [*found.inventory.warnings, *kept_out(contract)]
        return found._replace(inventory=found.inventory._replace(warnings=warnings))
    return found
