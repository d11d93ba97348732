"""Files that are meant for Claude Code, and that it does not load."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from claude_canary.doctor.findings import Lack, Level, Remark
from claude_canary.doctor.paths import INSTRUCTIONS
from claude_canary.errors import CanaryError
from claude_canary.host.setup import front_matter, strays
from claude_canary.host.setup.components import Document, Surface
from claude_canary.host.setup.discovery import Setup
from claude_canary.mcp.wire import mapping
from claude_canary.reports.checks import listing
from claude_canary.system import files, git

_PLACES_OF_LINKS = ("skills", "commands", "agents", "rules", "skills/*", "skills/*/SKILL.md")
_PLACES_OF_SERVERS = ("mcp.json", ".mcp.json", "mcp-servers.json", "mcp_servers.json")

_Found = Iterator[tuple[Path, Lack]]


def examine(setup: Setup) -> Iterator[Remark]:
    found = list(_of_links([setup.project / name for name in INSTRUCTIONS], setup.project))
    for surface in (scope.surface for scope in setup.scopes[:2]):
        places = (*_PLACES_OF_LINKS, "rules/*")
        found += _of_links([one for place in places for one in _at(surface, place)], setup.project)
        found += _of_rules(surface)
        found += _of_namesakes(surface)
        if not (surface.root / ".claude-plugin").exists():
            found += _of_skills(surface, setup)
            found += _in_the_singular(surface)
            found += _of_servers(surface, setup)
    for path, lack in found:
        name = path
        if path.is_relative_to(setup.project):
            name = path.relative_to(setup.project)
        yield Remark(lack.level, f"file {name.as_posix()}", *lack[1:], str(path))


def _at(surface: Surface, place: str) -> list[Path]:
    """A glob leaves out a dead link that it names outright."""
    folder, _, name = place.rpartition("/")
    folders = [surface.root]
    if folder:
        folders = sorted(surface.root.glob(folder))
    if name == "*":
        return [path for one in folders for path in sorted(one.glob(name))]
    return [one / name for one in folders]


def _of_links(paths: list[Path], project: Path) -> _Found:
    """A target that is nowhere may be made later, or be in a submodule."""
    for path in paths:
        if not os.path.islink(path) or os.path.exists(path):
            continue
        target = os.readlink(path)
        detail = f"it is not loaded, as it links to {target}, which does not exist"
        if os.path.exists(project / target) and not target.startswith(".."):
            meant = os.path.relpath(project / target, path.parent)
            fix = f"a link starts from its own folder; link it to {meant}"
            yield path, Lack("fail", detail, fix)
        else:
            yield path, Lack("warning", detail, "restore the target, or correct the link")


def _of_rules(surface: Surface) -> _Found:
    """Only a warning, as another ending is also a way to turn a rule off."""
    folders = {"rules/**/*.mdc": "it does not end in .md", "rule/*.md": "it is not in rules/"}
    for pattern, reason in folders.items():
        for path in sorted(surface.root.glob(pattern)):
            meant = Path("rules", *path.relative_to(surface.root).parts[1:]).with_suffix(".md")
            if not (surface.root / meant).exists():
                fix = f"move it to {meant.as_posix()}"
                yield path, Lack("warning", f"it is not loaded as a rule, as {reason}", fix)


def _of_namesakes(surface: Surface) -> _Found:
    """One in another folder may be a copy that is kept on purpose."""
    first_of: dict[str, Document] = {}
    for agent in surface.of_kind("agent"):
        if not (agent.front.get("name") and agent.front.get("description")):
            continue
        first = first_of.setdefault(agent.name, agent)
        if (first.front, first.body) != (agent.front, agent.body):
            level: Level = "fail" if first.path.parent == agent.path.parent else "warning"
            other = os.path.relpath(first.path, agent.path.parent)
            detail = f"{other} is called {agent.name} too, so only one of these agents is loaded"
            yield agent.path, Lack(level, detail, 'give each its own "name"')


def _of_skills(surface: Surface, setup: Setup) -> _Found:
    """One folder deeper is also where skills are put aside."""
    loaded = {name.rpartition(":")[2] for name in setup.invocable("skill")}
    for pattern in strays.PLACES_OF_SKILLS:
        for path in sorted(surface.root.glob(pattern)):
            name = path.parent.name
            group = path.parent.parent
            is_aside = group.name.startswith((".", "_")) or (group / ".claude-plugin").exists()
            if name in loaded or is_aside or strays.is_in_a_skill(path):
                continue
            level = _by_its_front_matter(path) if group.parent == surface.root else "warning"
            detail = "it is not loaded, as it lies in the wrong place"
            yield path, Lack(level, detail, f"move it to skills/{name}/SKILL.md")


def _in_the_singular(surface: Surface) -> _Found:
    for kind, paths in strays.in_the_singular(surface):
        for path in paths:
            detail = f"it is not loaded, as Claude Code reads no folder {kind}/"
            yield path, Lack(_by_its_front_matter(path), detail, f"move it to {kind}s/")


def _by_its_front_matter(path: Path) -> Level:
    """Without a description it may be a note."""
    with suppress(CanaryError):
        if "description" in front_matter.split(files.read_text(path))[0]:
            return "fail"
    return "warning"


def _of_servers(surface: Surface, setup: Setup) -> _Found:
    """Only a warning, as the file may be for --mcp-config."""
    loaded = {entry.name for scope in setup.scopes for entry in scope.surface.mcp_servers}
    for path in (surface.root / name for name in _PLACES_OF_SERVERS):
        named = mapping(files.json_object(path).get("mcpServers"))
        lost = [name for name in named if name not in loaded]
        if lost and not _is_given_by_a_flag(path, setup.project):
            detail = f"Claude Code does not read this file, so it goes without {listing(lost)}"
            fix = "move the servers to .mcp.json at the project's top, or use `claude mcp add`"
            yield path, Lack("warning", detail, fix)


def _is_given_by_a_flag(path: Path, project: Path) -> bool:
    flag = f"--mcp-config.*{path.parent.name}/{path.name}"
    with suppress(CanaryError):  # nothing matches, or it is no repository
        return bool(git.run(project, "grep", "--untracked", "-IlE", "-e", flag))
    return False
