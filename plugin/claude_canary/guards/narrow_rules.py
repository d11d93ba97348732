"""Rules that hold for the very call that they spell out, and may miss the one that is made."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from claude_canary.guards import flags, hooks, project_tree, rules, ways
from claude_canary.guards.calls import Rule, Skipped
from claude_canary.guards.rule_flaws import Flaw, shown
from claude_canary.guards.secret_files import CODE
from claude_canary.host.requests import leaves
from claude_canary.host.setup.components import tool_prefix
from claude_canary.host.setup.discovery import Setup
from claude_canary.scenarios.permission_rules import Places

_FLAGS = r"(?: --?[A-Za-z][\w-]*)*"
_DOES_NOTHING_ALONE = re.compile(
    rf"sudo|(?:sudo )?(?:rm|rmdir|mv|cp|chown|curl|wget|ssh|scp|kill|pkill|killall|shred|mkfs"
    rf"|rsync(?!.*--daemon)|kubectl delete|docker rmi?){_FLAGS}|(?:sudo )?chmod{_FLAGS}(?: \d+)?"
)
_OFTEN_HAS_MORE = re.compile(
    rf"(?:(?:git|gh|docker|kubectl|helm|terraform) [a-z][a-z-]*|\w+ publish){_FLAGS}"
)
_ONE_TOOL = re.compile(r"(mcp__.+?__)([\w-]+)")
_DEFINES_TOOLS = re.compile(r"tools/list|list_tools|ListTools|registerTool|\.tool\b")
_MOST_FILES = 2000


def of_missing_wildcard(rule: Rule, among: Sequence[Rule], setup: Setup) -> Flaw | None:
    """One with an operand, as `Bash(rm -rf /)`, is exact on purpose."""
    tool, line = rules.meant(rule)
    if tool != "Bash" or rule.kind == "allow" or "*" in line:
        return None
    is_evident = _DOES_NOTHING_ALONE.fullmatch(line)
    known = flags.parse(line)
    if not (is_evident or _OFTEN_HAS_MORE.fullmatch(line) or (known and not known.others)):
        return None
    [longer] = ways.with_further_arguments(line)
    guarding = [one for one in among if one.kind != "allow"]
    if rules.covering(guarding, longer, setup, Places(setup.project, Path.home().resolve())):
        return None
    detail = "with no * it misses the command as soon as that has an argument"
    if is_evident:
        return Flaw(detail, f"write {shown(longer.closing)}", [longer.closing])
    return Flaw(detail, f"unless that is meant, write {shown(longer.closing)}")


def of_absent_tool(rule: Rule, setup: Setup, places: Places) -> Flaw | None:
    """As after a tool of the project's own server was renamed. Its name may be put together."""
    named = _ONE_TOOL.fullmatch(rule.text)
    if not named or not any(_own_scripts(named[1], setup, places)):
        return None
    tree = project_tree.of_project(places)
    code = [file for file in tree.files if file.suffix in CODE]
    if not tree.is_whole or len(code) > _MOST_FILES:
        return None
    name = re.compile(re.sub("[_-]", ".?", named[2]) + r"(?![\w-])", re.IGNORECASE)
    texts = [hooks.script_text(file).replace(rule.text, "") for file in code]
    if any(map(name.search, texts)) or not any(map(_DEFINES_TOOLS.search, texts)):
        return None
    detail = f"its server's code does not name a tool {named[2]}, so it may match nothing"
    return Flaw(detail, "write the name that /mcp shows")


def unconfirmed_tools(tried: Sequence[Rule]) -> Iterator[Skipped]:
    """Each holds against a stand-in that has just that tool."""
    if any(_ONE_TOOL.fullmatch(rule.text) for rule in tried):
        reason = "no server is started, so a rule for a renamed tool holds too; compare with /mcp"
        yield Skipped("whether your MCP servers offer the tools that your rules name", reason)


def _own_scripts(prefix: str, setup: Setup, places: Places) -> Iterator[Path]:
    for server in (one for scope in setup.scopes for one in scope.surface.mcp_servers):
        if tool_prefix(server.name) != prefix:
            continue
        for word in leaves([server.config.get("command"), server.config.get("args")]):
            path = places.root / re.sub(r"^\$\{(?:CLAUDE_PROJECT_DIR|PWD)[^}]*\}/", "", word)
            is_own = path.is_relative_to(places.root) and "node_modules" not in path.parts
            if is_own and path.suffix in CODE and path.suffix != ".sh" and os.path.isfile(path):
                yield path
