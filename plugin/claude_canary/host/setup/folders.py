"""Where Claude Code looks beyond the folder that it is started in. Seen in 2.1.113 to 2.1.358."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.system import files, git

SHARES_LOCAL_SETTINGS = "2.1.211"  # the first release to read the checkout's from elsewhere

SETTINGS = Path(".claude", "settings.json")
LOCAL_SETTINGS = Path(".claude", "settings.local.json")


def checkout(project: Path) -> Path:
    """The top of the repository's main work tree. Outside a repository, the project."""
    top = git.root(project)
    if top is None:
        return project
    with suppress(CanaryError, OSError, ValueError):
        own = top / files.read_text(top / ".git").removeprefix("gitdir:").strip()
        common = (own / files.read_text(own / "commondir").strip()).resolve()
        if common.name == ".git":
            return common.parent
    return top


def checkouts_local_settings(project: Path) -> Path | None:
    """The file that applies in each subfolder and work tree too, and outranks their own."""
    top = checkout(project)
    path = top / LOCAL_SETTINGS
    if top in (project, Path.home().resolve()) or not os.path.isfile(path):
        return None
    if not hasattr(os, "geteuid"):
        return None
    owners = {one.lstat().st_uid for one in (top, top / ".git", path.parent)}
    if owners != {os.geteuid()}:
        return None
    return path


def passed_over_settings(project: Path) -> Path | None:
    """The nearest above a project that has none. The user may well take them to apply."""
    top = git.root(project) or project
    for folder in _up_to(top, project):
        if os.path.isfile(folder / SETTINGS):
            return None if folder == project else folder / SETTINGS
    return None


def unlike_here(project: Path) -> str | None:
    """If the working folder lies below the project that is examined."""
    if project not in Path.cwd().resolve().parents:
        return None
    return (
        "this is the setup of a session that starts at the top of the repository; one that starts "
        "in this subfolder gets no settings.json from there, and starts its servers here"
    )


def server_files(project: Path) -> list[Path]:
    """A later one outranks an earlier one."""
    return [folder / ".mcp.json" for folder in reversed((project, *project.parents))]


def of_components(project: Path, name: str) -> list[Path]:
    """The folders of this name, such as `agents`. A later one outranks an earlier one."""
    top = git.root(project)
    found = [folder / ".claude" / name for folder in _up_to(top, project)]
    if top and not os.path.exists(top / ".claude" / name) and checkout(project) != top:
        found.append(checkout(project) / ".claude" / name)
    return found[::-1]


def _up_to(top: Path | None, project: Path) -> list[Path]:
    """The home is left out, as its files are the user's scope."""
    found = [project]
    for folder in project.parents:
        if found[-1] == top or Path.home().resolve() in (folder, project):
            break
        found.append(folder)
    return found
