"""Names in a plugin's documents, hooks and servers that Claude Code accepts, and that do not do what they say."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator

from claude_canary.doctor import hooks, literals, passed_over, variables
from claude_canary.doctor.commands import Surroundings
from claude_canary.doctor.findings import Lack
from claude_canary.guards import hook_code
from claude_canary.guards import hooks as guard_hooks
from claude_canary.host.decisions import PERMISSION_EVENTS
from claude_canary.host.hook_sources import is_written_to_stop
from claude_canary.host.requests import leaves
from claude_canary.host.setup.components import Entry, Hook, Surface, tool_prefix
from claude_canary.probes import samples
from claude_canary.report import Check
from claude_canary.scenarios.hook_names import OF_A_TOOL
from claude_canary.scenarios.permission_rules import Places

_OPTION = re.compile(r"\$\{user_config\.([^}]+)\}")


def checks(plugin: Surface) -> Iterator[Check]:
    for part, subject, lack in _lacks(plugin):
        if lack.level == "fail":
            expected = "Claude Code takes it as it is meant"
            yield Check(f"{part}: {subject}", "fail", expected, f"{lack.detail}; {lack.fix}")
    for hook in plugin.hooks:
        for written, meant in _short_names(plugin, hook.matcher):
            if hook.event in OF_A_TOOL and not _is_hooked(plugin, hook, meant):
                expected = "it matches the tool of the plugin's own server"
                actual = f"{written} does not; write {meant}"
                yield Check(f"matcher: hook {hook.event}", "fail", expected, actual)


def of_guards(plugin: Surface) -> Iterator[Check | str]:
    """What their code shows. One in the background may only log, or have a twin that is in time."""
    places = Places(plugin.root, plugin.root)
    guards = [hook for hook in plugin.hooks if hook.event in PERMISSION_EVENTS]
    sources = [guard_hooks.source_of(hook, plugin, places) for hook in guards]
    in_time = [source for hook, source in zip(guards, sources) if not hook.handler.get("async")]
    for hook, source in zip(guards, sources):
        name = f"hook {hook.event}"
        expected = "it can stop the calls that it is written to refuse"
        if is_written_to_stop(source) and (mistake := hook_code.second_read(source)):
            yield Check(f"input: {name}", "fail", expected, f"{mistake.problem}; {mistake.hint}")
        if guard_hooks.refuses_in_the_background(hook, plugin, places):
            actual = f"{guard_hooks.STOPS_NONE}; {guard_hooks.REMOVE_ASYNC}"
            own = source.removeprefix(hook.command_line) or source
            if guard_hooks.is_only_a_guard(source) and not any(own in one for one in in_time):
                yield Check(f"async: {name}", "fail", expected, actual)
            else:
                yield f"{name}: {actual}"


def doubts(plugin: Surface) -> Iterator[str]:
    for _, subject, lack in _lacks(plugin):
        if lack.level == "warning":
            yield f"{subject}: {lack.detail}; {lack.fix}"
    for _, lack in passed_over.of_plugin(plugin):
        yield f"{lack.detail}; {lack.fix}"
    for document in plugin.documents:
        subject = f"{document.kind} {document.name}"
        tools = f"{document.front.get('tools')} {document.front.get('allowed-tools')}"
        names = [pair for pair in _short_names(plugin, tools) if pair[1] not in tools]
        for written, meant in names[:1]:
            yield f"{subject}: {written} is no tool of the plugin's own server; write {meant}"
    for hook in plugin.hooks:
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


def unoffered_tools(plugin: Surface, server: Entry, offered: Collection[str]) -> Iterator[str]:
    """Doubts, as a server may offer more once it has a login."""
    naming = [(f"hook {one.event}", one.matcher) for one in plugin.hooks if one.event in OF_A_TOOL]
    for document in plugin.documents:
        lists = [document.front.get(key) for key in ("tools", "allowed-tools", "disallowedTools")]
        words = re.findall(r"[\w*-]+", " ".join(leaves(lists)))
        naming += [(f"{document.kind} {document.name}", word) for word in words]
    prefix = tool_prefix(server.full_name(plugin))
    for subject, text in naming:
        for name in samples.names(text):
            if name.startswith(prefix) and not any(samples.selects(name, one) for one in offered):
                tool = name.removeprefix(prefix).replace(samples.WORD, "*")
                yield f"{subject} names the tool {tool}, which the server {server.name} does not offer"


def _lacks(plugin: Surface) -> Iterator[tuple[str, str, Lack]]:
    """What the doctor finds too, each with the part that it is in and its subject."""
    for document in plugin.documents:
        subject = f"{document.kind} {document.name}"
        for lack in passed_over.of_front_matter(document, plugin):
            yield "front matter", subject, lack
        for lack in passed_over.of_tools(document):
            yield "tool names", subject, lack
        for lack in passed_over.of_text(document, plugin, plugin.root):
            yield "text", subject, lack
    around = Surroundings(plugin.root, {"CLAUDE_PLUGIN_ROOT": str(plugin.root)})
    for hook in plugin.hooks:
        for lack in hooks.of_matcher(hook, plugin.hooks):
            yield "matcher", f"hook {hook.event}", lack
        for lack in variables.for_its_input(hook, around):
            yield "input", f"hook {hook.event}", lack
    for server in plugin.mcp_servers:
        for lack in literals.of_server(server.config, os.environ):
            yield "entry", f"server {server.name}", lack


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
