"""The replica while it is being made, and where the user's files go in it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from claude_canary.host.setup.discovery import Setup
from claude_canary.probes import secrets
from claude_canary.probes.probe import Note, Probe, Subject, Watch
from claude_canary.probes.triggers import Trigger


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
        self._numbers = count(1)
        self._secrets = secrets.values_of(setup)

    def number(self) -> str:
        return f"{next(self._numbers):04}"

    def marker(self) -> str:
        return f"CANARY-{self.number()}-MARK"

    def redacted(self, text: str) -> str:
        return secrets.masked(text, self._secrets)

    def subject(self, kind: str, name: str, path: Path, guards: bool = False) -> Subject:
        return Subject(kind, self.redacted(name), self.shown(path), guards)

    def probe(self, subject: Subject, trigger: Trigger, watch: Watch, label: str = "", vital: bool = False) -> None:
        self.probes.append(Probe(subject, trigger, watch, label, vital))

    def skip(self, subject: Subject, reason: str) -> None:
        self.not_probed.append(Note(subject, reason))

    def shown(self, path: Path) -> str:
        """A path as the user would write it."""
        for base, prefix in ((self.setup.project, ""), (self.home, "~/")):
            if path.is_relative_to(base):
                return prefix + path.relative_to(base).as_posix()
        return path.as_posix()

    def place(self, path: Path) -> str:
        """Where a path of the user's machine lies in the replica: always in the workspace or the throwaway home."""
        path = Path(os.path.normpath(path))
        bases = {self.setup.configuration: "~/.claude/", self.setup.project: "", self.home: "~/"}
        if self.setup.project.is_relative_to(self.setup.configuration):
            del bases[self.setup.configuration]
        base = next((base for base in bases if path.is_relative_to(base)), Path(path.anchor))
        return bases.get(base, "~/canary-disk/") + "/".join(path.relative_to(base).parts)

    def located(self, written: str, folder: Path) -> Path:
        """The path that the user means, written in `folder`."""
        return Path(os.path.normpath(self.home / written[2:] if written[:2] in ("~/", "~") else folder / written))
