"""How what Claude Code sends the model differs from what a server lists."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from claude_canary.host.setup.components import tool_prefix
from claude_canary.mcp import snapshots
from claude_canary.mcp.contracts import Contract
from claude_canary.mcp.hosts import debug_log
from claude_canary.mcp.hosts.asking import Received
from claude_canary.mcp.inventory import Inventory
from claude_canary.mcp.lint import text
from claude_canary.mcp.lint.problems import Problem
from claude_canary.mcp.lint.tools import without_nulls
from claude_canary.mcp.schemas.document import TooComplex
from claude_canary.mcp.schemas.keywords import COMBINATORS, are_equal
from claude_canary.mcp.schemas.values import Values
from claude_canary.mcp.wire import Json, mapping
from claude_canary.system.text import counted

_CUT_MARK = "… [truncated]"
_NO_REASON = "Claude Code gives no reason"


class Difference(NamedTuple):
    code: str
    severity: Literal["fail", "error", "warning"]  # error: it could not be measured
    tool: str | None  # None: it is about the server as a whole
    message: str
    is_explained: bool = True  # False: it may come from timing, and is worth a second look

    def to_json(self) -> Json:
        return {
            "code": self.code,
            "severity": self.severity,
            "tool": self.tool,
            "message": self.message,
        }


def differences(
    contract: Contract,
    inventory: Inventory | None,
    received: Received,
) -> Iterator[Difference]:
    """`inventory` is None where Canary could not read the server. Messages may repeat a secret."""
    if received.status == "needs-auth":
        message = "the server wants a login: use `canary mcp-login`, as Claude Code's are not read"
        yield Difference("needs_login", "error", None, message)
    elif received.status != "connected":
        yield _no_connection(inventory, received)
    elif inventory is None:
        yield _unlisted(received)
    else:
        yield from _of_tools(contract, inventory, received)
        if snapshots.offers_nothing(inventory.snapshot) and not received.tools:
            message = "the server offers no tool, prompt or resource, so there is nothing to see"
            yield Difference("nothing_offered", "error", None, message)
        yield from _of_instructions(inventory.raw_instructions or "", received.instructions)


def _no_connection(inventory: Inventory | None, received: Received) -> Difference:
    said = debug_log.condensed(received.error or "") or debug_log.last_error(received.log)
    known = _server_problem(inventory)
    message = f"no connection: {_reason(said, known)}"
    return Difference("no_connection", "fail", None, message, inventory is None or bool(known))


def _unlisted(received: Received) -> Difference:
    said = debug_log.about_list(received.log)
    if said and not received.tools:
        return Difference("tools_dropped", "fail", None, f"no tool is sent: {said}")
    message = "Claude Code connects, but Canary has no list to compare with"
    return Difference("not_compared", "error", None, message)


def _server_problem(inventory: Inventory | None) -> Problem | None:
    """What the lint knows to cost a server all its tools, the likeliest first."""
    if inventory is None:
        return None
    found = [one for one in snapshots.problems(inventory.snapshot) if one.rule.on_older == "server"]
    return min(found, key=lambda one: one.rule.on_newer != "server", default=None)


def _reason(said: str | None, known: Problem | None) -> str:
    """Claude Code's own words, and the lint's, which can name the tool."""
    if known is None:
        return said or _NO_REASON
    found = known.message
    if known.tool is not None:
        found = f"{known.tool}: {found}"
    return f"{said or _NO_REASON} (Canary finds: {found} [{known.code}])"


def _of_tools(contract: Contract, inventory: Inventory, received: Received) -> Iterator[Difference]:
    problems = snapshots.problems(inventory.snapshot)
    said = debug_log.about_list(received.log)
    known = _server_problem(inventory)
    is_refused = said or (known and known.tool is None and known.rule.on_newer == "server")
    if inventory.raw_tools and not received.tools and is_refused:
        message = f"none of its {counted(len(inventory.raw_tools), 'tool')} is sent"
        yield Difference("tools_dropped", "fail", None, f"{message}: {_reason(said, known)}")
        return

    namesakes: dict[str, list[Json]] = {}
    for tool in inventory.raw_tools:
        full_name = text.name_for_model(contract.name_in_host, tool["name"])
        namesakes.setdefault(full_name, []).append(tool)
    skipped = debug_log.skipped_tools(received.log)
    for full_name, tools in namesakes.items():
        sent = received.tools.get(full_name)
        if sent is None:
            for tool in tools:
                yield _dropped(tool["name"], full_name, contract, received, problems)
            continue
        kept = max(tools, key=lambda tool: (*_likeness(tool, sent), tool["name"] not in skipped))
        yield from _of_sent_tool(kept, sent, contract, received)
        for tool in tools:
            if tool["name"] in skipped and tool["name"] != kept["name"]:
                yield _dropped(tool["name"], full_name, contract, received, problems)
            elif tool is not kept:
                message = f"dropped: {kept['name']} has the same name for the model, {full_name}"
                yield Difference("tool_collides", "fail", tool["name"], message)

    # The protocol made Canary leave these out, or the server offers them only to Claude Code.
    unlisted = [one.tool for one in problems if one.tool and one.code == "header_mark_invalid"]
    for name in dict.fromkeys([*unlisted, *skipped]):
        full_name = text.name_for_model(contract.name_in_host, name)
        if full_name not in namesakes and full_name not in received.tools:
            yield _dropped(name, full_name, contract, received, problems)


def _dropped(
    name: str,
    full_name: str,
    contract: Contract,
    received: Received,
    problems: Sequence[Problem],
) -> Difference:
    own = [one for one in problems if one.tool == name and one.rule.loses_tools]
    known = min(own, key=lambda one: one.rule.on_newer != "tool", default=None)
    said = debug_log.about_tool(received.log, text.cleaned(name), full_name)
    if said:
        reason = said[-1]
    else:
        reason = _reason(debug_log.about_list(received.log), known)
    if known and known.rule.is_intended:
        if name in contract.expect.tools.require:
            return Difference("tool_hidden", "fail", name, f"required, but hidden: {reason}")
        return Difference("tool_hidden", "warning", name, f"hidden, as the server asks: {reason}")
    return Difference("tool_dropped", "fail", name, f"dropped: {reason}", bool(said or known))


def _likeness(tool: Json, sent: Json) -> tuple[bool, bool]:
    plain = _as_claude_code_reads(tool)
    same_schema = are_equal(plain.get("inputSchema"), sent.get("input_schema"))
    return same_schema, plain.get("description", "") == sent.get("description", "")


def _as_claude_code_reads(tool: Json) -> Json:
    return mapping(text.cleaned(without_nulls(tool)))


def _of_sent_tool(
    tool: Json,
    sent: Json,
    contract: Contract,
    received: Received,
) -> Iterator[Difference]:
    name = tool["name"]
    plain = _as_claude_code_reads(tool)
    if sent["name"] != tool_prefix(contract.name_in_host) + name:
        yield Difference("tool_renamed", "warning", name, f"renamed to {sent['name']}")
    for said in debug_log.about_tool(received.log, plain["name"], sent["name"]):
        yield Difference("tool_doubted", "warning", name, f"sent, but: {said}")
    schema = mapping(plain.get("inputSchema"))
    sent_schema = mapping(sent.get("input_schema"))
    if not are_equal(schema, sent_schema):
        yield Difference("schema_rewritten", "warning", name, _rewriting(schema, sent_schema))
    description = str(plain.get("description", ""))
    sent_description = str(sent.get("description", ""))
    if description.strip() in sent_description:
        return
    if sent_description.endswith(_CUT_MARK):
        message = _cut(description, sent_description.removesuffix(_CUT_MARK))
        yield Difference("description_cut", "warning", name, f"description {message}")
    else:
        yield Difference("description_rewritten", "warning", name, "description rewritten")


def _rewriting(listed: Json, sent: Json) -> str:
    message = "input schema rewritten"
    for keyword in COMBINATORS:
        if keyword in listed and keyword not in sent:
            message += f", with {keyword} flattened"
    arguments: set[str] = set()
    with suppress(TooComplex, RecursionError):
        for branch in Values(listed).rough((listed,)):
            arguments.update(branch.named)
    if lost := sorted(arguments - mapping(sent.get("properties")).keys()):
        message += f"; the model is not told of {', '.join(lost)}"
    return message


def _of_instructions(listed: str, sent: str | None) -> Iterator[Difference]:
    if not listed.strip():
        return
    if sent is None:
        yield Difference("instructions_dropped", "warning", None, "the instructions are not sent")
        return
    # Only some releases clean them.
    if text.cleaned(sent).lstrip().startswith(text.cleaned(listed).strip()):
        return
    kept, mark, _ = sent.partition(_CUT_MARK)
    if mark and len(kept) < len(listed):
        yield Difference("instructions_cut", "warning", None, f"instructions {_cut(listed, kept)}")
    else:
        yield Difference("instructions_rewritten", "warning", None, "instructions rewritten")


def _cut(whole: str, kept: str) -> str:
    return f"cut from {text.length(whole):,} to {text.length(kept):,} characters"
