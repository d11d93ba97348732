"""A throwaway disk, on which each path of the user's machine has a place of its own."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from claude_canary.guards.calls import DECOY_WORD, NOTEBOOK
from claude_canary.scenarios.permission_rules import Places


def decoy_text(file: Path) -> str:
    """A comment in most formats, so that a decoy for ~/.gitconfig breaks no hook."""
    return f"# {DECOY_WORD} {hashlib.sha256(os.fsencode(file)).hexdigest()[:16]}"


class Disk:
    """/home/me/app/.env lies at TOP/home/me/app/.env, so names and relative paths stay as they are.

    Every method takes the paths of the user's machine, and writes only below `top`.
    """

    def __init__(self, top: Path, places: Places, excerpts: Mapping[Path, str] = {}) -> None:
        self.top = top
        self.places = places
        self.excerpts = excerpts  # what some decoys have of their real files
        self.project = self.place(places.root)
        self.home = self.place(places.home)
        self._decoys: set[Path] = set()

    def place(self, path: Path | str) -> Path:
        return self.top / os.path.normpath(path).lstrip("/")

    def moved(self, text: str, *folders: Path) -> str:
        """The text with these folders, by default the project and the home, spelled as they are here."""
        spellings = [
            re.escape(str(folder)) for folder in folders or self.places if folder != Path("/")
        ]
        if not spellings:
            return text
        found = re.compile(rf"(?<![\w.~/}})-])(?:{'|'.join(spellings)})(?![\w.-])")
        return found.sub(lambda folder: f"{self.top}{folder[0]}", text)

    def write(self, path: Path, text: str) -> None:
        self.vacate(path).write_bytes(text.encode(errors="surrogateescape"))
        self._decoys.discard(path)

    def copy(self, path: Path) -> None:
        shutil.copy(path, self.vacate(path))

    def link(self, path: Path, target: Path) -> None:
        self.vacate(path).symlink_to(target)

    def holds_a_copy(self, path: Path) -> bool:
        """Whether a file is here that Claude Code or a hook needs, and that no decoy may replace."""
        place = self.place(path)
        return path not in self._decoys and place.is_file() and place.resolve() == place

    def lay_decoy(self, path: Path) -> None:
        if not self.holds_a_copy(path):
            text = f"{self.excerpts.get(path, '')}{decoy_text(path)}\n"
            self.write(path, _notebook(text) if path.suffix == NOTEBOOK else text)
            self._decoys.add(path)

    def vacate(self, path: Path) -> Path:
        """Make room for a file, in a folder that is really here and not behind a link."""
        place = self.place(path)
        for folder in reversed(place.parents):
            if folder.is_relative_to(self.top) and folder.is_symlink():
                _unfold(folder)
        place.parent.mkdir(parents=True, exist_ok=True)
        place.unlink(missing_ok=True)
        return place


def _notebook(text: str) -> str:
    """Claude Code reads and changes only a well-formed one."""
    cell = {"id": "a", "cell_type": "markdown", "source": text, "metadata": {}}
    return json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 5})


def _unfold(link: Path) -> None:
    """A link to a folder of the user's becomes a folder of links to what is in it."""
    target = link.resolve()
    link.unlink()
    link.mkdir()
    if target.is_dir():
        for child in target.iterdir():
            (link / child.name).symlink_to(child)
