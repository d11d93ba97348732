"""The schemas of the other files that users write."""

from __future__ import annotations

from claude_canary.context import config
from claude_canary.formats import javascript_patterns
from claude_canary.formats import schema as s
from claude_canary.lanes.manifest import MOST_RETRIES
from claude_canary.mcp.contracts import LONGEST_TIMEOUT
from claude_canary.mcp.wire import VERSIONS
from claude_canary.rules import spec as probes
from claude_canary.suites import suite_file as suites

SUITE = {
    **s.only(
        {"version": s.VERSION, "name": s.TEXT},
        **s.each(s.TEXTS, "include exclude tags"),
        scenarios=s.list_of(s.only({"path": s.TEXT}, tags=s.TEXTS, affects=s.TEXTS, always=s.FLAG)),
        concurrency=s.whole(1, suites.MAX_CONCURRENCY),
        **s.each(s.FLAG, "fail_fast reuse_results"),
        max_runs=s.whole(1, suites.MAX_RUNS),
        max_budget_usd=s.POSITIVE,
    ),
    "anyOf": [s.having({key: s.list_of(s.ANYTHING, least=1)}) for key in ("include", "scenarios")],
}

_FLAGS = s.or_null(s.matching(f"^[{javascript_patterns.FLAGS}]*$"))
_ASSERTIONS = (
    s.having({"type": s.choice(["transcript_match", "transcript_not_match"]), "pattern": s.STRING}, flags=_FLAGS),
    s.having(
        {"type": s.choice(["file_contains", "file_not_contains"]), "path": s.TEXT, "pattern": s.STRING}, flags=_FLAGS
    ),
    s.having({"type": s.choice(["file_exists", "file_absent"]), "path": s.TEXT}),
    s.having({"type": s.choice(["command"]), "run": s.TEXT}, timeout=s.or_null(s.POSITIVE)),
)
_PROBE = s.having(
    {**s.each(s.TEXT, "id rule prompt"), "assert": s.list_of({"oneOf": _ASSERTIONS}, least=1)},
    **s.nullable(files=s.map_of(s.or_null(s.STRING)), fixture=s.TEXT, minPassRate=s.SHARE, timeoutSec=s.POSITIVE),
)
RULES = s.having(
    {"scenarios": s.list_of(_PROBE, least=1)},
    **s.nullable(version=s.VERSION, runsPerScenario=s.whole(1, probes.MAX_RUNS), maxTurns=s.whole(1)),
    **s.nullable(model=s.TEXT, allowedTools=s.TEXTS, claudemd=s.TEXT),
)

_VARIANT = s.only({"name": s.TEXT}, env=s.STRING_MAP, tags=s.TEXTS)
GATEWAY_MATRIX = s.only(
    {"schemaVersion": s.VERSION, "name": s.TEXT, "suite": s.TEXT, "variants": s.list_of(_VARIANT, least=1)}
)

_EVENT = s.matching(r"^[^:]*[^:\s][^:]*$")
_TRUST_RULES = {
    **s.each(s.list_of(_EVENT), "require_events forbid_events"),
    "max_occurrences": {**s.map_of(s.COUNT), "propertyNames": _EVENT},
    "deny_unexpected": s.FLAG,
}
TRUST_POLICY = {**s.only(version=s.VERSION, **_TRUST_RULES), "anyOf": [s.needs(key) for key in _TRUST_RULES]}

# It names what is refused, as the dialects of regular expressions differ on which letters `\w` takes.
_FOLDER_NAME = s.matching(r"^(?![_.-])[^\x00-,/:-@\[-^`{-\x7f]{1,60}$")
_LANE_SETTINGS = {
    "required_env": s.list_of(s.matching("^[A-Za-z_][A-Za-z0-9_]*$")),
    "retry_policy": s.choice(["on_failure", "never"]),
    "retries": s.whole(0, MOST_RETRIES),
    "timeout_seconds": s.whole(1, 86_400),
}
_CASE = {
    **s.only({"name": _FOLDER_NAME}, **s.each(s.TEXT, "command scenario create verify"), **_LANE_SETTINGS),
    "oneOf": [s.needs("command"), s.needs("scenario"), s.needs("create")],
    "dependentRequired": {"create": ["verify"], "verify": ["create"]},
    "not": s.needs("scenario", "timeout_seconds"),
}
_LANE = s.only(
    {"cases": s.list_of(_CASE, least=1)},
    description=s.TEXT,
    provider=_FOLDER_NAME,
    previous_ref=s.TEXT,
    **_LANE_SETTINGS,
)
LANES = s.only({"version": s.VERSION, "lanes": {**s.map_of(_LANE), "propertyNames": _FOLDER_NAME, "minProperties": 1}})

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
MCP_CONTRACT = s.only(
    {"version": s.VERSION, "name": s.TEXT, "server": {"oneOf": [_PROGRAM, _REMOTE]}},
    expect=s.only(
        tools=s.only(**_NAMES, require_read_only=s.TEXTS, deny_destructive=s.FLAG),
        **s.each(s.only(**_NAMES), "prompts resources resource_templates"),
        capabilities=s.only(**s.each(s.FLAG, _CAPABILITIES)),
    ),
)

_PACKED = s.only({"path": s.TEXT, "sha256": s.SHA256})
PACK = s.only(
    {"schemaVersion": s.VERSION, "name": s.TEXT, "version": s.TEXT, "files": s.list_of(_PACKED, least=1)},
    description=s.TEXT,
    capabilities=s.only(network=s.FLAG, mutating=s.FLAG),
)

CONFIG = s.only(
    version=s.VERSION, **{key: s.whole(*span) if span else s.FLAG for key, (_, span) in config.KEYS.items()}
)
