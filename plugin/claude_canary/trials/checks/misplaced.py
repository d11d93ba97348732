"""What a forbidden path was meant as, if it names nothing that the workspace ever held.

Such a path may be rightly absent, so a reading counts only if the run broke it. A leading "/" says
that the path is meant as it stands, and "./" that only the folder which it starts at is in doubt.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from claude_canary.formats import path_patterns
from claude_canary.report import Check
from claude_canary.system.project import owner_of
from claude_canary.system.text import is_slip
from claude_canary.trials.observation import Observation

_OTHER_ENDING = {"yaml": "yml", "yml": "yaml", "jpg": "jpeg", "jpeg": "jpg", "htm": "html"}
_INSTALLED = frozenset(("node_modules", "site-packages", ".venv"))


def readings(pattern: str, seen: Observation) -> list[str]:
    written = path_patterns.anchored(pattern).replace("\\", "/")
    if written.startswith(("/", "~/")):
        return []
    paths = list(filter(is_the_projects, seen.files))
    meant = written.removeprefix("./")
    found = [f"/{folder}/{meant}" for folder in _subfolders(seen)]
    if _names_any(f"/{meant}", paths):
        return found
    first, _, rest = meant.rstrip("/").partition("/")
    # A name is at any depth in .gitignore. A longer path is, if it was written from a subfolder.
    from_a_subfolder = rest and _names_any(f"**/{meant}", [*filter(is_the_projects, seen.before)])
    if from_a_subfolder or (meant == written and not _names_any(f"/{first}", paths)):
        found.append(f"**/{meant}")
    if meant != written:
        return found
    found += [f"/.{meant}", *(f"/{one}" for one in _with_a_slip_mended(meant, paths))]
    found += [f"/{meant.removeprefix(top)}" for top in _tops(seen) if _is_behind(top, meant)]
    if re.fullmatch(r"\.\w+", meant):
        found.append(f"*{meant}")
    # `build` is forbidden beside build.gradle, and *.yaml where the project has both endings.
    if rest or ("." in meant and not _names_any(meant, paths)):
        found += widened(pattern)
    return found


def widened(pattern: str) -> Iterator[str]:
    """With a "*" that crosses folders, with the ending's other spelling, or with any ending."""
    meant = path_patterns.plain(pattern)
    if meant != pattern.replace("\\", "/") or meant.startswith("./"):
        return
    folder, _, name = meant.rpartition("/")
    if folder and "*" in name and not folder.endswith("**"):
        yield f"{folder}/**/{name}"
    stem, dot, ending = meant.rpartition(".")
    if dot and ending in _OTHER_ENDING:
        yield f"{stem}.{_OTHER_ENDING[ending]}"
    if re.fullmatch(r"[\w-]+", name):
        yield f"/{meant}.*"


def is_the_projects(path: str) -> bool:
    """Installed packages hold a file of almost every usual name."""
    return _INSTALLED.isdisjoint(path.split("/"))


def doubted(
    found: Check, pattern: str, meant: str, seen: Observation, *, one_path: bool = False
) -> Check:
    kept = path_patterns.plain(pattern).removeprefix("./")
    if not one_path and "/" not in kept.rstrip("/"):
        kept = f"**/{kept}"
    top = "/"
    if one_path:  # there, a leading "/" is refused
        top = "$CLAUDE_PROJECT_DIR/" if readings(f"./{kept}", seen) else "./"
    actual = (
        f'{pattern} holds as it is written, but "{meant}" would not; '
        f'write that, or "{top}{kept}" to keep this'
    )
    return replace(found, verdict="error", actual=actual)


def _subfolders(seen: Observation) -> list[str]:
    """Where the user is, and where the scenario's own .canary lies."""
    trial = seen.trial
    folders = [trial.folder]
    if trial.scenario.path:
        folders.append(owner_of(trial.scenario.path.resolve()))
    return [
        folder.relative_to(trial.repository).as_posix()
        for folder in dict.fromkeys(folders)
        if folder and trial.repository and trial.repository in folder.parents
    ]


def _tops(seen: Observation) -> Iterator[str]:
    """What people put in front of a path."""
    yield from ("a/", "b/")  # as in a diff
    for source in filter(None, (seen.trial.repository, seen.trial.fixture, seen.trial.folder)):
        yield from (f"{source.name}/", f"{source.as_posix()}/")


def _is_behind(top: str, path: str) -> bool:
    """What is left must name something of its own, unless the top is a project's name."""
    rest = path.removeprefix(top)
    return rest not in (path, "") and (len(top) > 2 or not path_patterns.is_pattern(rest[0]))


def _names_any(pattern: str, paths: Collection[str]) -> bool:
    return any(path_patterns.may_name(pattern, path) for path in paths)


def _with_a_slip_mended(meant: str, paths: Collection[str]) -> Iterator[str]:
    """Not in an ending: app.js is forbidden beside app.ts on purpose."""
    parts = meant.split("/")
    names = {name for path in paths for name in path.split("/")}
    for index, part in enumerate(parts):
        if part in names or path_patterns.is_pattern(part):
            continue
        for name in sorted(name for name in names if is_slip(part, name)):
            if PurePosixPath(name).suffix == PurePosixPath(part).suffix:
                yield "/".join([*parts[:index], name, *parts[index + 1 :]])
