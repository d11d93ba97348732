"""The scripts of a project's package.json and the targets of its makefile, as commands name them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.guards import typos
from claude_canary.system import files

_STARTED = re.compile(r"((?:npm|pnpm|yarn|bun) run|make) (\w(?:[\w:.-]*\w)?)(?=$| |:\*$)")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_TARGETS = re.compile(r"(?m)^(\w[\w./ -]*):(?!:?=)")
_MORE_TARGETS = re.compile(r"(?m)^(?:-?include (?!\S*\.env)|[\w-]*%[\w-]*:|\$[({]\w+[)}]:(?!=))")
_RECIPE = re.compile(r"(?m)^(\w[\w./-]*) *:(?!:?=).*\n((?:\t.*\n)+)")
_ONLY_TEXT = re.compile(r"(?m)^\t[ @-]*(?:#.*|(?:echo|printf) [^;&|\n]*)$")
_LOCK_FILES = {"pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock", "bun": "bun.lock*"}


class Near(NamedTuple):
    """A task that the project has, for one that it lacks."""

    lack: str
    command: str
    is_evident: bool  # a longer name may be another task


def scripts(project: Path) -> Mapping[str, object]:
    found = files.json_object(project / "package.json").get("scripts")
    return found if isinstance(found, dict) else {}


def recipes(project: Path) -> dict[str, str]:
    """The commands of each target that the makefile spells out."""
    return {name: _ONLY_TEXT.sub("", lines) for name, lines in _RECIPE.findall(_makefile(project))}


def other_managers(project: Path) -> list[str]:
    """The package managers beside npm that the project uses."""
    return [name for name, lock in _LOCK_FILES.items() if any(project.glob(lock))]


def near(command: str, project: Path) -> Near | None:
    """Of a command, or of a rule's pattern."""
    started = _STARTED.match(command)
    if not started:
        return None
    runner, name = started.groups()
    known = list(scripts(project))
    lack = f'package.json has no script "{name}"'
    if runner == "make":
        known = _targets(project)
        lack = f'the makefile has no target "{name}"'
    if name in known or (runner in ("yarn run", "bun run") and _is_a_program(name, project)):
        return None
    respelt = [one for one in known if _letters(typos.nearest(name, [one])) == _letters(one)]
    longer = [one for one in known if one.startswith(name)]
    for meant in [*respelt, *longer][:1]:
        is_evident = meant in respelt and not _has_packages(project)
        return Near(lack, f"{runner} {meant}{command[started.end() :]}", is_evident)
    return None


def _has_packages(project: Path) -> bool:
    """One of them may have the task."""
    is_of_pnpm = (project / "pnpm-workspace.yaml").exists()
    return is_of_pnpm or "workspaces" in files.json_object(project / "package.json")


def _is_a_program(name: str, project: Path) -> bool:
    """Of a package that the project depends on."""
    package = files.json_object(project / "package.json")
    lists = [package.get(key) for key in ("dependencies", "devDependencies")]
    is_listed = any(isinstance(one, dict) and name in one for one in lists)
    return is_listed or (project / "node_modules" / ".bin" / name).exists()


def _makefile(project: Path) -> str:
    text = ""
    for name in _MAKEFILES:
        with suppress(CanaryError):
            text += files.read_text(project / name, files.MIB) + "\n"
    return text


def _targets(project: Path) -> list[str]:
    """Empty where the makefile has more than it spells out."""
    text = _makefile(project)
    if _MORE_TARGETS.search(text):
        return []
    return " ".join(_TARGETS.findall(text)).split()


def _letters(name: str) -> str:
    return re.sub("[:._-]", "", name)
