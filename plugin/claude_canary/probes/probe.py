"""A probe: one thing that the user wrote, a trigger that exercises it, and what to watch then."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Union

from claude_canary.probes.triggers import Trigger, Turn
from claude_canary.scenarios.scenario import Scenario, Step

Permission = Literal["refused", "unavailable", "asked", "allowed"]
Outcome = Union[Permission, bool, None]  # None: the trigger did not come about


class Subject(NamedTuple):
    kind: str  # hook, rule, setting, instructions, skill, command, agent, mcp or plugin
    name: str  # as the user wrote it
    file: str
    guards: bool = False


class Note(NamedTuple):
    subject: Subject
    reason: str


@dataclass(frozen=True)
class Decided:
    """The permission that the trigger's call gets."""

    wanted: tuple[Permission, ...] = ("allowed",)


@dataclass(frozen=True)
class Fired:
    """Whether a hook's recorder runs."""

    number: str
    event: str
    by_model: bool = False  # a prompt hook, which shows as a request


@dataclass(frozen=True)
class Given:
    """Whether a hook that runs gets a field or a variable."""

    number: str
    pattern: str


@dataclass(frozen=True)
class ReachesModel:
    """Whether the model is shown a text: at all, right after the trigger's call, or in the first request."""

    text: str
    when: Literal["ever", "call", "start"] = "ever"


@dataclass(frozen=True)
class Offered:
    """Whether the agent that has `marker` in its prompt is offered a tool."""

    marker: str
    tool: str


@dataclass(frozen=True)
class Started:
    """Whether Claude Code reports a plugin as loaded, or an MCP server as connected."""

    what: Literal["plugins", "mcp_servers"]
    name: str


Watch = Union[Decided, Fired, Given, ReachesModel, Offered, Started]


class Probe(NamedTuple):
    subject: Subject
    trigger: Trigger
    watch: Watch
    label: str
    vital: bool = False  # the subject is dead if none of its vital probes shows what was meant


class Conversation(NamedTuple):
    """One conversation, with many probes in it."""

    name: str
    scenario: Scenario  # with no script: each turn has its own steps
    turns: Sequence[tuple[Turn, tuple[Step, ...]]]
    probes: Mapping[int, Probe]  # by their place in the plan


class Plan(NamedTuple):
    conversations: Sequence[Conversation]
    probes: Sequence[Probe]
    dead: Sequence[Note]  # what cannot work on any release
    not_probed: Sequence[Note]
