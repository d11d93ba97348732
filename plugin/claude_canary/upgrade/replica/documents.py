"""Skills, commands and agents, in the replica: inert front matter, and the shape of the body."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from claude_canary.formats import yaml
from claude_canary.host.setup import front_matter
from claude_canary.host.setup.component_files import Reader
from claude_canary.host.setup.components import Document, Surface
from claude_canary.probes import rule_triggers, triggers
from claude_canary.probes.kinds.permission import Decided
from claude_canary.probes.kinds.requests import Requested
from claude_canary.probes.kinds.texts import ReachesModel
from claude_canary.probes.probe import Probe, Subject
from claude_canary.probes.triggers import ARGUMENT_BY_SLASH, ARGUMENT_BY_TOOL, START, Trigger, Turn
from claude_canary.system import files
from claude_canary.upgrade.replica import bodies, hooks, permissions, tour
from claude_canary.upgrade.replica.bodies import Body
from claude_canary.upgrade.replica.draft import Draft, texts

_INERT_KEYS = (
    *("name", "description", "when_to_use", "argument-hint", "arguments", "version", "license"),
    *("model", "effort", "allowed-tools", "disallowed-tools", "disable-model-invocation"),
    *("user-invocable", "context", "agent", "paths", "tools", "disallowedTools", "permissionMode"),
    *("maxTurns", "skills", "color", "background", "memory", "omitClaudeMd"),
)
_LEFT_OUT = ("mcpServers", "isolation", "shell", "initialPrompt")
_TOOL_LIST = re.compile(r"[^\s,()]+(?:\([^()]*\))?")
_PLAIN_WORDS = re.compile(r"[\w ,.-]{12,40}")
_ATTACHED = re.compile(r"(?<!\S)@([\w./-]+)")
_GRANTS_PROBED = 3
_AGENTS_TOURED = 3


class _Replica(NamedTuple):
    document: Document
    subject: Subject
    name: str
    body: Body


class Documents:
    """Replicates each, and keeps those that are to go on the tour."""

    def __init__(self, draft: Draft) -> None:
        self.toured_agents: list[tour.Component] = []
        self._toured_skills: dict[
            bool,
            tour.Component,
        ] = {}  # one that forks, and one that does not
        self._draft = draft
        self._texts: dict[str, str] = {}  # by marker
        self._skill_markers: dict[str, str] = {}  # by name
        self._preloading: list[tuple[_Replica, str]] = []  # an agent, and a skill that it names
        self._probed: set[tuple[str, str]] = set()

    @property
    def toured_skills(self) -> list[tour.Component]:
        return list(self._toured_skills.values())

    def replicate(self, document: Document, plugin: Surface | None = None) -> str:
        """The text of its file. A file that links give twice is probed once for each name."""
        draft = self._draft
        name = document.invoked(plugin)
        has_file = document.path.suffix == ".md"
        marker = draft.marker()
        if has_file:
            marker = draft.marker(document.path)
        if (marker, name) in self._probed:
            return self._texts[marker]
        self._probed.add((marker, name))

        subject = draft.subject(
            document.kind,
            f"{document.kind} `{name}`",
            document.path,
            _as_warned(document),
        )
        body = bodies.replicate(draft, marker, document.body, has_commands=document.kind != "agent")
        replica = _Replica(document, subject, name, body)
        turn: Turn | None
        if document.kind == "agent":
            turn = self._probe_agent(replica)
        else:
            turn = self._probe_skill(replica)
        if left_out := [key for key in _LEFT_OUT if key in document.front]:
            draft.skip(replica.subject, f"it was probed without {', '.join(left_out)}")
        if marker not in self._texts:
            front = _front(draft, replica, plugin, turn)
            text = f"{triggers.TEXT}\n{body.text}\n{_attachment(draft, replica)}"
            self._texts[marker] = draft.redacted(front) + text
        return self._texts[marker]

    def probe_preloading(self) -> None:
        """To be called once every skill is known."""
        for agent, skill in self._preloading:
            if marker := self._skill_markers.get(skill):
                watch = ReachesModel(marker, "start", agent.name)
                label = f"with its skill `{skill}`"
                self._draft.add(Probe(agent.subject, triggers.agent(agent.name), watch, label))

    def _probe_skill(self, replica: _Replica) -> Turn | None:
        """Returns the turn in which the skill is active for the calls that follow, if any."""
        draft = self._draft
        document, subject, name, body = replica
        self._skill_markers[name] = body.marker
        by_model = not document.flag("disable-model-invocation", False)
        by_user = document.flag("user-invocable", True)
        forks = document.front.get("context") == "fork"
        by_tool = triggers.skill(name)
        by_slash = triggers.slash(name)
        if triggers.is_plain(document.front):  # it changes nothing for others, so they share a turn
            by_tool = by_tool._replace(turn=triggers.USING_SKILLS)
        by_tool = by_tool._replace(weight=len(body.text))
        by_slash = by_slash._replace(weight=len(body.text))

        arrives = ReachesModel(body.marker, "turn")
        label = "through the Skill tool"
        draft.add(Probe(subject, by_tool, arrives, label, vital=by_model, guards=not by_model))
        if by_model:
            draft.add(Probe(subject, by_tool, Decided(), f"its use {label}"))
            draft.add(Probe(subject, by_tool, body.watch(ARGUMENT_BY_TOOL.split()[0]), label))
            _probe_listing(draft, replica)
            self._toured_skills.setdefault(forks, tour.Component(subject, name, body.marker, forks))
        if by_user:
            draft.add(Probe(subject, by_slash, arrives, f"as /{name}", vital=True))
            draft.add(
                Probe(subject, by_slash, body.watch(ARGUMENT_BY_SLASH.split()[0]), f"as /{name}"),
            )

        active = by_tool
        if by_user:
            active = by_slash
        if forks or {"model", "effort"} & set(document.front):
            draft.add(Probe(subject, active, Requested("", body.marker)))
        if forks:
            return None
        _probe_grants(draft, replica, active.turn)
        return active.turn

    def _probe_agent(self, replica: _Replica) -> Turn:
        draft = self._draft
        document, subject, name, body = replica
        started = triggers.agent(name)._replace(weight=len(body.text))
        label = "as the prompt of a subagent"
        draft.add(Probe(subject, started, ReachesModel(body.marker, "turn"), label, vital=True))
        draft.add(Probe(subject, started, body.watch(), label))
        _probe_listing(draft, replica)
        granted = _tool_names(document.front.get("tools"))
        if "*" in granted:
            granted = []
        withheld = _tool_names(document.front.get("disallowedTools"))
        draft.add(Probe(subject, started, Requested("", body.marker, granted or None, withheld)))
        if "permissionMode" in document.front:
            label = f"Write under `permissionMode: {document.front['permissionMode']}`"
            writing = triggers.on_file("Write", f"canary-{draft.number()}.txt")
            writing = writing._replace(turn=started.turn)
            draft.add(Probe(subject, writing, Decided(), label, guards=True))
        for skill in _listed(document.front.get("skills")):
            self._preloading.append((replica, skill))
        is_new = all(agent.name != name for agent in self.toured_agents)
        if is_new and len(self.toured_agents) < _AGENTS_TOURED:
            self.toured_agents.append(tour.Component(subject, name, body.marker))
        return started.turn


def _as_warned(document: Document) -> str:
    return f"{document.path.parent.name}/{document.path.name}"


def _front(draft: Draft, replica: _Replica, plugin: Surface | None, turn: Turn | None) -> str:
    document = replica.document
    written = Reader().hooks(document.front.get("hooks"), document.path)
    root = None
    if plugin:
        root = plugin.root
    recorders = hooks.replicate(draft, written, f" of {replica.subject.name}", root, _inside(turn))
    more = ""
    if recorders:
        more = yaml.dump({"hooks": recorders})
    text = ""
    if document.path.suffix == ".md":
        text = files.read_text(document.path)
    return front_matter.keeping(text, _INERT_KEYS, more)


def _attachment(draft: Draft, replica: _Replica) -> str:
    """If a command attaches a file of the project with @, a line that attaches one of Canary's."""
    document = replica.document
    if document.kind == "agent" or not document.flag("user-invocable", True):
        return ""
    names = (name.rstrip(".,;:)") for name in _ATTACHED.findall(document.body))
    name = next((name for name in names if os.path.isfile(draft.setup.project / name)), None)
    if name is None:
        return ""
    marker = draft.marker()
    path = f"canary-attached-{draft.number()}.txt"
    draft.files[path] = f"{marker}\n"
    label = f"with the file `@{name}`"
    draft.add(
        Probe(replica.subject, triggers.slash(replica.name), ReachesModel(marker, "turn"), label),
    )
    return f"\n@{path}\n"


def _probe_grants(draft: Draft, replica: _Replica, turn: Turn) -> None:
    for key in ("allowed-tools", "disallowed-tools"):
        for rule in _listed(replica.document.front.get(key))[:_GRANTS_PROBED]:
            rule = draft.redacted(rule)
            found = rule_triggers.for_rule(rule)
            if not found or "${" in rule:
                continue
            for trigger in _inside(turn)(found[0]):
                label = f"{permissions.described(trigger)} under `{key}: {rule}`"
                draft.add(Probe(replica.subject, trigger, Decided(), label, guards=True))


def _probe_listing(draft: Draft, replica: _Replica) -> None:
    """Its first and last words, as a listing may be cut short."""
    description = draft.redacted(str(replica.document.front.get("description", "")))
    pieces = [piece.strip() for piece in _PLAIN_WORDS.findall(description)]
    if not _PLAIN_WORDS.match(description):
        return
    start = Trigger("", START)
    draft.add(
        Probe(replica.subject, start, ReachesModel(pieces[0], "start"), "with its description"),
    )
    if len(pieces) > 1:
        label = "with the end of its description"
        draft.add(Probe(replica.subject, start, ReachesModel(pieces[-1], "start"), label))


def _inside(turn: Turn | None) -> Callable[[Trigger], Sequence[Trigger]]:
    def placed(trigger: Trigger) -> list[Trigger]:
        if turn is None or trigger.turn not in (triggers.USING_TOOLS, START):
            return []
        if trigger.call is None and trigger.sign:
            return []
        return [trigger._replace(turn=turn)]

    return placed


def _tool_names(value: Any) -> list[str]:
    return [rule_triggers.parse(rule)[0] for rule in _listed(value)]


def _listed(value: Any) -> list[str]:
    if isinstance(value, str):
        return _TOOL_LIST.findall(value)
    return texts(value)
