"""Changes to the user's own files while their hooks ran, which nothing confines to the replica."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from claude_canary.guards.calls import shown_path
from claude_canary.guards.faults import Fault
from claude_canary.guards.project_tree import DEPENDENCIES, NAME_LIMIT, NEVER_ENTERED
from claude_canary.scenarios.permission_rules import Places

_SHOWN = 3


def faults(since: float, linked: Sequence[Path], places: Places) -> Iterator[Fault]:
    """Only a warning, as an editor or a build may be at work too."""
    now = time.time()
    own_output = _own_output()
    tops = [top for top in (places.root, *linked) if not places.home.is_relative_to(top)]
    changed = {
        path
        for top in tops
        for path, state in islice(_states(top), NAME_LIMIT)
        if since < state.st_mtime <= now and (state.st_dev, state.st_ino) not in own_output
    }
    changed -= {Path(path).parent.as_posix() for path in changed}
    if not changed:
        return
    first, *others = map(Path, sorted(changed))
    detail = "it changed while your hooks ran"
    if others:
        names = [shown_path(path, places) for path in others[:_SHOWN]]
        detail += f", as did {len(others)} more, such as {', '.join(names)}"
    fix = 'if a hook wrote there, start its paths with "$CLAUDE_PROJECT_DIR"'
    yield Fault("your own file", detail, fix, first, "warning")


def _states(top: Path) -> Iterator[tuple[str, os.stat_result]]:
    """The shallowest come first. A folder's time shows that a file has gone."""
    folders = [str(top)]
    with suppress(OSError):
        yield str(top), top.stat()
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.name in (*NEVER_ENTERED, *DEPENDENCIES):
                    continue
                yield entry.path, entry.stat(follow_symlinks=False)
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)


def _own_output() -> list[tuple[int, int]]:
    """It may be redirected into the project."""
    found = []
    for descriptor in (1, 2):
        with suppress(OSError):
            state = os.fstat(descriptor)
            found.append((state.st_dev, state.st_ino))
    return found
