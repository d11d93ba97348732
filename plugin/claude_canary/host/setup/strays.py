"""Components that lie beside the place where Claude Code looks, in a plugin or a .claude folder."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from claude_canary.host.setup.components import DocumentKind, Surface

NOTES = {"README.md", "CLAUDE.md"}
PLACES_OF_SKILLS = ("skill/*/SKILL.md", "skills/*/*/SKILL.md")


def is_in_a_skill(path: Path) -> bool:
    return path.name == "SKILL.md" and (path.parent.parent / "SKILL.md").exists()


def in_the_singular(surface: Surface) -> Iterator[tuple[DocumentKind, list[Path]]]:
    """The files in command/ and agent/ that have no loaded namesake."""
    kinds: tuple[DocumentKind, ...] = ("command", "agent")
    for kind in kinds:
        passed = NOTES | {one.path.name for one in surface.of_kind(kind)}
        paths = sorted((surface.root / kind).glob("*.md"))
        if paths := [path for path in paths if path.name not in passed]:
            yield kind, paths
