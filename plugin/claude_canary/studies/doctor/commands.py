"""Whether the programs and scripts that a command names are there. Nothing is run."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.scenarios import shell
from claude_canary.studies.doctor.findings import Level

_VARIABLE = re.compile(r"\$\{([\w.]+)(?::-([^}]*))?\}|\$(\w+)")
_BEFORE_PROGRAM = re.compile(
    r"(?s)if|then|elif|else|while|until|do|exec|env|time|timeout|nohup|[{!]|\w+=.*|-.*|\d+[smh]?"
)
_BUILT_IN = re.compile(
    r"[:}]|\[\[?|test|true|false|echo|printf|exit|return|read|set|unset|export|local|declare|eval|trap|shift|wait"
    r"|cd|pwd|type|hash|command|umask|ulimit|kill|break|continue|for|fi|done"
)
_INTERPRETER = re.compile(r"(?:ba|z|da)?sh|python[\d.]*|node|ruby|perl|php|bun|deno|uv|tsx")
_NO_SCRIPT_FOLLOWS = re.compile(r"-[a-zA-Z]*[cemp]|--eval|--directory|--cwd")
_SCRIPT = re.compile(r"\.(?:sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php)$")
_GUARDS = re.compile(r"\|\||\bcommand -v\b|\bwhich |\btest -|\[ (?:! )?-[a-z] ")
_OWN_GRAMMAR = re.compile(r"\bcase\s|\w\s*\(\)|\bfunction\s|\(\(")
_CHANGES_LOOKUP = re.compile(r"cd|pushd|source|\.|eval|PATH=.*")


class Surroundings(NamedTuple):
    folder: Path  # the working directory
    variables: Mapping[str, str]


class Lack(NamedTuple):
    level: Level  # a note: it could not be checked
    detail: str
    fix: str = ""


def unset(text: str, variables: Mapping[str, str]) -> list[str]:
    """The ${VARIABLES} with neither a value nor a default."""
    return [name for name, default, _ in _VARIABLE.findall(text) if name and not default and name not in variables]


def expanded(text: str, variables: Mapping[str, str]) -> str:
    """What has no value stays as it is."""

    def value(match: re.Match[str]) -> str:
        given = variables.get(match[1] or match[3])
        return given or next(text for text in (match[2], given, match[0]) if text is not None)

    return _VARIABLE.sub(value, text)


def of_shell_line(line: str, around: Surroundings) -> list[Lack]:
    if _OWN_GRAMMAR.search(line):
        return [Lack("note", "not checked, as it is a whole shell program")]
    try:
        commands = shell.commands(line)
    except CanaryError as error:
        return [Lack("note", f"not checked, as {error.message}")]
    lacks: list[Lack] = []
    moved = False
    for command in commands:
        pairs = list(dropwhile(lambda pair: _BEFORE_PROGRAM.fullmatch(pair[0]), zip(command.words, command.spelt)))
        moved = moved or any(word.startswith("PATH=") for word in command.words)
        if pairs and not _BUILT_IN.fullmatch(pairs[0][0]):
            lacks += _of_shell_command(dict(pairs), [word for word, _ in pairs], around, moved)
        moved = moved or bool(pairs and _CHANGES_LOOKUP.fullmatch(pairs[0][0]))
    if _GUARDS.search(line):  # its author allowed for something missing
        return [lack._replace(level="warning") if lack.level == "fail" else lack for lack in lacks]
    return lacks


def of_argv(argv: Sequence[str], around: Surroundings) -> list[Lack]:
    """For a program that is started without a shell."""
    program = expanded(argv[0], around.variables)
    if " " in argv[0] and _find(program, around) is None and not os.path.isfile(around.folder / program):
        detail = f'"{argv[0].split()[0]} ..." is not found: "command" is one program, and this has a space'
        return [Lack("fail", detail, 'correct the path, or move the arguments to "args"')]
    lacks = (_lack(word, expanded(word, around.variables), runs, around) for word, runs in _needed(argv))
    return list(filter(None, lacks))


def _of_shell_command(
    spelt: Mapping[str, str], words: Sequence[str], around: Surroundings, moved: bool
) -> Iterator[Lack]:
    for word, runs in _needed(words):
        path = os.path.expanduser(expanded(word, around.variables))
        unquoted = re.sub(r"\"[^\"]*\"|'[^']*'|\\.", "", spelt[word])
        if " " in expanded(unquoted, around.variables) and not re.search("[`$]", path):
            yield Lack("fail", f"{word} falls apart at a space in its folder's name", "put it in double quotes")
        elif lack := _lack(word, path, runs, around):
            uncertain = moved and not os.path.isabs(path) and lack.level == "fail"
            yield (
                Lack("note", f"{word} is not checked, as the command may change its folder or PATH")
                if uncertain
                else lack
            )


def _needed(words: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """The program, and the script that it is given; each with whether it must be executable."""
    if words[0] in ("source", "."):
        yield from ((word, False) for word in words[1:2])
        return
    yield words[0], True
    if _INTERPRETER.fullmatch(words[0].rpartition("/")[2]):
        for word in words[1:]:
            if _NO_SCRIPT_FOLLOWS.fullmatch(word) or ":" in word.replace(":-", ""):
                return
            if not word.startswith("-") and (_SCRIPT.search(word) or ("/" in word and word == words[1])):
                yield word, False
                return


def _lack(written: str, path: str, runs: bool, around: Surroundings) -> Lack | None:
    if re.search(r"[`$*?]", path):
        return Lack("note", f"{written.split()[0]} is not checked, as its path is known only when it runs")
    bare = runs and "/" not in path
    found = _find(path, around) if bare else str(around.folder / path)
    if found is None:
        return Lack("fail", f"{written} is not on the PATH", "install it, or give its full path")
    if not os.path.exists(found):
        return Lack("fail", f"{written} does not exist", "restore the file, or correct the path")
    if runs and not (os.path.isfile(found) and os.access(found, os.X_OK)):
        return Lack("fail", f"{written} is not executable", f"chmod +x {shlex.quote(os.path.normpath(found))}")
    return _of_first_line(written, found, around) if runs else None


def _of_first_line(written: str, path: str, around: Surroundings) -> Lack | None:
    try:
        with open(path, "rb") as file:
            line = os.fsdecode(file.readline(256))
    except OSError:
        return None  # a binary need not be readable
    if not line.startswith("#!"):
        return None
    if line.endswith("\r\n"):
        return Lack(
            "fail", f"{written} has CRLF line ends, so its #! line names no program", "save it with LF line ends"
        )
    words = [word for word in line[2:].split() if not word.startswith("-") and "=" not in word]
    for program in words[: 2 if words and words[0].endswith("/env") else 1]:
        if _find(program, around) is None:
            return Lack("fail", f"{written} needs {program}, which is not found", "install it, or correct the #! line")
    return None


def _find(program: str, around: Surroundings) -> str | None:
    if "\0" in program:
        return None
    return shutil.which(str(around.folder / program) if "/" in program else program, path=around.variables.get("PATH"))
