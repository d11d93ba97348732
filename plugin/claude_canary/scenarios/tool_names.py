"""Tools by name, in the ways people write one: in any case, as a glob, or as a hook's matcher."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from claude_canary.formats import globs
from claude_canary.formats.fields import did_you_mean
from claude_canary.formats.tree import Mistake
from claude_canary.system import lazy

# Of all releases. A name that is missing here still works in a run that offers the tool.
KNOWN = (
    *("Agent", "Task", "Skill", "SlashCommand", "AskUserQuestion", "ToolSearch", "Workflow"),
    *("Bash", "BashOutput", "KillBash", "KillShell", "PowerShell", "Monitor"),
    *("Read", "Write", "Edit", "MultiEdit", "NotebookEdit", "NotebookRead"),
    *("Glob", "Grep", "LS", "LSP", "WebFetch", "WebSearch"),
    *("EnterPlanMode", "ExitPlanMode", "EnterWorktree", "ExitWorktree"),
    *("TaskCreate", "TaskGet", "TaskList", "TaskOutput", "TaskStop", "TaskUpdate"),
    *("TodoRead", "TodoWrite", "TeamCreate", "TeamDelete", "ListAgents", "SendMessage"),
    *("CronCreate", "CronDelete", "CronList", "ScheduleWakeup", "RemoteTrigger"),
    *("ListMcpResourcesTool", "ReadMcpResourceTool", "PushNotification"),
    *("ReportFindings", "StructuredOutput"),
)
BUILT_IN_AGENTS = (
    *("general-purpose", "Explore", "Plan"),
    *("claude", "claude-code-guide", "statusline-setup"),
)
# What other agents, and Claude Code's own screen, call them.
_CALLED_ELSEWHERE = {
    "Bash": ("shell", "terminal", "command", "run", "exec", "execute", "sh", "cmd"),
    "Write": ("create", "createfile", "writefile", "filewrite"),
    "Edit": ("update", "editfile", "fileedit", "replace", "patch"),
    "Read": ("view", "readfile", "fileread"),
    "WebFetch": ("fetch", "web", "browser"),
    "Grep": ("search",),
    "Agent": ("subagent",),
}
_ALTERNATIVE = lazy.pattern(r"(?:\{[^}]*\}|\([^)]*\)|[^|,])+")
_WILDCARD = lazy.pattern(r"[*?\[{(!]")
_COULD_BE_NEW = lazy.pattern(r"[A-Z][A-Za-z0-9]*")


def alternatives(text: str) -> list[str]:
    """The names in "Edit|Write", each as Claude Code spells it if it is a known one."""
    found = []
    for written in _ALTERNATIVE.findall(text):
        name = written.strip(" \t\n^$\"'`").replace(".*", "*")
        found.append(next((tool for tool in KNOWN if _folded(tool) == _folded(name)), name))
    return found


def each_wanted(texts: Iterable[str]) -> list[str]:
    """Where "Read, Grep" is wanted, both are."""
    return [
        part.strip()
        for text in texts
        for part in (text.split(",") if re.fullmatch(r"[\w*-]+(?:, ?[\w*-]+)+", text) else [text])
    ]


@lru_cache(maxsize=4096)
def names(pattern: str, tool: str) -> bool:
    """An MCP server's name stands for all its tools."""
    return any(_names(name, tool) for name in alternatives(pattern))


def is_unknown(name: str) -> bool:
    """Whether it is one plain name, and neither of a known tool nor of an MCP server's."""
    return not (name in KNOWN or _is_mcp(name) or _WILDCARD.search(name))


def mistake(text: str) -> Mistake | None:
    """Why no tool could match."""
    if re.search(r"\w\(", text):
        return Mistake("is a permission rule", "name the tool alone; policy.deny_use takes rules")
    for name in alternatives(text):
        if _is_mcp(name) or any(_names(name, tool) for tool in KNOWN):
            continue
        if hint := _likely_tool(name):
            return Mistake("names no tool", hint)
        if not (_COULD_BE_NEW.fullmatch(name.replace("*", "")) or name.startswith("*")):
            hint = "write a command as Bash(rm *), and a server's tool as mcp__SERVER__TOOL"
            return Mistake("names no tool", hint)
    return None


def _likely_tool(name: str) -> str:
    for tool, others in _CALLED_ELSEWHERE.items():
        if _folded(name) in others:
            return f'Claude Code calls it "{tool}"'
    return did_you_mean(name.removesuffix("Tool"), KNOWN, closeness=0.75)


def _names(name: str, tool: str) -> bool:
    if name in ("Agent", "Task"):
        return tool in ("Agent", "Task")
    if name == "SlashCommand":  # Skill has taken its place
        return tool in ("SlashCommand", "Skill")
    if _is_mcp(name) and not _WILDCARD.search(name):
        return _names_mcp(name, tool)
    return globs.matches(name, tool) or globs.matches(name.casefold(), tool.casefold())


def _names_mcp(name: str, tool: str) -> bool:
    if not _is_mcp(tool):
        return False
    server = "__".join(tool.split("__")[:2])
    return _underscored(name) in ("mcp", _underscored(server), _underscored(tool))


def _is_mcp(name: str) -> bool:
    return name.casefold().startswith("mcp")


def _underscored(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.casefold())
