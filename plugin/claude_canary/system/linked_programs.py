"""Programs on the PATH that are links into a project, as `npm link` makes them."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.system import files

_OF_OTHERS = ("node_modules", ".venv", "venv")
_BUILT_FOLDER = r"""[/"'](\.?venv|dist|build|lib|out|target|vendor)(?=[/"'])"""
_MOST_LINKS = 40  # in a chain, as the kernel has it
_MARKS = ".fell-back"
# Chosen when it is called, as a command may build or install the copy first.
_STARTER = """#!/bin/sh
{turn_back}
if [ -x {link} ] && {needs}; then exec {link} "$@"; fi
true 2>/dev/null >{mark}
exec {original} "$@"
"""
# A wrapper starts the first program of its name that is not itself, and that is the starter.
_TURN_BACK = """case $CANARY_STARTED/ in */{name}/*) exec {wrapped} "$@" ;; esac
export CANARY_STARTED="$CANARY_STARTED"/{name}"""


def starters(search_path: str, project: Path, copy: Path) -> Path | None:
    """A folder beside the copy, whose programs start the copy's in place of the project's."""
    links = _links(search_path, project)
    if not links:
        return None
    folder = _folder(copy)
    for part in (_MARKS, ".links"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for original, inner in links.items():
        link = folder / ".links" / original.name  # a program may go by the name it is called
        if link.is_symlink():
            continue
        link.symlink_to(copy / inner)
        text = _STARTER.format(
            turn_back=_turn_back(original, search_path),
            link=shlex.quote(str(link)),
            needs=" && ".join(["true", *_needs(inner, project, copy)]),
            mark=shlex.quote(str(folder / _MARKS / original.name)),
            original=shlex.quote(str(original)),
        )
        (folder / original.name).write_bytes(os.fsencode(text))
        (folder / original.name).chmod(0o755)
    return folder


def doubts(copy: Path) -> Iterator[str]:
    """About those that have run from the project all the same."""
    for mark in sorted((_folder(copy) / _MARKS).glob("*")):
        yield (
            f"{mark.name} ran from your own checkout, to which your PATH links it, as the clone "
            "lacks it or what it needs; build or install it there first"
        )


def _folder(copy: Path) -> Path:
    return copy.with_name(f"{copy.name}-programs")


def _turn_back(original: Path, search_path: str) -> str:
    """Empty for a program that hides no other of its name."""
    for folder in filter(os.path.isabs, search_path.split(os.pathsep)):
        wrapped = shutil.which(original.name, path=folder)
        if wrapped and not os.path.samefile(wrapped, original):
            return _TURN_BACK.format(name=shlex.quote(original.name), wrapped=shlex.quote(wrapped))
    return ""


def _needs(inner: Path, project: Path, copy: Path) -> Iterator[str]:
    """A test for each folder that the program may need, and that git seldom has."""
    text = ""
    with suppress(CanaryError):  # it is compiled
        text = files.read_text(project / inner, files.MIB)
    for name in ("node_modules", *dict.fromkeys(re.findall(_BUILT_FOLDER, text))):
        if any(any((project / place / name).glob("[!.]*")) for place in inner.parents):
            paths = [shlex.quote(str(copy / place / name)) for place in inner.parents]
            yield f"{{ [ -e {' ] || [ -e '.join(paths)} ]; }}"


@cache
def _links(search_path: str, project: Path) -> dict[Path, Path]:
    """Each with its target, from the project."""
    found: dict[Path, Path] = {}
    if sys.platform == "win32":
        return found
    top = project.resolve()
    real_folder = cache(os.path.realpath)
    searched = set()
    for folder in filter(os.path.isabs, search_path.split(os.pathsep)):
        if real_folder(folder) in searched or Path(real_folder(folder)).is_relative_to(top):
            continue
        searched.add(real_folder(folder))
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in filter(os.DirEntry.is_symlink, entries):
                target = _target(entry.path, real_folder)
                if not target.startswith(f"{top}{os.sep}"):
                    continue
                inner = Path(target).relative_to(top)
                is_first = shutil.which(entry.name, path=search_path) == entry.path
                if is_first and not set(inner.parts).intersection(_OF_OTHERS):
                    found[Path(entry.path)] = inner
    return found


def _target(link: str, real_folder: Callable[[str], str]) -> str:
    """Its real path. A PATH has a thousand links, which lead into a few folders."""
    folder, name = os.path.split(link)
    with suppress(OSError):  # it is no link, and so the end of the chain
        for _ in range(_MOST_LINKS):
            written = os.readlink(f"{folder}/{name}")
            if "/" in written:
                folder, name = os.path.split(os.path.join(real_folder(folder), written))
            else:
                name = written
    return f"{real_folder(folder)}/{name}"
