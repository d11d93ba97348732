"""Limits in an agent's front matter that Claude Code passes over."""

from __future__ import annotations

from collections.abc import Iterator

from claude_canary.doctor.findings import Lack, Remark
from claude_canary.guards import front_matter
from claude_canary.host.setup.components import Document, Surface
from claude_canary.host.setup.discovery import Setup


def examine(setup: Setup) -> Iterator[Remark]:
    for scope in setup.scopes:
        yield from _of_surface(scope.surface, None)
    for _, plugin in setup.plugins:
        yield from _of_surface(plugin, plugin)


def _of_surface(surface: Surface, plugin: Surface | None) -> Iterator[Remark]:
    for agent in surface.of_kind("agent"):
        name = f"agent {agent.invoked(plugin)}"
        for lack in _lacks(agent, plugin):
            yield Remark(lack.level, name, lack.detail, lack.fix, str(agent.path))


def _lacks(agent: Document, plugin: Surface | None) -> Iterator[Lack]:
    if fix := front_matter.respelt_tools(agent, "disallowedTools"):
        yield Lack("fail", '"disallowedTools" takes a tool away only by its exact name', fix)
    if fix := front_matter.respelt_tools(agent, "tools"):
        yield Lack("warning", '"tools" gives a tool only by its exact name', fix)
    if plugin and agent.front.get("hooks"):
        yield Lack("warning", front_matter.HOOKS_NEVER_RUN, front_matter.MOVE_THE_HOOKS)
