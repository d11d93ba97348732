"""Where a workspace cannot be made like the user's own folder: a line for each difference."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from claude_canary.system import git

_INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules")


def broken_links(repository: Path, root: Path, configuration: Sequence[str]) -> Iterator[str]:
    """Of Claude Code's configuration. A link such as `../shared/CLAUDE.md` leads nowhere from a clone."""
    for name in (".claude", *configuration):
        places = [root / name]
        if name.endswith("/"):
            places += sorted((root / name).glob("*"))
        for place in places:
            path = place.relative_to(root).as_posix()
            if (
                place.is_symlink()
                and not os.path.exists(place)
                and os.path.exists(repository / path)
            ):
                yield f"{path} is left out, as it links to {os.readlink(place)}, which is not in the clone"


def unfiltered(repository: Path, root: Path) -> Iterator[str]:
    """A clone lacks the repository's own git settings, and so a filter such as git-crypt."""
    if not os.path.isfile(root / ".gitattributes"):
        return
    names = re.findall(rb"\bfilter=([\w.-]+)", (root / ".gitattributes").read_bytes())
    for name in sorted({name.decode() for name in names} - {"lfs"}):
        if git.run(repository, "config", "--local", "--default=", f"filter.{name}.smudge").strip():
            yield f'files with the git filter "{name}" are as git stores them, not as in your work tree'


def temporary_folder(folder: Path, own_home: Path | None) -> Iterator[str]:
    """Claude Code loads the instructions of every folder above its own. A live run has those of `own_home` anyway."""
    cure = "set TMPDIR to another folder"
    for above in (folder, *folder.parents):
        for name in _INSTRUCTIONS:
            is_own = above == own_home and name.startswith(".claude/")
            if os.path.exists(above / name) and not is_own:
                yield f"{above / name} is loaded too, as it lies above the workspace; {cure}"
    if sys.platform == "linux" and os.statvfs(folder).f_flag & os.ST_NOEXEC:
        yield f"no hook or script of the workspace can be started, as {folder} is mounted noexec; {cure}"
