"""Values that are written as for a shell, and that Claude Code hands on as they are (2.1.113, 2.1.358)."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from claude_canary.doctor.findings import Lack, Level
from claude_canary.host.requests import leaves

_BARE = re.compile(r"\$([A-Za-z_]\w*)")
_ANY = re.compile(r"\$\{?([A-Za-z_]\w*)")
# A password may hold a dollar sign too, and no part of one may be shown.
_LIKE_A_VARIABLE = re.compile(r"[A-Z]+(?:_[A-Z\d]+)+|HOME|PATH|PWD|USER|TOKEN")
_GIVES_A_SHELL_LINE = re.compile(r"-[a-z]*c|/c|-Command|(?:.*/)?(?:ssh|wsl(?:\.exe)?)")
_JOINED = re.compile(r"(--?[A-Za-z][\w-]*|@[\w.-]+/[\w.@-]+) +\S")
# A first argument that goes on after a script or a subcommand.
_WHOLE_LINE = re.compile(r"(\S+\.(?:py|[cm]?[jt]s)|run|exec) +(?:-|[\w.]+(?: |$))")
_TAKES_OPTIONS = re.compile(r"(?i)-.*(?:args?|opts?|options?|flags?)|-[a-z]*c|--")
_OF_OTHER_PROGRAMS = {
    **dict.fromkeys(("environment", "envs", "Env", "ENV"), "env"),
    **dict.fromkeys(("arguments", "arg", "Args"), "args"),
    **dict.fromkeys(("header", "http_headers", "Headers"), "headers"),
}
_STARTERS = re.compile(r"python[\d.]*|node|npx|uvx?|docker")


def of_settings(env: Mapping[str, Any], variables: Collection[str]) -> Iterator[Lack]:
    for key, value in env.items():
        if not any(_is_variable(name, variables) for name in _ANY.findall(str(value))):
            continue
        detail = f"Claude Code fills in no variable there, so {key} keeps its dollar sign"
        fix = "write the value out, or set it before Claude Code starts"
        if key == "PATH" and not shutil.which("ls", path=str(value)):
            yield Lack("fail", f"{detail}, and not even ls is found", fix)
        else:
            yield Lack("warning", detail, fix)


def of_server(config: Mapping[str, Any], variables: Collection[str]) -> Iterator[Lack]:
    """Of an MCP server."""
    started = list(leaves([config.get("command"), config.get("args")]))
    has_a_shell = any(map(_GIVES_A_SHELL_LINE.fullmatch, started))
    for key in ("command", "args", "env", "url", "headers"):
        if key != "args" or not has_a_shell:
            for text in leaves(config.get(key)):
                yield from _unbraced(key, text, variables, has_a_shell)
    yield from of_arguments(started)
    for key, meant in _OF_OTHER_PROGRAMS.items():
        if config.get(key) and meant not in config:
            yield Lack("warning", f'Claude Code does not read "{key}"', f'write "{meant}"')
    if config.get("cwd") not in (None, "", ".", "./", "${CLAUDE_PROJECT_DIR}"):
        detail = 'Claude Code ignores "cwd", and starts it in the session\'s folder'
        yield Lack("warning", detail, "take it out, and name the server's files by their paths")


def of_project_folder(config: Mapping[str, Any]) -> Iterator[Lack]:
    """Of an MCP server that is no plugin's. It gets the variable, so its shell can fill it in."""
    started = leaves([config.get("command"), config.get("args")])
    has_a_shell = any(map(_GIVES_A_SHELL_LINE.fullmatch, started))
    for key in ("command", "args", "env", "url", "headers"):
        is_used = any("${CLAUDE_PROJECT_DIR}" in text for text in leaves(config.get(key)))
        if is_used and not (key == "args" and has_a_shell):
            level: Level = "fail" if key in ("command", "args") else "warning"
            detail = f'Claude Code fills in ${{CLAUDE_PROJECT_DIR}} in "{key}" only for a plugin'
            yield Lack(level, detail, "write ${CLAUDE_PROJECT_DIR:-.}")


def of_arguments(argv: Sequence[str]) -> Iterator[Lack]:
    """For a program that is started without a shell."""
    for position, (previous, word) in enumerate(zip(argv, argv[1:])):
        is_first = position == 0 and _STARTERS.fullmatch(os.path.basename(previous))
        joined = _JOINED.match(word)
        if is_first and not joined:
            joined = _WHOLE_LINE.match(word)
        if not joined or _TAKES_OPTIONS.fullmatch(previous) or joined[1] == "-c":
            continue
        level: Level = "warning"
        if is_first:
            level = "fail"
        elif joined[1] == "-m":  # a message
            continue
        detail = f'"{joined[1]} ..." reaches the program as one argument'
        yield Lack(level, detail, 'give each word its own place in "args"')


def _unbraced(key: str, text: str, variables: Collection[str], has_a_shell: bool) -> Iterator[Lack]:
    """A program may fill in a variable itself, but hardly one that stands for all of a value."""
    for name in _BARE.findall(text):
        if _is_variable(name, variables):
            is_all = text.removeprefix("Bearer ") == f"${name}" and key != "args"
            level: Level = "warning"
            if key == "command" or (is_all and not has_a_shell):
                level = "fail"
            detail = f'Claude Code does not fill in ${name} in "{key}"'
            yield Lack(level, detail, f"write ${{{name}}}")


def _is_variable(name: str, variables: Collection[str]) -> bool:
    return (name in variables and name != "_") or bool(_LIKE_A_VARIABLE.fullmatch(name))
