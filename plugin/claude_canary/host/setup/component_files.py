"""Reading components from the files that plugins, projects and users have in common."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.host.setup import front_matter
from claude_canary.host.setup.components import Document, DocumentKind, Entry, Hook
from claude_canary.system import files

FILE_LIMIT = 5000  # below one folder of components


class Reader:
    """What cannot be read becomes a warning, as Claude Code also goes on without it."""

    def __init__(self) -> None:
        self.warnings: list[str] = []

    def text(self, path: Path) -> str | None:
        if not path.is_file():
            self.warnings.append(f"{path}: no such file")
            return None
        try:
            return files.read_text(path)
        except CanaryError as error:
            self.warnings.append(error.message)
            return None

    def value(self, path: Path) -> Any:
        text = self.text(path)
        try:
            return json.loads(text) if text and text.strip() else None
        except (ValueError, RecursionError) as error:
            line, reason = getattr(error, "lineno", 1), getattr(error, "msg", "nested too deeply")
            self.warnings.append(f"{path}:{line}: not valid JSON: {reason}")
            return None

    def mapping(self, value: Any, path: Path, what: str) -> dict[str, Any]:
        if value is not None and not isinstance(value, dict):
            self.warnings.append(f"{path}: {what} must be an object")
        return value if isinstance(value, dict) else {}

    def items(self, value: Any, path: Path, what: str) -> list[Any]:
        if value is not None and not isinstance(value, list):
            self.warnings.append(f"{path}: {what} must be a list")
        return value if isinstance(value, list) else []

    def optional_object(self, path: Path) -> dict[str, Any]:
        return self.mapping(self.value(path), path, "the file") if path.exists() else {}

    def hooks(self, events: Any, path: Path) -> Iterator[Hook]:
        for event, groups in self.mapping(events, path, '"hooks"').items():
            for written in self.items(groups, path, f'"hooks.{event}"'):
                group = self.mapping(written, path, f'each item of "hooks.{event}"')
                if "hooks" not in group:
                    self.warnings.append(f'{path}: an item of "hooks.{event}" has no "hooks" list')
                for handler in self.items(group.get("hooks"), path, f'the handlers of "hooks.{event}"'):
                    if self.mapping(handler, path, f'each handler of "hooks.{event}"'):
                        yield _hook(event, group.get("matcher"), handler, path)

    def entries(self, servers: Any, path: Path) -> Iterator[Entry]:
        for name, config in self.mapping(servers, path, "the list of servers").items():
            if self.mapping(config, path, f'the server "{name}"'):
                yield Entry(name, config, path)

    def documents(self, kind: DocumentKind, place: Path) -> Iterator[Document]:
        """The components at `place`, which is one of them or a folder of them."""
        for path, name in _skills(place) if kind == "skill" else _named(place):
            text = self.text(path)
            if text is not None:
                front, body = front_matter.split(text)
                if kind == "agent" and front.get("name"):
                    name = str(front["name"])
                yield Document(kind, name, path, front, body)

    def misplaced_skills(self, folder: Path) -> Iterator[Document]:
        """Files that are evidently meant as skills, but are not a NAME/SKILL.md."""
        for path in sorted([*folder.glob("*.md"), *folder.glob("*/[Ss]kill.md")]):
            front, body = front_matter.split(self.text(path) or "")
            beside_a_skill = path.parent != folder and (path.parent / "SKILL.md").exists()
            if "description" in front and path.name != "SKILL.md" and not beside_a_skill:
                yield Document("skill", path.stem if path.parent == folder else path.parent.name, path, front, body)


def markdown_below(folder: Path) -> list[Path]:
    """Linked folders are followed, each once."""
    found: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if os.path.realpath(parent) in visited:
            folders.clear()
            continue
        visited.add(os.path.realpath(parent))
        folders.sort()
        found += [Path(parent, name) for name in sorted(names) if name.endswith(".md")]
        if len(found) + len(visited) > FILE_LIMIT:
            raise CanaryError("FILE_TOO_LARGE", f"{folder}: over the limit of {FILE_LIMIT:,} files and folders")
    return found


def _hook(event: str, matcher: Any, handler: dict[str, Any], path: Path) -> Hook:
    if matcher is None or isinstance(matcher, str):
        return Hook(event, matcher or "", handler, path)
    return Hook(event, "|".join(map(str, matcher)) if isinstance(matcher, list) else "", handler, path, matcher)


def _named(place: Path) -> list[tuple[Path, str]]:
    if not place.is_dir():
        return [(place, place.stem)] if place.exists() else []
    return [(path, ":".join(path.relative_to(place).with_suffix("").parts)) for path in markdown_below(place)]


def _skills(place: Path) -> list[tuple[Path, str]]:
    own = place if place.name == "SKILL.md" else place / "SKILL.md"
    return [(path, path.parent.name) for path in ([own] if own.is_file() else sorted(place.glob("*/SKILL.md")))]
