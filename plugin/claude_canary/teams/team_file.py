"""A team file: a scenario for the lead, the teammates' scripts, and the structure that is expected."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from claude_canary.formats import documents
from claude_canary.formats.fields import Fields
from claude_canary.scenarios.loading import read_claude, read_files, read_step
from claude_canary.scenarios.scenario import Claude, Scenario, Step

TIMEOUT_SECONDS = 1800
PROMPT_BYTES = 100_000  # it is one argument, and Linux takes 128 KiB

_NO_TERMINAL_FLAGS = ("-p", "--print")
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
    with Fields(documents.load(path)) as fields:
        fields.version()
        script, scripted = tuple(map(read_step, fields.mappings("script"))), "script" in fields
        lead = Scenario(
            name=fields.text("name"),
            prompts=(_prompt(fields),),
            files=read_files(fields, scripted),
            claude=_interactive(fields.mapping("claude")),
            script=script if scripted else None,
            path=path,
        )
        listed = fields.mapping("teammates")
        teammates = {name: tuple(map(read_step, listed.mappings(name))) for name in listed.keys()}  # noqa: SIM118
        if teammates and not scripted:
            raise fields.error('"teammates" holds scripts, and the lead has none', key="teammates", hint='add "script"')
        return Team(lead, teammates, _expect(fields.mapping("expect"), "expect" in fields))


def _prompt(fields: Fields) -> str:
    prompt = fields.text("prompt")
    if len(prompt.encode(errors="replace")) > PROMPT_BYTES:
        raise fields.error(f'"prompt" is over the limit of {PROMPT_BYTES:,} bytes', key="prompt")
    return prompt


def _interactive(fields: Fields) -> Claude:
    claude = read_claude(fields)
    for flag in (word.partition("=")[0] for word in claude.args):
        if flag in _NO_TERMINAL_FLAGS:
            raise fields.error(f"under {flag} there are no teammates, only subagents", key="args", hint="remove it")
        if flag in _OUR_FLAGS:
            raise fields.error(f"Canary sets {flag} itself", key="args", hint="remove it")
    for key in ("max_turns", "permission_prompts"):
        if key in fields:
            raise fields.error(f'"claude.{key}" has no effect in a terminal', key=key, hint="remove it")
    return claude if "timeout_seconds" in fields else claude._replace(timeout_seconds=TIMEOUT_SECONDS)


def _expect(fields: Fields, given: bool) -> TeamExpect:
    least = fields.integer("min_teammates", None, least=0)
    return TeamExpect(
        expected_teammates=fields.strings("expected_teammates", ()),
        deny_unexpected_teammates=fields.boolean("deny_unexpected_teammates", False),
        deny_duplicate_spawns=fields.boolean("deny_duplicate_spawns", given),
        require_all_tasks_completed=fields.boolean("require_all_tasks_completed", False),
        require_all_teammates_idle=fields.boolean("require_all_teammates_idle", False),
        min_teammates=least,
        max_teammates=fields.integer("max_teammates", None, least=least or 0),
        min_tasks_created=fields.integer("min_tasks_created", None, least=0),
        min_tasks_completed=fields.integer("min_tasks_completed", None, least=0),
        min_messages_sent=fields.integer("min_messages_sent", None, least=0),
        max_stop_failures=fields.integer("max_stop_failures", None, least=0),
    )
