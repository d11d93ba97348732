"""Instructions that are not loaded, and scripts that are not found, for a slip in a path."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from claude_canary.doctor import words
from claude_canary.doctor.findings import Lack, Remark
from claude_canary.errors import CanaryError
from claude_canary.host.requests import leaves
from claude_canary.host.setup import front_matter
from claude_canary.host.setup.component_files import markdown_below
from claude_canary.scenarios import shell
from claude_canary.system import files
from claude_canary.system.text import is_slip

_INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
_UNREAD = re.compile(r"(?s)```.*?(?:```|\Z)|`[^`\n]*`|<!--.*?(?:-->|\Z)")
_IMPORT = re.compile(r"(?<![^\s*_])@([\w./-]+\.\w+)")
_PLAIN_START = re.compile(r"(?:[\w.-]+/)+")


def examine(project: Path) -> Iterator[Remark]:
    """Only warnings, as such a file may be on another branch, or be made later."""
    rules: list[Path] = []
    with suppress(CanaryError):
        rules = markdown_below(project / ".claude" / "rules")
    for path in (*(project / name for name in _INSTRUCTIONS), *rules):
        for lack in _of_instructions(path, project):
            yield Remark(lack.level, f"instructions {path.name}", *lack[1:], str(path))


def of_line(line: str, project: Path) -> Iterator[Lack]:
    """Of a skill's inline command."""
    with suppress(CanaryError):
        for command in shell.commands(line):
            for needed in words.needed(words.from_program(command.words)):
                if "/" in needed.word and (meant := _respelt(needed.word, project)):
                    yield Lack("warning", f"{needed.word} does not exist", f"write {meant}")


def _of_instructions(path: Path, project: Path) -> Iterator[Lack]:
    if not os.path.exists(path):
        for name in _names_in(path.parent):
            if name != path.name and name.lower() == path.name.lower():
                detail = f"Claude Code does not read {name} on this file system"
                yield Lack("warning", detail, f"rename it to {path.name}")
        return
    with suppress(CanaryError):
        front, body = front_matter.split(files.read_text(path))
        for name in _imports(body):
            if meant := _respelt(name, path.parent):
                yield Lack(
                    "warning", f"it imports @{name}, which does not exist", f"write @{meant}"
                )
        for glob in leaves(front.get("paths")):
            start = _PLAIN_START.match(glob)
            if start and (meant := _respelt(start[0], project)):
                detail = f'there is no {start[0]}, so {glob} in its "paths" matches no file'
                yield Lack("warning", detail, f"write {meant}")


def _imports(text: str) -> list[str]:
    return [name.rstrip(".,;:!?)_") for name in _IMPORT.findall(_UNREAD.sub("", text))]


def _respelt(path: str, folder: Path) -> str | None:
    """A path that is there, for one that is not."""
    if path.startswith(("/", "~")) or os.path.lexists(folder / path):
        return None
    parts: list[str] = []
    for part in path.split("/"):
        here = folder.joinpath(*parts)
        if not os.path.lexists(here / part):
            meant = next((name for name in _names_in(here) if _is_alike(part, name)), None)
            if meant is None:
                return None
            part = meant
        parts.append(part)
    return "/".join(parts)


def _is_alike(written: str, name: str) -> bool:
    is_shuffled = len(name) == 3 and sorted(written) == sorted(name)  # too short for a slip
    return is_shuffled or written.lower() == name.lower() or is_slip(written, name)


def _names_in(folder: Path) -> list[str]:
    with suppress(OSError, ValueError):
        return sorted(os.listdir(folder))
    return []
