"""The files and variables that a hook names: in its command, in its scripts, and in what those name.

A path may be put together in any language, so a file counts if each of its names is a word there.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from claude_canary.guards import hooks
from claude_canary.guards.hooks import Guard
from claude_canary.guards.project_tree import DEPENDENCIES, NEVER_ENTERED
from claude_canary.guards.secret_files import CODE, is_a_program
from claude_canary.host.setup.discovery import Setup
from claude_canary.scenarios.permission_rules import Places
from claude_canary.system import files

SCRIPTS_READ = 200
FOLDERS_LISTED = 500

# A guard names what it protects, too. After these a name is more likely one that it uses.
_BEFORE_A_USE = (
    r"\b(?:source|import|from|require|open|(?:load|read|exists|expand)\w*|join|resolve|Path)[ (]",
    r"\b(?:jq|yq|node|bun|npm|npx|pnpm|yarn|make|just|uv|python3?|(?:ba)?sh|exec) ",
    r"(?:^|[;&|(]) *(?:\. |cat |[\w.-]+/)",  # a command
    r"""< *["$]|-[efrsx] +["$~.]""",  # a redirection, or a test
    r"""(?:\$\{?\w+\}?|\))"?/|[\w)"'] / ["']|=~/""",  # a path from a folder
    r"""^[\w ]+= *["']""",  # a constant
)
_USE = re.compile(rf"(?m)(?:{'|'.join(_BEFORE_A_USE)}).{{0,200}}")
_COMMENT = re.compile(r"(?m)^\s*(?:#|//|\* ).*")
_OF_A_PACKAGE = ("__init__.py", "__main__.py", "index.js", "index.ts", "package.json")
_RECIPES = ("package.json", "Makefile", "justfile")
# The files that a program reads without being told to.
_COMMAND = r"(?m)(?:^|[;&|(] ?|\bexec ) *"
_READ_BY = {
    "package.json": re.compile(rf"{_COMMAND}(?:npm|pnpm|yarn|bun) "),
    "Makefile": re.compile(rf"{_COMMAND}make "),
    "justfile": re.compile(rf"{_COMMAND}just "),
    ".env": re.compile("dotenv"),
}
_WAYS_IN = ("main", "bin", "exports", "dependencies")


class Mentions(NamedTuple):
    source: str  # the command, and the text of each script
    paths: Mapping[Path, bool]  # each with whether the hook seems to use it, or only to name it
    packages: Sequence[Path]  # those of the project's own that it uses


def words(text: str) -> set[str]:
    return {
        word for pattern in (r"\w+", r"[\w-]+", r"[\w.@-]*\w") for word in re.findall(pattern, text)
    }


def user_settings_folder(places: Places) -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or places.home / ".config")


def of_guard(guard: Guard, setup: Setup, places: Places, packages: Mapping[str, Path]) -> Mentions:
    """`packages` are the project's own, which a script finds by their names alone."""
    variables = {**os.environ, **setup.setting("env")}
    scripts = dict.fromkeys(guard.paths)
    source = unread = guard.source
    named: set[str] = set()
    used = words(guard.hook.command_line)
    paths: dict[Path, bool] = {}
    own: list[Path] = []
    while unread.strip():
        code = _COMMENT.sub("", unread)
        named |= words(code)
        values = [str(variables[name]) for name in named & variables.keys() - {"PATH"}]
        used |= words("\n".join([*_USE.findall(code), *values]))
        used |= {name for name, reader in _READ_BY.items() if reader.search(code)}
        named |= used
        starts = [places.root, places.home, setup.configuration, user_settings_folder(places)]
        starts += [folder for script in scripts for folder in _around(script, places)]
        own = [packages[name] for name in sorted(used & packages.keys())]
        starts += [folder for package in own for folder in (package.parent, package)]
        used |= {package.name for package in own}
        paths = dict(_walk(starts, named, used, setup, places))
        new = [path for path in paths if paths[path] and path not in scripts and _runs(path)]
        new = new[: max(0, SCRIPTS_READ - len(scripts))]
        scripts.update(dict.fromkeys(new))
        unread = "\n".join(_text_of(path, used) for path in new)
        source += f"\n{unread}"
    return Mentions(source, paths, own)


def uses_variable(source: str, name: str) -> bool:
    name = re.escape(name)
    return bool(re.search(rf"""(?:\$\{{?|(?i:env\w*)(?:\.get)?[.(\[]["']?){name}\b""", source))


def _around(script: Path, places: Places) -> Iterator[Path]:
    """Its folders, from the project or the home down. Installed packages are there anyway."""
    for path in (script, script.resolve()):
        own = [one for one in path.parents if not set(places).isdisjoint(one.parents)]
        below = [one for one in own if not places.root.is_relative_to(one)]
        yield from takewhile(lambda one: not is_dependencies(one), reversed(below))


def _text_of(script: Path, used: set[str]) -> str:
    """Of a file of recipes only those that are run, as the others name the whole project."""
    if script.name == "package.json":
        manifest = files.json_object(script)
        recipes = manifest.get("scripts")
        parts = []
        if isinstance(recipes, dict):
            parts += [line for name, line in recipes.items() if words(name) <= used]
        if script.parent.name in used:
            parts += [manifest.get(key) for key in _WAYS_IN]
        return "\n".join(f"open {part}" for part in parts if part)
    text = hooks.script_text(script)
    if script.name in _RECIPES:
        found = re.findall(r"(?m)^([\w.-]+)[^:\n]*:(.*(?:\n[ \t].*)*)", text)
        return "\n".join(recipe for name, recipe in found if name in used)
    return text


def _walk(
    starts: list[Path], named: set[str], used: set[str], setup: Setup, places: Places
) -> Iterator[tuple[Path, bool]]:
    """In the rest of the home, a name is not enough."""
    near = [
        top for top in (places.root, setup.configuration) if not places.home.is_relative_to(top)
    ]
    folders = list(dict.fromkeys(starts))
    for folder in folders:
        is_near = any(folder.is_relative_to(top) for top in near)
        for name in _names_in(folder):
            stem, ending = os.path.splitext(name)
            is_a_module = ending in (*CODE, ".json") and not stem.startswith(".")
            is_used = name in used or (stem in used and is_a_module)
            is_used = is_used or (is_near and name in _OF_A_PACKAGE and folder.name in used)
            if name in NEVER_ENTERED or not (is_used or (is_near and name in named)):
                continue
            path = folder / name
            if os.path.isfile(path):
                yield path, is_used
            elif os.path.isdir(path) and path not in folders and len(folders) < FOLDERS_LISTED:
                yield path, is_used
                if is_dependencies(path):
                    folders += [path / "bin"]
                else:
                    folders.append(path)


def is_dependencies(folder: Path) -> bool:
    return folder.name in DEPENDENCIES or os.path.isfile(folder / "pyvenv.cfg")


def _names_in(folder: Path) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(folder))
    return []


def _runs(path: Path) -> bool:
    return os.path.isfile(path) and (path.name in _RECIPES or is_a_program(path))
