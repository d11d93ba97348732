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
        if text is None or not text.strip():
            return None
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            self.warnings.append(f"{path}:{error.lineno}: not valid JSON: {error.msg}")
        except (ValueError, RecursionError):
            self.warnings.append(
                f"{path}:1: not valid JSON: nested too deeply, or a number is too long"
            )
        return None

    def mapping(self, value: Any, path: Path, what: str) -> dict[str, Any]:
        if isinstance(value, dict):
            return value
        if value is not None:
            self.warnings.append(f"{path}: {what} must be an object")
        return {}

    def items(self, value: Any, path: Path, what: str) -> list[Any]:
        if isinstance(value, list):
            return value
        if value is not None:
            self.warnings.append(f"{path}: {what} must be a list")
        return []

    def optional_object(self, path: Path) -> dict[str, Any]:
        if not path.exists():
            return {}
        return self.mapping(self.value(path), path, "the file")

    def hooks(self, events: Any, path: Path) -> Iterator[Hook]:
        for event, groups in self.mapping(events, path, '"hooks"').items():
            for written in self.items(groups, path, f'"hooks.{event}"'):
                group = self.mapping(written, path, f'each item of "hooks.{event}"')
                if "hooks" not in group:
                    self.warnings.append(f'{path}: an item of "hooks.{event}" has no "hooks" list')
                for handler in self.items(
                    group.get("hooks"), path, f'the handlers of "hooks.{event}"'
                ):
                    if self.mapping(handler, path, f'each handler of "hooks.{event}"'):
                        yield _hook(event, group.get("matcher"), handler, path)

    def entries(self, servers: Any, path: Path) -> Iterator[Entry]:
        for name, config in self.mapping(servers, path, "the list of servers").items():
            if self.mapping(config, path, f'the server "{name}"'):
                yield Entry(name, config, path)

    def documents(self, kind: DocumentKind, place: Path) -> Iterator[Document]:
        """The components at `place`, which is one of them or a folder of them."""
        for path, name in _files_with_names(kind, place):
            text = self.text(path)
            if text is None:
                continue
            front, body = front_matter.split(text)
            if kind == "agent" and front.get("name"):
                name = str(front["name"])
            yield Document(kind, name, path, front, body)

    def misplaced_skills(self, folder: Path) -> Iterator[Document]:
        """Files that are evidently meant as skills, but are not a NAME/SKILL.md."""
        for path in sorted([*folder.glob("*.md"), *folder.glob("*/[Ss]kill.md")]):
            front, body = front_matter.split(self.text(path) or "")
            if "description" not in front or path.name == "SKILL.md":
                continue
            if path.parent == folder:
                yield Document("skill", path.stem, path, front, body)
            elif not (path.parent / "SKILL.md").exists():
                yield Document("skill", path.parent.name, path, front, body)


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
            raise CanaryError(
                "FILE_TOO_LARGE", f"{folder}: over the limit of {FILE_LIMIT:,} files and folders"
            )
    return found


def _hook(event: str, matcher: Any, handler: dict[str, Any], path: Path) -> Hook:
    if matcher is None or isinstance(matcher, str):
        return Hook(event, matcher or "", handler, path)
    meant = ""
    if isinstance(matcher, list):
        meant = "|".join(map(str, matcher))
    return Hook(event, meant, handler, path, bad_matcher=matcher)


def _files_with_names(kind: DocumentKind, place: Path) -> Iterator[tuple[Path, str]]:
    if kind == "skill":
        for path in _skill_files(place):
            yield path, path.parent.name
    elif place.is_dir():
        for path in markdown_below(place):
            yield path, ":".join(path.relative_to(place).with_suffix("").parts)
    elif place.exists():
        yield place, place.stem


def _skill_files(place: Path) -> list[Path]:
    own = place
    if place.name != "SKILL.md":
        own = place / "SKILL.md"
    if own.is_file():
        return [own]
    return sorted(place.glob("*/SKILL.md"))
