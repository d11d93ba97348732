"""Which files changed: from a list that git or a person wrote, or since a commit."""

from __future__ import annotations

import codecs
import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats import path_patterns
from claude_canary.suites import named_scripts
from claude_canary.suites.inputs import with_imports
from claude_canary.suites.suite_file import spelt_from
from claude_canary.system import files, git
from claude_canary.trials import nested, workspace

COMMITS_SEARCHED_FOR_RENAMES = 200
_EARLIER_SETTINGS = 20

_RUNNING = (*named_scripts.SETTINGS, named_scripts.SERVERS)
# What `git diff --name-status` and `git status --short` put before a name.
_STATUS = re.compile(r"[ACDMRTU][0-9]{0,3}\t|[ACDMRTU?]{1,2} +")
_VARIABLE = re.compile(r"\$[A-Z_]+|\$[{(].*|\$env:\w+|%\w+%")
_BETWEEN_NAMES = re.compile(r"\t| -> ")
_HOLDS_SEVERAL = re.compile(r"""[\s,;|\["']""")


class Named(NamedTuple):
    paths: set[str]
    unknown: list[str]  # the names that fit no file, now or in the last commits
    names_a_file: bool


def as_named(names: Sequence[str], folder: Path) -> Named:
    """All that the names may mean, as paths from `folder`. A needless run is cheaper than a missed one.

    Git gives paths from the top of the repository and people from where they are, so both readings count.
    """
    readings = {name: set(_paths_in(name)) for name in (*names, *_listed_in_a_file(names))}
    paths = {path for meant in readings.values() for path in meant}
    starts = {Path.cwd(), folder}
    repository = git.root(folder)
    if repository:
        starts.add(repository)
    places = {start / path for start in starts for path in paths}
    unknown = []
    names_a_file = True
    if repository:
        if not any(map(os.path.lexists, places)):
            _refuse_a_variable(paths)
            _refuse_a_commit(repository, paths)
        absent = {
            path for path in paths if not any(os.path.lexists(start / path) for start in starts)
        }
        guesses = _guesses(repository, starts, absent)
        places |= {repository / path for guessed in guesses.values() for path in guessed}
        unknown = _unknown(readings, absent - guesses.keys())
        names_a_file = bool(guesses or paths - absent)
        places |= _matches_of_globs(repository, starts, paths)
        places |= _contents(repository, places)
        places |= _former_places(repository, places)
        places |= _changed_with(repository, places)
    return Named({spelt_from(folder, place) for place in places}, unknown, names_a_file)


def since(ref: str, at: str, folder: Path, dirty: bool = False) -> set[str]:
    """What `at` changed since it parted from `ref`, as paths from `folder`. At HEAD, uncommitted edits count too."""
    repository = git.root(folder)
    if repository is None:
        raise CanaryError("USAGE", "--since needs a git repository, and this folder is in none")
    end = git.commit(repository, at)
    other = git.commit(repository, ref)
    # a shallow clone may not reach the common commit
    start = git.merge_base(repository, other, end) or other
    options = ("--name-only", "--no-renames", "--no-relative", "--ignore-submodules=none")
    paths = git.paths(repository, "diff", *options, start, end, "--")
    if at == "HEAD":
        # A dirty run also gets the configuration that git ignores.
        paths += workspace.uncommitted(repository) if dirty else git.uncommitted(repository)
    return _touched(repository, paths, folder)


def uncommitted(folder: Path) -> set[str]:
    """What the edits that a clean run lacks touch, as paths from `folder`."""
    repository = git.root(folder)
    if repository is None:
        return set()
    paths = _touched(repository, git.uncommitted(repository), folder)
    return {*paths, *running(paths, folder)}


def running(paths: Collection[str], folder: Path) -> dict[str, list[str]]:
    """The unchanged settings that run any of `paths`, each with those. All are from `folder`."""
    repository = git.root(folder)
    if repository is None or not paths:
        return {}
    projects = {repository}
    for path in git.paths(repository, "ls-files"):
        projects.update(
            repository / path.removesuffix(name) for name in _RUNNING if path.endswith(f"/{name}")
        )
    found = {}
    for project in projects:
        inside = {spelt_from(project, folder / path): path for path in paths}
        for file in (project / name for name in _RUNNING):
            used = named_scripts.feeding(inside, files.json_object(file), project)
            if used and spelt_from(folder, file) not in paths:
                found[spelt_from(folder, file)] = [inside[path] for path in used]
    return found


def run_by(paths: Collection[str], at: str, folder: Path) -> set[str]:
    """The files that the settings among `paths` run, or lately ran. All are from `folder`."""
    repository = git.root(folder)
    found: set[str] = set()
    for path, name in product(paths, _RUNNING):
        if repository and f"/{path}".endswith(f"/{name}"):
            project = Path(os.path.normpath(folder / path.removesuffix(name)))
            versions: list[object] = [files.json_object(folder / path)]
            versions += _versions(repository, spelt_from(repository, folder / path), at)
            used = named_scripts.among(every_file(project), versions, project)
            found.update(spelt_from(folder, project / one) for one in used)
    return found


def _versions(repository: Path, path: str, at: str) -> Iterator[object]:
    """A change may have taken a hook out, and then only an earlier version names its script."""
    with suppress(CanaryError):  # there is no commit yet
        most = f"--max-count={_EARLIER_SETTINGS}"
        end = git.commit(repository, at)
        for commit in git.run(repository, "rev-list", most, end, "--", path).split():
            with suppress(ValueError, RecursionError):
                yield json.loads(git.content(repository, commit, path) or b"")


def every_file(folder: Path) -> list[str]:
    """Of the repository, as paths from `folder`. Outside a repository there are none."""
    repository = git.root(folder)
    if repository is None:
        return []
    listed = nested.work_tree_files(repository)
    if folder == repository:
        return listed
    return [spelt_from(folder, repository / path) for path in listed]


def _touched(repository: Path, paths: Sequence[str], folder: Path) -> set[str]:
    if not paths:
        return set()
    places = {repository / path for path in paths}
    return {spelt_from(folder, place) for place in places | _changed_with(repository, places)}


def _listed_in_a_file(names: Sequence[str]) -> list[str]:
    """One name may be that of a list, as after `git diff --name-only > changed.txt`."""
    if len(names) != 1 or not os.path.isfile(names[0]):
        return []
    repository = git.root(Path.cwd()) or Path.cwd()
    with suppress(CanaryError):
        lines = files.read_text(Path(names[0]), files.MIB).splitlines()
        is_tracked = (
            git.content(repository, "HEAD", spelt_from(repository, Path.cwd() / names[0]))
            is not None
        )
        meant = (repository / path for line in filter(None, lines) for path in _paths_in(line))
        if not is_tracked and any(map(os.path.isfile, meant)):
            return list(filter(None, lines))
    return []


def _changed_with(repository: Path, places: set[Path]) -> set[Path]:
    """What git does not name: a submodule's files, and what links to or imports a file."""
    changed = {Path(os.path.normpath(place)) for place in places}
    for place in list(changed):
        if repository in place.parents and nested.is_repository(place):
            changed.update(place / path for path in nested.work_tree_files(place))
    for path in git.paths(repository, "ls-files"):
        file = repository / path
        if file.is_symlink():
            target = Path(os.path.realpath(file))
            changed |= {
                file / place.relative_to(target)
                for place in changed
                if place.is_relative_to(target)
            }
        if file.name == "CLAUDE.md" and not changed.isdisjoint(with_imports([file])):
            changed.add(file)
    return changed


def _paths_in(line: str) -> Iterator[str]:
    names = [line]
    if status := _STATUS.match(line):
        names += _BETWEEN_NAMES.split(line[status.end() :])
    for name in names:
        if len(name) > 1 and name[0] == name[-1] == '"':
            yield _unquoted(name)
        else:
            yield name.replace("\\", "/")


def _unquoted(name: str) -> str:
    """Git puts a name with unusual characters in quotes, and spells their bytes as C does."""
    with suppress(UnicodeError):
        spelt_out = codecs.decode(os.fsencode(name[1:-1]), "unicode_escape")
        return os.fsdecode(spelt_out.encode("latin-1"))
    return name[1:-1]


def _refuse_a_variable(names: set[str]) -> None:
    for name in sorted(filter(_VARIABLE.fullmatch, names)):
        hint = "have the shell fill it in, between double quotes"
        raise CanaryError("USAGE", f'--changed takes paths, and "{name}" is a variable', hint=hint)


def _refuse_a_commit(repository: Path, names: set[str]) -> None:
    """As a path it would affect nothing, and the suite would pass."""
    if len(names) != 1:
        return
    [name] = names
    start = re.split(r"\.{2,3}(?=\w|$)", name)[0]
    try:
        git.commit(repository, start)
    except CanaryError:
        if not name.startswith("origin/"):  # one that was not fetched
            return
    raise CanaryError(
        "USAGE", f'--changed takes paths, and "{name}" is a commit', hint=f"write --since {start}"
    )


def _guesses(repository: Path, starts: set[Path], absent: set[str]) -> dict[str, set[str]]:
    """For each name that is not on disk, the files that it was or may mean: `c.js` and `b/src/c.js` mean `src/c.js`."""
    if not absent:
        return {}
    by_name: dict[str, list[str]] = {}
    for file in _present_and_past(repository):
        by_name.setdefault(file.rpartition("/")[2].casefold(), []).append(file)
    guesses = {}
    for name in absent:
        namesakes = by_name.get(name.rpartition("/")[2].casefold(), [])
        exact = set(namesakes) & {spelt_from(repository, start / name) for start in starts}
        if guessed := exact or {file for file in namesakes if _one_ends_the_other(name, file)}:
            guesses[name] = guessed
    return guesses


def _one_ends_the_other(name: str, file: str) -> bool:
    first = "/" + name.casefold().lstrip("/").removeprefix("./")
    second = "/" + file.casefold()
    return first.endswith(second) or second.endswith(first)


def _present_and_past(repository: Path) -> set[str]:
    found = set(every_file(repository))
    options = ("--no-renames", "--diff-filter=D", "--name-only", "--no-relative")
    with suppress(CanaryError):  # there is no commit yet
        found.update(git.paths(repository, "diff", *options, "HEAD", "--"))
        found.update(
            git.paths(
                repository, "log", *options, "--no-walk=unsorted", "--format=", *_recent(repository)
            )
        )
    return found


def _unknown(readings: dict[str, set[str]], strays: set[str]) -> list[str]:
    """A list is judged by its parts, and a word of a name that was found is no name itself."""
    found = [name for name, paths in readings.items() if paths - strays]
    single = [name for name in readings if not _HOLDS_SEVERAL.search(name) and "*" not in name]
    return [name for name in single if not any(name in other for other in found)]


def _matches_of_globs(repository: Path, starts: set[Path], names: set[str]) -> set[Path]:
    """Between quotes, or on Windows, no shell has expanded them."""
    globs = [name for name in names if "*" in name]
    if not globs:
        return set()
    listed = [(start, path) for start in starts for path in every_file(start)]
    return {
        start / path
        for start, path in listed
        if any(path_patterns.may_name(glob, path) for glob in globs)
    }


def _contents(repository: Path, places: set[Path]) -> set[Path]:
    """`git status` names a new folder in place of its files."""
    folders = {Path(os.path.normpath(place)) for place in places if os.path.isdir(place)}
    if not folders:
        return set()
    listed = git.paths(repository, "ls-files", "--cached", "--others", "--exclude-standard")
    candidates = (repository / path for path in listed)
    return {file for file in candidates if not folders.isdisjoint(file.parents)}


def _former_places(repository: Path, places: set[Path]) -> set[Path]:
    """`git diff --name-only` gives only the new name of a renamed file, so the old one is looked up."""
    known = {Path(os.path.normpath(place)) for place in places}
    for old, new in _renames(repository):
        if repository / new in known:
            known.add(repository / old)
    return known


def _renames(repository: Path) -> Iterator[tuple[str, str]]:
    """The newest first, beginning with those that are not committed yet."""
    options = ("--find-renames", "--diff-filter=R", "--name-status", "--no-relative")
    with suppress(CanaryError):  # there is no commit yet
        recent = _recent(repository)
        words = git.paths(repository, "diff", *options, "HEAD", "--")
        words += git.paths(
            repository, "log", *options, "--no-walk=unsorted", "--format=", *recent, "--"
        )
        yield from zip(words[1::3], words[2::3])


def _recent(repository: Path) -> list[str]:
    return git.run(
        repository, "rev-list", f"--max-count={COMMITS_SEARCHED_FOR_RENAMES}", "HEAD"
    ).split()
