"""Whether the programs and scripts that a command names are there. Nothing is run."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.doctor import subcommands, syntax, words
from claude_canary.doctor.findings import Lack
from claude_canary.doctor.words import Needed
from claude_canary.errors import CanaryError
from claude_canary.scenarios import shell
from claude_canary.scenarios.shell import Command

_VARIABLE = re.compile(r"\$\{([\w.]+)(?::?-([^}]*))?\}|\$(\w+)")
_COMPUTED = re.compile(r"[`$*?{\[]|<\(")
_FROM_HERE = re.compile(r"(?:\$PWD|\$\{PWD\}|\$\(pwd\)|`pwd`)/")
_QUOTED = re.compile(r"\"[^\"]*\"|'[^']*'|\\.")
_UNEXPANDED = re.compile(r"'\$\w+/")  # Claude Code itself fills in some that have braces
_FALLS_BACK = re.compile(r"\|\|(?!\s*exit [1-9])")
_TESTS = ("[", "[[", "test", "case", "which", "type", "hash")
_LOOKS_UP = (("command", "-v"), ("which",), ("type",), ("hash",))
_CHANGES_FOLDER = ("cd", "pushd")
_CHANGES_ANYTHING = ("source", ".", "eval", "alias")
_MAKES_FILES = ("chmod", "cp", "mv", "ln", "install", "tee", "touch", "curl", "wget")
_SETS_VARIABLES = ("read", "for", "select", "getopts", "mapfile", "readarray")
_ENDINGS_OF_NODE = (".js", ".mjs", ".cjs", ".ts")


class Surroundings(NamedTuple):
    folder: Path  # the working directory
    variables: Mapping[str, str]
    # For a command that runs wherever the session has gone: the variable that its paths should start from.
    anchor: str = ""
    has_other_path: bool = False  # an earlier command may have changed the PATH
    gone_to: Path | None = None  # where an earlier `cd` may have led, if that can be told
    may_do_without: bool = False  # a program that the command looks up first; a guard may not


def unset(text: str, variables: Mapping[str, str]) -> list[str]:
    """The ${VARIABLES} with neither a value nor a default."""
    names = [match[1] for match in _VARIABLE.finditer(text) if match[1] and match[2] is None]
    return [name for name in names if name not in variables]


def expanded(text: str, variables: Mapping[str, str]) -> str:
    """What has no value stays as it is."""

    def value(match: re.Match[str]) -> str:
        name = match[1] or match[3]
        if match[2] is not None:
            return variables.get(name) or match[2]
        return variables.get(name, match[0])

    return _VARIABLE.sub(value, text)


def of_config(config: Mapping[str, Any], around: Surroundings, by_shell: bool = True) -> list[Lack]:
    """Of anything that has a "command", and perhaps "args"."""
    command = config.get("command")
    args = config.get("args") or []
    if not (isinstance(command, str) and command.strip() and isinstance(args, list)):
        return [Lack("fail", "it names no program", 'give "command" a text, and "args" a list')]
    if by_shell:
        return of_shell_line(command, around)
    return of_argv([command, *map(str, args)], around)


def of_shell_line(line: str, around: Surroundings) -> list[Lack]:
    return _of_line(line, around, syntax.hook_shell(), moved=False)


def of_argv(argv: Sequence[str], around: Surroundings) -> list[Lack]:
    """For a program that is started without a shell."""
    program = expanded(argv[0], around.variables)
    is_there = _find(program, around) or os.path.isfile(around.folder / program)
    if " " in argv[0] and not is_there:
        detail = f'"{first_word(argv[0])} ..." is not found: "command" is one program, and this has a space'
        return [Lack("fail", detail, 'correct the path, or move the arguments to "args"')]
    lacks: list[Lack] = []
    for needed in words.needed(argv):
        lacks += _of_file(needed, expanded(needed.word, around.variables), around)
    lacks += subcommands.of_argv(argv, around.folder, knows_the_project=True)
    return [*lacks, *_of_inner_line(argv, around, moved=False)]


def first_word(command: str) -> str:
    """Of NAME=value, only the name."""
    return re.split(r"[\s=]", command.strip())[0]


def assigned(commands: Sequence[Command]) -> set[str]:
    """The variables that a line gives a value itself."""
    names: set[str] = set()
    for command in commands:
        assignments = filter(None, map(words.ASSIGNMENT.match, command.words))
        names.update(assignment[1] for assignment in assignments)
        started = words.from_program(command.words)
        if started and started[0] in _SETS_VARIABLES:
            names.update(started[1:])
    return names


def scripts_of(argv: Sequence[str], around: Surroundings) -> list[Path]:
    """The files that a simple command starts or has an interpreter read."""
    paths = [expanded(one.word, around.variables) for one in words.needed(words.from_program(argv))]
    return [around.folder / os.path.expanduser(path) for path in paths if "/" in path]


def _of_line(line: str, around: Surroundings, interpreter: str | None, moved: bool) -> list[Lack]:
    """`moved`: an earlier command may have changed the folder or the PATH."""
    try:
        commands = shell.commands(line)
    except CanaryError as error:
        return [Lack("note", f"not checked, as {error.message}")]
    if unparsed := syntax.unparsed(line, interpreter):
        return [unparsed]
    started = [words.from_program(command.words) for command in commands]
    programs = {argv[0] for argv in started if argv}
    own_variables = assigned(commands)
    # Their values are known only when it runs.
    around = around._replace(
        variables={**around.variables, **{name: f"${name}" for name in own_variables}}
    )
    if "PATH" in own_variables:
        moved = True
        around = around._replace(has_other_path=True)
    own = _functions(commands)
    optional = _optional_programs(line, started, around)

    lacks: list[Lack] = []
    for command, argv in zip(commands, started):
        if command.defines or not argv:
            continue
        for needed in words.needed(argv):
            if needed.word in optional and not _find(needed.word, around):
                detail = f"{needed.word} is not on the PATH, which the command allows for"
                lacks.append(Lack("note", detail))
            elif needed.word not in own:
                spelt = command.spelt[command.words.index(needed.word)]
                lacks += _of_word(needed, spelt, around, moved)
        folder = around.gone_to or around.folder
        is_placed = bool(around.gone_to) or not moved
        lacks += subcommands.of_argv(argv, folder, is_placed and not subcommands.looks_first(line))
        lacks += _of_inner_line(argv, around, moved)
        if argv[0] in _CHANGES_FOLDER:
            around = around._replace(gone_to=_destination(argv, around))
        elif argv[0] in _CHANGES_ANYTHING:
            around = around._replace(has_other_path=True)
        moved = moved or argv[0] in (*_CHANGES_FOLDER, *_CHANGES_ANYTHING)
        own.update(command.writes)
        if argv[0] in _MAKES_FILES:
            own.update(argv[1:])
    if _allows_for_absence(line, started):
        lacks = list(map(_softened, lacks))
    return [*lacks, *syntax.unknown_builtins(programs, interpreter)]


def _destination(argv: Sequence[str], around: Surroundings) -> Path | None:
    folder = os.path.expanduser(expanded(argv[-1], around.variables))
    place = (around.gone_to or around.folder) / folder
    if os.path.isdir(place):
        return place
    return None


def _functions(commands: Sequence[Command]) -> set[str]:
    names = set()
    for command in commands:
        if command.defines:
            names.add(command.words[-1])
        names.update(
            name for word, name in zip(command.words, command.words[1:]) if word == "function"
        )
    return names


def _allows_for_absence(line: str, started: Sequence[Sequence[str]]) -> bool:
    """With a test, or with something to fall back on."""
    if _FALLS_BACK.search(_QUOTED.sub("''", line)):
        return True
    return any(argv[0] in _TESTS or list(argv[:2]) == ["command", "-v"] for argv in started if argv)


def _optional_programs(
    line: str, started: Sequence[Sequence[str]], around: Surroundings
) -> set[str]:
    """Those that it looks up first, unless it may then give up."""
    if not around.may_do_without or re.search(r"\bexit [1-9]", line):
        return set()
    return {
        argv[-1] for argv in started if tuple(argv[:-1]) in _LOOKS_UP and argv[-1][:1].isalnum()
    }


def _softened(lack: Lack) -> Lack:
    if lack.level == "fail":
        return lack._replace(level="warning")
    return lack


def _of_inner_line(argv: Sequence[str], around: Surroundings, moved: bool) -> list[Lack]:
    """What `sh -c` is given. A login or interactive shell may change the PATH first."""
    for program, *arguments in words.layers(argv):
        name = os.path.basename(program)
        if name not in words.SHELLS:
            continue
        for position, option in enumerate(arguments[:-1]):
            if re.fullmatch("-[a-z]*c", option):
                reads_profile = any(
                    re.match("-[a-z-]*[li]", one) for one in arguments[: position + 1]
                )
                line = arguments[position + 1]
                # Never the program that the command names, which may be anything. Zsh would read its startup files.
                interpreter = shutil.which(name, path=os.defpath)
                if name == "zsh" or line.startswith(("$(", "`")):
                    interpreter = None
                if reads_profile:
                    around = around._replace(has_other_path=True)
                return _of_line(line, around, interpreter, moved or reads_profile)
    return []


def _of_word(needed: Needed, spelt: str, around: Surroundings, moved: bool) -> Iterator[Lack]:
    path = os.path.expanduser(expanded(needed.word, around.variables))
    if around.anchor and not moved and (here := _FROM_HERE.match(needed.word)):
        path = f"./{needed.word[here.end() :]}"
    unquoted = expanded(_QUOTED.sub("", spelt), around.variables)
    if _UNEXPANDED.match(spelt):
        yield Lack(
            "fail",
            f"{needed.word} is in single quotes, so its variable is not filled in",
            "use double quotes",
        )
    elif " " in unquoted and "/" in needed.word and not _COMPUTED.search(path):
        yield Lack(
            "fail",
            f"{needed.word} falls apart at a space in its folder's name",
            "put it in double quotes",
        )
    elif " " in unquoted and not _COMPUTED.search(path):  # a variable that holds a whole command
        yield Lack("note", f"{needed.word} is not checked, as it holds several words")
    elif moved and not os.path.isabs(path):
        yield from _after_a_move(needed, path, around)
    else:
        yield from _of_file(needed, path, around)


def _after_a_move(needed: Needed, path: str, around: Surroundings) -> list[Lack]:
    lacks = [lack for lack in _of_file(needed, path, around) if lack.level != "warning"]
    if not lacks:
        return []
    unchecked = f"{needed.word} is not checked, as the command may change its folder or PATH"
    if around.has_other_path:
        return [Lack("note", unchecked)]
    if needed.runs and "/" not in path:
        if all(map(os.path.isabs, around.variables.get("PATH", os.defpath).split(os.pathsep))):
            return lacks
    elif around.gone_to:  # the `cd` may be a subshell's, or depend on a condition
        there = around._replace(folder=around.gone_to, anchor="")
        return list(map(_softened, _of_file(needed, path, there)))
    return [Lack("note", unchecked)]


def _of_file(needed: Needed, path: str, around: Surroundings) -> Iterator[Lack]:
    written = needed.word
    if _COMPUTED.search(path) and not os.path.lexists(around.folder / path):
        yield Lack(
            "note", f"{first_word(written)} is not checked, as its path is known only when it runs"
        )
        return
    if needed.runs and "/" not in path:
        if found := _find(path, around):
            yield from _of_first_line(written, found, around)
        else:
            yield Lack("fail", f"{written} is not on the PATH", "install it, or give its full path")
        return

    found = str(around.folder / path)
    drifts = bool(around.anchor) and not os.path.isabs(path)
    anchored = f'write "${{{around.anchor}}}/{path.removeprefix("./")}"'
    if not _exists(found, needed):
        fix = "restore the file, or correct the path"
        if drifts and os.path.exists(Path(around.variables[around.anchor], path)):
            fix = f"a relative path starts from the session's folder; {anchored}"
        yield Lack("fail", f"{written} does not exist", fix)
        return
    if needed.runs and not (os.path.isfile(found) and os.access(found, os.X_OK)):
        yield Lack(
            "fail",
            f"{written} is not executable",
            f"chmod +x {shlex.quote(os.path.normpath(found))}",
        )
    elif needed.runs:
        yield from _of_first_line(written, found, around)
    if drifts:
        detail = f"{written} is a relative path, so it is not found once the session has changed its folder"
        yield Lack("warning", detail, anchored)


def _exists(path: str, needed: Needed) -> bool:
    """Node and its like add a script's ending themselves."""
    if os.path.exists(path):
        return True
    return not needed.runs and any(os.path.exists(path + ending) for ending in _ENDINGS_OF_NODE)


def _of_first_line(written: str, path: str, around: Surroundings) -> Iterator[Lack]:
    try:
        with open(path, "rb") as file:
            line = os.fsdecode(file.readline(256))
    except OSError:
        return  # a binary need not be readable
    if not line.startswith("#!"):
        return
    named = [word for word in line[2:].split() if not word.startswith("-") and "=" not in word]
    programs = named[:1]
    if named and named[0].endswith("/env"):
        programs = named[:2]
    if line.endswith("\r\n") and line[2:].split() == programs:
        detail = f"{written} has CRLF line ends, so its #! line names no program"
        yield Lack("fail", detail, "save it with LF line ends")
        return
    for program in programs:
        if _find(program, around) is None:
            yield Lack(
                "fail",
                f"{written} needs {program}, which is not found",
                "install it, or correct the #! line",
            )
            return


def _find(program: str, around: Surroundings) -> str | None:
    if "\0" in program:
        return None
    if "/" in program:
        program = str(around.folder / program)
    return shutil.which(program, path=around.variables.get("PATH"))
