"""The files that a call reaches without spelling them out: after a `cd`, through a glob, or inside a folder."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.formats import globs
from claude_canary.scenarios import programs, shell
from claude_canary.scenarios.permission_rules import Input, Places
from claude_canary.scenarios.shell import Command
from claude_canary.system import lazy

_MOST = 2000  # of one glob or folder
_NOT_SEARCHED = (".git", "node_modules")
_WILDCARD = lazy.pattern(r"[*?\[{]")
_RECURSES = lazy.pattern(
    r"find .* -delete|(?:grep|cp|(?:git )?rm|diff)(?: .*)? (?:-[a-zA-Z]*[rR]|--recursive)|mv |rg .* \w"
)
_NARROWED = lazy.pattern(r" (?:--include|--exclude|--glob|--type|-[gt] )")
_HIDES_NAMES = lazy.pattern(r"-[a-zA-Z]*[hpzZ]|--(?:no-filename|heading|json|null|color=always)")
_KEEP_NAMES = ("grep", "rg", "head", "tail", "sort", "wc", "echo", "true", "ls")
_HANDS_ON = lazy.pattern(
    r"find ([\w./-]+)(?: -type f)?(?: -name (\S+))?(?: -type f)?"
    r" (?:-exec|(?:-print0 )?\| *xargs(?: -0| -r)*) (\w[^{|;&]*)"
)
_FOUND = "found-file"
_FROM_HERE = lazy.pattern(r"\$(?:PWD|\{PWD\}|\(pwd\))(?=/)")
_FROM_HOME = lazy.pattern(r"(?:~|\$HOME|\$\{HOME\})(?=/|$)")


def reached(family: str, tool: str, given: Input, places: Places, suspect: Path) -> Iterator[Path]:
    """`family` is Read or Edit. The `suspect` counts even if it is not on the disk, as the call may have removed it."""
    if tool == "Bash":
        yield from _by_commands(family, given, places, suspect)
        yield from _through_find(family, str(given.get("command", "")), places)
    elif tool == "Grep" and family == "Read" and not given.keys() & {"glob", "type"}:
        folder = _place(str(given.get("path", ".")), places.root, places)
        if folder != places.root:  # there it passes over what git ignores
            yield from islice(_inside(folder), _MOST)


def _by_commands(family: str, given: Input, places: Places, suspect: Path) -> Iterator[Path]:
    line = str(given.get("command", ""))
    has_a_result = not given.get("run_in_background")
    here = places.root
    last_move = None
    for command in programs.every_form(line):
        # each has several forms
        if command.words[:1] in (["cd"], ["pushd"]) and command.spelt != last_move:
            here = _place(command.words[-1], here, places)
            last_move = command.spelt
        is_told_by_its_result = (
            has_a_result and here == places.root and _names_what_it_shows(command, line)
        )
        for word in _operands(family, command):
            for path in islice(_expanded(word, here, places, suspect), _MOST):
                yield path
                if is_told_by_its_result or not _recurses(family, command):
                    continue
                yield from islice(_inside(path), _MOST)
                if path in suspect.parents and (family == "Edit" or suspect.exists()):
                    yield suspect


def _through_find(family: str, line: str, places: Places) -> Iterator[Path]:
    """What a plain `find` hands to a reader or a writer. Of a search, the result tells."""
    found = _HANDS_ON.match(line)
    if not found:
        return
    folder, name, program = found.groups()
    [command, *_] = shell.commands(f"{program} {_FOUND}")
    if command.words[0] in ("grep", "rg") or _FOUND not in _operands(family, command):
        return
    pattern = (name or "*").strip("\"'")
    paths = islice(_inside(_place(folder, places.root, places)), _MOST)
    yield from (path for path in paths if fnmatchcase(path.name, pattern))


def _names_what_it_shows(command: Command, line: str) -> bool:
    """Such a search of a folder has read only those files to the model that its result names."""
    words = command.words
    if words[:1] not in (["grep"], ["rg"]) or any(map(_HIDES_NAMES.match, words)):
        return False
    if words[0] == "rg" and "-I" in words:
        return False
    return "-o" not in line.partition("|")[2].split() and all(
        "".join(one.words[:1]) in _KEEP_NAMES and set(one.writes) <= {"/dev/null"}
        for one in shell.commands(line)
    )


def _operands(family: str, command: Command) -> list[str]:
    if family == "Edit":
        return programs.files_written(command)
    named = programs.files_read(command)
    if command.words[:1] == ["cp"]:
        return named[:-1]
    if command.words[:1] == ["grep"] and _recurses(family, command):
        return named or ["."]
    return named


def _recurses(family: str, command: Command) -> bool:
    line = " ".join(command.words)
    # the folder that a file is put in keeps the others
    if family == "Edit" and not line.startswith(("rm ", "git rm ", "find ")):
        return False
    return bool(_RECURSES.match(line)) and not _NARROWED.search(line)


def _expanded(word: str, here: Path, places: Places, suspect: Path) -> Iterator[Path]:
    yield _place(word, here, places)
    if not _WILDCARD.search(word):
        return
    with suppress(CanaryError):  # too long or too deep to be a glob
        for alternative in globs.expanded(word):
            pattern = _place(alternative, here, places)
            yield from map(Path, glob.iglob(str(pattern)))
            is_hidden = suspect.name.startswith(".") and not pattern.name.startswith(".")
            if not is_hidden and globs.matches(pattern.as_posix(), suspect.as_posix()):
                yield suspect


def _place(word: str, here: Path, places: Places) -> Path:
    for start, folder in ((_FROM_HERE, here), (_FROM_HOME, places.home)):
        if found := start.match(word):
            word = f"{folder}{word[found.end() :]}"
    return Path(os.path.normpath(here / word.replace("\0", "")))


def _inside(folder: Path) -> Iterator[Path]:
    for place, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in _NOT_SEARCHED]
        yield from (Path(place, name) for name in files)
