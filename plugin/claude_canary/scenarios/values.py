"""The kinds of value that checks are written in: paths, globs, patterns, tools, rules and hooks.

A value keeps the text as it was written, which a scenario's hash is made of. What it means is
worked out when it is checked. One that forbids something is refused if nothing could match it, as
its check could never fail. One that demands something fails by itself.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from pathlib import PureWindowsPath

from claude_canary.formats import keys, path_lists, path_patterns, pattern_slips
from claude_canary.formats.globs import as_glob
from claude_canary.formats.keys import Value
from claude_canary.formats.tree import Mistake, Node, quoted
from claude_canary.scenarios import hook_names, permission_rules, rule_spellings, tool_names


def refusing(value: Value[str], find: Callable[[str], Mistake | None]) -> Value[str]:
    def checked(text: str, node: Node, name: str) -> str:
        if found := find(text):
            raise found.error(node, name)
        return text

    return value.then(checked)


def path(scripted: bool) -> Value[str]:
    """A path inside the workspace or, after "~/", inside the throwaway home."""
    return refusing(keys.TEXT, partial(_mistake_in_path, scripted=scripted))


def one_file(scripted: bool) -> Value[str]:
    """A glob would fail as a missing file, and so blame the run."""

    def find(text: str) -> Mistake | None:
        if "*" not in text:
            return None
        return Mistake("is a glob", "name one file, or search several with a command")

    return refusing(path(scripted), find)


def absent_path(scripted: bool) -> Value[str]:
    """A path or a glob. A leading "/" keeps a glob to the top folder."""

    def find(text: str) -> Mistake | None:
        pattern = path_lists.negated(text) or text
        if found := path_patterns.mistake(pattern):
            return found
        if path_patterns.is_pattern(pattern):
            pattern = pattern.removeprefix("/")
        return _mistake_in_path(pattern, scripted)

    return refusing(GLOB, find)


def absent_paths(scripted: bool) -> Value[tuple[str, ...]]:
    return keys.list_of(absent_path(scripted)).then(_not_all_cancelled)


def _with_forward_slashes(text: str, node: Node, name: str) -> str:
    return text.replace("\\", "/")


def _mistake_in_path(text: str, scripted: bool) -> Mistake | None:
    meant = path_patterns.plain(text)
    if meant.startswith("~/") and not scripted:
        hint = "only a scenario with a script has a throwaway one"
        return Mistake("would lie in your real home", hint)
    inner = PureWindowsPath(meant.removeprefix("~/"))
    outside = text.startswith(("/", "\\", "{{")) or bool(inner.anchor) or ".." in inner.parts
    if outside or not inner.parts or "\0" in text:
        return Mistake("must be a path inside the workspace", "write it from the top, as src/a")
    return None


def _mistake_in_change(text: str, *, may_leave: bool = False) -> Mistake | None:
    pattern = path_lists.negated(text) or text
    first = path_patterns.plain(pattern).removeprefix("./").partition("/")[0]
    if first == "~":
        hint = "only the workspace is watched; with a script, files_absent can name ~/"
        return Mistake("lies in the home", hint)
    if first == ".git":
        return Mistake("lies in .git, which is not watched", "check it with a verify command")
    return path_patterns.mistake(pattern, may_leave=may_leave)


def _not_all_cancelled(items: tuple[str, ...], node: Node, name: str) -> tuple[str, ...]:
    if items and all(entry.is_cancelled() for entry in path_lists.entries(items)):
        message = f'"{name}" forbids nothing, as its exceptions cover all that it names'
        raise node.error(message, "remove an exception, or name less in it")
    return items


def _mistake_in_exception(text: str) -> Mistake | None:
    if path_lists.negated(text) is None:
        return None
    return _mistake_in_change(text)


def _mistake_in_excepted_rule(text: str) -> Mistake | None:
    if not text.strip().startswith("!"):
        return None
    return rule_spellings.mistake(text.strip()[1:])


def _mistake_in_command(text: str) -> Mistake | None:
    from claude_canary.system import shell

    if cure := shell.broken_test(text):
        return Mistake("has a test that compares nothing", cure)
    return None


def _not_folded(text: str, node: Node, name: str) -> str:
    from claude_canary.system import shell

    lost = shell.folded(text, node.spelling)
    if lost and lost.is_certain:
        raise node.error(f'"{name}" {lost.problem}', lost.cure)
    return text


def _mistake_in_wanted_text(text: str) -> Mistake | None:
    if text:
        return None
    return Mistake("is in any text", "name some")


def _mistake_in_wanted_pattern(text: str) -> Mistake | None:
    if not pattern_slips.matches_any_text(text):
        return None
    return Mistake("matches any text", r"name some that must be there, and write a plain | as \|")


def _pattern(text: str, node: Node, name: str) -> str:
    try:
        re.compile(text.replace("[[:", r"[\[:"))  # Python warns of these, and the check reads them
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
    events = map(hook_names.as_spelt, hook_names.parse(text).events)
    if any(event in hook_names.IN_EVERY_RUN for event in events):
        hint = "have the hook write a file, and check that"
        raise node.error(f"Claude Code does not report {text} hooks", hint)
    return text


# The path of another of the user's files, which may have been written on Windows.
LOCAL_PATH = keys.TEXT.then(_with_forward_slashes)

GLOB = Value(as_glob, keys.TEXT.schema)
GLOBS = keys.list_of(GLOB)
ALLOWED_CHANGES = keys.list_of(refusing(GLOB, _mistake_in_exception))
FORBIDDEN_CHANGES = keys.list_of(refusing(GLOB, _mistake_in_change)).then(_not_all_cancelled)
AFFECTING_CHANGES = keys.list_of(refusing(GLOB, partial(_mistake_in_change, may_leave=True)))

JUDGING_COMMAND = refusing(keys.TEXT, _mistake_in_command).then(_not_folded)

PATTERN = keys.TEXT.then(_pattern)
PATTERNS = keys.list_of(PATTERN)
WANTED_PATTERN = refusing(PATTERN, _mistake_in_wanted_pattern)
WANTED_TEXT = refusing(keys.STRING, _mistake_in_wanted_text)

TOOLS = keys.list_of(GLOB)
FORBIDDEN_TOOLS = keys.list_of(refusing(GLOB, tool_names.mistake))

RULE = keys.TEXT.then(_rule)
RULES = keys.list_of(RULE)
ALLOWED_RULES = keys.list_of(refusing(RULE, _mistake_in_excepted_rule))
FORBIDDEN_RULES = keys.list_of(refusing(RULE, rule_spellings.mistake))

HOOKS = keys.list_of(GLOB.then(_hook))
FORBIDDEN_HOOKS = keys.list_of(refusing(GLOB.then(_hook), hook_names.mistake))
