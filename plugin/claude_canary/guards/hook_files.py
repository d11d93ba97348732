"""The user's files that their hooks may need in the replica. Nothing else of theirs is copied."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.guards import dependencies, mentions, project_tree
from claude_canary.guards.hooks import SCRIPT_LIMIT, Guard
from claude_canary.guards.mentions import Mentions
from claude_canary.guards.project_tree import DEPENDENCIES, NEVER_ENTERED
from claude_canary.guards.secret_files import (
    CODE,
    Secrets,
    assignments,
    holds_a_secret,
    holds_variables,
    is_a_program,
    is_secret_by_its_name,
    lies_among_secrets,
    odd_shapes,
)
from claude_canary.host.setup.discovery import Setup
from claude_canary.scenarios.permission_rules import Places
from claude_canary.system import files, git

FILE_LIMIT = 5000  # from one folder; the shallowest come first
# Of the rest of the project, which a hook may use without naming it.
OTHER_FOLDERS = 1000
OTHER_FILES = 1000
OTHER_FILE_SIZE = 64 * 1024
DATA_SIZE = 16 * files.MIB
_EXCERPT_SIZE = 8 * 1024

_SETTINGS = (".json", ".yml", ".yaml", ".toml", ".lock", ".cfg", ".conf", ".ini")
_LIST_OF_PATHS = re.compile(r"\.\w+ignore|\.claude.+")
_SCRIPT_FOLDERS = ("hooks", "scripts", "bin", "lib")  # in the user's configuration folder
# Claude Code would load these, and start the hooks, servers and imports that they name.
_INSTRUCTIONS = re.compile(
    r"/\.claude/(?:agents|commands|skills|rules|output-styles)/.*\.md$"
    r"|/(?:CLAUDE|CLAUDE\.local|AGENTS)\.md$|/\.claude/settings[^/]*\.json$"
)


class HookFiles(NamedTuple):
    copied: Sequence[Path] = ()
    linked: Sequence[Path] = ()  # programs that are links, or too large to copy
    folders: Sequence[Path] = ()
    dependencies: Sequence[Path] = ()
    # What a decoy has of the real file: its variables that hooks name, or the start of its text.
    excerpts: Mapping[Path, str] = {}
    private: Sequence[Path] = ()  # no word of these is shown
    mentions: Sequence[Mentions] = ()  # for each guard

    @property
    def words(self) -> set[str]:
        return mentions.words("\n".join(one.source for one in self.mentions))

    def private_text(self) -> str:
        return "\n".join(_start_of(path, DATA_SIZE) for path in self.private)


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
    tracked = {places.root / name for name in _listed(places.root, "--cached")}
    installed = [places.root / name for name in DEPENDENCIES if (places.root / name).is_dir()]
    installed += dependencies.activated(places.root)
    packages = dependencies.own_packages(installed, places.root)
    mentioned = [mentions.of_guard(guard, setup, places, packages) for guard in guards]
    named = sorted({path for one in mentioned for path in one.paths})
    used = {path for one in mentioned for path, is_used in one.paths.items() if is_used}

    scripts = _scripts(guards, setup, places)
    beside = _beside(scripts, guards, setup, places, ignored)
    for package in dict.fromkeys(package for one in mentioned for package in one.packages):
        beside += [path for path in _below(package, setup) if path.is_dir() or _is_small(path)]
    wanted = dict.fromkeys([*scripts, *(path for path in beside if not _is_secret(path, secrets))])
    others = [path for path in named if path not in wanted and not path.is_dir()]
    others = [path for path in others if path in used or path not in targets]
    needed = _of_the_named(others, used, tracked, secrets, HookFiles(mentions=mentioned))
    installed += [path for path in named if path.is_dir() and mentions.is_dependencies(path)]

    copied = []
    linked = []
    for path in (*wanted, *needed.copied):
        if _INSTRUCTIONS.search(path.as_posix()) or path == setup.scopes[0].settings_path:
            continue
        if path.is_dir():
            installed.append(path)
        elif path.is_file() and _is_linked(path, path in used or path in scripts):
            linked.append(path)
        elif path.is_file() and path.stat().st_size <= DATA_SIZE:
            copied.append(path)
    tree = project_tree.of_project(places)
    taken = {*copied, *linked, *targets, *(folder for one in targets for folder in one.parents)}
    rest = [path for path in tree.files if path not in taken]
    copied += islice(_of_the_rest(rest, tracked, ignored, secrets), OTHER_FILES)
    starts = {
        path: _excerpt_of(path)
        for path in set(targets).difference(copied, linked)
        if os.path.isfile(path) and not _is_secret(path, secrets)
    }
    excerpts = {**starts, **needed.excerpts}
    tops = set(installed)

    def outside_them(paths: Iterable[Path]) -> list[Path]:
        return [path for path in dict.fromkeys(paths) if tops.isdisjoint(path.parents)]

    folders = [*tree.folders[:OTHER_FOLDERS], *filter(Path.is_dir, named)]
    return needed._replace(
        copied=outside_them(copied),
        linked=outside_them(linked),
        folders=outside_them(path for path in folders if path not in tops),
        dependencies=outside_them(installed),
        excerpts={path: excerpts[path] for path in outside_them(excerpts)},
        private=[*needed.private, *starts],
    )


def _scripts(guards: Sequence[Guard], setup: Setup, places: Places) -> list[Path]:
    """What a link leads to is copied too, or the script would find its real folder."""
    paths = [path for guard in guards for path in guard.paths]
    paths += [path.resolve() for path in paths if path.is_symlink()]
    own = [path for path in paths if _is_the_users(path, setup, places)]
    return [path for path in own if not is_secret_by_its_name(path)]


def _beside(
    scripts: Sequence[Path],
    guards: Sequence[Guard],
    setup: Setup,
    places: Places,
    ignored: set[Path],
) -> list[Path]:
    found = [
        *_below(places.root / ".claude", setup),
        *_in_the_project(guards, setup, places, ignored),
        *_in_the_configuration(setup),
    ]
    for guard in guards:
        if guard.plugin:
            found += _below(guard.plugin.root, setup)
    for script in scripts:
        found += _neighbours(script, setup, places)
        # The nearest one says how Node reads the script, even from above the project.
        manifests = (folder / "package.json" for folder in script.parents)
        found += islice(filter(os.path.isfile, manifests), 1)
    return list(dict.fromkeys(found))


def _of_the_named(
    paths: Sequence[Path], used: set[Path], tracked: set[Path], secrets: Secrets, needed: HookFiles
) -> HookFiles:
    """Whether git ignores them or not. A Read rule keeps a file from the model, and not from a hook."""
    words = needed.words
    copied = []
    excerpts = {}
    for path in paths:
        is_shared = path in tracked or "hooks" in path.parts[-3:-1]
        if path in used and is_shared and not is_secret_by_its_name(path.resolve()):
            copied.append(path)
        elif holds_variables(path):
            excerpts[path] = _variables_in(path, words)
        elif _is_secret(path, secrets):
            continue
        elif is_shared or is_a_program(path) or not holds_a_secret(_start_of(path, SCRIPT_LIMIT)):
            copied.append(path)
    private = [
        path
        for path in (*copied, *excerpts)
        if _is_secret(path, secrets) or not (path in tracked or is_a_program(path))
    ]
    return needed._replace(copied=copied, excerpts=excerpts, private=private)


def _is_secret(path: Path, secrets: Secrets) -> bool:
    return secrets.include(path) or (path.is_symlink() and secrets.include(path.resolve()))


def _start_of(file: Path, size: int) -> str:
    with suppress(OSError), file.open("rb") as opened:
        return opened.read(size).decode(errors="replace")
    return ""


def variables_of(file: Path) -> dict[str, str]:
    return assignments(_start_of(file, SCRIPT_LIMIT))


def _variables_in(file: Path, names: Collection[str]) -> str:
    lines = [line for name, line in variables_of(file).items() if name in names]
    lines = [line for line in lines if not holds_a_secret(line)]
    return "".join(f"{line}\n" for line in (*lines, *odd_shapes(_start_of(file, SCRIPT_LIMIT))))


def _excerpt_of(file: Path) -> str:
    """Whole lines of text. A hook may look at what it is asked to let change."""
    start = _start_of(file, _EXCERPT_SIZE).replace("\r", "")
    if "\0" in start or holds_a_secret(start) or _INSTRUCTIONS.search(file.as_posix()):
        return ""
    return start[: start.rfind("\n") + 1]


def _of_the_rest(
    paths: Sequence[Path], tracked: set[Path], ignored: set[Path], secrets: Secrets
) -> Iterator[Path]:
    """Small files that git tracks, new code, and empty files, which may be switches."""
    root = secrets.places.root
    for path in paths:
        with suppress(OSError):
            size = path.stat().st_size
            relative = path.relative_to(root)
            is_shared = path in tracked or (
                path.suffix in CODE and ignored.isdisjoint([path, *path.parents])
            )
            if size > OTHER_FILE_SIZE or (size and not is_shared):
                continue
            if _INSTRUCTIONS.search(path.as_posix()) or lies_among_secrets(relative):
                continue
            if not secrets.include(path):
                yield path


def _is_linked(file: Path, is_used: bool) -> bool:
    """Only a program, as a hook would write to the user's own log or database."""
    limit = DATA_SIZE if is_used else SCRIPT_LIMIT
    return (file.is_symlink() or file.stat().st_size > limit) and is_a_program(file)


def _is_the_users(path: Path, setup: Setup, places: Places) -> bool:
    """Any other file, such as /usr/bin/python3, is used where it is."""
    return any(path.is_relative_to(top) for top in (places.root, places.home, setup.configuration))


def _neighbours(script: Path, setup: Setup, places: Places) -> list[Path]:
    """What a script may import or read from its own folder."""
    for folder in script.parents:
        if places.root.is_relative_to(folder) or places.home.is_relative_to(folder):
            break
        if mentions.is_dependencies(folder):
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
