"""Scenarios that prove that each component of a plugin works. The plugin's own hooks and servers run in them."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from claude_canary.host.setup.components import Document, Entry, Hook, Surface, tool_prefix
from claude_canary.probes import hook_triggers, stand_ins, triggers
from claude_canary.probes.triggers import START, Trigger
from claude_canary.scenarios.scenario import Claude, Expect, ExpectedCall, FilePattern, Hooks, Scenario, Step, ToolUse

_TIMEOUT_SECONDS = 120
_NEEDLE_LENGTH = 100
# Claude Code replaces these before the model sees the text.
_REPLACED = re.compile(r"(?s)```!.*?```|!`[^`]*`|<!--.*?-->|\$\{[^}]*\}|\$\w+(?:\[\d+\])?|\\\$|\n")
_UNREPORTED_EVENTS = ("SessionEnd", "InstructionsLoaded", "PreCompact", "PostCompact", "CwdChanged")

_TRACER = "~/canary-stand-ins/trace"
_TRACE = "~/canary-stand-ins/trace.log"
_TRACER_TEXT = """#!/bin/sh
# Claude Code starts each hook through this script, which notes how the one under test ends.
# The event's other hooks have scenarios of their own, and are passed over.
due() {{ case $input in *'"hook_event_name":"{event}"'*) true ;; *) false ;; esac; }}
note() {{ if due; then echo "$1" >> "$0.log"; fi; }}
case $1 in
  {command}) input=$(cat) ;;{others}
  *{own}*) exec bash -c "$1" ;;
  *) exec /bin/sh -c "$1" ;;
esac
note started
printf '%s\\n' "$input" | {shell} -c "$1"
status=$?
note "exit status $status"
exit $status
"""


class Suite(NamedTuple):
    scenarios: Mapping[str, Scenario]  # by file name
    uncovered: Sequence[str]  # each component that has none, with the reason


def generate(plugin: Surface) -> Suite:
    scenarios: dict[str, Scenario] = {}
    uncovered = []
    for title, made in _components(plugin):
        if isinstance(made, str):
            uncovered.append(f"{title}: {made}")
            continue
        stem = re.sub(r"[\W_]+", "-", title.lower()).strip("-")[:60]
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        name = next(name for name in names if f"{name}.canary.yml" not in scenarios)
        scenarios[f"{name}.canary.yml"] = made._replace(name=name)
    return Suite(scenarios, uncovered)


def _components(plugin: Surface) -> Iterator[tuple[str, Scenario | str]]:
    """Each with its scenario, or with the reason that there is none."""
    yield "load", _scenario(plugin, [Trigger("", START)], Expect(plugins_loaded=(plugin.name,)))
    for document in plugin.documents:
        yield f"{document.kind} {document.name}", _of_document(plugin, document)
    for hook in plugin.hooks:
        yield f"hook {hook.event}", _of_hook(plugin, hook)
    for server in plugin.mcp_servers:
        name = server.full_name(plugin)
        expect = Expect(mcp_connected=(name,), tools_offered=(f"{tool_prefix(name)}*",))
        yield f"mcp {server.name}", _scenario(plugin, [Trigger("", START)], expect)
    for server in plugin.lsp_servers:
        yield f"lsp {server.name}", _of_language_server(plugin, server)


def _of_document(plugin: Surface, document: Document) -> Scenario | str:
    name, needle = document.invoked(plugin), _needle(document.body, str(document.front.get("description", "")))
    by_model, by_user = not document.flag("disable-model-invocation", False), document.flag("user-invocable", True)
    if not needle:
        return "it has no text of its own to look for"
    if document.kind == "agent":
        trigger = triggers.agent(name)
    elif by_model and (document.kind == "skill" or not by_user):
        trigger = triggers.skill(name)
    elif by_user:
        trigger = triggers.slash(name)
    else:
        return "neither the user nor the model may invoke it"
    calls = (ExpectedCall(trigger.call.tool, outcome="succeeded"),) if trigger.call else ()
    # A skill that only adds text has never needed permission, but for a regression in 2.1.141.
    approve = trigger.call is not None and not triggers.is_plain(document.front)
    # An unknown slash command goes to the model too, whose instructions may hold a short needle by chance.
    expanded = () if trigger.call or document.front.get("context") == "fork" else (f"<command-name>/{name}<",)
    expect = Expect(request_contains=(needle, *expanded), tool_calls=calls)
    return _scenario(plugin, [trigger], expect, approve=approve)


def _of_hook(plugin: Surface, hook: Hook) -> Scenario | str:
    agents = [one.invoked(plugin) for one in plugin.of_kind("agent")]
    skills = [one.invoked(plugin) for one in plugin.documents if one.kind != "agent"]
    found = [one for one in hook_triggers.for_hook(hook, (), agents, skills) if one.meant and _is_harmless(one)]
    if not found:
        return hook_triggers.why_not(hook)
    chosen, reported = found[:1], hook.event not in _UNREPORTED_EVENTS
    if hook.type in ("prompt", "agent"):
        needle = _needle(str(hook.handler.get("prompt", "")))
        expect = Expect(request_contains=(needle,))
        return _scenario(plugin, chosen, expect, hooks=True, approve=True) if needle else "its prompt is empty"
    if hook.type == "command" and "args" not in hook.handler:
        return _traced(plugin, hook, chosen, reported)
    if not reported:
        return "Claude Code does not report such a hook"
    alike = [one for one in plugin.hooks if one[:2] == hook[:2] and one.condition == hook.condition]
    handlers = {json.dumps(one.handler) for one in alike if one.type not in ("prompt", "agent")}
    expect = Expect(hooks=Hooks(sequence=(hook.event,) * len(handlers), fired=(hook.event,)))
    return _scenario(plugin, chosen, expect, hooks=True, approve=True)


def _traced(plugin: Surface, hook: Hook, chosen: Sequence[Trigger], reported: bool) -> Scenario:
    """The event stream does not say which of an event's hooks ran, and leaves some events out."""
    siblings = [one for one in plugin.hooks if one.event == hook.event and one != hook and "command" in one.handler]
    others = "".join(f"\n  {_shell_pattern(one)}) input=$(cat); due && exit 0 ;;" for one in siblings)
    shell = "bash" if hook.handler.get("shell") == "bash" else "/bin/sh"
    tracer = _TRACER_TEXT.format(
        command=_shell_pattern(hook), others=others, event=hook.event, shell=shell, own=stand_ins.OWN
    )
    expect = Expect(file_matches=(FilePattern(_TRACE, "^exit status [02]$" if reported else "^exit status 0$"),))
    if hook.handler.get("async") or hook.handler.get("asyncRewake"):  # the session may end before it does
        failed = FilePattern(_TRACE, "^exit status (?![02]$)")
        expect = Expect(file_matches=(FilePattern(_TRACE, "^started$"),), file_not_matches=(failed,))
    elif reported:
        expect = expect._replace(hooks=Hooks(fired=(hook.event,)))
    scenario = _scenario(plugin, chosen, expect, hooks=True, approve=True)
    env = {**scenario.claude.env, "CLAUDE_CODE_SHELL_PREFIX": triggers.absolute(_TRACER)}
    return scenario._replace(
        files={**scenario.files, _TRACER: tracer, _TRACE: ""}, claude=scenario.claude._replace(env=env)
    )


def _shell_pattern(hook: Hook) -> str:
    """Matches the hook's command, whatever Claude Code fills in."""
    return "*".join(map(shlex.quote, re.split(r"\$\{[^}]*\}", str(hook.handler.get("command", "")))))


def _of_language_server(plugin: Surface, server: Entry) -> Scenario | str:
    extensions = server.config.get("extensionToLanguage")
    if not (isinstance(extensions, dict) and re.fullmatch(r"\.[\w.+-]+", next(iter(extensions), ""))):
        return "it names no file extension"
    path = f"sample{next(iter(extensions))}"
    given = {"operation": "hover", "filePath": triggers.absolute(path), "line": 1, "character": 1}
    trigger = Trigger("", triggers.USING_TOOLS, ToolUse("LSP", given), files={path: "sample\n"})
    answered = ExpectedCall("LSP", outcome="succeeded", result_matches=r"\A(?!No LSP server|Error|LSP server manager)")
    return _scenario(plugin, [Trigger("", START), trigger], Expect(tool_calls=(answered,)), approve=True)


def _is_harmless(trigger: Trigger) -> bool:
    return trigger.call is None or not trigger.call.tool.startswith(("mcp__", "WebFetch"))


def _scenario(
    plugin: Surface, chosen: Sequence[Trigger], expect: Expect, hooks: bool = False, approve: bool = False
) -> Scenario:
    """Without `hooks` they are off, as one may answer a slash command before the model sees it."""
    turns = triggers.turns(hook_triggers.surrounded(chosen))
    script = [step for turn, steps in turns if not turn.prompt.startswith("/") for step in (*steps, Step("Done."))]
    while script and not script[-1].tools:
        script.pop()
    files = {path: text for trigger in chosen for path, text in trigger.files.items()}
    env = {name: value for turn, _ in turns for name, value in turn.env.items()}
    tools = {call.tool for step in script for call in step.tools}
    if "Bash" in tools or any("!`" in document.body for document in plugin.documents):
        files[stand_ins.SHELL] = stand_ins.SCRIPTS[stand_ins.SHELL]
        env.update(stand_ins.SHELL_ENV)
    if settings := {**_options(plugin), **({"disableAllHooks": True} if plugin.hooks and not hooks else {})}:
        files["~/.claude/settings.json"] = json.dumps(settings)
    claude = Claude(
        args=tuple(word for turn, _ in turns for word in turn.args),
        permission_mode="default",
        permission_prompts="allow" if approve and tools else None,
        timeout_seconds=_TIMEOUT_SECONDS,
        env={**env, **(stand_ins.IN_ORDER_ENV if "Agent" in tools else {})},
    )
    prompts = tuple(turn.prompt for turn, _ in turns)
    return Scenario("", prompts, tags=("plugin",), files=files, claude=claude, script=tuple(script), expect=expect)


def _options(plugin: Surface) -> dict[str, Any]:
    values = {name: option.get("default", stand_ins.option_value(option)) for name, option in plugin.options.items()}
    return {"pluginConfigs": {f"{plugin.name}@inline": {"options": values}}} if values else {}


def _needle(text: str, description: str = "") -> str:
    """The longest stretch that reaches the model as it is written, and only if the component is used."""
    stretches = (stretch.strip()[:_NEEDLE_LENGTH].strip() for stretch in _REPLACED.split(text))
    return max((stretch for stretch in stretches if stretch not in description), key=len, default="")
