"""The schemas of a contract, of a snapshot, and of the report of a check."""

from __future__ import annotations

from claude_canary.formats import schema as s
from claude_canary.mcp.contracts import LONGEST_TIMEOUT
from claude_canary.mcp.lists import KINDS
from claude_canary.mcp.wire import VERSIONS
from claude_canary.reports.schemas import report

_CONNECTION = {"timeout_seconds": {**s.POSITIVE, "maximum": LONGEST_TIMEOUT}, "protocol_version": s.choice(VERSIONS)}
_PROGRAM = s.only(
    {"command": s.TEXT}, transport=s.choice(["stdio"]), args=s.STRINGS, env=s.STRING_MAP, cwd=s.TEXT, **_CONNECTION
)
_REMOTE = s.only(
    {"url": s.matching("^[Hh][Tt][Tt][Pp][Ss]?://")},
    transport=s.choice(["http", "sse"]),
    bearer_env=s.TEXT,
    header_env=s.STRING_MAP,
    **_CONNECTION,
)
_NAMES = {"require": s.TEXTS, "deny": s.TEXTS, "exact": s.FLAG}
_CAPABILITIES = "tools_list_changed prompts_list_changed resources_list_changed resources_subscribe"
CONTRACT = s.only(
    {"version": s.VERSION, "name": s.TEXT, "server": {"oneOf": [_PROGRAM, _REMOTE]}},
    expect=s.only(
        tools=s.only(**_NAMES, require_read_only=s.TEXTS, deny_destructive=s.FLAG),
        **s.each(s.only(**_NAMES), "prompts resources resource_templates"),
        capabilities=s.only(**s.each(s.FLAG, _CAPABILITIES)),
    ),
)

SNAPSHOT = s.having(
    {
        "schemaVersion": s.VERSION,
        "protocolVersion": s.STRING,
        **{kind.field: s.list_of(s.having({kind.key: s.STRING})) for kind in KINDS},
    },
    kind={"const": "mcp-snapshot"},
    requestedProtocolVersion=s.STRING,
    instructions=s.or_null(s.STRING),
    **s.each(s.MAPPING, "serverInfo capabilities clientCapabilities"),
)

CHECK_REPORT = report(
    ["mcp-check", "mcp-compare"],
    {
        **s.each(s.TEXT, "target transport protocolVersion"),
        "baseline": s.or_null(s.TEXT),
        "changes": s.list_of(s.having(s.each(s.STRING, "path code class message"))),
        "warnings": s.STRINGS,
    },
)
