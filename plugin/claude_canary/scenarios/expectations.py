"""Reading a scenario's `expect` block, and refusing what could never be checked."""

from __future__ import annotations

import re
from functools import partial
from pathlib import PureWindowsPath

from claude_canary.formats.fields import Fields, as_text
from claude_canary.formats.globs import as_glob
from claude_canary.formats.tree import Node, quoted
from claude_canary.scenarios.scenario import (
    ChangedFiles,
    Expect,
    ExpectedCall,
    FilePattern,
    FileText,
    Hooks,
    Outcome,
    Permission,
    Permissions,
)

RULE = re.compile(r"(?s)\s*([^\s()]+)(?:\((.*)\))?\s*")
_OUTCOMES: tuple[Outcome, ...] = ("succeeded", "refused", "failed")
_PERMISSIONS: tuple[Permission, ...] = ("refused", "asked", "allowed")
_NEED_A_SCRIPT = ("request_contains", "request_absent", "last_request_contains", "last_request_absent")


def read_expect(fields: Fields, scripted: bool) -> Expect:
    for key in _NEED_A_SCRIPT:
        if fields.strings(key, ()) and not scripted:
            message = f'"{key}" needs a script: Canary does not see the requests of a live run'
            raise fields.error(message, key=key, hint="add `script: []` for a model that only says Done")
    path = partial(as_path, scripted=scripted)

    def file_patterns(key: str) -> tuple[FilePattern, ...]:
        return tuple(FilePattern(f.read("path", path), f.read("pattern", as_pattern)) for f in fields.mappings(key))

    return Expect(
        changed_files=ChangedFiles(
            *(fields.mapping("changed_files").each(k, as_glob, ()) for k in ChangedFiles._fields)
        ),
        files_exist=fields.each("files_exist", path, ()),
        files_absent=fields.each("files_absent", path, ()),
        file_contains=tuple(
            FileText(f.read("path", path), f.text("text", empty=True)) for f in fields.mappings("file_contains")
        ),
        file_matches=file_patterns("file_matches"),
        file_not_matches=file_patterns("file_not_matches"),
        claude_output_contains=fields.strings("claude_output_contains", (), empty=True),
        claude_output_absent=fields.strings("claude_output_absent", (), empty=True),
        claude_output_matches=fields.each("claude_output_matches", as_pattern, ()),
        claude_output_not_matches=fields.each("claude_output_not_matches", as_pattern, ()),
        request_contains=fields.strings("request_contains", ()),
        request_absent=fields.strings("request_absent", ()),
        last_request_contains=fields.strings("last_request_contains", ()),
        last_request_absent=fields.strings("last_request_absent", ()),
        tools_offered=fields.each("tools_offered", as_glob, ()),
        tools_not_offered=fields.each("tools_not_offered", as_glob, ()),
        tool_calls=tuple(map(_expected_call, fields.mappings("tool_calls"))),
        plugins_loaded=fields.strings("plugins_loaded", ()),
        mcp_connected=fields.strings("mcp_connected", ()),
        permissions=_permissions(fields.mapping("permissions")),
        hooks=_hooks(fields.mapping("hooks")),
    )


def as_path(node: Node, name: str, scripted: bool) -> str:
    """A path inside the workspace or, after "~/", inside the throwaway home."""
    path = as_text(node, name)
    if path.startswith("~/") and not scripted:
        hint = "only a scenario with a script has a throwaway one"
        raise node.error(f'{quoted(path)} in "{name}" would lie in your real home', hint)
    inner = PureWindowsPath(path.removeprefix("~/"))  # it knows both kinds of separator
    if inner.anchor or ".." in inner.parts or not inner.parts or "\0" in path or path.startswith("{{"):
        raise node.error(
            f'{quoted(path)} in "{name}" must be a path inside the workspace', "write it from the top, as src/a"
        )
    return path


def as_pattern(node: Node, name: str) -> str:
    pattern = as_text(node, name)
    try:
        re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise node.error(f'"{name}" is not a regular expression: {error}', "the syntax is Python's") from error
    return pattern


def as_rule(node: Node, name: str) -> str:
    rule = as_text(node, name)
    parts = RULE.fullmatch(rule)
    if not parts:
        raise node.error(f"{quoted(rule)} is not a permission rule", "write Tool or Tool(pattern), as in Bash(rm *)")
    as_glob(node._replace(value=parts[1]), name)
    if parts[2] and parts[1] != "Bash":
        as_glob(node._replace(value=parts[2]), name)
    return rule


def _expected_call(fields: Fields) -> ExpectedCall:
    least = fields.integer("min", None, least=0)
    return ExpectedCall(
        tool=fields.read("tool", as_rule),
        input_matches=fields.read("input_matches", as_pattern, None),
        result_matches=fields.read("result_matches", as_pattern, None),
        outcome=fields.choice("outcome", _OUTCOMES, None),
        min=least,
        max=fields.integer("max", None, least=least or 0),
        permission=fields.choice("permission", _PERMISSIONS, None),
    )


def _permissions(fields: Fields) -> Permissions:
    return Permissions(
        max_prompts=fields.integer("max_prompts", None, least=0),
        max_denied=fields.integer("max_denied", None, least=0),
        deny_prompted_tools=fields.each("deny_prompted_tools", as_glob, ()),
    )


def _hooks(fields: Fields) -> Hooks:
    return Hooks(
        sequence=fields.each("sequence", _as_hook, ()),
        deny_unexpected=fields.boolean("deny_unexpected", False),
        fired=fields.each("fired", _as_hook, ()),
        not_fired=fields.each("not_fired", _as_hook, ()),
        max_failures=fields.integer("max_failures", None, least=0),
    )


def _as_hook(node: Node, name: str) -> str:
    hook = as_text(node, name)
    if hook.partition(":")[0] in ("SessionEnd", "InstructionsLoaded"):
        raise node.error(f"Claude Code does not report {hook} hooks", "have the hook write a file, and check that")
    return hook
