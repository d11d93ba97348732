"""Hooks whose matcher names no tool."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from claude_canary.formats import javascript_patterns
from claude_canary.formats.tree import Mistake
from claude_canary.host.setup.components import Hook
from claude_canary.scenarios import hook_names, tool_names
from claude_canary.system.text import is_slip

_LONGEST_MATCHER = 300
_NAMES = re.compile(r"[\w|]+")
# Whole names too for 2.1.358, and a regular expression for 2.1.113.
_NEWER_NAMES = re.compile(r"[\w|, -]+")
_SERVER_ALONE = re.compile(r"mcp__(?:(?!__).)*(?:__)?")


def mistakes(hook: Hook) -> Iterator[Mistake]:
    """None is certain, as JavaScript may take a pattern that Python refuses, and tools come and go."""
    if hook.matcher in ("", "*"):
        return
    if _translated(hook.matcher) is None:
        yield Mistake("its matcher is no regular expression", "correct it; for any text, write .*")
        return
    if hook.event not in hook_names.OF_A_TOOL or len(hook.matcher) > _LONGEST_MATCHER:
        return
    if re.match(r"\w+\([^)]*[ :/*.][^)]*\)", hook.matcher) and not hook.matcher.startswith("mcp"):
        fix = 'name the tool alone, and move the rule to the handler\'s "if"'
        yield Mistake("its matcher is a permission rule, so it matches no tool", fix)
    elif re.match(r"""\w+ *(?:==|=~|matches) *["']""", hook.matcher):
        fix = "name tools, as in Edit|Write"
        yield Mistake("its matcher is an expression, so it matches no tool", fix)
    elif _NAMES.fullmatch(hook.matcher):
        for name in hook.matcher.split("|"):
            yield from _of_tool(name)
    elif _NEWER_NAMES.fullmatch(hook.matcher):
        for name in filter(_SERVER_ALONE.fullmatch, re.split(r" *[|,] *", hook.matcher)):
            problem = f"its matcher {name} matches no tool in recent releases"
            yield Mistake(problem, f"write {_start_of_tools(name)}.*")


def misses_its_tool(hook: Hook, beside: Sequence[Hook]) -> bool:
    """For certain. Beside the right name, a wrong one may be there for another program."""
    if hook.event not in hook_names.OF_A_TOOL or not any(mistakes(hook)):
        return False
    twins = [one for one in beside if (one.event, one.handler) == (hook.event, hook.handler)]
    if not _NAMES.fullmatch(hook.matcher):
        return not any(may_name_a_tool(one.matcher) for one in (hook, *twins))
    if not all(_NAMES.fullmatch(one.matcher) for one in twins):
        return False
    named = {name for one in (hook, *twins) for name in one.matcher.split("|")}
    servers = set(filter(_SERVER_ALONE.fullmatch, named))
    for server in servers.intersection(hook.matcher.split("|")):
        if not any(name.startswith(_start_of_tools(server)) for name in named - servers):
            return True
    wrong = set(hook.matcher.split("|")) - servers
    meant = {_meant(name) for name in wrong if any(_of_tool(name))}
    return bool(meant - named - {""})


def may_name_a_tool(matcher: str) -> bool:
    """Whether it, or a part of it, names a tool that Canary knows or one of a server."""
    if "mcp" in matcher.lower():
        return True
    if _NAMES.fullmatch(matcher):
        return any(name in tool_names.KNOWN for name in matcher.split("|"))
    pattern = _translated(matcher)
    return pattern is None or any(re.search(pattern, tool) for tool in tool_names.KNOWN)


def _translated(matcher: str) -> str | None:
    try:
        return javascript_patterns.translate(matcher, "")
    except (re.error, ValueError, RecursionError, OverflowError):
        return None


def _start_of_tools(server: str) -> str:
    return server.removesuffix("__") + "__"


def _meant(name: str) -> str:
    [meant] = tool_names.alternatives(name)
    if meant != name:
        return meant
    return next((tool for tool in tool_names.KNOWN if is_slip(name, tool)), "")


def _of_tool(name: str) -> Iterator[Mistake]:
    """A name that is near none that Canary knows may be a newer tool's."""
    if _SERVER_ALONE.fullmatch(name):  # as in a permission rule
        yield Mistake(f"its matcher {name} matches no tool", f"write {_start_of_tools(name)}.*")
    if not name or name in tool_names.KNOWN or "mcp" in name.lower():
        return
    if meant := _meant(name):
        yield Mistake(f"its matcher {name} matches no tool", f"write {meant}")
    elif name[0].isupper() and (mistake := tool_names.mistake(name)):
        yield Mistake(f"Canary knows no tool {name}, so it may match nothing", mistake.hint)
