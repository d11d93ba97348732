"""What a scenario can expect: the records of its `expect` block, and the table that reads them.

A new field goes last in its record and has a default, so that no scenario's hash changes.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

from claude_canary.formats import keys
from claude_canary.formats.keys import Given, Key, Value
from claude_canary.formats.tree import Node
from claude_canary.scenarios import rule_spellings, values

Texts = tuple[str, ...]
Outcome = Literal["succeeded", "refused", "failed"]
Permission = Literal["refused", "asked", "allowed"]
Refuser = Literal["hook", "rule", "mode", "prompt"]


class ChangedFiles(NamedTuple):
    allow: Texts = ()
    require: Texts = ()
    deny: Texts = ()
    allow_nothing: bool = False  # `allow: []`


class FileText(NamedTuple):
    path: str
    text: str


class FilePattern(NamedTuple):
    path: str
    pattern: str


class ExpectedCall(NamedTuple):
    tool: str  # a permission rule
    input_matches: str | None = None
    result_matches: str | None = None
    outcome: Outcome | None = None
    min: int | None = None  # left out: 1, or 0 beside a `max` of 0
    max: int | None = None
    permission: Permission | None = None
    refused_by: Refuser | None = None

    @property
    def least(self) -> int:
        if self.min is not None:
            return self.min
        if self.max == 0:
            return 0
        return 1


class Permissions(NamedTuple):
    max_prompts: int | None = None
    max_denied: int | None = None
    deny_prompted_tools: Texts = ()


class Hooks(NamedTuple):
    sequence: Texts = ()
    deny_unexpected: bool = False
    fired: Texts = ()
    not_fired: Texts = ()
    max_failures: int | None = None


class ExpectedRequests(NamedTuple):
    agent: str = "main"  # a subagent's type, or a kind of request
    model: str | None = None
    roles: Texts = ()
    tools_offered: Texts = ()
    tools_not_offered: Texts = ()


class Expect(NamedTuple):
    changed_files: ChangedFiles = ChangedFiles()
    files_exist: Texts = ()
    files_absent: Texts = ()
    file_contains: tuple[FileText, ...] = ()
    file_matches: tuple[FilePattern, ...] = ()
    file_not_matches: tuple[FilePattern, ...] = ()
    claude_output_contains: Texts = ()
    claude_output_absent: Texts = ()
    claude_output_matches: Texts = ()
    claude_output_not_matches: Texts = ()
    request_contains: Texts = ()
    request_absent: Texts = ()
    last_request_contains: Texts = ()
    last_request_absent: Texts = ()
    tools_offered: Texts = ()
    tools_not_offered: Texts = ()
    tool_calls: tuple[ExpectedCall, ...] = ()
    plugins_loaded: Texts = ()
    mcp_connected: Texts = ()
    permissions: Permissions = Permissions()
    hooks: Hooks = Hooks()
    requests: tuple[ExpectedRequests, ...] = ()
    screen_contains: Texts = ()
    unanswered_prompts: int | None = None


def expect_table(scripted: bool) -> Value[Expect]:
    """Only a scenario with a script has requests to look at, and a throwaway home."""
    file = values.one_file(scripted)
    file_text = keys.record(
        FileText,
        [Key("path", file, required=True), Key("text", keys.STRING, required=True)],
    )
    file_pattern = keys.record(
        FilePattern,
        [Key("path", file, required=True), Key("pattern", values.PATTERN, required=True)],
    )
    request_texts = _about_requests(keys.TEXTS, scripted)
    return keys.record(
        Expect,
        [
            Key("changed_files", _CHANGED_FILES),
            Key("files_exist", keys.list_of(values.path(scripted))),
            Key("files_absent", values.absent_paths(scripted)),
            Key("file_contains", keys.list_of(file_text)),
            Key("file_matches", keys.list_of(file_pattern)),
            Key("file_not_matches", keys.list_of(file_pattern)),
            Key("claude_output_contains", keys.list_of(values.WANTED_TEXT)),
            Key("claude_output_absent", keys.STRINGS),
            Key("claude_output_matches", keys.list_of(values.WANTED_PATTERN)),
            Key("claude_output_not_matches", values.PATTERNS),
            Key("request_contains", request_texts),
            Key("request_absent", request_texts),
            Key("last_request_contains", request_texts),
            Key("last_request_absent", request_texts),
            Key("tools_offered", values.TOOLS),
            Key("tools_not_offered", values.FORBIDDEN_TOOLS),
            Key("tool_calls", keys.list_of(_CALL)),
            Key("plugins_loaded", keys.TEXTS),
            Key("mcp_connected", keys.TEXTS),
            Key("permissions", _PERMISSIONS),
            Key("hooks", _HOOKS),
            Key("requests", _about_requests(keys.list_of(_REQUESTS), scripted)),
            Key("screen_contains", keys.TEXTS),
            Key("unanswered_prompts", keys.COUNT),
        ],
    )


def _about_requests(value: Value[keys.T], scripted: bool) -> Value[keys.T]:
    def needs_a_script(wanted: keys.T, node: Node, name: str) -> keys.T:
        if wanted and not scripted:
            message = f'"{name}" needs a script: Canary does not see the requests of a live run'
            raise node.error(message, "add `script: []` for a model that only says Done")
        return wanted

    return value.then(needs_a_script)


def _check_call(call: ExpectedCall, given: Given) -> None:
    if call.min is not None and call.max is not None and call.max < call.min:
        message = f'"{given.name}.max" must be at least {call.min}, as "min" is'
        raise given.error(message, key="max")
    if call.least == 0 and call.max is None:
        message = f'"{given.name}" holds for any number of calls'
        raise given.error(message, key="min", hint="for none, write max: 0")
    if call.refused_by and call.outcome not in (None, "refused"):
        message = f'a call that {call.outcome} has no "refused_by"'
        raise given.error(message, key="refused_by", hint="keep one of the two")
    if call.least == 0 and (mistake := rule_spellings.mistake(call.tool)):
        raise mistake.error(given.node_of("tool"), f"{given.name}.tool")


def _changed_files(given: Given) -> ChangedFiles:
    return ChangedFiles(**given, allow_nothing=given.get("allow") == ())


def _check_requests(wanted: ExpectedRequests, given: Given) -> None:
    if wanted == ExpectedRequests(wanted.agent):
        hint = 'give it "model", "roles", "tools_offered" or "tools_not_offered"'
        raise given.error(f'"{given.name}" expects nothing', hint=hint)


_REQUESTS = keys.record(
    ExpectedRequests,
    [
        Key("agent", keys.TEXT),
        Key("model", keys.TEXT),
        Key("roles", keys.list_of(keys.choice(["user", "assistant", "system"]), empty=False)),
        Key("tools_offered", values.TOOLS),
        Key("tools_not_offered", values.FORBIDDEN_TOOLS),
    ],
    check=_check_requests,
)
_CHANGED_FILES = keys.table(
    [
        Key("allow", values.ALLOWED_CHANGES),
        Key("require", values.GLOBS),
        Key("deny", values.FORBIDDEN_CHANGES),
    ],
    _changed_files,
)
_CALL = keys.record(
    ExpectedCall,
    [
        Key("tool", values.RULE, required=True),
        Key("input_matches", values.PATTERN),
        Key("result_matches", values.PATTERN),
        Key("outcome", keys.choice(["succeeded", "refused", "failed"])),
        Key("min", keys.COUNT),
        Key("max", keys.COUNT),
        Key("permission", keys.choice(["refused", "asked", "allowed"])),
        Key("refused_by", keys.choice(["hook", "rule", "mode", "prompt"])),
    ],
    check=_check_call,
)
_PERMISSIONS = keys.record(
    Permissions,
    [
        Key("max_prompts", keys.COUNT),
        Key("max_denied", keys.COUNT),
        Key("deny_prompted_tools", values.FORBIDDEN_TOOLS),
    ],
)
_HOOKS = keys.record(
    Hooks,
    [
        Key("sequence", values.HOOKS),
        Key("deny_unexpected", keys.FLAG),
        Key("fired", values.HOOKS),
        Key("not_fired", values.FORBIDDEN_HOOKS),
        Key("max_failures", keys.COUNT),
    ],
)
