"""The replica while it is being made, and where the user's files go in it."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from claude_canary.host.setup import folders
from claude_canary.host.setup.components import DOCUMENT_KINDS
from claude_canary.host.setup.discovery import Setup
from claude_canary.probes import recorder, secrets
from claude_canary.probes.kinds.requests import Aspect
from claude_canary.probes.probe import Note, Probe, Subject
from claude_canary.probes.recorder import Recorder

_LINKS_FOLLOWED = 8


class Draft:
    def __init__(self, setup: Setup, home: Path, repository: Sequence[str]) -> None:
        self.setup = setup
        self.home = home
        self.repository = repository  # the names of the project's files
        self.files: dict[str, str] = {}
        self.links: dict[str, str] = {}
        self.probes: list[Probe] = []
        self.dead: list[Note] = []
        self.not_probed: list[Note] = []
        self.variables: dict[str, Subject] = {}  # those of `env` that the replica has
        self.owners: dict[Aspect, Subject] = {}  # the settings that steer requests
        self.instructions: list[tuple[Subject, str]] = []  # loaded at the start, with markers
        self.status_line: Recorder | None = None
        self._numbers = count(1)
        self._markers: dict[str, str] = {}
        self._secrets = secrets.values_of(setup)
        # Nothing lies above the workspace, so what the project inherits becomes its own.
        self._inherited = {
            folder: f".claude/{kind}s/"
            for kind in DOCUMENT_KINDS
            for folder in folders.of_components(setup.project, f"{kind}s")
            if not folder.is_relative_to(setup.project)
        }

    def number(self) -> str:
        return f"{next(self._numbers):04}"

    def marker(self, path: Path | None = None) -> str:
        """A file has one marker, by whichever link it is reached."""
        new = f"CANARY-{self.number()}-MARK"
        if path is None:
            return new
        return self._markers.setdefault(os.path.realpath(path), new)

    def recorder(self, title: str) -> Recorder:
        return recorder.named(self.number(), self.redacted(title))

    def redacted(self, text: str) -> str:
        return secrets.masked(text, self._secrets)

    def subject(self, kind: str, name: str, path: Path, quoted: str = "") -> Subject:
        return Subject(kind, self.redacted(name), self.shown(path), self.redacted(quoted))

    def add(self, probe: Probe) -> None:
        self.probes.append(probe)

    def skip(self, subject: Subject, reason: str) -> None:
        self.not_probed.append(Note(subject, reason))

    def write(self, path: Path, text: str) -> None:
        """The replica of a file of the user's, behind the same links."""
        self.files[self.linked_place(path)] = text

    def linked_place(self, path: Path) -> str:
        """Where a file really lies in the replica. The links that lead there are noted."""
        for _ in range(_LINKS_FOLLOWED):
            link = self._first_link(path)
            if link is None:
                break
            target = Path(os.path.normpath(link.parent / os.readlink(link)))
            if not self._is_replicable(link, target):
                break
            self.links[self.place(link)] = self.place(target)
            path = target / path.relative_to(link)
        return self.place(path)

    def shown(self, path: Path) -> str:
        """A path as the user would write it."""
        for base, prefix in ((self.setup.project, ""), (self.home, "~/")):
            if path.is_relative_to(base):
                return prefix + path.relative_to(base).as_posix()
        return path.as_posix()

    def place(self, path: Path) -> str:
        """Where a path of the user's lies in the replica: the workspace or the throwaway home."""
        path = Path(os.path.normpath(path))
        base, prefix = self._base_of(path)
        return prefix + "/".join(path.relative_to(base).parts)

    def located(self, written: str, folder: Path) -> Path:
        """The path that the user means, written in `folder`."""
        path = folder / written
        if written[:2] in ("~/", "~"):
            path = self.home / written[2:]
        return Path(os.path.normpath(path))

    def _base_of(self, path: Path) -> tuple[Path, str]:
        bases = {self.setup.configuration: "~/.claude/", self.setup.project: "", self.home: "~/"}
        if self.setup.project.is_relative_to(self.setup.configuration):
            del bases[self.setup.configuration]
        for base, prefix in (*self._inherited.items(), *bases.items()):
            if path.is_relative_to(base):
                return base, prefix
        return Path(path.anchor), "~/canary-disk/"

    def _first_link(self, path: Path) -> Path | None:
        path = Path(os.path.normpath(path))
        current, _ = self._base_of(path)
        for name in path.relative_to(current).parts:
            current = current / name
            if current.is_symlink():
                return current
        return None

    def _is_replicable(self, link: Path, target: Path) -> bool:
        """Not where the two fall together in the replica, or the link's place is already in use."""
        place = self.place(link)
        if place in self.links:
            return True
        if self.place(target).rstrip("/") == place or place in self.files:
            return False
        return not any(path.startswith(f"{place}/") for path in (*self.files, *self.links))


def as_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def texts(value: object) -> list[str]:
    """Those in a list of a settings file."""
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, str)]
