"""A team file: a scenario for the lead, the teammates' scripts, and the structure that is expected."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from claude_canary.formats import documents, keys
from claude_canary.formats.keys import Given, Key, Value
from claude_canary.formats.tree import Node
from claude_canary.scenarios import loading
from claude_canary.scenarios.scenario import Claude, Scenario, Step

TIMEOUT_SECONDS = 1800
PROMPT_BYTES = 100_000  # it is one argument, and Linux takes 128 KiB

_NO_TERMINAL_FLAGS = ("-p", "--print")
_NO_TERMINAL_KEYS = ("max_turns", "permission_prompts")
_OUR_FLAGS = ("--settings", "--teammate-mode")


class TeamExpect(NamedTuple):
    expected_teammates: tuple[str, ...] = ()
    deny_unexpected_teammates: bool = False
    deny_duplicate_spawns: bool = False
    require_all_tasks_completed: bool = False
    require_all_teammates_idle: bool = False
    min_teammates: int | None = None
    max_teammates: int | None = None
    min_tasks_created: int | None = None
    min_tasks_completed: int | None = None
    min_messages_sent: int | None = None
    max_stop_failures: int | None = None


class Team(NamedTuple):
    lead: Scenario
    teammates: Mapping[str, tuple[Step, ...]]  # each one's script, by name
    expect: TeamExpect


def load_team(path: Path) -> Team:
    node = documents.load(path)
    team = team_table(loading.has_script(node)).read(node, "")
    return team._replace(lead=team.lead._replace(path=path))


def team_table(scripted: bool = True) -> Value[Team]:
    return keys.table(
        [
            keys.version(),
            Key("name", keys.TEXT, required=True),
            Key("prompt", keys.TEXT.then(_short_enough), required=True),
            Key("files", loading.files_table(scripted)),
            Key("claude", Value(_read_claude, _CLAUDE.schema)),
            Key("script", loading.UNJUDGED_SCRIPT),
            Key("teammates", keys.map_of(loading.UNJUDGED_SCRIPT)),
            Key("expect", _EXPECT),
        ],
        _team,
    )


def _team(given: Given) -> Team:
    teammates = given.get("teammates", {})
    if teammates and "script" not in given:
        message = '"teammates" holds scripts, and the lead has none'
        raise given.error(message, key="teammates", hint='add "script"')
    lead = Scenario(
        name=given["name"],
        prompts=(given["prompt"],),
        files=given.get("files", {}),
        claude=given.get("claude", Claude(timeout_seconds=TIMEOUT_SECONDS)),
        script=given.get("script"),
    )
    return Team(lead, teammates, given.get("expect", TeamExpect()))


def _short_enough(prompt: str, node: Node, name: str) -> str:
    if len(prompt.encode(errors="replace")) > PROMPT_BYTES:
        raise node.error(f'"{name}" is over the limit of {PROMPT_BYTES:,} bytes')
    return prompt


def _read_claude(node: Node, name: str) -> Claude:
    for key in _NO_TERMINAL_KEYS:
        if isinstance(node.value, dict) and key in node.value:
            raise node.key(key).error(f'"{name}.{key}" has no effect in a terminal', "remove it")
    return _CLAUDE.read(node, name)


def _check_flags(claude: Claude, given: Given) -> None:
    loading.check_claude(claude, given)
    for flag in loading.flags(claude):
        if flag in _NO_TERMINAL_FLAGS:
            message = f"under {flag} there are no teammates, only subagents"
            raise given.error(message, key="args", hint="remove it")
        if flag in _OUR_FLAGS:
            raise given.error(f"Canary sets {flag} itself", key="args", hint="remove it")


def _check_counts(expect: TeamExpect, given: Given) -> None:
    least = expect.min_teammates or 0
    if expect.max_teammates is not None and expect.max_teammates < least:
        message = f'"expect.max_teammates" must be at least {least}, as "min_teammates" is'
        raise given.error(message, key="max_teammates")


_CLAUDE = keys.record(
    partial(Claude, timeout_seconds=TIMEOUT_SECONDS),
    loading.CLAUDE_KEYS,
    check=_check_flags,
)
_EXPECT = keys.record(
    partial(TeamExpect, deny_duplicate_spawns=True),
    [
        Key("expected_teammates", keys.TEXTS),
        Key("deny_unexpected_teammates", keys.FLAG),
        Key("deny_duplicate_spawns", keys.FLAG),
        Key("require_all_tasks_completed", keys.FLAG),
        Key("require_all_teammates_idle", keys.FLAG),
        Key("min_teammates", keys.COUNT),
        Key("max_teammates", keys.COUNT),
        Key("min_tasks_created", keys.COUNT),
        Key("min_tasks_completed", keys.COUNT),
        Key("min_messages_sent", keys.COUNT),
        Key("max_stop_failures", keys.COUNT),
    ],
    check=_check_counts,
)
