"""Reading a scenario from YAML, JSON or TOML."""

from __future__ import annotations

import re
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.formats.fields import Fields
from claude_canary.formats.globs import as_glob
from claude_canary.formats.tree import Node
from claude_canary.scenarios.expectations import as_path, as_rule, read_expect
from claude_canary.scenarios.scenario import (
    DEFAULT_PATH,
    Answer,
    Claude,
    Limits,
    Policy,
    Recording,
    Regressions,
    Scenario,
    Stability,
    Step,
    ToolUse,
)

PERMISSION_MODES = ("default", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions")
_ANSWERS: tuple[Answer, ...] = ("deny", "allow")
_USAGE = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_OUR_FLAGS = ("--input-format", "--output-format")


def load_scenario(path: Path) -> Scenario:
    if path == DEFAULT_PATH and not path.exists():
        raise CanaryError("UNREADABLE_FILE", f"{path}: no such file", hint="name a scenario, or run `canary init`")
    return read_scenario(documents.load(path))._replace(path=path)


def read_scenario(node: Node) -> Scenario:
    with Fields(node) as fields:
        fields.version()
        script = tuple(map(read_step, fields.mappings("script")))
        scripted = "script" in fields
        scenario = Scenario(
            name=fields.text("name"),
            prompts=_prompts(fields),
            tags=fields.strings("tags", ()),
            affects=fields.each("affects", as_glob, ()),
            always_run=fields.boolean("always_run", False),
            files=read_files(fields, scripted),
            setup=fields.mapping("setup").strings("commands", ()),
            claude=read_claude(fields.mapping("claude")),
            script=script if scripted else None,
            verify=fields.mapping("verify").strings("commands", ()),
            expect=read_expect(fields.mapping("expect"), scripted),
            limits=_limits(fields.mapping("limits")),
            policy=Policy(*(fields.mapping("policy").each(key, as_rule, ()) for key in Policy._fields)),
            regressions=_regressions(fields.mapping("regressions")),
            stability=fields.read("stability", lambda node, name: _stability(fields.nested(node, name)), None),
            recording=fields.read("recording", lambda node, name: _recording(fields.nested(node, name)), None),
        )
        if scenario.watches_prompts and "--permission-prompt-tool" in _flags(scenario.claude):
            message = "Canary cannot watch permission prompts that go to another --permission-prompt-tool"
            raise fields.error(message, key="claude", hint="use claude.permission_prompts")
    return scenario


def _prompts(fields: Fields) -> tuple[str, ...]:
    prompt, prompts = fields.text("prompt", None), fields.strings("prompts", None)
    if prompt is not None and prompts is not None:
        raise fields.error('"prompt" and "prompts" are both set', key="prompts", hint="keep one")
    if prompts == ():
        raise fields.error('"prompts" must not be empty', key="prompts")
    return prompts or (fields.text("prompt"),)


def read_files(fields: Fields, scripted: bool) -> dict[str, str]:
    files = fields.string_map("files")
    listing = fields.mapping("files").node
    for path in files:
        as_path(Node(path, listing.source, listing.key_lines.get(path, listing.line)), "files", scripted)
    return files


def read_claude(fields: Fields) -> Claude:
    fields.boolean("include_hook_events", False)  # they are always included
    claude = Claude(
        executable=fields.text("executable", Claude().executable),
        args=fields.strings("args", (), empty=True),
        model=fields.text("model", None),
        permission_mode=fields.choice("permission_mode", PERMISSION_MODES, None),
        permission_prompts=fields.choice("permission_prompts", _ANSWERS, None),
        max_turns=fields.integer("max_turns", None, least=1),
        max_budget_usd=fields.number("max_budget_usd", None, above=0),
        timeout_seconds=fields.integer("timeout_seconds", Claude().timeout_seconds, least=1),
        env=fields.string_map("env"),
    )
    for flag in _OUR_FLAGS:
        if flag in _flags(claude):
            raise fields.error(f"Canary sets {flag} itself", key="args", hint="remove it")
    return claude


def _flags(claude: Claude) -> list[str]:
    return [word.partition("=")[0] for word in claude.args]


def read_step(fields: Fields) -> Step:
    usage = fields.mapping("usage")
    counts = {key: usage.integer(key, None, least=0) for key in _USAGE}
    tools = tuple(map(_tool_use, fields.mappings("tools")))
    if fields.get("tool") or fields.get("input"):
        tools = (_tool_use(fields), *tools)
    step = Step(
        text=fields.text("text", "", empty=True),
        tools=tools,
        summary=fields.text("summary", None),
        usage={key: count for key, count in counts.items() if count is not None},
        to=fields.choice("to", ("main", "subagent", "side"), "main"),
    )
    if step.summary is not None and (step.text or step.tools or step.to != "main"):
        raise fields.error(
            'a step with "summary" answers a compaction', key="summary", hint="give it a step of its own"
        )
    if not ("text" in fields or step.tools or step.summary):
        raise fields.error(f'"{fields.name}" says nothing', hint='give it "text", "tool", "tools" or "summary"')
    return step


def _tool_use(fields: Fields) -> ToolUse:
    return ToolUse(fields.text("tool"), fields.read("input", lambda node, name: Fields(node, name).node.plain(), {}))


def _limits(fields: Fields) -> Limits:
    return Limits(
        max_tool_calls=fields.integer("max_tool_calls", None, least=0),
        max_total_tokens=fields.integer("max_total_tokens", None, least=0),
        max_cost_usd=fields.number("max_cost_usd", None, least=0),
    )


def _regressions(fields: Fields) -> Regressions:
    return Regressions(
        max_total_tokens_increase_pct=fields.number("max_total_tokens_increase_pct", None, least=0),
        max_input_tokens_increase_pct=fields.number("max_input_tokens_increase_pct", None, least=0),
        max_output_tokens_increase_pct=fields.number("max_output_tokens_increase_pct", None, least=0),
        max_reported_cost_increase_pct=fields.number("max_reported_cost_increase_pct", None, least=0),
        max_tool_calls_increase_pct=fields.number("max_tool_calls_increase_pct", None, least=0),
        max_permission_prompts_increase=fields.integer("max_permission_prompts_increase", None, least=0),
        max_permission_denied_increase=fields.integer("max_permission_denied_increase", None, least=0),
        require_same_hook_sequence=fields.boolean("require_same_hook_sequence", False),
    )


def _stability(fields: Fields) -> Stability:
    usual = Stability()
    return Stability(
        min_pass_rate=fields.number("min_pass_rate", usual.min_pass_rate, least=0, most=1),
        max_changed_file_variants=fields.integer("max_changed_file_variants", usual.max_changed_file_variants, least=1),
        max_hook_sequence_variants=fields.integer("max_hook_sequence_variants", None, least=1),
        max_permission_sequence_variants=fields.integer("max_permission_sequence_variants", None, least=1),
        max_total_tokens_cv=fields.number("max_total_tokens_cv", None, least=0),
        max_tool_calls_cv=fields.number("max_tool_calls_cv", None, least=0),
    )


def _recording(fields: Fields) -> Recording:
    commit = fields.text("git_commit")
    if not re.fullmatch("[0-9a-fA-F]{40}|[0-9a-fA-F]{64}", commit):
        raise fields.error('"recording.git_commit" must be a full commit hash', key="git_commit")
    return Recording(
        git_commit=commit,
        recorded_at=fields.text("recorded_at"),
        claude_version=fields.text("claude_version", None),
        executable=fields.text("executable", None),
        model=fields.text("model", None),
        config_files=fields.strings("config_files", ()),
        prompt_redacted=fields.boolean("prompt_redacted", False),
    )
