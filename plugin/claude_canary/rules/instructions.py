"""A CLAUDE.md with its `@imports` and `.claude/rules`, as files for another folder."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.system import files, git

MAX_FILES = 1000

_MAIN = "CLAUDE.md"
_SECOND = ".claude/CLAUDE.md"
_RULES = ".claude/rules"
# Claude Code follows no import in code or in a comment, so those are matched first and left alone.
_MENTION = re.compile(
    r"(?s)```.*?(?:```|\Z)|`[^`\n]*`|<!--.*?(?:-->|\Z)|(?<![^\s*_])@(?P<path>(?:\\ |[^\s#*])+)"
)
_MEANT_AS_A_FILE = re.compile(r"[.~]*/.+|.+\.(?:md|txt)")


class Instructions(NamedTuple):
    loaded: Mapping[str, str]  # what Claude Code looks for by itself: text by path in the workspace
    imported: Mapping[str, str]
    warnings: Sequence[str]


def gather(claudemd: Path) -> Instructions:
    """The file becomes CLAUDE.md at the top. An import that would then point elsewhere is rewritten."""
    if claudemd == Path(_MAIN) and not claudemd.exists() and Path(_SECOND).exists():
        claudemd = Path(_SECOND)
    main = Path(os.path.abspath(claudemd))
    top = main.parent.parent if main.parent.name == ".claude" else main.parent
    roots = {main: _MAIN, **dict(_beside(main, top))}
    if not main.is_file():
        raise CanaryError(
            "UNREADABLE_FILE",
            f"{claudemd}: no such file",
            hint="name the instructions with --claudemd",
        )
    walk = _Walk(roots, top)
    loaded = {place: walk.texts.pop(place) for place in roots.values()}
    return Instructions(loaded, walk.texts, tuple(dict.fromkeys(walk.warnings)))


def _beside(main: Path, top: Path) -> Iterator[tuple[Path, str]]:
    if main == top / _MAIN and (top / _SECOND).is_file():
        yield top / _SECOND, _SECOND
    rules = top / _RULES if (top / _RULES).is_dir() else Path.cwd() / _RULES
    visited: set[str] = set()
    for folder, below, names in os.walk(rules, followlinks=True):
        visited.add(os.path.realpath(folder))
        below[:] = sorted(
            name for name in below if os.path.realpath(Path(folder, name)) not in visited
        )
        for path in (Path(folder, name) for name in sorted(names)):
            if path.suffix == ".md" and path.is_file() and path != main:
                yield path, f"{_RULES}/{path.relative_to(rules).as_posix()}"


class _Walk:
    """Reads the roots and all that they import."""

    def __init__(self, roots: Mapping[Path, str], top: Path) -> None:
        self.texts: dict[str, str] = {}
        self.warnings: list[str] = []
        self._top = top
        self._project = git.root(top) or git.root(Path.cwd()) or Path.cwd()
        self._places = dict(roots)
        self._waiting = [(path, files.read_text(path)) for path in roots]
        while self._waiting:
            path, text = self._waiting.pop(0)
            self.texts[self._places[path]] = _MENTION.sub(partial(self._follow, path), text)

    def _follow(self, source: Path, mention: re.Match[str]) -> str:
        if not mention["path"]:
            return mention[0]
        name = mention["path"].replace("\\ ", " ")
        # Newer releases, such as 2.1.358, drop the punctuation that ends a sentence.
        if not os.path.isfile(source.parent / name):
            name = name.rstrip(".,;:!?)_")
        target = Path(os.path.abspath(source.parent / os.path.expanduser(name)))
        if problem := self._admit(target):
            if os.path.isfile(target) or _MEANT_AS_A_FILE.fullmatch(name):
                self.warnings.append(
                    f"{os.path.relpath(source)} imports @{name}, which is left out: {problem}"
                )
            return mention[0]
        way = posixpath.relpath(
            self._places[target], posixpath.dirname(self._places[source]) or "."
        )
        if way == posixpath.normpath(name):
            return mention[0]
        return mention[0].replace(name.replace(" ", "\\ "), "./" + way.replace(" ", "\\ "), 1)

    def _admit(self, target: Path) -> str | None:
        """Give the file a place, or say why it gets none."""
        if target in self._places:
            return None
        if not os.path.isfile(target):
            return "there is no such file"
        if not (target.is_relative_to(self._top) or target.is_relative_to(self._project)):
            return "it lies outside the project"
        if len(self._places) >= MAX_FILES:
            raise CanaryError(
                "FILE_TOO_LARGE", f"the instructions are over the limit of {MAX_FILES:,} files"
            )
        try:
            self._waiting.append((target, files.read_text(target)))
        except CanaryError as error:
            return error.message
        place = _MAIN
        if target.is_relative_to(self._top):
            place = target.relative_to(self._top).as_posix()
        if place in self._places.values():
            place = f".claude/imported/{len(self._places)}/{target.name}"
        self._places[target] = place
        return None
