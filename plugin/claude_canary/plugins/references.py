"""Agents, skills and commands that a plugin's documents name, and that it does not have by that name."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from claude_canary.host.setup.components import Document, Surface
from claude_canary.report import Check
from claude_canary.reports.checks import listing
from claude_canary.scenarios.tool_names import BUILT_IN_AGENTS


def checks(plugin: Surface) -> Iterator[Check]:
    """2.1.113 and 2.1.358 run such a skill with another agent, without a word."""
    agents = [one.invoked(plugin) for one in plugin.of_kind("agent")]
    for document in plugin.documents:
        agent = _agent_of(document)
        if f"{plugin.name}:{agent}" in agents:
            actual = f"it does not, so another agent runs it; write {plugin.name}:{agent}"
        elif agent.startswith(f"{plugin.name}:") and agent not in agents:
            actual = "the plugin has none of that name, so another agent runs it"
        else:
            continue
        name = f"agent: {document.kind} {document.name}"
        yield Check(name, "fail", f'Claude Code finds the agent "{agent}"', actual)


def doubts(plugin: Surface) -> Iterator[str]:
    """A bare name may be of the user's own, and one in a text an example."""
    agents = [*BUILT_IN_AGENTS, *(one.name for one in plugin.of_kind("agent"))]
    for document in plugin.documents:
        unknown = [*_unknown_skills(plugin, document), *_unknown_in_text(plugin, document)]
        agent = _agent_of(document)
        if agent and ":" not in agent and agent not in agents:
            unknown.append(f"the agent {agent}")
        if unknown:
            names = listing(dict.fromkeys(unknown))
            yield f"{document.kind} {document.name} names what the plugin lacks: {names}"


def _agent_of(document: Document) -> str:
    if document.kind == "agent" or document.front.get("context") != "fork":
        return ""
    return str(document.front.get("agent") or "")


def _unknown_skills(plugin: Surface, document: Document) -> Iterator[str]:
    listed = document.front.get("skills")
    if document.kind != "agent" or not isinstance(listed, (list, str)):
        return
    known = _names([one for one in plugin.documents if one.kind != "agent"])
    for written in re.findall(r"[\w:.-]+", str(listed)):
        name = written.removeprefix(f"{plugin.name}:")
        is_of_another_plugin = ":" in name and name == written
        if name not in known and not is_of_another_plugin:
            yield f"the skill {written}"


def _unknown_in_text(plugin: Surface, document: Document) -> Iterator[str]:
    """Only as a slash command or a subagent's type, as NAME:WORD may be anything."""
    if "workflows" in plugin.manifest or (plugin.root / "workflows").is_dir():
        return  # each is a slash command too, with a name that its program gives
    known = _names(plugin.documents)
    before = r"""(?:(?<![\w/.:-])/|subagent_type\W{1,4})"""
    pattern = rf"{before}{re.escape(plugin.name)}:(\w[\w-]*(?::[\w-]+)*)(?![\w:*<{{\[-])"
    for name in re.findall(pattern, document.body):
        if name not in known:
            yield f"{plugin.name}:{name}"


def _names(documents: Sequence[Document]) -> set[str]:
    return {name for one in documents for name in (one.name, str(one.front.get("name")))}
