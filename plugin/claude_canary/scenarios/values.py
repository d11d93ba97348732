"""The kinds of value that checks are written in: paths, globs, patterns, tools, rules and hooks."""

from __future__ import annotations

import re
from pathlib import PureWindowsPath

from claude_canary.formats import keys
from claude_canary.formats.globs import as_glob
from claude_canary.formats.keys import Value
from claude_canary.formats.tree import Node, quoted
from claude_canary.scenarios import permission_rules

_UNREPORTED_EVENTS = ("SessionEnd", "InstructionsLoaded")


def path(scripted: bool) -> Value[str]:
    """A path inside the workspace or, after "~/", inside the throwaway home."""

    def checked(text: str, node: Node, name: str) -> str:
        if text.startswith("~/") and not scripted:
            hint = "only a scenario with a script has a throwaway one"
            raise node.error(f'{quoted(text)} in "{name}" would lie in your real home', hint)
        inner = PureWindowsPath(text.removeprefix("~/"))  # it knows both kinds of separator
        outside = bool(inner.anchor) or ".." in inner.parts or text.startswith("{{")
        if outside or not inner.parts or "\0" in text:
            message = f'{quoted(text)} in "{name}" must be a path inside the workspace'
            raise node.error(message, "write it from the top, as src/a")
        return text

    return keys.TEXT.then(checked)


def _pattern(text: str, node: Node, name: str) -> str:
    try:
        re.compile(text)
    except (re.error, RecursionError, OverflowError) as error:
        message = f'"{name}" is not a regular expression: {error}'
        raise node.error(message, "the syntax is Python's") from error
    return text


def _rule(text: str, node: Node, name: str) -> str:
    parts = permission_rules.RULE.fullmatch(text)
    if not parts:
        hint = "write Tool or Tool(pattern), as in Bash(rm *)"
        raise node.error(f"{quoted(text)} is not a permission rule", hint)
    tool, pattern = parts.groups()
    as_glob(node._replace(value=tool), name)
    if pattern and tool != "Bash":
        as_glob(node._replace(value=pattern), name)
    return text


def _hook(text: str, node: Node, name: str) -> str:
    if text.partition(":")[0] in _UNREPORTED_EVENTS:
        hint = "have the hook write a file, and check that"
        raise node.error(f"Claude Code does not report {text} hooks", hint)
    return text


GLOB = Value(as_glob, keys.TEXT.schema)
GLOBS = keys.list_of(GLOB)
PATTERN = keys.TEXT.then(_pattern)
PATTERNS = keys.list_of(PATTERN)
TOOLS = keys.list_of(GLOB)
RULE = keys.TEXT.then(_rule)
RULES = keys.list_of(RULE)
HOOKS = keys.list_of(keys.TEXT.then(_hook))
