"""The schemas of a contract, of a snapshot, and of the report of a check."""

from __future__ import annotations

from claude_canary.formats import schema as s
from claude_canary.mcp import contracts
from claude_canary.mcp.lists import KINDS
from claude_canary.reports.schemas import report

CONTRACT = contracts.CONTRACT.schema

_PROBLEM = s.having(s.each(s.STRING, "code message"), tool=s.or_null(s.STRING))
_DIFFERENCE = s.having(s.each(s.STRING, "code severity message"), tool=s.or_null(s.STRING))
_HOST = s.having(
    {"release": s.TEXT, "verdict": s.TEXT, "differences": s.list_of(_DIFFERENCE)},
    **s.nullable(**s.each(s.COUNT, "listed sent estimatedTokens")),
)

SNAPSHOT = s.having(
    {
        "schemaVersion": s.VERSION,
        "protocolVersion": s.STRING,
        **{kind.field: s.list_of(s.having({kind.key: s.STRING})) for kind in KINDS},
    },
    kind={"const": "mcp-snapshot"},
    requestedProtocolVersion=s.STRING,
    problems=s.list_of(_PROBLEM),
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
    problems=s.list_of(_PROBLEM),
    hosts=s.list_of(_HOST),
)
