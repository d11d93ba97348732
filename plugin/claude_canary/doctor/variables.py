"""CLAUDE_ variables that a hook reads, and that nothing sets."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from claude_canary.doctor import commands
from claude_canary.doctor.commands import Surroundings
from claude_canary.doctor.findings import Lack, Level
from claude_canary.errors import CanaryError
from claude_canary.formats.fields import did_you_mean
from claude_canary.guards import input_variables
from claude_canary.host.setup.components import Hook
from claude_canary.scenarios import shell
from claude_canary.scenarios.shell import Command
from claude_canary.system import files

# What some release gives a hook, if only in some sessions, and what users set for Claude Code itself.
_SET_AT_TIMES = re.compile(
    r"CLAUDE_(?:PROJECT_DIR|CONFIG_DIR|EFFORT|PID|JOB_DIR"
    r"|CODE_(?:ENTRYPOINT|SESSION_ID|SSE_PORT|CHILD_SESSION|EXECPATH|TMPDIR|TASK_LIST_ID|TEAM_NAME"
    r"|(?:REMOTE|BRIDGE|MESSAGING|USE|ENABLE|DISABLE|EXPERIMENTAL)\w*))"
)
_OF_A_PLUGIN = re.compile(r"CLAUDE_PLUGIN_(?:ROOT|DATA|OPTION_\w+)")
_WITH_ENV_FILE = ("SessionStart", "Setup", "CwdChanged", "FileChanged")
_READ = re.compile(
    r"""(?:\$\{?|\benv\.|(?:\benv|environ|ENV|getenv|environ\.get)[(\[{]\\?["']?|printenv )(CLAUDE_\w+)(:?[-=+])?"""
)
_USUAL = ("CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "CLAUDE_ENV_FILE")


def of_hook(hook: Hook, around: Surroundings, given: Collection[str]) -> Iterator[Lack]:
    """`given`: those that the installed release was seen to give a hook."""
    simple = simple_commands(hook)
    is_plugins = "CLAUDE_PLUGIN_ROOT" in around.variables
    known = {*around.variables, *given} - {"CLAUDE_ENV_FILE"}
    known |= commands.assigned(simple)
    if hook.event in _WITH_ENV_FILE:
        known.add("CLAUDE_ENV_FILE")

    def is_set(name: str) -> bool:
        if name in known or _SET_AT_TIMES.fullmatch(name):
            return True
        return is_plugins and _OF_A_PLUGIN.fullmatch(name) is not None

    line = input_variables.COMMENT.sub("", hook.command_line)
    scripts = list(_scripts(simple, around))
    compared = input_variables.compared("\n".join([line, *(text for _, text in scripts)]))

    def level(name: str) -> Level:
        return "fail" if name in compared else "warning"

    for read in _READ.finditer(line):
        name = read[1]
        # Inside another language a fallback cannot be told, so it is taken to be there.
        is_optional = bool(read[2]) or not read[0].startswith("$") or f"{name}=" in line
        if not is_set(name) and (input_variables.NAME.fullmatch(name) or not is_optional):
            yield Lack(level(name), f"nothing sets {name}, so it is empty", _fix(name))
    for script, name in _read_in(scripts):
        if not is_set(name):
            yield Lack(level(name), f"{script} reads {name}, which nothing sets", _fix(name))


def for_its_input(hook: Hook, around: Surroundings) -> Iterator[Lack]:
    """Any other variable may be one that its users are to set."""
    others = [read[1] for read in _READ.finditer(hook.command_line)]
    return of_hook(
        hook, around, [name for name in others if not input_variables.NAME.fullmatch(name)]
    )


def simple_commands(hook: Hook) -> list[Command]:
    args = hook.handler.get("args")
    if isinstance(args, list):
        return [Command([str(hook.handler.get("command")), *map(str, args)])]
    with suppress(CanaryError):
        return shell.commands(hook.command_line)
    return []


def _scripts(simple: list[Command], around: Surroundings) -> Iterator[tuple[str, str]]:
    """The name and the code of each."""
    for command in simple:
        for path in commands.scripts_of(command.words, around):
            with suppress(CanaryError, OSError, ValueError):
                if path.is_file():
                    yield (
                        path.name,
                        input_variables.COMMENT.sub("", files.read_text(path, files.MIB)),
                    )


def _read_in(scripts: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Only where a script takes such a variable for its input, and has no other."""
    for name, text in scripts:
        if not input_variables.READS_INPUT.search(text):
            for read in _READ.finditer(text):
                if input_variables.NAME.fullmatch(read[1]) and f"{read[1]}=" not in text:
                    yield name, read[1]


def _fix(name: str) -> str:
    if input_variables.NAME.fullmatch(name):
        return input_variables.FIX
    if _OF_A_PLUGIN.fullmatch(name):
        return "only a plugin's hooks get it; start from $CLAUDE_PROJECT_DIR, or give the full path"
    if name == "CLAUDE_ENV_FILE":
        return f"only hooks of these events get it: {', '.join(_WITH_ENV_FILE)}"
    return (
        did_you_mean(name, _USUAL, closeness=0.75)
        or 'set it under "env" in the settings, or do without it'
    )
