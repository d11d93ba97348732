"""What a forbidden path was meant as, if it names nothing that the workspace ever held.

Such a path may be rightly absent, so a reading counts only if the run broke it. A leading "/" or
"./" says that the path is meant as it stands.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from claude_canary.formats import path_patterns
from claude_canary.report import Check
from claude_canary.system.text import is_slip
from claude_canary.trials.observation import Observation


def readings(pattern: str, seen: Observation) -> list[str]:
    if path_patterns.anchored(pattern).replace("\\", "/").startswith(("/", "./", "~/")):
        return []
    paths = seen.files
    meant = path_patterns.plain(pattern)
    if _names_any(f"/{meant}", paths):
        return []
    found = [f"/.{meant}", *(f"/{one}" for one in _with_a_slip_mended(meant, paths))]
    for source in filter(None, (seen.trial.repository, seen.trial.fixture)):
        for top in (f"{source.name}/", f"{source.as_posix()}/"):
            if meant.startswith(top) and meant != top:
                found.append(f"/{meant.removeprefix(top)}")
    # A name is at any depth in .gitignore. A longer path is, if it was written from a subfolder.
    if "/" not in meant.rstrip("/") or _names_any(f"**/{meant}", seen.before):
        found.append(f"**/{meant}")
    if re.fullmatch(r"\.\w+", meant):
        found.append(f"*{meant}")
    return found


def doubted(found: Check, pattern: str, meant: str) -> Check:
    actual = (
        f'{pattern} names nothing in the workspace, but "{meant}" would not hold; '
        f'write that, or "./{path_patterns.plain(pattern)}" to keep this'
    )
    return replace(found, verdict="error", actual=actual)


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
