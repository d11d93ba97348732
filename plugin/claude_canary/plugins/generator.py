"""Scenarios that prove that each component of a plugin works. The plugin's own hooks and servers run in them."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from claude_canary.host.setup.components import Document, Entry, Hook, Surface, tool_prefix
from claude_canary.probes import hook_triggers, stand_ins, triggers
from claude_canary.probes.triggers import START, Trigger
from claude_canary.scenarios import hook_names
from claude_canary.scenarios.scenario import (
    Claude,
    Expect,
    ExpectedCall,
    FilePattern,
    Hooks,
    Scenario,
    Step,
    ToolUse,
)

_TIMEOUT_SECONDS = 120
_NEEDLE_LENGTH = 100
_MODEL_TYPES = ("prompt", "agent")
# Claude Code replaces these before the model sees the text.
_REPLACED = re.compile(r"(?s)```!.*?```|!`[^`]*`|<!--.*?-->|\$\{[^}]*\}|\$\w+(?:\[\d+\])?|\\\$|\n")
_INLINE = re.compile("!`|```!")
LOAD = "load"  # the name of the scenario about the plugin as a whole

SETTINGS = "~/.claude/settings.json"
TRACER = "~/canary-stand-ins/trace"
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


class PluginSuite(NamedTuple):
    scenarios: Mapping[str, Scenario]  # by file name
    uncovered: Sequence[str]  # each component that has none, with the reason
    hooks: Mapping[str, Hook]  # the handler that a scenario is about, by the scenario's name
    servers: Mapping[str, Entry]  # likewise the MCP server
    optional: Collection[str] = ()  # the files that an earlier Canary did not write


class _Component(NamedTuple):
    title: str
    made: Scenario | str  # or the reason that there is none
    hook: Hook | None = None
    server: Entry | None = None
    is_optional: bool = False


def generate(plugin: Surface) -> PluginSuite:
    scenarios: dict[str, Scenario] = {}
    uncovered = []
    hooks = {}
    servers = {}
    optional = []
    for title, made, hook, server, is_optional in _components(plugin):
        if isinstance(made, str):
            uncovered.append(f"{title}: {made}")
            continue
        name = _free_name(title, scenarios)
        scenarios[f"{name}.canary.yml"] = made._replace(name=name)
        if hook:
            hooks[name] = hook
        if server:
            servers[name] = server
        if is_optional:
            optional.append(f"{name}.canary.yml")
    return PluginSuite(scenarios, uncovered, hooks, servers, optional)


def options_in(scenario: Scenario) -> dict[str, Any]:
    """The values of the plugin's options, which the user may have edited."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        [config] = json.loads(scenario.files[SETTINGS])["pluginConfigs"].values()
        return dict(config["options"])
    return {}


def _free_name(title: str, taken: Mapping[str, Scenario]) -> str:
    stem = re.sub(r"[\W_]+", "-", title.lower()).strip("-")[:60]
    name = stem
    number = 1
    while f"{name}.canary.yml" in taken:
        number += 1
        name = f"{stem}-{number}"
    return name


def _components(plugin: Surface) -> Iterator[_Component]:
    start = [Trigger("", START)]
    yield _Component(LOAD, _scenario(plugin, start, Expect(plugins_loaded=(plugin.name,))))
    for document in plugin.documents:
        title = f"{document.kind} {document.name}"
        yield _Component(title, _of_document(plugin, document), is_optional=not _own_text(document))
    for hook in plugin.hooks:
        yield _Component(f"hook {hook.event}", _of_hook(plugin, hook), hook)
    for server in plugin.mcp_servers:
        name = server.full_name(plugin)
        expect = Expect(mcp_connected=(name,), tools_offered=(f"{tool_prefix(name)}*",))
        yield _Component(f"mcp {server.name}", _scenario(plugin, start, expect), server=server)
    for server in plugin.lsp_servers:
        yield _Component(f"lsp {server.name}", _of_language_server(plugin, server))


def _of_document(plugin: Surface, document: Document) -> Scenario | str:
    if document.path == plugin.root / "SKILL.md" and document.front.get("name"):
        # Its folder is named after the version, so Claude Code goes by the front matter.
        document = document._replace(name=str(document.front["name"]))
    name = document.invoked(plugin)
    needle = _own_text(document)
    if not needle and document.front.get("context") != "fork":
        # Its description holds that text too, so the proof is in the call or the command's name.
        needle = _needle(document.body)
    if not needle:
        return "it has no text of its own to look for"
    trigger = _invocation(document, name)
    if trigger is None:
        return "neither the user nor the model may invoke it"
    if trigger.call:
        call = ExpectedCall(trigger.call.tool, outcome="succeeded")
        expect = Expect(request_contains=(needle,), tool_calls=(call,))
        # A skill that only adds text has never needed permission, but for a regression in 2.1.141.
        return _scenario(plugin, [trigger], expect, approve=not triggers.is_plain(document.front))
    wanted = [needle]
    if document.front.get("context") != "fork":
        # An unknown slash command goes to the model too, whose instructions may hold a short needle.
        wanted.append(f"<command-name>/{name}<")
    return _scenario(plugin, [trigger], Expect(request_contains=tuple(wanted)))


def _own_text(document: Document) -> str:
    return _needle(document.body, str(document.front.get("description", "")))


def _invocation(document: Document, name: str) -> Trigger | None:
    by_model = not document.flag("disable-model-invocation", False)
    by_user = document.flag("user-invocable", True)
    if document.kind == "agent":
        return triggers.agent(name)
    if by_model and (document.kind == "skill" or not by_user):
        return triggers.skill(name)
    if by_user:
        return triggers.slash(name)
    return None


def alternatives(plugin: Surface, hook: Hook) -> list[Scenario]:
    """A scenario for each way of bringing the hook about."""
    made = (_by_trigger(plugin, hook, [trigger]) for trigger in _triggers(plugin, hook))
    return [one for one in made if isinstance(one, Scenario)]


def _triggers(plugin: Surface, hook: Hook) -> list[Trigger]:
    agents = [one.invoked(plugin) for one in plugin.of_kind("agent")]
    skills = [one.invoked(plugin) for one in plugin.documents if one.kind != "agent"]
    possible = hook_triggers.for_hook(hook, (), agents, skills)
    return [one for one in possible if one.meant and _is_harmless(one)]


def _of_hook(plugin: Surface, hook: Hook) -> Scenario | str:
    if chosen := _triggers(plugin, hook)[:1]:
        return _by_trigger(plugin, hook, chosen)
    return hook_triggers.why_not(hook)


def _by_trigger(plugin: Surface, hook: Hook, chosen: Sequence[Trigger]) -> Scenario | str:
    if hook.type in _MODEL_TYPES:
        needle = _needle(str(hook.handler.get("prompt", "")))
        if not needle:
            return "its prompt is empty"
        expect = Expect(request_contains=(needle,))
    elif is_traced(hook):
        return _traced(plugin, hook, chosen)
    elif is_reported(hook):
        sequence = (hook.event,) * _handlers_beside(plugin, hook)
        expect = Expect(hooks=Hooks(sequence=sequence, fired=(hook.event,)))
    else:
        return "Claude Code does not report such a hook"
    return _scenario(plugin, chosen, expect, hooks=True, approve=True)


def _handlers_beside(plugin: Surface, hook: Hook) -> int:
    """How many run on the same occasion, this one included. Equal ones run once."""
    handlers = set()
    for one in plugin.hooks:
        same_matcher = (one.event, one.matcher) == (hook.event, hook.matcher)
        if same_matcher and one.condition == hook.condition and one.type not in _MODEL_TYPES:
            handlers.add(json.dumps(one.handler))
    return len(handlers)


def is_traced(hook: Hook) -> bool:
    """Whether Claude Code starts it through a shell, and so through the tracer."""
    return hook.type == "command" and "args" not in hook.handler


def is_reported(hook: Hook) -> bool:
    return hook.event not in hook_names.UNREPORTED


def is_async(hook: Hook) -> bool:
    """The session may end before such a hook does."""
    return bool(hook.handler.get("async") or hook.handler.get("asyncRewake"))


def _traced(plugin: Surface, hook: Hook, chosen: Sequence[Trigger]) -> Scenario:
    """The event stream does not say which of an event's hooks ran, and leaves some events out."""
    scenario = _scenario(plugin, chosen, expected_trace(hook), hooks=True, approve=True)
    files = {**scenario.files, TRACER: _tracer(plugin, hook), _TRACE: ""}
    env = {**scenario.claude.env, "CLAUDE_CODE_SHELL_PREFIX": triggers.absolute(TRACER)}
    return scenario._replace(files=files, claude=scenario.claude._replace(env=env))


def _tracer(plugin: Surface, hook: Hook) -> str:
    others = ""
    for one in plugin.hooks:
        if one.event == hook.event and one != hook and "command" in one.handler:
            others += f"\n  {shell_pattern(one)}) input=$(cat); due && exit 0 ;;"
    shell = "/bin/sh"
    if hook.handler.get("shell") == "bash":
        shell = "bash"
    return _TRACER_TEXT.format(
        command=shell_pattern(hook),
        others=others,
        event=hook.event,
        shell=shell,
        own=stand_ins.OWN,
    )


def expected_trace(hook: Hook) -> Expect:
    if is_async(hook):
        started = FilePattern(_TRACE, "^started$")
        failed = FilePattern(_TRACE, "^exit status (?![02]$)")
        return Expect(file_matches=(started,), file_not_matches=(failed,))
    if is_reported(hook):
        ended = FilePattern(_TRACE, "^exit status [02]$")
        return Expect(file_matches=(ended,), hooks=Hooks(fired=(hook.event,)))
    return Expect(file_matches=(FilePattern(_TRACE, "^exit status 0$"),))


def shell_pattern(hook: Hook) -> str:
    """Matches the hook's command, whatever Claude Code fills in."""
    return "*".join(
        map(shlex.quote, re.split(r"\$\{[^}]*\}", str(hook.handler.get("command", ""))))
    )


def _of_language_server(plugin: Surface, server: Entry) -> Scenario | str:
    extensions = server.config.get("extensionToLanguage")
    if not (
        isinstance(extensions, dict) and re.fullmatch(r"\.[\w.+-]+", next(iter(extensions), ""))
    ):
        return "it names no file extension"
    path = f"sample{next(iter(extensions))}"
    given = {"operation": "hover", "filePath": triggers.absolute(path), "line": 1, "character": 1}
    trigger = Trigger("", triggers.USING_TOOLS, ToolUse("LSP", given), files={path: "sample\n"})
    answered = ExpectedCall(
        "LSP", outcome="succeeded", result_matches=r"\A(?!No LSP server|Error|LSP server manager)"
    )
    return _scenario(
        plugin, [Trigger("", START), trigger], Expect(tool_calls=(answered,)), approve=True
    )


def _is_harmless(trigger: Trigger) -> bool:
    return trigger.call is None or not trigger.call.tool.startswith(("mcp__", "WebFetch"))


def _scenario(
    plugin: Surface,
    chosen: Sequence[Trigger],
    expect: Expect,
    hooks: bool = False,
    approve: bool = False,
) -> Scenario:
    """Without `hooks` they are off, as one may answer a slash command before the model sees it."""
    prompts = []
    args: list[str] = []
    env: dict[str, str] = {}
    script: list[Step] = []
    for turn, steps in triggers.turns(hook_triggers.surrounded(chosen)):
        prompts.append(turn.prompt)
        args += turn.args
        env.update(turn.env)
        if not turn.prompt.startswith("/"):
            script += [*steps, Step("Done.")]
    while script and not script[-1].tools:
        script.pop()
    tools = {call.tool for step in script for call in step.tools}

    files: dict[str, str] = {}
    for trigger in chosen:
        files.update(trigger.files)
    if "Bash" in tools or any(_INLINE.search(document.body) for document in plugin.documents):
        files[stand_ins.SHELL] = stand_ins.SCRIPTS[stand_ins.SHELL]
        env.update(stand_ins.SHELL_ENV)
    if "Agent" in tools:
        env.update(stand_ins.IN_ORDER_ENV)
    if settings := _settings(plugin, hooks):
        files[SETTINGS] = json.dumps(settings)

    claude = Claude(
        args=tuple(args), permission_mode="default", timeout_seconds=_TIMEOUT_SECONDS, env=env
    )
    if approve and tools:
        claude = claude._replace(permission_prompts="allow")
    return Scenario(
        "",
        tuple(prompts),
        tags=("plugin",),
        files=files,
        claude=claude,
        script=tuple(script),
        expect=expect,
    )


def _settings(plugin: Surface, hooks: bool) -> dict[str, Any]:
    values = {}
    for name, option in plugin.options.items():
        values[name] = option.get("default", stand_ins.option_value(option))
    settings: dict[str, Any] = {}
    if values:
        settings["pluginConfigs"] = {f"{plugin.name}@inline": {"options": values}}
    if plugin.hooks and not hooks:
        settings["disableAllHooks"] = True
    return settings


def _needle(text: str, description: str = "") -> str:
    """The longest stretch that reaches the model as it is written, and only if the component is used."""
    stretches = (stretch.strip()[:_NEEDLE_LENGTH].strip() for stretch in _REPLACED.split(text))
    return max(
        (stretch for stretch in stretches if stretch not in description), key=len, default=""
    )
