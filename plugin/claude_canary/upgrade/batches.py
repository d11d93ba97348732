"""Dealing a plan's probes out to conversations, none of which grows with the setup."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from claude_canary.probes import hook_triggers, recorder, stand_ins, triggers
from claude_canary.probes.playing import Conversation
from claude_canary.probes.probe import Pass
from claude_canary.probes.triggers import FILE_WRITERS, Trigger
from claude_canary.scenarios.scenario import Claude, Scenario
from claude_canary.upgrade.replica import Plan, hooks, tour

# What one conversation holds at most, unless a single part of the setup needs more.
_CALLS = 250
_TURNS = 50
_CHARACTERS = 300_000

_TIMEOUT_SECONDS = 600
# The longest first, so that the last to end is a short one.
_ORDER: Sequence[Pass] = ("terminal", "session", "rules", "tour", "slow-start", "terminal-start")


class Batch(NamedTuple):
    """The probes of one conversation, by their places in the plan."""

    name: str
    during: Pass
    places: Sequence[int]
    furnished_for: Sequence[int]  # the probes whose files it starts with

    def only(self, places: Collection[int]) -> Batch:
        """A shorter conversation in the same surroundings."""
        return self._replace(places=[place for place in self.places if place in places])


def deal(plan: Plan) -> list[Batch]:
    batches: list[Batch] = []
    edits: list[int] = []
    for during in _ORDER:
        places = [place for place, probe in enumerate(plan.probes) if probe.during == during]
        if during in ("session", "rules"):
            colliding = _writes_of_read_files(plan, places)
            edits += sorted(colliding)
            batches += _split(plan, during, during, [one for one in places if one not in colliding])
        elif places:
            batches.append(Batch(during, during, places, places))
    return [*batches, *_split(plan, "edits", "session", edits)]


def conversation(plan: Plan, batch: Batch) -> Conversation:
    replica = plan.replica
    chosen = [plan.probes[place].trigger for place in batch.places]
    if batch.during == "session":
        chosen = hook_triggers.surrounded(chosen)
    furnishing = [plan.probes[place].trigger for place in batch.furnished_for]
    files: dict[str, str] = {}
    links = dict(replica.links)
    for trigger in furnishing:
        files.update(trigger.files)
        links.update(trigger.links)
    files = {replica.real_place(path): text for path, text in files.items()}
    if batch.during in tour.PASSES:
        files.update(tour.FILES)
    servers = replica.servers
    if batch.during == "slow-start":
        files[recorder.SLOW_SWITCH] = ""
        servers = ()
    scenario = Scenario(
        name=f"upgrade-{batch.name}",
        prompts=(),
        files={**files, **replica.files},
        claude=_claude(plan, batch.during, furnishing),
        script=(),
    )
    held = Conversation(scenario, triggers.turns(chosen), links, servers, replica.in_repository)
    if batch.during == "terminal":
        return held._replace(terminal=True, status_line=replica.status_line)
    return held._replace(terminal=batch.during == "terminal-start")


def _writes_of_read_files(plan: Plan, places: Sequence[int]) -> set[int]:
    """A file to be created must not exist, so these cannot go with the probes that read it."""
    existing = {path for place in places for path in plan.probes[place].trigger.files}
    found = set()
    for place in places:
        trigger = plan.probes[place].trigger
        writes = trigger.call and trigger.call.tool in FILE_WRITERS
        if writes and trigger.path not in trigger.files and trigger.path in existing:
            found.add(place)
    return found


def _split(plan: Plan, name: str, during: Pass, places: Sequence[int]) -> Iterator[Batch]:
    for number, own in enumerate(_shares(plan, places), 1):
        if number == 1:
            yield Batch(name, during, own, own)
        else:
            yield Batch(f"{name}-{number}", during, own, own)


def _shares(plan: Plan, places: Sequence[int]) -> Iterator[list[int]]:
    """One subject's probes stay together, as their order can matter."""
    share: list[int] = []
    load = _Load()
    for _, group in groupby(places, key=lambda place: plan.probes[place].subject):
        if load.is_full:
            yield share
            share = []
            load = _Load()
        for place in group:
            share.append(place)
            load.add(plan.probes[place].trigger)
    if share:
        yield share


class _Load:
    def __init__(self) -> None:
        self._turns: set[str] = set()
        self._weights: dict[tuple[str, str], int] = {}

    @property
    def is_full(self) -> bool:
        if len(self._turns) >= _TURNS or len(self._weights) >= _CALLS:
            return True
        return sum(self._weights.values()) >= _CHARACTERS

    def add(self, trigger: Trigger) -> None:
        self._turns.add(trigger.turn.prompt)
        self._weights[trigger.turn.prompt, repr(trigger.call)] = trigger.weight


def _claude(plan: Plan, during: Pass, chosen: Sequence[Trigger]) -> Claude:
    env = dict(stand_ins.SAFE_ENV)
    args = []
    if during in ("rules", "session", "slow-start"):
        env.update(stand_ins.IN_ORDER_ENV)
        args.append("--no-session-persistence")
    for folder in plan.replica.plugin_folders:
        args += ["--plugin-dir", triggers.absolute(folder)]
    for turn, _ in triggers.turns(chosen):
        env.update(turn.env)
        args += turn.args
    settings = _own_settings(during)
    # The user's `env` outranks the environment, and the probes rely on these.
    if contested := {name: env[name] for name in plan.replica.variables if name in env}:
        settings["env"] = contested
    if settings:
        args += ["--settings", json.dumps(settings)]

    claude = Claude(args=tuple(args), timeout_seconds=_TIMEOUT_SECONDS, env=env)
    if not (during == "terminal-start" or plan.replica.keeps_mode):
        claude = claude._replace(permission_mode="default")
    if during == "rules":
        return claude._replace(permission_prompts="deny")
    return claude._replace(permission_prompts="allow")  # some hooks come only after the prompt


def _own_settings(during: Pass) -> dict[str, object]:
    if during == "rules":  # hooks would run for each call, and have their say in it
        return {"disableAllHooks": True}
    if during in tour.PASSES:
        return {"permissions": {"allow": list(tour.ALLOWED)}}
    if during == "terminal-start":
        handler = {"type": "command", "command": hooks.command_of(tour.MODE.words())}
        return {"hooks": {"UserPromptSubmit": [{"hooks": [handler]}]}}
    return {}
