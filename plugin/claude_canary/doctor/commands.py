"""Whether the programs and scripts that a command names are there. Nothing is run."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from claude_canary.doctor.findings import Level
from claude_canary.errors import CanaryError
from claude_canary.scenarios import shell

_VARIABLE = re.compile(r"\$\{([\w.]+)(?::-([^}]*))?\}|\$(\w+)")
_BEFORE_PROGRAM = re.compile(r"(?s)if|then|elif|else|while|until|do|exec|time|[{!]|\w+=.*|-.*|[\d.]+[smh]?")
_WRAPPERS = ("env", "timeout", "nohup", "nice", "stdbuf", "setsid", "xargs")
_OPTIONS_WITH_VALUE = ("-u", "-s", "-I", "-o")
_BUILT_IN = re.compile(
    r"[:}]|\[\[?|test|true|false|echo|printf|exit|return|read|set|unset|export|local|declare|eval|trap|shift|wait"
    r"|cd|pwd|type|hash|command|umask|ulimit|kill|break|continue|for|fi|done"
)
_SHELLS = ("sh", "bash", "zsh", "dash")
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl|php|bun|deno|uv|tsx|ts-node")
_NO_SCRIPT_FOLLOWS = re.compile(r"-[a-zA-Z]*[cemp]|--eval|--directory|--cwd")
_SCRIPT = re.compile(r"\.(?:sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php)$")
_PATH = re.compile(r"[.~$][^/]*/|/")
_QUOTED = re.compile(r"\"[^\"]*\"|'[^']*'|\\.")
_GUARDS = re.compile(r"\|\|(?!\s*exit [1-9])|\bcommand -v\b|\bwhich |\btest -|\[ (?:! )?-[a-z] ")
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


def of_shell_line(line: str, around: Surroundings, moved: bool = False) -> list[Lack]:
    """`moved`: an earlier command may have changed the folder or the PATH."""
    code = _QUOTED.sub(lambda text: text[0] if "$(" in text[0] else "''", line)
    if _OWN_GRAMMAR.search(code):
        return [Lack("note", "not checked, as it is a whole shell program")]
    try:
        commands = shell.commands(line)
    except CanaryError as error:
        return [Lack("note", f"not checked, as {error.message}")]
    lacks: list[Lack] = []
    for command in commands:
        words = _from_program(command.words)
        moved = moved or any(word.startswith("PATH=") for word in command.words)
        lacks += _of_shell_command(dict(zip(command.words, command.spelt)), words, around, moved)
        lacks += _of_inner_line(words, around, moved)
        moved = moved or bool(words and _CHANGES_LOOKUP.fullmatch(words[0]))
    if _GUARDS.search(code):  # its author allowed for something missing
        return [lack._replace(level="warning") if lack.level == "fail" else lack for lack in lacks]
    return lacks


def of_argv(argv: Sequence[str], around: Surroundings) -> list[Lack]:
    """For a program that is started without a shell."""
    program = expanded(argv[0], around.variables)
    if " " in argv[0] and _find(program, around) is None and not os.path.isfile(around.folder / program):
        detail = f'"{first_word(argv[0])} ..." is not found: "command" is one program, and this has a space'
        return [Lack("fail", detail, 'correct the path, or move the arguments to "args"')]
    lacks = (_lack(word, expanded(word, around.variables), runs, around) for word, runs in _needed(argv))
    return [*filter(None, lacks), *_of_inner_line(argv, around, moved=False)]


def first_word(command: str) -> str:
    """Of NAME=value, only the name."""
    return re.split(r"[\s=]", command.strip())[0]


def _of_inner_line(words: Sequence[str], around: Surroundings, moved: bool) -> list[Lack]:
    """What `sh -c` is given. A login or interactive shell may change the PATH first."""
    for layer in _layers(words):
        for option, line in zip(layer[1:], layer[2:]) if os.path.basename(layer[0]) in _SHELLS else ():
            if re.fullmatch("-[a-z]*c", option):
                return of_shell_line(line, around, moved or any(re.match("-[a-z-]*[li]", one) for one in layer))
    return []


def _of_shell_command(
    spelt: Mapping[str, str], words: Sequence[str], around: Surroundings, moved: bool
) -> Iterator[Lack]:
    for word, runs in _needed(words):
        path = os.path.expanduser(expanded(word, around.variables))
        unquoted = _QUOTED.sub("", spelt[word])
        if " " in expanded(unquoted, around.variables) and not re.search("[`$]", path):
            yield Lack("fail", f"{word} falls apart at a space in its folder's name", "put it in double quotes")
        elif lack := _lack(word, path, runs, around):
            uncertain = moved and not os.path.isabs(path) and lack.level == "fail"
            yield (
                Lack("note", f"{word} is not checked, as the command may change its folder or PATH")
                if uncertain
                else lack
            )


def _from_program(words: Sequence[str]) -> Sequence[str]:
    """Without the keywords, variables and options before it."""
    start = 0
    while start < len(words) and _BEFORE_PROGRAM.fullmatch(words[start]):
        start += 2 if words[start] in _OPTIONS_WITH_VALUE else 1
    return words[start:]


def _layers(words: Sequence[str]) -> Iterator[Sequence[str]]:
    """The command, and then what each wrapper such as `env` starts."""
    while words and not _BUILT_IN.fullmatch(words[0]):
        yield words
        words = _from_program(words[1:]) if os.path.basename(words[0]) in _WRAPPERS else ()


def _needed(words: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """The programs, and the script that the last is given; each with whether it must be executable."""
    for program, *arguments in _layers(words):
        if program in ("source", "."):
            yield from ((word, False) for word in arguments[:1])
            continue
        yield program, True
        if script := _script(os.path.basename(program), arguments):
            yield script, False


def _script(program: str, arguments: Sequence[str]) -> str | None:
    if program in ("npx", "bunx") and (started := _from_program(arguments)):
        program, *arguments = started
    if not (program in _SHELLS or _INTERPRETER.fullmatch(program)):
        return None
    first = next((word for word in arguments if not word.startswith("-")), None)
    for word in arguments:
        inline = re.fullmatch("-[a-z]*c", word) if program in _SHELLS else _NO_SCRIPT_FOLLOWS.fullmatch(word)
        if inline or ":" in word.replace(":-", ""):
            return None
        # After an option, a/b may be a module, as in `node -r dotenv/config`.
        is_path = word == first and (_PATH.match(word) or ("/" in word and word == arguments[0]))
        if is_path or (_SCRIPT.search(word) and not word.startswith("-")):
            return word
    return None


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
