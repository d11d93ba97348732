"""The schemas of a scenario and of a team file."""

from __future__ import annotations

from claude_canary.formats import schema as s
from claude_canary.scenarios.loading import PERMISSION_MODES

_TOOL_USE = s.only({"tool": s.TEXT}, input=s.MAPPING)
_TOKENS = "input_tokens output_tokens cache_read_input_tokens cache_creation_input_tokens"
_STEP = s.only(
    **_TOOL_USE["properties"],
    tools=s.list_of(_TOOL_USE),
    text=s.STRING,
    summary=s.TEXT,
    to=s.choice(["main", "subagent", "side"]),
    usage=s.only(**s.each(s.COUNT, _TOKENS)),
)
_SCRIPT = s.list_of(
    {
        **_STEP,
        "anyOf": [s.needs(key) for key in ("text", "tool", "tools", "summary")],
        "dependentRequired": {"input": ["tool"]},
    }
)
_CLAUDE = {
    **s.each(s.TEXT, "executable model"),
    "args": s.STRINGS,
    "env": s.STRING_MAP,
    "permission_mode": s.choice(PERMISSION_MODES),
    "max_budget_usd": s.POSITIVE,
    "timeout_seconds": s.whole(1),
    "include_hook_events": s.FLAG,
}
_COMMANDS = s.only(commands=s.TEXTS)
_CALL = s.only(
    {"tool": s.TEXT},
    **s.each(s.TEXT, "input_matches result_matches"),
    **s.each(s.COUNT, "min max"),
    outcome=s.choice(["succeeded", "refused", "failed"]),
    permission=s.choice(["refused", "asked", "allowed"]),
)
_EXPECT = s.only(
    changed_files=s.only(**s.each(s.TEXTS, "allow require deny")),
    **s.each(s.TEXTS, "files_exist files_absent"),
    file_contains=s.list_of(s.only({"path": s.TEXT, "text": s.STRING})),
    **s.each(s.list_of(s.only(s.each(s.TEXT, "path pattern"))), "file_matches file_not_matches"),
    **s.each(s.STRINGS, "claude_output_contains claude_output_absent"),
    **s.each(s.TEXTS, "claude_output_matches claude_output_not_matches"),
    **s.each(s.TEXTS, "request_contains request_absent last_request_contains last_request_absent"),
    **s.each(s.TEXTS, "tools_offered tools_not_offered plugins_loaded mcp_connected"),
    tool_calls=s.list_of(_CALL),
    permissions=s.only(max_prompts=s.COUNT, max_denied=s.COUNT, deny_prompted_tools=s.TEXTS),
    hooks=s.only(**s.each(s.TEXTS, "sequence fired not_fired"), deny_unexpected=s.FLAG, max_failures=s.COUNT),
)
_REGRESSIONS = s.only(
    **s.each(s.AMOUNT, "max_total_tokens_increase_pct max_input_tokens_increase_pct max_output_tokens_increase_pct"),
    **s.each(s.AMOUNT, "max_reported_cost_increase_pct max_tool_calls_increase_pct"),
    **s.each(s.COUNT, "max_permission_prompts_increase max_permission_denied_increase"),
    require_same_hook_sequence=s.FLAG,
)
_STABILITY = s.only(
    min_pass_rate=s.SHARE,
    **s.each(s.whole(1), "max_changed_file_variants max_hook_sequence_variants max_permission_sequence_variants"),
    **s.each(s.AMOUNT, "max_total_tokens_cv max_tool_calls_cv"),
)
_RECORDING = s.only(
    {"git_commit": s.matching("^([0-9a-fA-F]{40}|[0-9a-fA-F]{64})$"), "recorded_at": s.TEXT},
    **s.each(s.TEXT, "claude_version executable model"),
    config_files=s.TEXTS,
    prompt_redacted=s.FLAG,
)

SCENARIO = {
    **s.only(
        {"version": s.VERSION, "name": s.TEXT},
        prompt=s.TEXT,
        prompts=s.list_of(s.TEXT, least=1),
        tags=s.TEXTS,
        affects=s.TEXTS,
        always_run=s.FLAG,
        files=s.STRING_MAP,
        setup=_COMMANDS,
        claude=s.only(**_CLAUDE, max_turns=s.whole(1), permission_prompts=s.choice(["deny", "allow"])),
        script=_SCRIPT,
        verify=_COMMANDS,
        expect=_EXPECT,
        limits=s.only(max_tool_calls=s.COUNT, max_total_tokens=s.COUNT, max_cost_usd=s.AMOUNT),
        policy=s.only(**s.each(s.TEXTS, "never_auto_allow require_prompt deny_use allow_only")),
        regressions=_REGRESSIONS,
        stability=_STABILITY,
        recording=_RECORDING,
    ),
    "oneOf": [s.needs("prompt"), s.needs("prompts")],
}

TEAM = s.only(
    {"version": s.VERSION, "name": s.TEXT, "prompt": s.TEXT},
    files=s.STRING_MAP,
    claude=s.only(**_CLAUDE),
    script=_SCRIPT,
    teammates=s.map_of(_SCRIPT),
    expect=s.only(
        expected_teammates=s.TEXTS,
        **s.each(s.FLAG, "deny_unexpected_teammates deny_duplicate_spawns"),
        **s.each(s.FLAG, "require_all_tasks_completed require_all_teammates_idle"),
        **s.each(s.COUNT, "min_teammates max_teammates min_tasks_created min_tasks_completed"),
        **s.each(s.COUNT, "min_messages_sent max_stop_failures"),
    ),
)
