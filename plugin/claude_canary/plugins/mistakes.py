"""Names in a plugin's front matter and hooks that Claude Code accepts, and that do not do what they say."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from claude_canary.guards import front_matter, matchers
from claude_canary.host.setup.components import Document, Hook, Surface, tool_prefix
from claude_canary.probes import samples
from claude_canary.report import Check
from claude_canary.scenarios.hook_names import OF_A_TOOL
from claude_canary.system.text import is_slip

_OF_A_SKILL = (
    *("description", "allowed-tools", "argument-hint", "model", "context"),
    *("disable-model-invocation", "user-invocable"),
)
_KEYS: Mapping[str, Sequence[str]] = {
    "command": _OF_A_SKILL,
    "skill": _OF_A_SKILL,
    "agent": ("description", "tools", "disallowedTools", "model", "maxTurns"),
}
# What is evidently lost without the key.
_LOSSES = {
    "description": "the model is not shown it",
    "tools": "the agent has every tool",
    "disallowedTools": "the agent keeps those tools",
}
# "Description" has a check of its own, and the others are words in their own right.
_NO_SLIPS = ("description", "mode", "models", "content")
_OPTION = re.compile(r"\$\{user_config\.([^}]+)\}")


def checks(plugin: Surface) -> Iterator[Check]:
    for document in plugin.documents:
        for key, meant in _misspelt_keys(document):
            if meant in _LOSSES:
                name = f"front matter: {document.kind} {document.name}"
                actual = f'it does not, so {_LOSSES[meant]}; write "{meant}"'
                yield Check(name, "fail", f'Claude Code reads "{key}"', actual)
    for agent in plugin.of_kind("agent"):
        if fix := front_matter.respelt_tools(agent, "disallowedTools"):
            expected = 'Claude Code knows the tools in "disallowedTools"'
            actual = f"it does not, so {_LOSSES['disallowedTools']}; {fix}"
            yield Check(f"tool names: agent {agent.name}", "fail", expected, actual)
    for hook in plugin.hooks:
        for written, meant in _short_names(plugin, hook.matcher):
            if hook.event in OF_A_TOOL and not _is_hooked(plugin, hook, meant):
                expected = "it matches the tool of the plugin's own server"
                actual = f"{written} does not; write {meant}"
                yield Check(f"matcher: hook {hook.event}", "fail", expected, actual)


def doubts(plugin: Surface) -> Iterator[str]:
    for document in plugin.documents:
        subject = f"{document.kind} {document.name}"
        for key, meant in _misspelt_keys(document):
            if meant not in _LOSSES:
                yield f'{subject}: "{key}" in its front matter is not read; write "{meant}"'
        for key in ("tools", "allowed-tools"):
            if key in _KEYS[document.kind] and (fix := front_matter.respelt_tools(document, key)):
                yield f'{subject}: "{key}" gives a tool only by its exact name; {fix}'
        if document.kind == "agent" and document.front.get("hooks"):
            yield f"{subject}: {front_matter.HOOKS_NEVER_RUN}; {front_matter.MOVE_THE_HOOKS}"
        tools = f"{document.front.get('tools')} {document.front.get('allowed-tools')}"
        names = [pair for pair in _short_names(plugin, tools) if pair[1] not in tools]
        for written, meant in names[:1]:
            yield f"{subject}: {written} is no tool of the plugin's own server; write {meant}"
    for hook in plugin.hooks:
        for problem, fix in matchers.mistakes(hook):
            yield f"hook {hook.event}: {problem}; {fix}"
        for name in options_of(hook):
            option = plugin.options.get(name, {})
            # Seen on 2.1.358 after `claude plugin install`. A generated scenario sets the option.
            if "default" in option and not option.get("required"):
                yield (
                    f'hook {hook.event} does not start until the user sets the option "{name}", '
                    "as Claude Code gives a hook no default; let its script read "
                    f"$CLAUDE_PLUGIN_OPTION_{name.upper()}, with a default of its own"
                )


def options_of(hook: Hook) -> list[str]:
    return _OPTION.findall(hook.command_line)


def _misspelt_keys(document: Document) -> Iterator[tuple[str, str]]:
    """Each with the key that is meant. Beside that one, it may be for another program."""
    for key, value in document.front.items():
        folded = re.sub("[-_ ]", "", str(key).lower())
        if folded in _NO_SLIPS or value in (None, "", "*"):
            continue
        if (document.kind, folded) == ("agent", "allowedtools"):
            folded = "tools"
        for meant in _KEYS[document.kind]:
            plain = meant.lower().replace("-", "")
            is_alike = folded == plain or is_slip(folded, plain)
            if is_alike and meant not in document.front:
                yield key, meant


def _short_names(plugin: Surface, text: str) -> Iterator[tuple[str, str]]:
    """Tools that are named as if a server of the plugin were the user's, each with its real name."""
    for server in plugin.mcp_servers:
        for tool in re.findall(rf"{re.escape(tool_prefix(server.name))}([\w-]*)", text):
            yield tool_prefix(server.name) + tool, tool_prefix(server.full_name(plugin)) + tool


def _is_hooked(plugin: Surface, hook: Hook, meant: str) -> bool:
    """Then the short name is for users who have added the same server themselves."""
    beside = [one for one in plugin.hooks if one.event == hook.event]
    if any("plugin_" in one.matcher for one in beside):
        return True
    return any(samples.selects(one.matcher, meant) for one in beside if one.handler == hook.handler)
