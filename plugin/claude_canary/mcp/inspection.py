"""`inspect`: each tool's safety class and size, and what Claude Code makes of the server."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.mcp import lines, sizes
from claude_canary.mcp.inventory import Inventory, Options, take_inventory
from claude_canary.mcp.lists import KINDS
from claude_canary.mcp.lookup import default_contract, find_contract
from claude_canary.mcp.safety import hints, is_destructive_by_default, safety_class
from claude_canary.mcp.visiting import Hosts, visit
from claude_canary.mcp.visits import Visit, lost_server
from claude_canary.mcp.wire import Json
from claude_canary.report import Check, Report, overall
from claude_canary.system.text import counted

KIND = "mcp-inspect"
_WIDEST_NAME = 60


class _Row(NamedTuple):
    tool: Json
    safety: str
    is_declared: bool
    size: int

    def to_json(self) -> Json:
        return {
            **self.tool,
            "safety": self.safety,
            "safetyDeclared": self.is_declared,
            "hints": hints(self.tool),
            "bytes": self.size,
            "estimatedTokens": sizes.in_tokens(self.size),
        }


def inspect(target: str | None, options: Options, hosts: Hosts) -> Report:
    """With hosts and no target, it is about every server that the user has configured."""
    if hosts.names and target is None and (report := _inspect_configured(options, hosts)):
        return report
    contract = find_contract(target)
    options.refuse_unused_secrets(contract)
    found = visit(contract, options, hosts, partial(take_inventory, options=options))
    if found.inventory is None:
        return lost_server(KIND, found)
    rows = [_row(tool) for tool in found.inventory.snapshot["tools"]]
    data = {**found.to_json(), **_offer(found.inventory, rows)}
    summary = [lines.heading(found.inventory), *_table(rows)]
    summary += _remarks_and_views(found, found.inventory)
    if not found.views:
        return Report(KIND, "pass", summary, data=data)
    result = found.result(found.host_checks)
    summary.append(f"{result.verdict.upper()} {'; '.join(lines.host_conclusions(found.views))}")
    return Report(KIND, result.verdict, summary, [result], data, list_results=False)


def _inspect_configured(options: Options, hosts: Hosts) -> Report | None:
    """None if there are none, and the project has a default contract."""
    from claude_canary.mcp.configured import configured_servers
    from claude_canary.mcp.hosts.examining import examine

    options.refuse_unused_secrets()
    configured = configured_servers()
    if not (configured.contracts or configured.unusable):
        if default_contract().is_file():
            return None
        reasons = ["Claude Code has no MCP server turned on here", *configured.warnings]
        hint = "give a URL or a contract file"
        raise CanaryError("UNKNOWN_TARGET", "; ".join(reasons), hint=hint, unmeasured=True)
    visits = [Visit(one.contract, None, one.error) for one in configured.unusable]
    if configured.contracts:
        take = partial(take_inventory, options=options)
        visits += examine(hosts.runner(), hosts.names, configured.contracts, options, take)
    visits.sort(key=lambda one: one.contract.name)

    summary = []
    results = []
    for one in visits:
        summary += [*_section(one), ""]
        unasked = Check("configuration", "error", "a server to start or reach", str(one.failure))
        results.append(one.result(one.host_checks or [unasked]))
    summary += [f"warning: {lines.one_line(warning)}" for warning in configured.warnings]
    if configured.disabled:
        summary.append(f"note: turned off, so not checked: {', '.join(configured.disabled)}")
    verdict = overall(result.verdict for result in results)
    passed = sum(result.passed for result in results)
    servers = counted(len(results), "server")
    summary.append(f"{verdict.upper()} {passed} of {servers} seen to lose no tool")
    data = {"servers": [one.to_json() for one in visits], "disabled": list(configured.disabled)}
    return Report(KIND, verdict, summary, results, data, list_results=False)


def _section(visit: Visit) -> Iterator[str]:
    if visit.inventory:
        yield lines.heading(visit.inventory)
        yield from _remarks_and_views(visit, visit.inventory)
    else:
        yield f"{visit.contract.name}: not read: {lines.one_line(str(visit.failure))}"
        yield from lines.of_views(visit.views)


def _remarks_and_views(visit: Visit, inventory: Inventory) -> Iterator[str]:
    yield from lines.remarks(inventory, lines.unseen_by(visit.views, inventory.problems))
    yield from lines.of_views(visit.views)
    if not visit.views and any(problem.rule.loses_tools for problem in inventory.problems):
        yield "To ask Claude Code itself, add --host."


def _row(tool: Json) -> _Row:
    return _Row(tool, safety_class(tool), not is_destructive_by_default(tool), sizes.in_bytes(tool))


def _offer(inventory: Inventory, rows: Sequence[_Row]) -> Json:
    size = sum(row.size for row in rows)
    return {
        "instructions": inventory.snapshot["instructions"],
        "capabilities": inventory.snapshot["capabilities"],
        **{kind.field: inventory.snapshot[kind.field] for kind in KINDS},
        "tools": [row.to_json() for row in rows],
        "bytes": size,
        "estimatedTokens": sizes.in_tokens(size),
    }


def _table(rows: Sequence[_Row]) -> Iterator[str]:
    if not rows:
        return
    names = [lines.one_line(row.tool["name"]) for row in rows]
    width = min(_WIDEST_NAME, max(map(len, ["TOOL", *names])))
    yield ""
    yield f"{'TOOL':<{width}}  {'SAFETY':<12}  {'BYTES':>7}  {'~TOKENS':>7}"
    for name, row in zip(names, rows):
        safety = row.safety
        if not row.is_declared:
            safety += "*"
        yield f"{name:<{width}}  {safety:<12}  {row.size:>7,}  {sizes.in_tokens(row.size):>7,}"
    counts = Counter(row.safety for row in rows).most_common()
    classes = ", ".join(f"{count} {safety}" for safety, count in counts)
    size = sum(row.size for row in rows)
    cost = f"{size:,} bytes, about {sizes.in_tokens(size):,} tokens"
    yield ""
    yield f"{classes}; {cost}. Safety is what the server claims."
    if not all(row.is_declared for row in rows):
        yield "* The protocol's default for a tool whose hints do not say otherwise."
