"""The user's files that their hooks may need in the replica. Nothing else of theirs is copied."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.guards import project_tree
from claude_canary.guards.hooks import SCRIPT_LIMIT, Guard
from claude_canary.guards.project_tree import DEPENDENCIES, NEVER_ENTERED
from claude_canary.guards.secret_files import CODE, Secrets, lies_among_secrets, looks_secret
from claude_canary.host.setup.discovery import Setup
from claude_canary.scenarios.permission_rules import Places
from claude_canary.system import files, git

FILE_LIMIT = 5000  # from one folder; the shallowest come first
# Of the rest of the project, which a hook may use without naming it.
OTHER_FOLDERS = 1000
OTHER_FILES = 1000
OTHER_FILE_SIZE = 64 * 1024
DATA_SIZE = 16 * files.MIB

_SETTINGS = (".json", ".yml", ".yaml", ".toml", ".lock", ".cfg", ".conf", ".ini")
_BUILT = (".jar", ".wasm", ".node", ".so", ".dylib", ".dll", ".phar", ".pyz")
# A script's, ELF's and those of Mach-O. On some disks every file is executable.
_STARTS_OF_A_PROGRAM = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_LIST_OF_PATHS = re.compile(r"\.\w+ignore|\.claude.+")
_SCRIPT_FOLDERS = ("hooks", "scripts", "bin", "lib")  # in the user's configuration folder
# Claude Code would load these, and start the hooks, servers and imports that they name.
_INSTRUCTIONS = re.compile(
    r"/\.claude/(?:agents|commands|skills|rules|output-styles)/.*\.md$"
    r"|/(?:CLAUDE|CLAUDE\.local|AGENTS)\.md$|/\.claude/settings[^/]*\.json$"
)


class HookFiles(NamedTuple):
    copied: Sequence[Path] = ()
    linked: Sequence[Path] = ()  # dependencies and programs, which are too large to copy
    folders: Sequence[Path] = ()


def needed_by(
    guards: Sequence[Guard],
    setup: Setup,
    places: Places,
    secrets: Secrets,
    targets: Collection[Path] = (),
) -> HookFiles:
    """Decoys stand for the `targets`, unless a hook evidently needs them."""
    if not guards:
        return HookFiles()
    ignored = _ignored(places)
    named = [path for guard in guards for path in guard.paths if _is_the_users(path, setup, places)]
    scripts = [path for path in named if not looks_secret(path)]
    beside = [
        *_below(places.root / ".claude", setup),
        *_in_the_project(guards, setup, places, ignored),
        *_in_the_configuration(setup),
    ]
    for guard in guards:
        if guard.plugin:
            beside += _below(guard.plugin.root, setup)
    for script in scripts:
        beside += _neighbours(script, setup, places)
    wanted = [path for path in dict.fromkeys(beside) if not secrets.include(path)]
    wanted = [
        path for path in wanted if not (path.is_symlink() and secrets.include(path.resolve()))
    ]

    copied = []
    linked = []
    for path in dict.fromkeys([*scripts, *wanted]):
        if _INSTRUCTIONS.search(path.as_posix()) or path == setup.scopes[0].settings_path:
            continue
        if path.is_dir() or (path.is_file() and _is_linked(path)):
            linked.append(path)
        elif path.is_file() and path.stat().st_size <= DATA_SIZE:
            copied.append(path)
    tree = project_tree.of_project(places)
    taken = {*copied, *linked, *targets, *(folder for one in targets for folder in one.parents)}
    others = _of_the_rest([path for path in tree.files if path not in taken], ignored, secrets)
    copied += islice(others, OTHER_FILES)

    links = {path for path in linked if path.is_dir()}
    folders = [path for path in tree.folders[:OTHER_FOLDERS] if path not in links]
    return HookFiles(
        copied=[path for path in copied if links.isdisjoint(path.parents)],
        linked=[path for path in linked if links.isdisjoint(path.parents)],
        folders=[path for path in folders if links.isdisjoint(path.parents)],
    )


def _of_the_rest(paths: Sequence[Path], ignored: set[Path], secrets: Secrets) -> Iterator[Path]:
    """Small files that git tracks, new code, and empty files, which may be switches."""
    root = secrets.places.root
    tracked = _listed(root, "--cached")
    for path in paths:
        with suppress(OSError):
            size = path.stat().st_size
            relative = path.relative_to(root)
            is_shared = relative.as_posix() in tracked or (
                path.suffix in CODE and ignored.isdisjoint([path, *path.parents])
            )
            if size > OTHER_FILE_SIZE or (size and not is_shared):
                continue
            if _INSTRUCTIONS.search(path.as_posix()) or lies_among_secrets(relative):
                continue
            if not secrets.include(path):
                yield path


def _is_linked(file: Path) -> bool:
    """Only a program, as a hook would write to the user's own log or database."""
    return (file.is_symlink() or not _is_small(file)) and _is_a_program(file)


def _is_a_program(file: Path) -> bool:
    if file.suffix in (*CODE, *_BUILT):
        return True
    with suppress(OSError), file.open("rb") as opened:
        return opened.read(4).startswith(_STARTS_OF_A_PROGRAM)
    return False


def _is_the_users(path: Path, setup: Setup, places: Places) -> bool:
    """Any other file, such as /usr/bin/python3, is used where it is."""
    return any(path.is_relative_to(top) for top in (places.root, places.home, setup.configuration))


def _neighbours(script: Path, setup: Setup, places: Places) -> list[Path]:
    """What a script may import or read from its own folder."""
    for folder in script.parents:
        if places.root.is_relative_to(folder) or places.home.is_relative_to(folder):
            break
        if folder.name in DEPENDENCIES or (folder / "pyvenv.cfg").is_file():
            return [folder]
    if script.parent in (places.root, places.home, setup.configuration) or script.is_symlink():
        return []
    return [
        path
        for path in _below(script.parent, setup)
        if _is_code_or_settings(path) or _is_small(path)
    ]


def _in_the_project(
    guards: Sequence[Guard], setup: Setup, places: Places, ignored: set[Path]
) -> list[Path]:
    """Its dependencies, and the code, settings and mentioned files at its top and in mentioned folders."""
    if places.root == places.home:
        return []
    source = "\n".join(guard.source for guard in guards)
    mentioned = {*re.findall(r"[\w-]+|[\w.-]+", source), *re.findall(r"[\w.-]+", source)}

    def is_wanted(path: Path) -> bool:
        is_named = bool(path.suffix) and path.name in mentioned and path.is_file()
        return is_named or _is_code_or_settings(path)

    found = []
    for path in sorted(places.root.iterdir()):
        if is_wanted(path) or (path.is_file() and _LIST_OF_PATHS.fullmatch(path.name)):
            found.append(path)
        elif path.is_dir() and path.name in mentioned and path.name not in NEVER_ENTERED:
            found += filter(is_wanted, _below(path, setup))
    return [
        path
        for path in found
        if path.name in DEPENDENCIES or ignored.isdisjoint([path, *path.parents])
    ]


def _in_the_configuration(setup: Setup) -> Iterator[Path]:
    for name in _SCRIPT_FOLDERS:
        yield from _below(setup.configuration / name, setup)
    with suppress(OSError):
        for path in sorted(setup.configuration.iterdir()):
            if path.is_file() and (_is_code_or_settings(path) or path.suffix == ".txt"):
                yield path


def _below(top: Path, setup: Setup) -> list[Path]:
    if top == setup.configuration:  # the project is the home, and transcripts lie here
        return []
    return list(islice(_walk(top), FILE_LIMIT))


def _walk(top: Path) -> Iterator[Path]:
    folders = [top]
    visited: set[Path] = set()
    for folder in folders:
        if not folder.is_dir() or folder.resolve() in visited or len(visited) > FILE_LIMIT:
            continue
        visited.add(folder.resolve())
        with suppress(OSError):
            for path in sorted(folder.iterdir()):
                if path.name in DEPENDENCIES or path.is_file():
                    yield path
                elif path.name not in NEVER_ENTERED:
                    folders.append(path)


def _is_code_or_settings(path: Path) -> bool:
    return path.name in DEPENDENCIES or (path.suffix in (*CODE, *_SETTINGS) and path.is_file())


def _is_small(path: Path) -> bool:
    return os.path.getsize(path) <= SCRIPT_LIMIT


def _ignored(places: Places) -> set[Path]:
    """What git ignores is local to the machine, as secrets are."""
    if places.root == places.home:
        return set()
    names = _listed(places.root, "--others", "--ignored", "--exclude-standard", "--directory")
    return {places.root / name for name in names}


def _listed(project: Path, *options: str) -> set[str]:
    if git.root(project):
        with suppress(CanaryError):
            return set(git.paths(project, "ls-files", *options))
    return set()
