"""Whether git, a package manager or make knows what a command asks of it. The command is not run."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from claude_canary.doctor import words
from claude_canary.doctor.findings import Lack
from claude_canary.errors import CanaryError
from claude_canary.guards import typos
from claude_canary.scenarios import shell
from claude_canary.system import files, git
from claude_canary.system.text import is_slip

_NAME = re.compile(r"\w[\w:-]*")
_QUIET = ("-s", "--silent", "-q", "--quiet", "--no-pager")
_RUNNING_ONLY_SCRIPTS = ("npm", "pnpm")
_RUNNING_PROGRAMS_TOO = ("yarn", "bun")
_SCRIPTS_OF_NPM = ("env", "start", "restart")
_LOOKS_FIRST = re.compile(r"\b(?:grep|jq) [^;&\n]*(?:package\.json|[Mm]akefile)")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
# With these, a makefile has targets that it does not spell out.
_MORE_TARGETS = re.compile(r"(?m)^\s*[-s]?include\s|^\.DEFAULT\s*:|\$[({]eval|^[^\t#:=\n]*[%$].*:")


def of_line(line: str, project: Path, knows_the_project: bool) -> Iterator[Lack]:
    """For a line whose programs may be missing here, and be there for its users."""
    with suppress(CanaryError):
        started = [words.from_program(command.words) for command in shell.commands(line)]
        has_moved = any(argv[0] in ("cd", "pushd") for argv in started if argv)
        is_judged = knows_the_project and not has_moved and not looks_first(line)
        for argv in filter(None, started):
            lacks = [
                *_of_program(argv[0]),
                *of_argv(argv, project, is_judged),
            ]
            for lack in lacks:
                if "||" in line:
                    lack = lack._replace(level="warning")
                yield lack


def looks_first(line: str) -> bool:
    """Whether it asks if the project has the script or target, as one for many projects does."""
    return bool(_LOOKS_FIRST.search(line))


def of_argv(argv: Sequence[str], folder: Path, knows_the_project: bool) -> Iterator[Lack]:
    """Unless it is a slip for another, what is missing may be in the project that it is meant for."""
    for program, *arguments in words.layers(argv):
        arguments = [word for word in arguments if word not in _QUIET]
        if "--" in arguments:
            arguments = arguments[: arguments.index("--")]
        if not (arguments and _NAME.fullmatch(arguments[0])):
            continue
        if program == "git":
            yield from _of_git(arguments[0], folder)
        elif not knows_the_project or any(word.startswith("-") for word in arguments):
            continue  # an option may name another folder or file
        elif program == "make":
            yield from _of_make(arguments[0], folder)
        elif program in (*_RUNNING_ONLY_SCRIPTS, *_RUNNING_PROGRAMS_TOO):
            yield from _of_package(program, arguments, folder)


def _of_program(program: str) -> Iterator[Lack]:
    if _NAME.fullmatch(program) and (meant := typos.respelt(program)) != program:
        yield Lack("warning", f"{program} is not on the PATH", f"write {meant}")


def _of_git(name: str, folder: Path) -> Iterator[Lack]:
    """Any other word may be an extension, or an alias on another machine."""
    known = _commands_of_git(folder)
    if name not in known and (meant := _slip_for(name, known)):
        yield Lack("fail", f'git has no command "{name}"', f"write git {meant}")


@lru_cache(maxsize=8)
def _commands_of_git(folder: Path) -> Sequence[str]:
    with suppress(CanaryError):
        # The last are those of git's own that some systems package apart, as `git gui`.
        return git.run(folder, "--list-cmds=main,others,alias,list-mainporcelain").split()
    return ()


def _of_package(program: str, arguments: Sequence[str], folder: Path) -> Iterator[Lack]:
    package = files.json_object(folder / "package.json")
    if list(arguments) == ["test"] and program in _RUNNING_ONLY_SCRIPTS:
        arguments = ["run", "test"]
    if not (package and arguments[0] in ("run", "run-script") and arguments[1:]):
        return
    name = arguments[1]
    scripts = package.get("scripts")
    if not isinstance(scripts, dict):
        scripts = {}
    if name in (*scripts, *_SCRIPTS_OF_NPM) or not _NAME.fullmatch(name):
        return
    detail = f'package.json has no script "{name}"'
    meant = _slip_for(name, scripts)
    if program in _RUNNING_PROGRAMS_TOO:
        is_a_program = shutil.which(name) or os.path.exists(folder / "node_modules/.bin" / name)
        if meant and not is_a_program:
            yield Lack("warning", detail, f"write {meant}")
    elif meant:
        yield Lack("fail", detail, f"write {meant}")
    else:
        yield Lack("warning", detail, "add it, or correct the name")


def _of_make(target: str, folder: Path) -> Iterator[Lack]:
    path = next((folder / name for name in _MAKEFILES if os.path.isfile(folder / name)), None)
    if path is None or any(folder.glob(f"{target}*")):  # make has rules of its own for files
        return
    with suppress(CanaryError):
        text = files.read_text(path, files.MIB)
        if target not in re.split(r"[\s:]+", text) and not _MORE_TARGETS.search(text):
            detail = f'the makefile has no target "{target}"'
            yield Lack("warning", detail, "add it, or correct the name")


def _slip_for(name: str, known: Collection[str]) -> str | None:
    return next((one for one in known if is_slip(name, one)), None)
