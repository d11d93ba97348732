"""A scenario's file: the table of its keys, which gives both the loader and the schema."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.formats import documents, keys, schema
from claude_canary.formats.keys import Given, Key, Value
from claude_canary.formats.tree import Node, quoted
from claude_canary.scenarios import terminal, values
from claude_canary.scenarios.expectations import Expect, expect_table
from claude_canary.scenarios.scenario import (
    DEFAULT_PATH,
    Claude,
    Limits,
    Policy,
    Recording,
    Regressions,
    Scenario,
    Stability,
    Step,
    Texts,
    ToolUse,
)
from claude_canary.system import lazy

PERMISSION_MODES = ("default", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions")
_OF_A_CALL = ("input", "outcome", "refused_by")
_OUR_FLAGS = ("--input-format", "--output-format")
_SWALLOWED_CHECKS = lazy.pattern(
    r"\n *(expect|verify|policy|limits):[\s{]+"
    r"(?:(?:file|claude|request|last|tools?|changed|max|deny|allow|never|require)s?_\w+|commands|hooks|permissions):"
)
_SAVED_OUTPUT = lazy.pattern(r'(?:export )?(\w+)="?\$\((?!pwd\)).*\)"?')
_FOLDED_ITEM = lazy.pattern(r"(?s)\S.*\n[ \t]+- ")
_FULL_HASH = "^([0-9a-fA-F]{40}|[0-9a-fA-F]{64})$"


def load_scenario(path: Path) -> Scenario:
    if path == DEFAULT_PATH and not path.exists():
        hint = "name a scenario, or run `canary init`"
        raise CanaryError("UNREADABLE_FILE", f"{path}: no such file", hint=hint)
    return read_scenario(documents.load(path))._replace(path=path)


def read_scenario(node: Node) -> Scenario:
    return scenario_table(has_script(node)).read(node, "")


def has_script(node: Node) -> bool:
    return isinstance(node.value, dict) and "script" in node.value


@cache
def scenario_table(scripted: bool = True) -> Value[Scenario]:
    """Only a scenario with a script has requests to look at, and a throwaway home."""
    rows = [
        keys.version(),
        Key("name", keys.TEXT, required=True),
        Key("prompt", keys.TEXT.then(_alone), field="prompts"),
        Key("prompts", keys.list_of(_PROMPT_OR_RESUME, empty=False).then(_check_first_prompt)),
        Key("terminal", keys.FLAG),
        Key("tags", keys.TEXTS),
        Key("affects", values.AFFECTING_CHANGES),
        Key("always_run", keys.FLAG),
        Key("files", files_table(scripted)),
        Key("setup", _COMMANDS),
        Key("claude", _CLAUDE),
        Key("script", SCRIPT),
        Key("verify", _JUDGING_COMMANDS),
        Key("expect", expect_table(scripted)),
        Key("limits", _LIMITS),
        Key("policy", _POLICY),
        Key("regressions", _REGRESSIONS),
        Key("stability", _STABILITY),
        Key("recording", _RECORDING),
    ]

    def build(given: Given) -> Scenario:
        if "prompt" in given and "prompts" in given:
            raise given.error('"prompt" and "prompts" are both set', key="prompts", hint="keep one")
        if "prompt" not in given and "prompts" not in given:
            raise given.error('missing key "prompt"')
        scenario = _with_resumes(Scenario(**keys.arguments(rows, given)))
        terminal.check(scenario, given)
        _check_scenario(scenario, given)
        return scenario

    return keys.table(
        rows, build, also={"oneOf": [schema.needs("prompt"), schema.needs("prompts")]}
    )


def files_table(scripted: bool) -> Value[dict[str, str]]:
    return keys.map_of(keys.STRING, names=values.path(scripted))


def flags(claude: Claude) -> list[str]:
    return [word.partition("=")[0] for word in claude.args]


def check_claude(claude: Claude, given: Given) -> None:
    for flag in _OUR_FLAGS:
        if flag in flags(claude):
            raise given.error(f"Canary sets {flag} itself", key="args", hint="remove it")


def _check_scenario(scenario: Scenario, given: Given) -> None:
    if scenario.watches_prompts and "--permission-prompt-tool" in flags(scenario.claude):
        message = (
            "Canary cannot watch permission prompts that go to another --permission-prompt-tool"
        )
        raise given.error(message, key="claude", hint="use claude.permission_prompts")
    _refuse_swallowed_checks(scenario, given)
    _refuse_lost_variables(scenario, given)
    for key in ("expect", "policy", "verify", "affects"):
        if key in given:
            _refuse_folded_items(given.node_of(key))


def _refuse_lost_variables(scenario: Scenario, given: Given) -> None:
    """A later check would compare an empty text."""
    for index, text in enumerate(scenario.verify):
        saved = _SAVED_OUTPUT.fullmatch(text.strip())
        if not saved:
            continue
        for later in scenario.verify[index + 1 :]:
            if re.search(rf"\$\{{?{saved[1]}\b", later) and f"{saved[1]}=" not in later:
                message = (
                    f"${saved[1]} is empty in {quoted(later.strip())}, which has a shell of its own"
                )
                raise given.error(message, key="verify", hint="make the two commands one item")


def _refuse_folded_items(node: Node) -> None:
    """For YAML, an item that is indented too far is the end of the one before it."""
    if isinstance(node.value, dict):
        for child in node.value.values():
            _refuse_folded_items(child)
    if isinstance(node.value, list):
        for item in node.value:
            if "\n" not in str(item.value) and _FOLDED_ITEM.match(item.spelling):
                message = f"{quoted(str(item.value))} is one item, as its second dash is indented"
                raise item.error(message, "line the dashes up, or write the text on one line")
            _refuse_folded_items(item)


def _refuse_swallowed_checks(scenario: Scenario, given: Given) -> None:
    """Indented too far, they are the end of the text before them, and nothing is checked."""
    has_checks = (
        scenario.expect != Expect() or scenario.policy != Policy() or scenario.limits != Limits()
    )
    if has_checks or scenario.verify:
        return
    for key, texts in (
        ("prompt", scenario.prompts),
        ("prompts", scenario.prompts),
        ("files", scenario.files.values()),
    ):
        for text in texts:
            if key in given and (found := _SWALLOWED_CHECKS.search(text)):
                message = f'"{found[1]}" is indented, and so is part of a text under "{key}"'
                raise given.error(message, key=key, hint="start its line at the margin")


def _alone(prompt: str, node: Node, name: str) -> Texts:
    return (prompt,)


def _prompt_or_resume(node: Node, name: str) -> str | None:
    """None stands for a resume."""
    if not isinstance(node.value, dict) or "resume" not in node.value:
        return keys.TEXT.read(node, name)
    if not _RESUME.read(node, name):
        raise node.error(f'"{name}.resume" can only be true', "remove the entry")
    return None


def _check_first_prompt(
    prompts: tuple[str | None, ...], node: Node, name: str
) -> tuple[str | None, ...]:
    if prompts[0] is None:
        raise node.error("there is no conversation to resume yet", "put a prompt first")
    return prompts


def _with_resumes(scenario: Scenario) -> Scenario:
    prompts: list[str] = []
    resumes: list[int] = []
    for prompt in scenario.prompts:
        if prompt is None:
            resumes.append(len(prompts))
        else:
            prompts.append(prompt)
    return scenario._replace(prompts=tuple(prompts), resumes=tuple(resumes))


def _commands(given: Given) -> Texts:
    commands: Texts = given.get("commands", ())
    return commands


def _script(of_its_ending: Sequence[Key]) -> Value[tuple[Step, ...]]:
    details = [Key("input", keys.MAPPING), *of_its_ending]
    call = [Key("tool", keys.TEXT, required=True), *details]
    step = keys.table(
        [
            *_OF_THE_WHOLE_STEP,
            Key("tool", keys.TEXT),  # with its details, it is the first of "tools"
            *details,
            Key("tools", keys.list_of(keys.record(ToolUse, call, check=_check_ending))),
        ],
        _step,
        also={
            "anyOf": [schema.needs(key) for key in ("text", "tool", "tools", "summary")],
            "dependentRequired": {key.name: ["tool"] for key in details},
        },
    )
    return keys.list_of(step)


def _step(given: Given) -> Step:
    if any(key in given for key in _OF_A_CALL) and "tool" not in given:
        raise given.error(f'missing key "{given.name}.tool"')
    step = Step(**keys.arguments(_OF_THE_WHOLE_STEP, given), tools=given.get("tools", ()))
    if "tool" in given:
        first = ToolUse(given["tool"], **{key: given[key] for key in _OF_A_CALL if key in given})
        _check_ending(first, given)
        step = step._replace(tools=(first, *step.tools))
    if step.summary is not None and (step.text or step.tools or step.to != "main"):
        message = 'a step with "summary" answers a compaction'
        raise given.error(message, key="summary", hint="give it a step of its own")
    if not ("text" in given or step.tools or step.summary):
        hint = 'give it "text", "tool", "tools" or "summary"'
        raise given.error(f'"{given.name}" says nothing', hint=hint)
    return step


def _check_ending(use: ToolUse, given: Given) -> None:
    if use.refused_by and use.outcome not in (None, "refused"):
        message = f'a call that {use.outcome} has no "refused_by"'
        raise given.error(message, key="refused_by", hint="keep one of the two")


def _policy(given: Given) -> Policy:
    return Policy(**given, allow_nothing=given.get("allow_only") == ())


def _full_hash(commit: str, node: Node, name: str) -> str:
    if not re.fullmatch(_FULL_HASH, commit):
        raise node.error(f'"{name}" must be a full commit hash')
    return commit


_RESUME = keys.table([Key("resume", keys.FLAG, required=True)], lambda given: bool(given["resume"]))
_PROMPT_OR_RESUME = Value(_prompt_or_resume, {"anyOf": [keys.TEXT.schema, _RESUME.schema]})
_COMMANDS = keys.table([Key("commands", keys.TEXTS)], _commands)
_JUDGING_COMMANDS = keys.table([Key("commands", keys.list_of(values.JUDGING_COMMAND))], _commands)

# Those that also hold in a terminal, as for a team's lead.
CLAUDE_KEYS = [
    Key("executable", keys.TEXT),
    Key("args", keys.STRINGS),
    Key("model", keys.TEXT),
    Key("permission_mode", keys.choice(PERMISSION_MODES)),
    Key("max_budget_usd", keys.POSITIVE),
    Key("timeout_seconds", keys.whole(least=1)),
    Key("env", keys.STRING_MAP),
    Key("include_hook_events", keys.FLAG, kept=False),  # they are always included
]
_CLAUDE = keys.record(
    Claude,
    [
        *CLAUDE_KEYS,
        Key("max_turns", keys.whole(least=1)),
        Key("permission_prompts", keys.choice(["deny", "allow"])),
    ],
    check=check_claude,
)

_USAGE: Value[dict[str, int]] = keys.record(
    dict,
    [
        Key("input_tokens", keys.COUNT),
        Key("output_tokens", keys.COUNT),
        Key("cache_read_input_tokens", keys.COUNT),
        Key("cache_creation_input_tokens", keys.COUNT),
    ],
)
_OF_THE_WHOLE_STEP = [
    Key("text", keys.STRING),
    Key("summary", keys.TEXT),
    Key("usage", _USAGE),
    Key("to", keys.choice(["main", "subagent", "side"])),
]
_ENDING = [
    Key("outcome", keys.choice(["succeeded", "refused", "failed"])),
    Key("refused_by", keys.choice(["hook", "rule", "mode", "prompt"])),
]
SCRIPT = _script(_ENDING)
UNJUDGED_SCRIPT = _script([])  # for a run that does not check how its calls end

_LIMITS = keys.record(
    Limits,
    [
        Key("max_tool_calls", keys.COUNT),
        Key("max_total_tokens", keys.COUNT),
        Key("max_cost_usd", keys.AMOUNT),
        Key("min_cache_read_share", keys.SHARE),
        Key("max_uncached_tokens", keys.COUNT),
    ],
)
_POLICY = keys.table(
    [
        Key("never_auto_allow", values.FORBIDDEN_RULES),
        Key("require_prompt", values.FORBIDDEN_RULES),
        Key("deny_use", values.FORBIDDEN_RULES),
        Key("allow_only", values.ALLOWED_RULES),
    ],
    _policy,
)
_REGRESSIONS = keys.record(
    Regressions,
    [
        Key("max_total_tokens_increase_pct", keys.AMOUNT),
        Key("max_input_tokens_increase_pct", keys.AMOUNT),
        Key("max_output_tokens_increase_pct", keys.AMOUNT),
        Key("max_reported_cost_increase_pct", keys.AMOUNT),
        Key("max_tool_calls_increase_pct", keys.AMOUNT),
        Key("max_permission_prompts_increase", keys.COUNT),
        Key("max_permission_denied_increase", keys.COUNT),
        Key("require_same_hook_sequence", keys.FLAG),
        Key("max_cache_read_share_decrease", keys.SHARE),
        Key("max_uncached_tokens_increase_pct", keys.AMOUNT),
    ],
)
_STABILITY = keys.record(
    Stability,
    [
        Key("min_pass_rate", keys.SHARE),
        Key("max_changed_file_variants", keys.whole(least=1)),
        Key("max_hook_sequence_variants", keys.whole(least=1)),
        Key("max_permission_sequence_variants", keys.whole(least=1)),
        Key("max_total_tokens_cv", keys.AMOUNT),
        Key("max_tool_calls_cv", keys.AMOUNT),
    ],
)
_RECORDING = keys.record(
    Recording,
    [
        Key("git_commit", keys.TEXT.then(_full_hash, pattern=_FULL_HASH), required=True),
        Key("recorded_at", keys.TEXT, required=True),
        Key("claude_version", keys.TEXT),
        Key("executable", keys.TEXT),
        Key("model", keys.TEXT),
        Key("config_files", keys.TEXTS),
        Key("prompt_redacted", keys.FLAG),
    ],
)
