"""Skills, commands and agents, in the replica: each keeps its inert front matter, and its text becomes a marker."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

from claude_canary.formats import yaml
from claude_canary.host.setup import front_matter
from claude_canary.host.setup.component_files import Reader
from claude_canary.host.setup.components import Document, Surface
from claude_canary.probes import rule_triggers, triggers
from claude_canary.probes.probe import Decided, Offered, ReachesModel, Subject
from claude_canary.probes.stand_ins import OWN
from claude_canary.probes.triggers import ARGUMENT_BY_SLASH, ARGUMENT_BY_TOOL, START, Trigger, Turn
from claude_canary.system import files
from claude_canary.upgrade.replica import hooks, permissions
from claude_canary.upgrade.replica.draft import Draft

_INERT_KEYS = (
    *("name", "description", "when_to_use", "argument-hint", "arguments", "version", "license", "model", "effort"),
    *("allowed-tools", "disallowed-tools", "disable-model-invocation", "user-invocable", "context", "agent", "paths"),
    *("tools", "disallowedTools", "permissionMode", "maxTurns", "skills", "color"),
)
_LEFT_OUT = ("mcpServers", "isolation", "memory", "background", "shell")
_TOOL_LIST = re.compile(r"[^\s,()]+(?:\([^()]*\))?")
_INLINE_COMMAND = re.compile(r"(?<!\S)!`[^`\n]+`")
_GRANTS_PROBED = 3


def replicate(draft: Draft, document: Document, plugin: Surface | None = None) -> str:
    """The text of its file."""
    name = document.invoked(plugin)
    subject = draft.subject(document.kind, f"{document.kind} `{name}`", document.path)
    marker = draft.marker()
    turn: Turn | None
    if document.kind == "agent":
        turn, body = _probe_agent(draft, document, subject, name, marker), marker
    else:
        turn = _probe_skill(draft, document, subject, name, marker)
        inline = [line for line in _INLINE_COMMAND.findall(document.body) if OWN not in line]
        body = "\n\n".join([triggers.TEXT, f"{marker} $ARGUMENTS", *inline])
    if left_out := [key for key in _LEFT_OUT if key in document.front]:
        draft.skip(subject, f"it was probed without {', '.join(left_out)}")
    written = Reader().hooks(document.front.get("hooks"), document.path)
    recorders = hooks.replicate(draft, written, f" of {subject.name}", plugin.root if plugin else None, _inside(turn))
    text = files.read_text(document.path) if document.path.suffix == ".md" else ""
    front = front_matter.keeping(text, _INERT_KEYS, yaml.dump({"hooks": recorders}) if recorders else "")
    return draft.redacted(f"{front}{body}\n")


def _probe_skill(draft: Draft, document: Document, subject: Subject, name: str, marker: str) -> Turn | None:
    """Returns the turn in which the skill is active for the calls that follow, if there is one."""
    by_model, by_user = not document.flag("disable-model-invocation", False), document.flag("user-invocable", True)
    by_tool, by_slash = triggers.skill(name), triggers.slash(name)
    if triggers.is_plain(document.front):  # it changes nothing for the others, so they can share a turn
        by_tool = by_tool._replace(turn=triggers.USING_SKILLS)
    guard = subject._replace(guards=True)
    shown = ReachesModel(f"{marker} {ARGUMENT_BY_TOOL}")
    draft.probe(subject if by_model else guard, by_tool, shown, "through the Skill tool", vital=by_model)
    if by_model:
        draft.probe(subject, by_tool, Decided(), "its use through the Skill tool")
        _probe_listing(draft, document, subject)
    if by_user:
        draft.probe(subject, by_slash, ReachesModel(f"{marker} {ARGUMENT_BY_SLASH}"), f"as /{name}", vital=True)
    if document.front.get("context") == "fork":
        return None
    turn = (by_slash if by_user else by_tool).turn
    for key in ("allowed-tools", "disallowed-tools"):
        for rule in _listed(document.front.get(key))[:_GRANTS_PROBED]:
            granted = [one for one in rule_triggers.for_rule(draft.redacted(rule))[:1] if "${" not in rule]
            for trigger in (placed for one in granted for placed in _inside(turn)(one)):
                draft.probe(guard, trigger, Decided(), f"{permissions.described(trigger)} under `{key}: {rule}`")
    return turn


def _probe_agent(draft: Draft, document: Document, subject: Subject, name: str, marker: str) -> Turn:
    started = triggers.agent(name)
    draft.probe(subject, started, ReachesModel(marker), "as the prompt of a subagent", vital=True)
    _probe_listing(draft, document, subject)
    granted, withheld = (
        [rule_triggers.parse(rule)[0] for rule in _listed(document.front.get(key))]
        for key in ("tools", "disallowedTools")
    )
    for tool in dict.fromkeys([*granted, *withheld, *(("Bash", "Write", "Edit") if granted else ())]):
        # Tools of MCP servers, and others that are offered by name only, are not in a request's list.
        if tool in ("Bash", "Read", "Write", "Edit", "Grep", "Glob", "Skill"):
            meant = tool in granted and tool not in withheld
            draft.probe(subject._replace(guards=not meant), started, Offered(marker, tool), f"the tool {tool}")
    return started.turn


def _probe_listing(draft: Draft, document: Document, subject: Subject) -> None:
    opening = re.match(r"[\w ,.-]{12,40}", str(document.front.get("description", "")))
    if opening:
        draft.probe(subject, Trigger("", START), ReachesModel(opening[0].strip(), "start"), "with its description")


def _inside(turn: Turn | None) -> Callable[[Trigger], Sequence[Trigger]]:
    def placed(trigger: Trigger) -> list[Trigger]:
        if turn is None or trigger.turn not in (triggers.USING_TOOLS, START):
            return []
        return [trigger._replace(turn=turn)] if trigger.call or not trigger.sign else []

    return placed


def _listed(value: Any) -> list[str]:
    return permissions.texts(value) or (_TOOL_LIST.findall(value) if isinstance(value, str) else [])
