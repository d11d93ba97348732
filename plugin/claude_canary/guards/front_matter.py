"""What the front matter of an agent or a skill says about its guards, and Claude Code passes over."""

from __future__ import annotations

import re

from claude_canary.host.requests import leaves
from claude_canary.host.setup.components import Document
from claude_canary.scenarios import tool_names

HOOKS_NEVER_RUN = "the hooks in its front matter never run, as it is a plugin's"
MOVE_THE_HOOKS = "move them to hooks/hooks.json, or the agent to a project's .claude/agents"

_LISTED_TOOL = re.compile(r"([^\s,()]+)(?:\([^()]*\))?")


def has_tool(agent: Document, tool: str) -> bool:
    given, withheld = (
        _LISTED_TOOL.findall(",".join(leaves(agent.front.get(key))))
        for key in ("tools", "disallowedTools")
    )
    return (not given or tool in given or "*" in given) and tool not in withheld


def respelt_tools(document: Document, key: str) -> str:
    """How to mend names such as "write". Beside the right one, it may be for another program."""
    listed = document.front.get(key)
    if isinstance(listed, list):
        listed = ",".join(map(str, listed))
    if not isinstance(listed, str):
        return ""
    written = _LISTED_TOOL.findall(listed)
    fixes = [
        f"{meant} for {name}"
        for name in dict.fromkeys(written)
        for meant in tool_names.alternatives(name)
        if meant in tool_names.KNOWN and meant not in written
    ]
    if not fixes:
        return ""
    return f"write {', '.join(fixes)}"
